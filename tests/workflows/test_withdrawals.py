"""Tests that withdrawals persist across a restore, and that erasure includes the safety copies."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from db.schema import MIGRATIONS_DIRECTORY
from db.sqlite import open_scratch_database
from db.tables import Clip, EnrolledSpeaker, FormerListener, Listener, ModelVersion, Vote
from harness.crowds import SimulatedListener, add_beeps, open_study
from harness.stores import extract_release, read_all_tables
from ser.crowd.design import Design, Prompt
from ser.learning.training_set import Provenance
from ser.runtime.tokens import generate_token, hash_token
from ser.workflows.analysis import enrolment
from ser.workflows.annotation import projects
from ser.workflows.erasure import withdrawals
from ser.workflows.library import contributions, corpora
from ser.workflows.library.clips import ClipMetadata, NewClip
from ser.workflows.models import versions
from ser.workflows.recovery import backups
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies import listeners, manage, speakers


@pytest.fixture(autouse=True)
def _no_encoder(monkeypatch):
    """Store the given bytes as they are, so that a test can search files for them."""
    for module in (contributions, speakers):
        monkeypatch.setattr(module, "prepare_contribution", lambda data, voice=None: NewClip(data, 0.0, None))


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup"


def contribute_clip(audio, token, browser=None):
    contributions.contribute_clip(audio.encode(), "sad", token, browser=browser)
    with read_transaction() as session:
        return session.scalar(select(Clip.id).order_by(Clip.id.desc()))


def add_voter(study, worker_id):
    listener = SimulatedListener.join(study, worker_id)
    listener.answer_all("sad")
    return listener


def add_version(clip_ids, voted_ids=()):
    provenance = Provenance(np.array(clip_ids, np.int64), np.array(voted_ids, np.int64), ())
    model_file = versions.download_version("shipped")
    with write_transaction() as session:
        return versions.add_version(session, model_file, {}, provenance).name


def read_column(column):
    with read_transaction() as session:
        return session.scalars(select(column)).all()


def find_files_with(text, directory):
    return [path.name for path in directory.glob("*") if text.encode() in path.read_bytes()]


def restore_backup(path):
    return backups.restore_backup(path, replace=True)[1]


@pytest.mark.usefixtures("database_backend")
def test_restore_repeats_withdrawals_and_undoes_the_admins_deletion(backup, home):
    study = open_study(2)
    beep_ids = sorted(read_column(Clip.id))
    withdrawing_listener = add_voter(study, "leaving-worker")
    add_voter(study, "staying-worker")
    withdrawn_id = contribute_clip("withdrawn-audio", "withdrawn")
    deleted_id = contribute_clip("deleted-audio", "deleted")
    add_version([withdrawn_id])
    add_version(beep_ids, beep_ids)
    unaffected = add_version(beep_ids)
    backups.create_backup(backup)
    contributions.withdraw_by_token("withdrawn")
    listeners.withdraw_from_study(withdrawing_listener.pseudonym, withdrawing_listener.browser)
    corpora.delete_clips([deleted_id])
    for _ in range(2):
        contents, _ = backups.restore_backup(backup, replace=True)
        assert sorted(read_column(Clip.id)) == [*beep_ids, deleted_id]
        assert read_column(Listener.worker_id) == ["staying-worker"]
        assert contents.votes == 2
        assert read_column(ModelVersion.name) == [unaffected]
        assert contributions.get_link_state("withdrawn") == "deleted"
        assert find_files_with("withdrawn-audio", home) == []
        assert find_files_with("leaving-worker", home) == []


@pytest.mark.usefixtures("database_backend")
def test_withdrawal_reaches_every_safety_copy(backup, home):
    study = open_study(2)
    withdrawing_listener = add_voter(study, "leaving-worker")
    add_version([contribute_clip("withdrawn-audio", "withdrawn")])
    backups.create_backup(backup)
    add_voter(study, "later-worker")
    safety_copy = restore_backup(backup)
    restore_backup(backup)
    contributions.withdraw_by_token("withdrawn")
    listeners.withdraw_from_study(withdrawing_listener.pseudonym, withdrawing_listener.browser)
    assert find_files_with("withdrawn-audio", home) == []
    assert find_files_with("leaving-worker", home) == []
    restore_backup(safety_copy)
    assert read_column(Listener.worker_id) == ["later-worker"]
    assert read_column(ModelVersion.name) == []


def test_admins_deletions_reach_the_safety_copy(backup, home):
    clip_ids = add_beeps([ClipMetadata(speaker="private-clip")])
    add_beeps([ClipMetadata(speaker="private-corpus")], corpus="other")
    study = open_study(1)
    add_voter(study, "private-worker")
    with write_transaction() as session:
        session.add(EnrolledSpeaker(name="private-name", clips=1, speech_s=1, encoder="", vector=b""))
    backups.create_backup(backup)
    safety_copy = restore_backup(backup)
    corpora.delete_clips(clip_ids)
    corpora.delete_corpus("other")
    manage.delete_study(study.slug)
    enrolment.delete_speaker("private-name")
    assert find_files_with("private-", home) == []
    assert backups.restore_backup(safety_copy, replace=True)[0].clips == 1


def test_restore_omits_a_withdrawn_speakers_recordings(backup):
    study = manage.create_study(Design("Voices", questions=(), prompts=(Prompt("Hello.", "sad"),)), [])
    manage.set_state(study.slug, "open")
    speaker = SimulatedListener.join(study)
    profile = speakers.Profile(speakers.AGE_GROUPS[-1], next(iter(speakers.SEXES)), "en", True)
    speakers.set_profile(speaker.pseudonym, speaker.browser, profile)
    speakers.save_recording(speaker.pseudonym, speaker.browser, 0, b"audio")
    assert backups.create_backup(backup).clips == 1
    listeners.withdraw_from_study(speaker.pseudonym, speaker.browser)
    restore_backup(backup)
    assert read_column(Clip.id) == []


def test_restore_omits_audio_that_was_withdrawn_through_a_later_link(backup):
    contribute_clip("audio", "first")
    backups.create_backup(backup)
    contribute_clip("audio", "second")
    contributions.withdraw_by_token("second")
    restore_backup(backup)
    assert read_column(Clip.id) == []


def test_clip_given_again_after_a_withdrawal_survives_a_restore(backup):
    contribute_clip("audio", "token")
    contributions.withdraw_by_token("token")
    clip_id = contribute_clip("audio", "token")
    backups.create_backup(backup)
    restore_backup(backup)
    assert read_column(Clip.id) == [clip_id]


def test_link_withdraws_a_clip_that_the_admin_already_deleted(backup):
    clip_id = contribute_clip("audio", "token")
    backups.create_backup(backup)
    corpora.delete_clips([clip_id])
    assert contributions.get_link_state("token") == "archived"
    contributions.withdraw_by_token("token")
    restore_backup(backup)
    assert read_column(Clip.id) == []


def test_people_who_are_only_in_the_safety_copy_can_withdraw(backup, home):
    study = open_study(1)
    backups.create_backup(backup)
    contribute_clip("private-by-link", "token")
    listener = add_voter(study, "private-worker")
    contribute_clip("private-by-browser", "other token", listener.browser)
    safety_copy = restore_backup(backup)
    assert find_files_with("private-", home) == [safety_copy.name]
    assert contributions.has_contributed(listener.browser)
    contributions.withdraw_by_token("token")
    withdrawals.withdraw_archived(listener.browser)
    assert find_files_with("private-", home) == []
    assert not contributions.has_contributed(listener.browser)


def test_restore_does_not_revive_an_annotators_revoked_link(backup):
    add_beeps([ClipMetadata()])
    annotator = projects.invite_annotator(
        projects.create_project(projects.make_project_design("T"), ["beeps"], "t"), "Ann"
    )
    backups.create_backup(backup)
    projects.revoke_link(annotator.key)
    restore_backup(backup)
    assert projects.find_annotators_by_keys([annotator.key]) == []
    assert projects.find_annotator(annotator.id).name == "Ann"


def test_withdrawal_records_hold_only_digests_of_no_personal_value():
    withdrawing_listener = add_voter(open_study(1), "worker")
    contribute_clip("audio", "token", withdrawing_listener.browser)
    contributions.withdraw_by_token("token")
    listeners.withdraw_from_study(withdrawing_listener.pseudonym, withdrawing_listener.browser)
    values = [value for row in read_all_tables()["withdrawal_records"] for value in row]
    assert len(values) == 3
    assert all(re.fullmatch("[0-9a-f]{64}", value) for value in values)
    assert not set(values) & set(
        map(
            hash_token,
            ["worker", "audio", "token", withdrawing_listener.pseudonym, withdrawing_listener.browser],
        )
    )


def test_safety_copy_on_another_server_catches_up(backup, home, tmp_path):
    contribute_clip("withdrawn-audio", "token")
    backups.create_backup(backup)
    safety_copy = restore_backup(backup)
    safety_copy.rename(tmp_path / "elsewhere")
    contributions.withdraw_by_token("token")
    (tmp_path / "elsewhere").rename(safety_copy)
    withdrawals.sync_safety_copies()
    assert find_files_with("withdrawn-audio", home) == []


def test_damaged_safety_copy_does_not_block_a_withdrawal(home, caplog):
    contribute_clip("audio", "token")
    (home / "before-restore-1.backup").write_text("not a database" * 100)
    contributions.withdraw_by_token("token")
    assert read_column(Clip.id) == []
    assert "before-restore-1.backup cannot be used" in caplog.text


def write_d6f82e2_backup(path, *, is_withdrawn):
    """Write a store at revision 0005 with one deletion link, and its clip unless `is_withdrawn`."""
    with open_scratch_database(path) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY))
        command.upgrade(config, "0005")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("INSERT INTO deletion_links VALUES (?, NULL)", [hash_token("token")])
        if not is_withdrawn:
            connection.execute(
                "INSERT INTO clips (id, sha256, name, corpus, contributed, approved, duration_s, published, "
                "created_at) VALUES (1, 'hash', 'withdrawn-clip', 'Visitors', 1, 0, 1, 0, 0)"
            )
            connection.execute(
                "INSERT INTO contributions (clip_id, token_hash, created_at) VALUES (1, ?, 0)",
                [hash_token("token")],
            )


@pytest.mark.parametrize("withdrawn_before_upgrade", [True, False])
def test_withdrawal_applies_to_a_d6f82e2_backup_and_safety_copy(withdrawn_before_upgrade, backup, home):
    home.mkdir()
    write_d6f82e2_backup(home / "earmark.sqlite", is_withdrawn=withdrawn_before_upgrade)
    for path in (backup, home / "before-restore-1.backup"):
        write_d6f82e2_backup(path, is_withdrawn=False)
    contributions.withdraw_by_token("token")
    restore_backup(backup)
    assert read_column(Clip.id) == []
    assert find_files_with("withdrawn-clip", home) == []


@pytest.mark.usefixtures("database_backend")
def test_listener_from_a_d6f82e2_backup_stays_withdrawn(tmp_path):
    backup = extract_release("d6f82e2", tmp_path) / "store.backup"
    before, _ = backups.restore_backup(backup)
    with write_transaction() as session:
        row = session.scalar(select(Listener).where(Listener.platform == "prolific").limit(1))
        row.browser_hash = hash_token("browser")
    listeners.withdraw_from_study(row.pseudonym, "browser")
    vote_count = len(read_column(Vote.id))
    after, _ = backups.restore_backup(backup, replace=True)
    assert row.worker_id not in read_column(Listener.worker_id)
    assert after.votes == vote_count < before.votes


@pytest.mark.usefixtures("database_backend")
def test_restore_keeps_every_acknowledged_vote_in_the_safety_copy(backup, monkeypatch):
    listener = SimulatedListener.join(open_study(1))
    backups.create_backup(backup)
    [token] = listener.queue().tokens
    enter_erasing = backups.erase_transaction

    def vote_then_lock():
        listener.answer(token, "sad")
        return enter_erasing()

    with monkeypatch.context() as patch:
        patch.setattr(backups, "erase_transaction", vote_then_lock)
        safety_copy = restore_backup(backup)
    restore_backup(safety_copy)
    assert len(read_column(Vote.id)) == 1


@pytest.mark.usefixtures("database_backend")
def test_trial_leased_before_a_restore_can_be_answered_after_it(backup):
    listener = SimulatedListener.join(open_study(1))
    backups.create_backup(backup)
    [token] = listener.queue().tokens
    restore_backup(backup)
    listener.answer(token, "sad")
    assert read_column(Vote.token) == [token]


def test_restore_does_not_give_a_former_listener_a_second_try(backup):
    study = open_study(1)
    backups.create_backup(backup)
    with write_transaction() as session:
        session.add(
            FormerListener(study_id=study.id, identity_hash="hash", outcome="careless", headphone_failures=0)
        )
    restore_backup(backup)
    assert read_column(FormerListener.outcome) == ["careless"]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(["give", "withdraw", "restore"]), st.integers(0, 9)), min_size=6, max_size=9
    )
)
@pytest.mark.slow
def test_no_order_of_events_brings_back_a_withdrawn_clip(tmp_path, monkeypatch, events):
    home = tmp_path / generate_token()
    monkeypatch.setenv("EARMARK_HOME", str(home))
    tokens = [generate_token()]
    contribute_clip(f"audio {tokens[0]}", tokens[0])
    backup = home.with_suffix(".backup")
    backups.create_backup(backup)
    withdrawn = set()
    for event, index in events:
        if event == "give":
            token = generate_token()
            tokens.append(token)
            contribute_clip(f"audio {token}", token)
        elif event == "withdraw":
            token = tokens[index % len(tokens)]
            withdrawn.add(token)
            contributions.withdraw_by_token(token)
        else:
            paths = [backup, *sorted(home.glob("before-restore-*"))]
            restore_backup(paths[index % len(paths)])
        stored_tokens = {token for token in tokens if find_files_with(f"audio {token}", home)}
        assert stored_tokens == set(tokens) - withdrawn
