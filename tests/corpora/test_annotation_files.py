"""Tests for reading TextGrid, ELAN, Audacity and RTTM files as other tools write them."""

import parselmouth
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from parselmouth.praat import call

from harness.label_files import build_elan, build_textgrid, list_spans, scan_files
from ser.audio.spans import Span
from ser.corpora.formats.textgrid import read_textgrid
from ser.corpora.span_matching import match_spans

PRAAT_TEXT = st.lists(
    st.sampled_from(
        ["item [1]:", "intervals [", '"', "!", "\n", " ", "text = ", "<exists>", "1e-5", "é", "日", "😀"]
    )
    | st.characters(categories=["L", "N", "P", "S"]),
    max_size=5,
).map("".join)
PRAAT_TIER = st.tuples(
    PRAAT_TEXT,
    st.booleans(),
    st.dictionaries(st.floats(-0.999, 8.999, allow_subnormal=False), PRAAT_TEXT, max_size=4),
)


def query_praat_tiers(grid):
    """Return each tier's name and its non-blank (start, end, text), as Praat reports them."""
    tiers = []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        if call(grid, "Is interval tier", tier):
            count = call(grid, "Get number of intervals", tier)
            queries = ("Get start time of interval", "Get end time of interval", "Get label of interval")
        else:
            count = call(grid, "Get number of points", tier)
            queries = ("Get time of point", "Get time of point", "Get label of point")
        entries = [[call(grid, query, tier, number) for query in queries] for number in range(1, count + 1)]
        intervals = [(start_s, end_s, text.strip()) for start_s, end_s, text in entries if text.strip()]
        tiers.append((call(grid, "Get tier name", tier), intervals))
    return tiers


@given(
    st.lists(PRAAT_TIER, min_size=1, max_size=3),
    st.sampled_from(["text", "short text", "chronological text"]),
    st.sampled_from(["try ASCII, then UTF-16", "try ISO Latin-1, then UTF-16", "UTF-8"]),
)
@example([("a", False, {1.0: "¡¿é"})], "text", "try ISO Latin-1, then UTF-16")
@example([('a\n1 "b"', False, {1.0: "x"})], "short text", "UTF-8")
def test_read_textgrid_agrees_with_praat(tmp_path_factory, tiers, file_format, encoding):
    grid = parselmouth.TextGrid(-1, 9, ["first"], [])
    for tier, (name, is_point_tier, texts) in enumerate(tiers, 2):
        # Praat cannot read a chronological file whose tier name has a line break, since it is written in a comment.
        name = name.replace("\n", " ") if file_format == "chronological text" else name
        call(grid, "Insert point tier" if is_point_tier else "Insert interval tier", tier, name)
        for number, (time_s, text) in enumerate(sorted(texts.items()), 2):
            if is_point_tier:
                call(grid, "Insert point", tier, time_s, text)
            else:
                call(grid, "Insert boundary", tier, time_s)
                call(grid, "Set interval text", tier, number, text)
    path = tmp_path_factory.getbasetemp() / "praat.TextGrid"
    call("Text writing preferences", encoding)
    call(grid, f"Save as {file_format} file", str(path))
    [recording] = read_textgrid(path.read_bytes(), path.name)
    assert [
        (tier.name, [(item.start_s, item.end_s, item.text) for item in tier.intervals])
        for tier in recording.tiers
    ] == query_praat_tiers(parselmouth.read(str(path)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ooBinaryFile\x08TextGrid", "binary"),
        (build_textgrid(("emotion", [(1, 2, "sad")])) + '\n2 3 "angry"', "end of the file at line 8"),
        (build_textgrid(("emotion", [(3, 2, "sad")])), "from 3 to 2 s in the tier emotion"),
    ],
)
def test_read_corpus_rejects_unreadable_textgrid(content, message):
    assert message in scan_files({"a.TextGrid": content}).rejection_reason


KARL = (1, 4, "Karl", {"transcript": "go home", "emotion": "angry"})
ANNA = (3, 6, "Anna", {"transcript": "oh no", "emotion": "sad"})


@pytest.mark.parametrize(
    "names",
    [
        ("transcript@Karl", "emotion@Karl", "transcript@Anna", "emotion@Anna"),
        ("Karl_text", "Karl_emotion", "Anna_text", "Anna_emotion"),
        ("Karl", "emotion (Karl)", "Anna", "emotion (Anna)"),
        ("Karl", "emotion", "Anna", "Emotion"),
    ],
)
def test_tiers_of_overlapping_speakers_keep_their_own_labels(names):
    entries = [(1, 4, "go home"), (1, 4, "angry"), (3, 6, "oh no"), (3, 6, "sad")]
    scan = scan_files(
        {"a.TextGrid": build_textgrid(*((name, [entry]) for name, entry in zip(names, entries, strict=True)))}
    )
    assert list_spans(scan) == [KARL, ANNA]
    assert scan.describe_ignored_items() == ""


def test_speaker_tiers_may_hold_emotions():
    grid = build_textgrid(("Speaker 1", [(1, 2, "angry")]), ("Speaker 2", [(1, 3, "sad")]))
    assert list_spans(scan_files({"a.TextGrid": grid})) == [
        (1, 2, "a-Speaker 1", {"emotion": "angry"}),
        (1, 3, "a-Speaker 2", {"emotion": "sad"}),
    ]


def test_tiers_that_annotate_the_same_time_are_not_speakers():
    grid = build_textgrid(("pitch", [(1, 3, "high")]), ("tempo", [(1, 3, "slow")]))
    assert list_spans(scan_files({"a.TextGrid": grid})) == [(1, 3, "", {"pitch": "high", "tempo": "slow"})]


def test_shared_emotion_does_not_label_a_reply_inside_its_turn():
    grid = build_textgrid(
        ("tx@Karl", [(1, 9, "go home")]), ("tx@Anna", [(4, 5, "mm")]), ("emotion", [(1.1, 9, "angry")])
    )
    assert list_spans(scan_files({"a.TextGrid": grid})) == [
        (1.1, 9, "Karl", {"transcript": "go home", "emotion": "angry"}),
        (4, 5, "Anna", {"transcript": "mm"}),
    ]


def test_tiers_of_one_name_that_disagree_keep_both_values():
    grid = build_textgrid(("emotion", [(1, 2, "sad")]), ("emotion", [(1, 2, "angry"), (3, 4, "calm")]))
    assert list_spans(scan_files({"a.TextGrid": grid})) == [
        (1, 2, "", {"emotion": "sad", "emotion (2)": "angry"}),
        (3, 4, "", {"emotion": "calm"}),
    ]


def test_points_label_the_span_that_contains_them_or_are_counted():
    grid = build_textgrid(("text", [(-1, 2, "?"), (2, 4, "Na")]), ("emotion", [(2, "sad"), (7, "angry")]))
    scan = scan_files({"a.TextGrid": grid})
    assert list_spans(scan) == [
        (0, 2, "", {"transcript": "?"}),
        (2, 4, "", {"transcript": "Na", "emotion": "sad"}),
    ]
    assert scan.describe_ignored_items() == "1 point outside every span: emotion in a.TextGrid"


@pytest.mark.parametrize("prefix", ["", "Karl - "])
def test_forced_alignment_gives_a_transcript_and_no_spans(prefix):
    words = [(0, 0.2, "sil"), (0.2, 0.9, "go"), (0.9, 1.5, "home")]
    files = {"a.TextGrid": build_textgrid((f"{prefix}words", words), (f"{prefix}phones", [(0.2, 0.3, "G")]))}
    scan = scan_files(files)
    assert scan.entries["a.wav"].spans == []
    assert scan.entries["a.wav"].labels == {"transcript": "go home"} | ({"speaker": "Karl"} if prefix else {})
    assert f"{prefix}phones in a.TextGrid" in scan.describe_ignored_items()
    assert len(list_spans(scan_files(files, columns={"words": "transcript"}))) == 3


def test_elan_sparse_tiers_do_not_hide_the_utterances():
    utterances = [(3 * index, 3 * index + 2, f"sentence {index}") for index in range(30)]
    document = build_elan(
        ({"TIER_ID": "emotion"}, [(0, 2, "sad")]),
        ({"TIER_ID": "notes"}, [(200, 201, "door")]),
        ({"TIER_ID": "K-Spch", "PARTICIPANT": "Karl"}, utterances),
    )
    scan = scan_files({"a.eaf": document})
    assert [
        (start_s, end_s, labels["transcript"]) for start_s, end_s, _, labels in list_spans(scan)
    ] == utterances
    assert scan.describe_ignored_items() == "1 annotation outside every span: notes in a.eaf"


def test_elan_nested_tiers_label_their_ancestors_span():
    document = build_elan(
        ({"TIER_ID": "gloss", "PARENT_REF": "text"}, [("text/0", "GO"), ("text/1", "HOME")]),
        ({"TIER_ID": "segments", "PARTICIPANT": "Karl"}, [(1, 4, ""), (5, 6, "")]),
        ({"TIER_ID": "text", "PARENT_REF": "segments"}, [("segments/0", "go"), ("segments/0", "home")]),
    )
    assert list_spans(scan_files({"a.eaf": document})) == [
        (1, 4, "Karl", {"gloss": "GO HOME", "transcript": "go home"}),
        (5, 6, "Karl", {}),
    ]


def test_elan_unaligned_slots_divide_their_parent():
    document = build_elan(
        ({"TIER_ID": "text"}, [(1, 5, "go home")]),
        ({"TIER_ID": "emotion", "PARENT_REF": "text"}, [(1, 2, "sad"), (2, 5, "angry")]),
    )
    document = document.replace(' TIME_VALUE="2000"', "").replace('REF1="ts4"', 'REF1="ts3"')
    spans = list_spans(scan_files({"a.eaf": document}))
    assert [(start_s, end_s, labels["emotion"]) for start_s, end_s, _, labels in spans] == [
        (1, 3, "sad"),
        (3, 5, "angry"),
    ]


@pytest.mark.parametrize("name", ["my talk.eaf", "session.eaf"])
def test_elan_uses_the_offset_of_the_matching_linked_file(name):
    media = [
        {"MEDIA_URL": "file:///C:/x/other.wav", "MIME_TYPE": "audio/x-wav", "TIME_ORIGIN": 9000},
        {"MEDIA_URL": "file:///C:/x/my%20talk.mp4", "MIME_TYPE": "video/mp4", "TIME_ORIGIN": 2300},
    ]
    document = build_elan(({"TIER_ID": "emotion"}, [(0.5, 2.7, "sad")]), media=media)
    scan = scan_files({name: document, "media/my talk.mp4": b""})
    assert list_spans(scan, "media/my talk.mp4") == [(2.8, 5, "", {"emotion": "sad"})]


def test_audacity_tracks_are_separate_columns():
    files = {"a.txt": "1\t2\tKarl\n3\t4\tAnna\n-0,01\t2\tangry\n\\\t100\t200\n3\t4\tsad\n9\t9\tcalm\n"}
    scan = scan_files(files, columns={"track 1": "speaker"})
    assert list_spans(scan) == [(0, 2, "Karl", {"emotion": "angry"}), (3, 4, "Anna", {"emotion": "sad"})]
    assert scan.describe_ignored_items() == "1 point outside every span: label in a.txt"


def test_audacity_line_that_is_no_label_is_rejected():
    assert "Line 2 of a.txt" in scan_files({"a.txt": "1\t2\tsad\n3 4 angry"}).rejection_reason


@pytest.mark.parametrize("file_id", ["my call 2", "my_call_2", "my%20call%202"])
def test_rttm_of_several_recordings_keeps_channels_and_local_speakers(file_id):
    rttm = (
        f"SPEAKER {file_id} 2 0.5 1 <NA> <NA> SPEAKER_00 <NA> <NA>\n"
        f"SPEAKER {file_id} 1 0.5 1 <NA> <NA> Ann Lee <NA> <NA>\n"
        "SPKR-INFO a 1 <NA> <NA> <NA> unknown SPEAKER_00 <NA> <NA>\n"
        "SPEAKER a 1 0 1 <NA> <NA> SPEAKER_00 <NA>\n"
        "SPEAKER b 1 0 1 <NA> <NA> ANN lee 0.9 <NA>\n"
    )
    scan = scan_files({"all.rttm": rttm, "my call 2.wav": b""})
    assert {
        path: {span.speaker: span.channel for span in entry.spans} for path, entry in scan.entries.items()
    } == {
        "a.wav": {"a-SPEAKER_00": -1},
        "b.wav": {"ANN lee": 0},
        "my call 2.wav": {"my call 2-SPEAKER_00": 1, "ANN lee": 0},
    }
    assert scan.describe_ignored_items() == "1 line of another type than SPEAKER: all.rttm"


SPANS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 20)).map(lambda pair: Span(pair[0], sum(pair))), max_size=8
)


@given(SPANS, SPANS)
def test_match_spans_agrees_with_pairwise_comparison(spans, candidates):
    assert match_spans(spans, candidates, "a") == [
        [
            index
            for index, candidate in enumerate(candidates)
            if span.compute_overlap_s(candidate) >= min(span.duration_s, candidate.duration_s) / 2
        ]
        for span in spans
    ]


def test_read_corpus_rejects_annotations_that_all_overlap():
    labels = "".join(f"{index}\t5000\tsad\n" for index in range(500))
    assert "overlap more than 100" in scan_files({"a.txt": labels}).rejection_reason
