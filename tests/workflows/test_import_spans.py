"""Tests for storing and relabelling imported spans, and for the dry run."""

import numpy as np
import pytest

from harness.label_files import index_files, scan_files
from harness.stores import search_clips
from harness.voices import make_silence, make_stereo_call
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.corpora.labelled_files import iter_labelled_clips
from ser.workflows.library.import_preview import preview_corpus
from ser.workflows.library.importing import add_corpus


def build_noise(seed=0, channel_count=1):
    return to_wav(np.random.default_rng(seed).normal(0, 0.1, (channel_count, 48_000)).astype(np.float32))


def list_stored(*columns):
    return search_clips(order="Name")[list(columns)].to_numpy().tolist()


def test_add_corpus_stores_two_speakers_with_the_same_times():
    rttm = "".join(f"SPEAKER a 1 0.5 1.8 <NA> <NA> {name} <NA> <NA>\n" for name in ("Karl", "Anna"))
    files = index_files({"a.wav": build_noise(), "a.rttm": rttm})
    add_corpus(files, "talks")
    assert add_corpus(files, "talks").warnings == []
    assert sorted(list_stored("speaker")) == [["Anna"], ["Karl"]]


def test_reimport_relabels_each_channel_separately():
    for first_emotion in ("sad", "calm"):
        table = f"file,start,end,channel,emotion\na.wav,1,2,1,{first_emotion}\na.wav,1,2,2,angry"
        add_corpus(index_files({"a.wav": build_noise(channel_count=2), "t.csv": table}), "talks")
    assert list_stored("emotion") == [["calm"], ["angry"]]


def test_reimport_passes_a_changed_file_label_to_spans_without_their_own():
    spans = "0\t1\temotion=angry\n1\t2\tspeaker=bo\n"
    add_corpus(
        index_files({"a.wav": build_noise(), "a.txt": spans, "t.csv": "file,emotion\na.wav,sad"}), "talks"
    )
    add_corpus(index_files({"a.wav": build_noise(), "t.csv": "file,emotion\na.wav,calm"}), "talks")
    assert list_stored("emotion") == [["angry"], ["calm"]]


def test_later_import_spells_a_speaker_as_the_corpus_does():
    for seed, speaker in enumerate(["Karl", "KARL"]):
        add_corpus(
            index_files({f"{seed}.wav": build_noise(seed), "t.csv": f"file,speaker\n{seed}.wav,{speaker}"}),
            "talks",
        )
    assert list_stored("speaker") == [["Karl"], ["Karl"]]


def test_preview_reports_the_failures_of_the_import():
    files = index_files(
        {
            "damaged.wav": b"not audio",
            "late.wav": build_noise(0),
            "late.txt": "1\t9\tsad",
            "mono.wav": build_noise(1),
            "mono.rttm": "SPEAKER mono 2 0 1 <NA> <NA> ann <NA> <NA>",
            "valid.wav": build_noise(2),
        }
    )
    failures = preview_corpus(files, "talks").failures
    assert [failure.split()[0] for failure in failures] == ["damaged.wav", "late.wav", "mono.wav"]
    assert add_corpus(files, "talks").failures == failures


@pytest.mark.real_encoder
def test_preview_notes_missing_speech_as_the_import_does(woman):
    files = index_files(
        {
            "call.wav": to_wav(make_stereo_call()),
            "pause.wav": to_wav(np.concatenate([make_silence(1), woman(0)])),
            "pause.txt": "0\t0.8\tsad\n1\t3\tangry",
            "silent.wav": to_wav(make_silence(1)),
            "speech.wav": to_wav(woman(0)),
        }
    )
    notes = preview_corpus(files, "talks").notes
    assert [note.partition(" too little")[0] for note in notes] == [
        "call.wav has",
        "1 of the spans in pause.wav have",
        "silent.wav has",
    ]
    assert add_corpus(files, "talks").notes == notes


def test_iter_labelled_clips_cuts_the_stated_channel():
    waveforms = np.stack([np.full(32_000, 0.5), np.full(32_000, 0.25)]).astype(np.float32)
    files = {"a.wav": to_wav(waveforms), "a.rttm": "SPEAKER a 2 0.5 1 <NA> <NA> ann <NA> <NA>"}
    _, _, read = next(iter_labelled_clips(index_files(files), scan_files(files)))
    np.testing.assert_allclose(decode(read()).channels[0], np.full(16_000, 0.25), atol=1e-3)


def test_preview_reports_copies_with_other_labels_as_the_import_does():
    audio = to_wav(np.sin(np.arange(16_000, dtype=np.float32)) / 4)
    files = index_files({"a.wav": audio, "b.wav": audio, "t.csv": "file,emotion\na.wav,sad\nb.wav,angry"})
    conflicts = preview_corpus(files, "mine").relabelling.conflicts
    assert conflicts == ["b.wav is a copy of a.wav in mine, whose emotion stays sad, not angry."]
    assert add_corpus(files, "mine").relabelling.conflicts == conflicts
