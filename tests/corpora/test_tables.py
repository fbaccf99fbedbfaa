"""Tests for reading label tables and annotation files in the forms that users and other tools save."""

import io
import math

import openpyxl
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from ser.audio.spans import LabelledSpan
from ser.corpora.annotation_writers import WRITERS
from ser.corpora.corpus_scan import LabelMapping
from ser.corpora.labelled_files import read_corpus
from ser.corpora.sources import index_uploaded_files


def scan_file(name, data, **overrides):
    data = data.encode() if isinstance(data, str) else data
    return read_corpus(
        index_uploaded_files([(name, data), ("a.wav", b""), ("b.wav", b"")]), LabelMapping(**overrides)
    )


def build_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "file,speaker,emotion\na.wav,Zoë,happy\n"),
        ("t.csv", "\ufeffFile Name;Speaker ID;Emotions\r\n\r\na.wav;Zoë;JOY.\r\n;;\r\n"),
        (
            "t.csv",
            'My corpus, 2024\n\nemotion, file, speaker_name\n"Happiness", a.wav , Zoë\n'.encode("cp1252"),
        ),
        ("t.tsv", "sep=\t\nfile\tspeaker\temotion\tsex\na.wav\tZoë\thap\tN/A\n".encode("utf-16")),
        ("t.csv", "FileName,EmoClass,SpkrID\na.wav,H,Zoë\nb.wav,X,\n"),
        ("t.csv", "audio,emotion,speaker\n/data/upload/1/3f2a9c1b-a.wav,Happy,Zoë"),
        ("t.csv", "stimulus,emotion,speaker\na,happy,Zoë"),
        ("metadata.jsonl", '{"file_name": "a.wav", "emotion": "happy", "speaker": "Zoë", "sex": null}\n\n'),
        ("t.xlsx", build_workbook(["Takes"], [], ["File", "Emotion", "Speaker"], ["a.wav", "happy", "Zoë"])),
    ],
)
def test_read_corpus_accepts_common_table_formats(name, content):
    scan = scan_file(name, content)
    assert [entry.labels for entry in scan.entries.values()] == [{"speaker": "Zoë", "emotion": "happy"}, {}]
    assert not scan.rejection_reason
    assert not scan.failures
    assert name in scan.summarize_by_topic()["Labels from"]


def test_read_corpus_infers_columns_of_headerless_table():
    scan = scan_file("t.csv", "a.wav,7,happy\nb.wav,8,sad\n")
    assert list(scan.iter_clip_labels()) == [
        {"column 2": "7", "emotion": "happy"},
        {"column 2": "8", "emotion": "sad"},
    ]
    assert (
        next(scan_file("t.csv", "a.wav,7,happy", columns={"column 2": "age"}).iter_clip_labels())["age"]
        == "7"
    )


@pytest.mark.parametrize("age", ["31.0", "31,0", "3.1E+1", "３１"])
def test_read_corpus_normalizes_ages(age):
    assert scan_file("t.csv", f"file;age\na;{age}").entries["a.wav"].labels == {"age": "31"}


@pytest.mark.parametrize(
    ("word", "emotion", "expected_message"),
    [
        ("A", None, "a code"),
        ("3", None, "a code"),
        ("xxx", None, "Ignored"),
        ("None", None, "Ignored"),
        ("happy/sad", None, "more than one"),
        ("nuetral", None, "slip for neutral"),
        ("Unhappy", "unhappy", "New emotions"),
        ("Радость", "радость", "New emotions"),
    ],
)
def test_read_corpus_reports_unknown_emotion_words(word, emotion, expected_message):
    table = f"file,emotion\na.wav,{word}"
    scan = scan_file("t.csv", table)
    assert scan.entries["a.wav"].labels.get("emotion") == emotion
    assert expected_message in str([scan.summarize_by_topic(), scan.failures])
    mapped_scan = scan_file("t.csv", table, words={word: "Anger"})
    assert mapped_scan.entries["a.wav"].labels == {"emotion": "angry"}
    assert mapped_scan.failures == []


def test_read_corpus_rejects_legacy_non_latin_encoding():
    assert (
        "Save it as UTF-8" in scan_file("t.csv", "file;speaker\na.wav;Анна".encode("cp1251")).rejection_reason
    )


def test_read_corpus_ignores_earmark_result_tables():
    scan = scan_file("results.csv", "file,channel,speech_s,emotion,confident\na.wav,0,1.5,sad,False")
    assert not any(scan.iter_clip_labels())
    assert "Earmark's own results" in scan.summarize_by_topic()["Ignored"]


@pytest.mark.parametrize(
    "table",
    [
        "file,start,end\na.wav,1.5,61",
        "file;Begin Time - ss.msec;End Time - ss.msec\na.wav;1,5;61,0",
        "file,start_ms,end_ms\na.wav,1500,61000",
        "file,start,end\na.wav,0:01.5,1:01",
        "file;start_ms;end_ms\na.wav;1.500,0;６１ ０００,0",
        "file,start,end\na.wav,0 days 00:00:01.500000,0 days 00:01:01\nb.wav,0 days,NaT",
    ],
)
def test_read_corpus_parses_each_time_format(table):
    assert [entry.spans for entry in scan_file("t.csv", table).entries.values()] == [
        [LabelledSpan(1.5, 61, -1)],
        [],
    ]


def test_read_corpus_accepts_span_without_end():
    assert scan_file("t.csv", "file,start,end\na.wav,2,").entries["a.wav"].spans[0].end_s == math.inf


def test_read_corpus_does_not_cut_exported_clips_again():
    entry = scan_file("metadata.csv", "file_name,source,start_s,end_s\na.wav,talk.wav,20,22").entries["a.wav"]
    assert entry.spans == []
    assert entry.labels["start_s"] == "20"


WORDS = st.text('aë"=;&<>[] 日', min_size=1, max_size=8).map(lambda text: f"w{' '.join(text.split())}w")
SPANS = st.lists(
    st.tuples(
        st.integers(0, 50_000), st.integers(100, 9000), st.integers(0, 1), WORDS, st.sampled_from(["", "sad"])
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda span: span[:2],
)


@pytest.mark.parametrize("suffix", ["TextGrid", "eaf", "txt"])
@given(SPANS)
def test_annotation_formats_round_trip_overlapping_spans(suffix, span_fields):
    spans = [
        LabelledSpan(
            start_ms / 1000,
            (start_ms + duration_ms) / 1000,
            channel,
            "Zoë",
            {"transcript": text} | ({"emotion": emotion} if emotion else {}),
        )
        for start_ms, duration_ms, channel, text, emotion in span_fields
    ]
    restored = scan_file(f"a.{suffix}", WRITERS[suffix]("a.wav", spans, 60)).entries["a.wav"].spans

    def to_sorted_tuples(spans):
        return sorted(
            (span.start_s, span.end_s, max(span.channel, 0), span.speaker, sorted(span.labels.items()))
            for span in spans
        )

    assert to_sorted_tuples(restored) == to_sorted_tuples(spans)


def test_rttm_round_trips_turns_and_speakers():
    rttm = WRITERS["rttm"]("a.wav", [LabelledSpan(0.1, 2.3, 0, "Ann Lee"), LabelledSpan(2, 3)], 5)
    assert scan_file("a.rttm", rttm).entries["a.wav"].spans == [
        LabelledSpan(0.1, 2.3, 0, "Ann Lee"),
        LabelledSpan(2, 3, 0),
    ]


@pytest.mark.parametrize("save_command", ["Save as text file", "Save as short text file"])
def test_textgrid_tiers_are_matched_by_name_and_overlap(save_command, tmp_path):
    grid = parselmouth.TextGrid(0, 9, ["Speaker", "Emotions", "words", "Zoë"], [])
    boundaries = {
        1: [(1, "ann"), (8, "")],
        2: [(1, "Joy"), (4, "sad"), (8, "")],
        3: [(1, "oh"), (2, "yes"), (3, "")],
    }
    for tier, intervals in boundaries.items():
        for number, (start_s, text) in enumerate(intervals, 2):
            call(grid, "Insert boundary", tier, start_s)
            call(grid, "Set interval text", tier, number, text)
    path = tmp_path / "a.TextGrid"
    call(grid, save_command, str(path))
    assert scan_file(path.name, path.read_bytes()).entries["a.wav"].spans == [
        LabelledSpan(1, 4, -1, "ann", {"words": "oh yes", "emotion": "happy"}),
        LabelledSpan(4, 8, -1, "ann", {"emotion": "sad"}),
    ]
    assert "damaged" in scan_file("a.TextGrid", path.read_bytes()[:90]).rejection_reason
    assert "needs one recording called c" in scan_file("c.TextGrid", path.read_bytes()).failures[0]
