"""Tests for importing an export whose extra columns have the names of standard ones."""

import numpy as np

from harness.label_files import index_files
from ser.audio.encode import to_wav
from ser.corpora.corpus_scan import LabelMapping
from ser.corpora.labelled_files import read_corpus
from ser.corpora.sources import open_corpus_files
from ser.workflows.library.importing import add_corpus

TONE = to_wav(np.sin(np.arange(32_000, dtype=np.float32)) / 4)


def test_export_of_source_times_and_synonyms_imports_with_the_same_columns(earmark, tmp_path):
    table = "file,filepath,StartTime,EndTime,text\na.wav,x/a.wav,730,732,A"
    add_corpus(index_files({"a.wav": TONE, "t.csv": table}), "mine", matching=LabelMapping({"text": "keep"}))
    earmark("export", tmp_path / "out")
    with open_corpus_files(tmp_path / "out") as files:
        [labels] = read_corpus(files).iter_clip_labels()
    assert labels == {
        "corpus": "mine",
        "original_name": "a.wav",
        "filepath": "x/a.wav",
        "StartTime": "730",
        "EndTime": "732",
        "text": "A",
    }


def test_exported_annotations_keep_synonyms_and_are_no_failure_without_their_recording(earmark, tmp_path):
    table = "file,start,end,emotion,label\na.wav,0.5,1.5,,loud"
    add_corpus(index_files({"a.wav": TONE, "t.csv": table}), "mine")
    earmark("export", tmp_path / "out", "--annotations", "TextGrid")
    with open_corpus_files(tmp_path / "out") as files:
        assert read_corpus(files).failures == []
    grid = (tmp_path / "out/annotations/a.TextGrid").read_bytes()
    scan = read_corpus(index_files({"a.wav": TONE, "a.TextGrid": grid}))
    assert list(scan.iter_clip_labels()) == [{"label": "loud"}]
