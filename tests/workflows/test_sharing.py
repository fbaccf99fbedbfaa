import time
from dataclasses import replace
from functools import cache

import pytest

from db.sqlite import open_backup
from db.tables import SharedResult
from harness.crowds import add_beeps
from harness.stores import read_all_tables, read_store_bytes
from harness.voices import load_example_waveform
from harness.waiting import wait_until
from ser import examples
from ser.analysis.call_profile import CallResult
from ser.analysis.encoded_recording import encode_recording
from ser.analysis.results import Answer
from ser.audio.decode import Recording
from ser.corpora.clip_metadata import ClipMetadata
from ser.errors import EarmarkError
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.periodic import run_periodically
from ser.runtime.quotas import MB, LimitError, Visitor
from ser.runtime.tokens import derive_token, generate_token
from ser.workflows.recovery.backups import create_backup, move_store, restore_backup
from ser.workflows.sharing import shared_results
from ser.workflows.sharing.shared_results import MissingResultError

AUDIO = b"the visitor's voice " * 500
HOUR_S = 3600


@cache
def build_result():
    recording = Recording("Ann Lee.wav", (load_example_waveform(examples.NATURAL),))
    analyses = encode_recording(recording, load_pretrained_bundle(), speakers=1).build_analyses()
    return CallResult(tuple(analyses), ("Mum\0 **",), ("names given",))


def share(audio=AUDIO, result=None, **options):
    options = {"deletion_token": generate_token(), "lifetime_s": HOUR_S} | options
    return shared_results.share_result(result or build_result(), (audio, "audio/wav"), [0.5], **options)


def load_result(token):
    return shared_results.load_result(token, load_pretrained_bundle())[1]


def advance_time(monkeypatch, duration_s):
    later = time.time() + duration_s
    monkeypatch.setattr(time, "time", lambda: later)


def test_share_result_stores_one_row_without_the_file_name(database_backend):
    deletion_token = generate_token()
    link = share(deletion_token=deletion_token, browser="ann")
    assert share(deletion_token=deletion_token, browser="ann") == link
    assert link.token == derive_token(deletion_token)
    assert {name: len(rows) for name, rows in read_all_tables().items() if rows} == {"shared_results": 1}
    assert "Ann Lee" not in str(read_all_tables())
    [analysis] = build_result().analyses
    assert load_result(link.token) == replace(
        build_result(), analyses=(replace(analysis, file="Shared recording"),)
    )
    assert shared_results.read_audio(link.token) == (AUDIO, "audio/wav")
    assert shared_results.list_browser_links("ann") == [link]
    assert shared_results.list_browser_links("bob") == []
    for wrong_token in ("", "\0", "%", link.token[:-1], deletion_token):
        with pytest.raises(MissingResultError):
            shared_results.read_audio(wrong_token)


def test_browsers_without_cookies_do_not_see_one_anothers_links():
    share(browser="")
    assert shared_results.list_browser_links("") == []


def test_load_result_omits_answers_to_private_questions():
    analysis = replace(build_result().analyses[0], answers={"depressed": Answer("yes", {"yes": 1.0})})
    link = share(result=replace(build_result(), analyses=(analysis,)))
    assert load_result(link.token).analyses[0].answers == {}


def test_expired_result_is_unreachable_at_once_and_then_erased(database_backend, home, monkeypatch):
    link = share(browser="ann")
    longer_link = share(b"another voice", lifetime_s=2 * HOUR_S, browser="ann")
    advance_time(monkeypatch, HOUR_S)
    assert shared_results.list_browser_links("ann") == [longer_link]
    for read in (load_result, shared_results.read_audio):
        with pytest.raises(MissingResultError):
            read(link.token)
    shared_results.erase_expired_results()
    assert [row[0] for row in read_all_tables()["shared_results"]] == [longer_link.token]
    if database_backend == "sqlite":
        assert AUDIO[:60] not in read_store_bytes(home)


def test_erase_result_leaves_no_bytes_in_the_store(home):
    link = share()
    assert AUDIO[:60] in read_store_bytes(home)
    shared_results.erase_result(link.token)
    assert shared_results.find_link(link.token) is None
    assert AUDIO[:60] not in read_store_bytes(home)


def test_backups_hold_no_shared_result_and_restore_changes_none(database_backend, tmp_path):
    add_beeps([ClipMetadata()])
    erased_link = share()
    backup = tmp_path / "store.backup"
    create_backup(backup)
    shared_results.erase_result(erased_link.token)
    later_link = share()
    _, safety_copy = restore_backup(backup, replace=True)
    assert shared_results.find_link(erased_link.token) is None
    assert shared_results.find_link(later_link.token) == later_link
    for file in (backup, safety_copy):
        assert AUDIO[:60] not in file.read_bytes()
        with open_backup(file) as session:
            assert session.query(SharedResult).count() == 0


def test_move_store_keeps_links_working(postgres_url, monkeypatch):
    link = share()
    move_store(postgres_url)
    monkeypatch.setenv("EARMARK_DATABASE_URL", postgres_url)
    assert shared_results.read_audio(link.token) == (AUDIO, "audio/wav")


def test_server_quota_rejects_results_until_others_expire(monkeypatch):
    monkeypatch.setenv("EARMARK_SHARED_MB", "1")
    share(bytes(MB // 2))
    with pytest.raises(EarmarkError, match="no space"):
        share(bytes(MB // 2))
    advance_time(monkeypatch, HOUR_S)
    assert shared_results.find_link(share(bytes(MB // 2)).token)


def test_visitor_quota_counts_each_result_once(monkeypatch):
    monkeypatch.setenv("EARMARK_VISITOR_STORED_MB_PER_DAY", "1")
    visitor = Visitor(generate_token(), generate_token())
    deletion_token = generate_token()
    for _ in range(2):
        share(bytes(MB // 2), visitor=visitor, deletion_token=deletion_token)
    with pytest.raises(LimitError):
        share(bytes(MB // 2), visitor=visitor)
    assert len(read_all_tables()["shared_results"]) == 1


@pytest.mark.parametrize("lifetime_s", [0, float("nan"), shared_results.MAX_LIFETIME_S + 1])
def test_share_result_rejects_invalid_lifetime(lifetime_s):
    with pytest.raises(EarmarkError, match="lifetime_s"):
        share(lifetime_s=lifetime_s)


def test_share_result_stores_nothing_if_sharing_is_off(monkeypatch, home):
    monkeypatch.setenv("EARMARK_SHARING", "0")
    with pytest.raises(EarmarkError, match="does not store"):
        share()
    assert not home.exists()


def test_run_periodically_continues_after_an_error():
    calls = []

    def fail_task():
        calls.append(None)
        raise EarmarkError("The database does not answer.")

    with run_periodically(fail_task, 0.001):
        wait_until(lambda: len(calls) >= 2)
