"""Exporting a corpus and importing the export gives the same clips and labels."""

import csv
import io
import sys
from pathlib import PurePosixPath

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from db import clips
from db.tables import Clip, Recording
from harness.crowds import add_beeps
from harness.stores import extract_release
from ser.audio.encode import to_wav
from ser.audio.spans import LabelledSpan
from ser.corpora.clip_metadata import METADATA_COLUMNS, ClipMetadata
from ser.corpora.corpus_scan import merge_span_labels
from ser.corpora.labelled_files import read_corpus
from ser.corpora.sources import index_uploaded_files, open_corpus_files
from ser.corpora.spreadsheet import escape_formula, unescape_formula
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies.export import to_csv
from ser.workflows.studies.export_annotations import build_span_table, iter_annotation_files

AUDIO = to_wav(np.zeros((2, 16_000 * 8), np.float32))
PERSIAN_AND_JAPANESE = "می\u200cروم 会議\u3000録音"
DIFFICULT_TEXTS = [
    "-0.8",
    "2.0",
    "007",
    "Na",
    "=1+1",
    "'=x",
    "- yes",
    'item [1]: "a"',
    "a; b=c;",
    "a\n\tb  c",
]
texts = st.sampled_from([*DIFFICULT_TEXTS, PERSIAN_AND_JAPANESE]) | st.text(
    st.characters(categories=["L", "N", "S"]) | st.sampled_from(" \n\"';,=[]<&"), min_size=4, max_size=12
).map(lambda text: f"a{text}z".replace("␊", "").replace("␉", ""))
labels = st.fixed_dictionaries(
    {},
    optional={
        "speaker": st.sampled_from(
            ["Ann Lee", "Ann_Lee", "speaker_1", "A", "-x", "03", PERSIAN_AND_JAPANESE]
        ),
        "emotion": st.sampled_from(["sad", "angry", "wistful"]),
        "transcript": texts | st.sampled_from(["?", "NA", "-"]),
        **dict.fromkeys(["valence", "emotion (2)", "-a=b;c"], texts),
    },
)
bounds = st.tuples(
    st.integers(0, 1), st.sampled_from([0, 1, 1500, 3001]), st.sampled_from([3500, 4321, 8000])
)


def export_spans(spans_by_name, suffix):
    """Return the files that `--annotations SUFFIX` writes for the spans of each named recording."""
    rows = []
    for number, (name, spans) in enumerate(spans_by_name.items()):
        recording = Recording(id=number, name=name, duration_s=8.0)
        for span in spans:
            times = {"start_s": span.start_s, "end_s": span.end_s, "channel": span.channel + 1}
            rows.append((recording, times | {"speaker": None} | dict(span.labels)))
    if suffix == "csv":
        return [("spans.csv", to_csv(build_span_table(rows)))]
    return list(iter_annotation_files(rows, suffix))


def import_spans(files, names):
    """Return the labels by (channel, start in ms, end in ms), for each named recording."""
    scan = read_corpus(index_uploaded_files([*files, *((name, AUDIO) for name in names)]))
    assert [scan.rejection_reason, *scan.failures] == [""]
    return {
        name: {
            (span.channel, round(1000 * span.start_s), round(1000 * span.end_s)): merge_span_labels(
                entry, span
            )
            for span in entry.spans
        }
        for name, entry in scan.entries.items()
    }


@pytest.mark.parametrize("suffix", ["TextGrid", "eaf", "txt", "rttm", "csv"])
@settings(max_examples=25)
@example({(0, 0, 3500): {"speaker": "speaker_1", "transcript": "?", "valence": "-0.8"}})
@given(st.dictionaries(bounds, labels, min_size=1, max_size=4))
def test_annotation_export_imports_as_same_spans(suffix, expected):
    spans = [
        LabelledSpan(start_ms / 1000, end_ms / 1000, channel, labels=span_labels)
        for (channel, start_ms, end_ms), span_labels in expected.items()
    ]
    if suffix == "rttm":
        expected = {
            key: {column: value[column] for column in value.keys() & {"speaker"}}
            for key, value in expected.items()
        }
    name = f"{PERSIAN_AND_JAPANESE}.wav"
    assert import_spans(export_spans({name: spans}, suffix), [name]) == {name: expected}


def test_annotation_files_of_recordings_with_one_stem_import_beside_their_own():
    names = ["a/talk.wav", "b/talk.wav", "b/talk.flac", "c/other.wav"]
    spans = {name: [LabelledSpan(0, index + 1)] for index, name in enumerate(names)}
    imported = import_spans(export_spans(spans, "TextGrid"), names)
    assert imported == {name: {(0, 0, 1000 * (index + 1)): {}} for index, name in enumerate(names)}


def test_annotation_file_paths_stay_inside_export():
    [(path, _)] = export_spans({"../..": [LabelledSpan(0, 1)]}, "txt")
    assert PurePosixPath(path).parts == ("recording.txt",)


@given(st.text("'=- 0.8a"))
def test_unescape_formula_reverses_escape_formula(text):
    assert unescape_formula(escape_formula(text)) == text


def read_stored_labels():
    with read_transaction() as session:
        return [
            {column: getattr(clip, column) for column in METADATA_COLUMNS} | clip.extra
            for clip in clips.list_approved_clips(session)
        ]


@pytest.mark.parametrize("options", [[], ["--splits", "50,50"]])
def test_clip_export_imports_with_same_labels(earmark, tmp_path, monkeypatch, options):
    metadata = [
        ClipMetadata(speaker=f"0{index}", emotion="sad", age="31") for index in range(len(DIFFICULT_TEXTS))
    ]
    clip_ids = add_beeps(metadata)
    with write_transaction() as session:
        for clip_id, text in zip(clip_ids, DIFFICULT_TEXTS, strict=True):
            session.get_one(Clip, clip_id).extra = {"transcript": text, "-rating": text}
    expected = read_stored_labels()
    earmark("export", tmp_path / "out", *options)
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "second-home"))
    assert earmark("corpus", "add", tmp_path / "out").returncode == 0
    imported = sorted(read_stored_labels(), key=lambda clip_labels: clip_labels["speaker"])
    provenance_columns = ("corpus", "original_name", "split")
    assert [
        {column: value for column, value in clip_labels.items() if column not in provenance_columns}
        for clip_labels in imported
    ] == expected


def test_released_export_is_read_with_every_row_and_label(tmp_path):
    directory = extract_release("d6f82e2", tmp_path / "release") / "export"
    table = directory / "metadata.csv"
    # That release escaped negative numbers too.
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([f'{header},"rating"', *(f'{line},"\'-0.8"' for line in lines)]))
    with open_corpus_files(directory) as files:
        scan = read_corpus(files)
    rows = list(csv.DictReader(io.StringIO(table.read_text())))
    assert scan.failures == []
    assert {
        path: (entry.labels.get("emotion", ""), entry.labels["rating"])
        for path, entry in scan.entries.items()
    } == {row["file_name"]: (row["emotion"], "-0.8") for row in rows}


def test_released_textgrid_without_channel_tier_is_on_first_channel():
    [(path, data)] = export_spans({"talk.wav": [LabelledSpan(0, 1)]}, "TextGrid")
    [span_bounds] = import_spans([(path, data.replace(b'"channel"', b'"take"'))], ["talk.wav"])["talk.wav"]
    assert span_bounds == (0, 0, 1000)


def test_analyze_csv_names_file_exactly_in_utf8(earmark, speak, tmp_path, monkeypatch):
    path = tmp_path / f"\u202b{PERSIAN_AND_JAPANESE}.wav"
    path.write_bytes(speak())
    windows_pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", windows_pipe)
    earmark("analyze", path, "--format", "csv")
    [row] = csv.DictReader(io.StringIO(windows_pipe.buffer.getvalue().decode()))
    assert row["file"] == str(path)
