"""Tests for the lines, tier names and links that other tools and people write into annotation files."""

import pytest

from harness.label_files import build_elan, build_textgrid, list_spans, scan_files
from ser.audio.spans import LabelledSpan
from ser.corpora.annotation_writers import WRITERS

EMOTIONS = [(0.5, 2.3, "angry"), (2.8, 5, "sad")]
EMOTION_SPANS = [(start_s, end_s, "", {"emotion": emotion}) for start_s, end_s, emotion in EMOTIONS]
KARL_TURNS = [(0.5, 2.3, "go home")]
ANNA_TURNS = [(2.8, 5, "oh no")]


@pytest.mark.parametrize(
    ("content", "ignored"),
    [
        ("5e-1\t2.3E+0\tangry\n2.8\t5\tsad", ""),
        ("0:00.5\t0:02.3\tangry\n+2.8 \t 5\tsad", ""),
        ("Take 2\n\n0.5\t2.3\tangry\n2.8\t5\tsad", "1 row above the labels: a.txt"),
        ("Start (ms)\tEnd (ms)\tEmotion\n500\t2300\tangry\n2800\t5000\tsad", ""),
        ("0.1\tcalm\n0.5\t2.3\tangry\n2.8\t5\tsad", "1 point outside every span: label in a.txt"),
        ("0.5\t2.3\temotion=angry;\n2.8\t5\tsad", ""),
    ],
)
def test_audacity_forms_give_the_same_spans(content, ignored):
    scan = scan_files({"a.txt": content})
    assert list_spans(scan) == EMOTION_SPANS
    assert scan.describe_ignored_items() == ignored


@pytest.mark.parametrize("content", ["Time_s\tF0_Hz\n0.01\t120.5\n", "0 46797 She had your dark suit\n"])
def test_other_text_beside_a_recording_is_not_read_as_labels(content):
    scan = scan_files({"a.txt": content})
    assert list_spans(scan) == []
    assert "a.txt" in scan.describe_ignored_items()


@pytest.mark.parametrize(
    "content",
    [
        "1\t2\tSPEAKER_00\n1\t2\tsad\n1\t2\tit is over now",
        "1\t2\tspeaker=SPEAKER_00;emotion=sad;text=it is over now",
        "start\tend\tspeaker\tlabel\ttext\n1\t2\tSPEAKER_00\tsad\tit is over now",
    ],
)
def test_audacity_speakers_and_transcripts_are_not_emotions(content):
    assert list_spans(scan_files({"a.txt": content})) == [
        (1, 2, "a-SPEAKER_00", {"emotion": "sad", "transcript": "it is over now"})
    ]


@pytest.mark.parametrize("file_id", ["a", "call 1 2"])
@pytest.mark.parametrize(
    "tail", ["<NA> <NA> {}", "<NA> <NA> {} <NA>", "<NA> <NA> {} 0.9 <NA>", "NA NA {} NA NA"]
)
def test_rttm_names_keep_their_spaces_with_any_number_of_fields(file_id, tail):
    line = f"SPEAKER {file_id} 2 0.5 1 {tail.format('Ann Lee')}"
    [span] = scan_files({"x.rttm": line, "call 1 2.wav": b""}).entries[f"{file_id}.wav"].spans
    assert (span.start_s, span.end_s, span.channel, span.speaker) == (0.5, 1.5, 1, "Ann Lee")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.rttm", "SPEAKER b 1 0 1 <NA> <NA> Ann <NA> <NA>"),
        ("a.eaf", build_elan(({"TIER_ID": "emotion"}, EMOTIONS), media=[{"MEDIA_URL": "file:///b.wav"}])),
    ],
)
def test_file_named_after_one_recording_and_linked_to_another_fails(name, content):
    scan = scan_files({name: content})
    assert list_spans(scan) == []
    assert "named after a.wav, but annotates b.wav" in scan.failures[0]


@pytest.mark.parametrize("name", ["default", "Affect", "span"])
def test_only_tier_of_emotions_gives_the_emotion_under_any_name(name):
    assert list_spans(scan_files({"a.TextGrid": build_textgrid((name, EMOTIONS))})) == EMOTION_SPANS


def test_tiers_of_two_raters_are_neither_speakers_nor_the_emotion():
    grid = build_textgrid(("emotion_r1", EMOTIONS[:1]), ("emotion_r2", EMOTIONS[1:]))
    assert list_spans(scan_files({"a.TextGrid": grid})) == [
        (0.5, 2.3, "", {"emotion_r1": "angry"}),
        (2.8, 5, "", {"emotion_r2": "sad"}),
    ]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ([("A", KARL_TURNS)], ("A", {"transcript": "go home"})),
        ([("A", EMOTIONS[:1])], ("A", {"emotion": "angry"})),
        ([("A", [(0.5, 2.3, "-0.5")])], ("", {"A": "-0.5"})),
        ([("Karl", KARL_TURNS)], ("", {"Karl": "go home"})),
    ],
)
def test_only_tier_is_a_speaker_if_it_has_a_letter_and_words(tiers, expected):
    assert list_spans(scan_files({"a.TextGrid": build_textgrid(*tiers)})) == [(0.5, 2.3, *expected)]


def test_tier_that_covers_all_turns_does_not_hide_the_speakers():
    grid = build_textgrid(("scene", [(0, 6, "at home")]), ("Karl", KARL_TURNS), ("Anna", ANNA_TURNS))
    assert list_spans(scan_files({"a.TextGrid": grid})) == [
        (0.5, 2.3, "Karl", {"transcript": "go home", "scene": "at home"}),
        (2.8, 5, "Anna", {"transcript": "oh no", "scene": "at home"}),
    ]


def test_numbered_emotion_tiers_belong_to_the_speaker_of_that_number():
    grid = build_textgrid(
        ("spk1", KARL_TURNS), ("spk2", ANNA_TURNS), ("emotion1", EMOTIONS[:1]), ("emotion2", EMOTIONS[1:])
    )
    assert list_spans(scan_files({"a.TextGrid": grid})) == [
        (0.5, 2.3, "a-spk1", {"transcript": "go home", "emotion": "angry"}),
        (2.8, 5, "a-spk2", {"transcript": "oh no", "emotion": "sad"}),
    ]


def test_elan_dependent_tier_labels_only_its_parents_speaker():
    document = build_elan(
        ({"TIER_ID": "Karl"}, [(1, 4, "go home"), (10, 19, "I said go")]),
        ({"TIER_ID": "Anna"}, [(1.1, 4, "oh no"), (5, 9, "well then")]),
        ({"TIER_ID": "mood K", "PARENT_REF": "Karl"}, [("Karl/0", "angry")]),
        ({"TIER_ID": "mood A", "PARENT_REF": "Anna"}, [("Anna/0", "sad")]),
    )
    assert list_spans(scan_files({"a.eaf": document}))[:2] == [
        (1, 4, "Karl", {"transcript": "go home", "emotion": "angry"}),
        (1.1, 4, "Anna", {"transcript": "oh no", "emotion": "sad"}),
    ]


def test_transcript_of_whole_recording_does_not_label_its_spans():
    scan = scan_files({"t.csv": "file,text,sex\na.wav,go home oh no,f", "a.txt": "1\t2\tsad\n3\t4\tsad"})
    assert list(scan.iter_clip_labels())[:2] == [{"sex": "f", "emotion": "sad"}] * 2
    assert scan.describe_ignored_items() == "1 transcript of a whole recording that is cut into spans: a.wav"


def test_annotation_file_beside_its_recording_outranks_one_of_the_same_name():
    grids = {f"{name}/1.TextGrid": build_textgrid(("text", [(0, 1, name)])) for name in ("ann", "bob")}
    assert list_spans(scan_files(grids | {"bob/1.wav": b""}), "bob/1.wav") == [
        (0, 1, "", {"transcript": "bob"})
    ]


@pytest.mark.parametrize("start", ["", "NaN"])
def test_audacity_first_label_without_a_start_is_rejected(start):
    assert "Line 1 of a.txt" in scan_files({"a.txt": f"{start}\t2\tsad\n3\t4\tsad"}).rejection_reason


def build_turn_files(speakers_by_stem, suffix):
    """Return TextGrids or tables in which the speakers of each recording take one turn each."""
    files = {}
    for stem, speakers in speakers_by_stem.items():
        turns = [(speaker, (2 * index, 2 * index + 1, "go home")) for index, speaker in enumerate(speakers)]
        rows = "".join(f"{stem}.wav,{speaker},{turn[0]},{turn[1]}\n" for speaker, turn in turns)
        files[f"{stem}.{suffix}"] = (
            f"file,speaker,start,end\n{rows}"
            if suffix == "csv"
            else build_textgrid(*((speaker, [turn]) for speaker, turn in turns))
        )
    return files


@pytest.mark.parametrize("suffix", ["TextGrid", "csv"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("AB", "AB", ["a-A", "a-B", "b-A", "b-B"]),
        ("AB", "ABC", ["a-A", "a-B", "b-A", "b-B", "b-C"]),
        (["S1", "S2"], ["S1", "S2"], ["a-S1", "a-S2", "b-S1", "b-S2"]),
        (["agent", "caller"], ["Caller"], ["a-agent", "a-caller", "b-Caller"]),
        (["interviewer", "Ann"], ["interviewer", "Ann"], ["a-interviewer", "Ann", "b-interviewer", "Ann"]),
    ],
)
def test_speakers_enumerated_in_each_recording_are_local(first, second, expected, suffix):
    scan = scan_files(build_turn_files({"a": first, "b": second}, suffix))
    assert list(scan.iter_speakers()) == expected


def test_only_tier_with_a_letter_is_local_if_other_recordings_enumerate():
    scan = scan_files(build_turn_files({"a": "AB", "b": "A"}, "TextGrid"))
    assert list(scan.iter_speakers()) == ["a-A", "a-B", "b-A"]


@pytest.mark.parametrize(("first", "second"), [("AB", "AC"), ("AB", "CD")])
def test_letters_with_a_gap_name_speakers_of_the_corpus(first, second):
    scan = scan_files(build_turn_files({"a": first, "b": second}, "TextGrid"))
    assert list(scan.iter_speakers()) == [*first, *second]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("speakers", [["A", "B"], ["S1", "S2"], ["agent", "caller"]])
def test_exported_enumerated_speakers_keep_their_names(speakers, suffix):
    spans = [LabelledSpan(index, index + 1, 0, speaker) for index, speaker in enumerate(speakers)]
    scan = scan_files({f"a.{suffix}": WRITERS[suffix]("a.wav", spans, 3)})
    assert list(scan.iter_speakers()) == speakers
