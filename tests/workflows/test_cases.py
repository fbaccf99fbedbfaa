from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from harness.cases import make_call, write_first_cases_backup
from harness.stores import read_all_tables
from harness.voices import load_example_waveform
from ser import examples
from ser.analysis import call_grouping
from ser.analysis.call_grouping import group_calls
from ser.analysis.comparison import compare_speakers
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.effects import simulate_phone_line
from ser.audio.spans import Span
from ser.errors import EarmarkError
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.cases import search, storage, voice_index
from ser.workflows.recovery.backups import create_backup, move_store, restore_backup

AMAZON_SCRIPT = (
    "This is Amazon. We see an order of $1,499 on your account. To cancel the order, press one now."
)
WARRANT_SCRIPT = "A warrant names you, Zyxwvut. Pay with gift cards or the order stands. 请按9 नमस्ते"
LIMIT = 10


@cache
def get_call(name):
    """Return a call that the fake encoder analyzed. "copy" has part of the audio of "amazon"."""
    waveform, text = {
        "amazon": (load_example_waveform(examples.LONG)[: 6 * SAMPLE_RATE], AMAZON_SCRIPT),
        "copy": (load_example_waveform(examples.LONG)[2 * SAMPLE_RATE : 6 * SAMPLE_RATE] / 9, "Unclear."),
        "warrant": (load_example_waveform(), WARRANT_SCRIPT),
        "reread": (load_example_waveform(examples.SYNTHETIC), AMAZON_SCRIPT.replace("1,499", "729")),
    }[name]
    return make_call(waveform, text, f"{name}.wav", speaker_name="Ann" if name == "amazon" else "")


def save_calls(*names):
    return [storage.save_case([get_call(name)], f"Case of {len(name)}") for name in names]


def search_files(text):
    return [hit.file for hit in search.search_text(text, LIMIT)]


def list_voice_groups(profiles):
    """Return each call's pairs of speaker and voice group number."""
    return [
        [(group.speaker, group.number) for group in result.groups if group.kind == "voice"]
        for result in group_calls(profiles, load_pretrained_bundle())
    ]


def assert_search_returns_amazon_call():
    related = search.find_related_calls(get_call("amazon").profile, load_pretrained_bundle(), LIMIT)
    assert {kind: hits[0].file for kind, hits in related.items()} == dict.fromkeys(related, "amazon.wav")
    assert search_files("cancel") == ["amazon.wav"]


def test_load_case_returns_what_was_saved(database_backend):
    call = get_call("amazon")
    case_id = storage.save_case([call], " The\n$1,499 order ", "Line one\nline\0two")
    case, [saved] = storage.load_case(case_id)
    assert (case.title, case.notes) == ("The $1,499 order", "Line one\nline\ufffdtwo")
    assert saved.result == call.profile.result
    assert storage.read_original(saved.id) == ("amazon.wav", call.original)
    assert decode(storage.read_playback(saved.id)).duration_s == pytest.approx(6, abs=0.15)
    assert storage.save_case([call], case.title, case.notes) == case_id
    assert storage.save_case([call], case.title, "Other notes") != case_id


def test_save_case_writes_no_table_that_models_learn_from():
    save_calls("amazon")
    assert all(name.startswith("case") for name, rows in read_all_tables().items() if rows)


def test_search_text_ranks_and_locates_words(database_backend):
    amazon_id, _ = save_calls("amazon", "warrant")
    [hit] = search.search_text("PRESS 1", LIMIT)
    press = next(word for word in get_call("amazon").profile.result.words if word.text == " press")
    assert hit.start_s == pytest.approx(press.start_s, abs=0.01)
    assert hit.text == "To cancel the order, press one now."
    assert search_files("the order") == ["warrant.wav", "amazon.wav"]
    storage.update_case(amazon_id, "Refund", "The order stands")
    assert [(hit.file, hit.score) for hit in search.search_text("order stands", LIMIT)] == [
        ("warrant.wav", 1),
        ("amazon.wav", 0.25),
    ]
    expected_files = {
        "1499 amazon": ["amazon.wav"],
        "gift card": ["warrant.wav"],
        "请按": ["warrant.wav"],
        "नमस्ते": ["warrant.wav"],
        "ann": ["amazon.wav"],
        "warr": [],
        "amazon warrant": [],
        # Query operators and quotes are text.
        "amazon OR warrant": [],
        "amazon | warrant": [],
        "NOT amazon": [],
        "warr*": [],
        "!\"amazon':* --\0": ["amazon.wav"],
        "terms: amazon": [],
    }
    assert {text: search_files(text) for text in expected_files} == expected_files


@pytest.mark.parametrize("text", ["", "%", "word " * 101])
def test_search_text_rejects_a_query_without_words_or_with_too_many(text):
    with pytest.raises(EarmarkError, match="1 to 100 words"):
        search.search_text(text, LIMIT)


def test_search_recording_locates_an_excerpt():
    save_calls("amazon", "warrant")
    excerpt = simulate_phone_line(load_example_waveform(examples.LONG)[3 * SAMPLE_RATE : 6 * SAMPLE_RATE])
    [hit] = search.search_recording(Recording("excerpt", (excerpt,)), LIMIT)
    assert hit.file == "amazon.wav"
    assert hit.start_s == pytest.approx(3, abs=0.05)


def test_find_related_calls_separates_recording_from_script():
    save_calls("copy", "warrant", "reread")
    related = search.find_related_calls(get_call("amazon").profile, load_pretrained_bundle(), LIMIT)
    assert [hit.file for hit in related["recording"]] == ["copy.wav"]
    assert [hit.file for hit in related["script"]] == ["reread.wav"]


def test_group_calls_separates_recording_from_script():
    profiles = [get_call(name).profile for name in ("amazon", "warrant", "copy", "reread")]
    results = group_calls(profiles, load_pretrained_bundle())
    kinds = [[group.kind for group in result.groups if group.kind != "voice"] for result in results]
    assert kinds == [["recording", "script"], [], ["recording"], ["script"]]


def test_group_calls_puts_copies_of_a_recording_in_one_voice_group(monkeypatch):
    monkeypatch.setattr(call_grouping, "is_same_voice", lambda *_: False)
    profiles = [get_call(name).profile for name in ("amazon", "warrant", "copy", "amazon")]
    assert list_voice_groups(profiles) == [[(0, 1)], [], [(0, 1)], [(0, 1)]]


def test_group_calls_pairs_the_voices_of_copies_by_time(monkeypatch):
    monkeypatch.setattr(call_grouping, "is_same_voice", lambda *_: False)

    def replace_turns(name, *turns):
        profile = get_call(name).profile
        analyses = tuple(replace(profile.result.analyses[0], turns=(Span(*turn),)) for turn in turns)
        result = replace(profile.result, analyses=analyses)
        return replace(profile, result=result, speakers=profile.speakers * len(turns))

    # The copy starts 2 s into the original, so it has little of the first speaker.
    profiles = [
        replace_turns("amazon", (0, 2.4), (2.4, 4), (4, 6)),
        replace_turns("copy", (0, 2), (2, 4)),
    ]
    assert list_voice_groups(profiles) == [[(1, 1), (2, 2)], [(0, 1), (1, 2)]]


@pytest.mark.slow
@pytest.mark.real_encoder
def test_voice_matches_agree_with_compare(woman):
    waveforms = [load_example_waveform(examples.LONG), woman(0), load_example_waveform()]
    calls = [make_call(waveform, "Hello", f"{index}.wav") for index, waveform in enumerate(waveforms)]
    bundle = load_pretrained_bundle()
    storage.save_case(calls[:2], "Two people")
    [query] = calls[2].profile.speakers
    [hit] = search.search_voices([query], bundle, LIMIT)
    assert hit.file == "0.wav"
    comparison = compare_speakers(query, calls[0].profile.speakers[0], bundle)
    assert hit.score == pytest.approx(comparison.similarity, abs=0.005)
    results = group_calls([call.profile for call in calls], bundle)
    assert [[group.kind for group in result.groups] for result in results] == [["voice"], [], ["voice"]]


def test_search_voices_follows_a_refitted_speaker_head(database_backend):
    save_calls("amazon")
    bundle = load_pretrained_bundle()
    head = bundle.heads.speaker
    projection = replace(head.projection, weights=-head.projection.weights, bias=-head.projection.bias)
    refitted = replace(bundle, heads=replace(bundle.heads, speaker=replace(head, projection=projection)))
    for current_bundle in (refitted, bundle):
        # The second search reads the embeddings that the first one stored.
        for _ in range(2):
            voice_index.clear_voice_cache()
            [hit] = search.search_voices(get_call("amazon").profile.speakers, current_bundle, LIMIT)
            assert hit.score == pytest.approx(1, abs=0.01)


def test_erase_cases_leaves_no_row_and_no_hit(database_backend):
    save_calls("warrant")
    rows_before = read_all_tables()
    [case_id] = save_calls("amazon")
    assert_search_returns_amazon_call()
    with pytest.raises(EarmarkError, match="no case 99999999999"):
        storage.erase_cases([case_id, 99999999999])
    storage.erase_cases([case_id])
    assert read_all_tables() == rows_before
    assert search_files("order") == ["warrant.wav"]


@pytest.mark.parametrize("is_in_safety_copy", [False, True])
def test_erase_cases_leaves_no_trace_in_any_file(home, tmp_path, is_in_safety_copy):
    def find_traces():
        contents = b"".join(path.read_bytes() for path in home.iterdir() if path.is_file())
        # The index stores a term without the prefix that it shares with the one before.
        return [trace in contents for trace in (b"yxwvut", get_call("warrant").original[9000:9064])]

    _, case_id = save_calls("amazon", "warrant")
    if is_in_safety_copy:
        create_backup(tmp_path / "backup")
        restore_backup(tmp_path / "backup", replace=True)
    assert find_traces() == [True, True]
    storage.erase_cases([case_id])
    assert find_traces() == [False, False]


def test_restore_brings_back_searchable_cases(database_backend, tmp_path):
    save_calls("amazon")
    rows = read_all_tables()
    assert "Cases: 1." in str(create_backup(tmp_path / "backup"))
    save_calls("warrant")
    restore_backup(tmp_path / "backup", replace=True)
    assert {name: read_all_tables()[name] for name in rows if name.startswith("case")} == {
        name: rows[name] for name in rows if name.startswith("case")
    }
    assert_search_returns_amazon_call()
    assert search_files("warrant") == []


def test_move_store_keeps_cases_searchable(postgres_url, monkeypatch):
    [case_id] = save_calls("amazon")
    move_store(postgres_url)
    monkeypatch.setenv("EARMARK_DATABASE_URL", postgres_url)
    assert_search_returns_amazon_call()
    assert save_calls("warrant") == [case_id + 1]


@pytest.mark.slow
@pytest.mark.real_encoder
def test_case_of_the_first_version_opens_and_is_found(tmp_path):
    restore_backup(write_first_cases_backup(tmp_path / "backup"))
    [case] = storage.list_cases()
    _, [saved] = storage.load_case(case.id)
    assert saved.result.custom_names == ("Ann",)
    assert saved.result.analyses[0].spoof.verdict == "natural"
    text = saved.result.analyses[0].transcript[0].text
    profile = make_call(np.roll(load_example_waveform(), 1000), text).profile
    related = search.find_related_calls(profile, load_pretrained_bundle(), LIMIT)
    assert {kind: len(hits) for kind, hits in related.items()} == {"recording": 1, "script": 1, "voice": 1}
    assert search_files("gift cards") == ["reading.wav"]
