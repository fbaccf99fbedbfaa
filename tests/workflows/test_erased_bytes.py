"""Test that each type of deletion removes the data from SQLite's files, including its write-ahead log."""

import pytest

from harness.crowds import open_study
from harness.stores import read_store_bytes
from harness.voices import make_harmonic_tone
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.workflows.library import contributions, corpora
from ser.workflows.library.importing import add_corpus
from ser.workflows.studies.manage import delete_study


@pytest.mark.parametrize("target", ["corpus", "recording"])
def test_deleting_imported_audio_leaves_no_bytes(home, target):
    audio = to_wav(make_harmonic_tone(150))
    add_corpus(
        index_uploaded_files([("private-call.wav", audio), ("private-call.txt", b"0\t0.5\tsad")]), "calls"
    )
    assert b"private-call" in read_store_bytes(home)
    if target == "corpus":
        corpora.delete_corpus("calls")
    else:
        corpora.delete_recording(*corpora.list_recordings("calls"))
    assert b"private-call" not in read_store_bytes(home)


def test_delete_study_leaves_no_bytes(home):
    study = open_study(title="private-title")
    assert b"private-title" in read_store_bytes(home)
    delete_study(study.slug)
    assert b"private-title" not in read_store_bytes(home)


def test_withdraw_by_browser_leaves_no_bytes(home, speak):
    audio_fragment = contributions.prepare_contribution(speak()).data[20_000:20_064]
    contributions.contribute_clip(speak(), "sad", "token", browser="mine")
    assert audio_fragment in read_store_bytes(home)
    [contribution] = contributions.list_contributed_clips("mine")
    contributions.withdraw_by_browser("mine", contribution.id)
    assert audio_fragment not in read_store_bytes(home)
