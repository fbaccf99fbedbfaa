import numpy as np
import pytest

from db import clips, recordings
from harness.stores import search_clips
from harness.voices import load_example_waveform, make_silence
from ser.audio.encode import to_wav
from ser.audio.spans import LabelledSpan
from ser.corpora.sources import index_uploaded_files
from ser.workflows.annotation import projects
from ser.workflows.library.browsing import set_metadata_column
from ser.workflows.library.corpora import list_recordings
from ser.workflows.library.importing import add_corpus, recut_recording
from ser.workflows.store.transactions import read_transaction


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """Return a directory with a recording of 15 s, in which each requested speaker gets one span. The default is 1."""

    def propose_single_spans(recording, bundle, *, speakers):
        return [LabelledSpan(index, index + 1, 0, str(index + 1)) for index in range(speakers or 1)]

    monkeypatch.setattr("ser.workflows.library.splitting.propose_spans", propose_single_spans)
    path = tmp_path / "calls"
    path.mkdir()
    (path / "call.wav").write_bytes(to_wav(make_silence(15)))
    (path / "labels.csv").write_text("file,language\ncall.wav,de\n")
    return path


def list_clips():
    with read_transaction() as session:
        return clips.list_approved_clips(session)


def test_corpus_add_cuts_untouched_recording_again_for_another_speaker_count(
    directory, earmark, database_backend
):
    earmark("corpus", "add", directory, "--split")
    assert earmark("corpus", "add", directory, "--split", "--speakers", "2").returncode == 0
    assert [clip.speaker for clip in list_clips()] == ["call-1", "call-2"]
    assert "0 added, 2 already" in earmark("corpus", "add", directory, "--split", "--speakers", "2").stdout


@pytest.mark.parametrize(
    "use_spans",
    [
        lambda clip_ids: set_metadata_column(clip_ids, "emotion", "sad"),
        lambda clip_ids: set_metadata_column(clip_ids, "speaker", "call-2"),
        lambda _: projects.create_project(projects.make_project_design("Calls"), ["calls"], "slug"),
    ],
)
def test_corpus_add_discards_used_spans_only_with_recut(directory, earmark, use_spans):
    earmark("corpus", "add", directory, "--split")
    [clip] = list_clips()
    use_spans([clip.id])
    rejected = earmark("corpus", "add", directory, "--split", "--speakers", "3")
    assert rejected.returncode == 1
    assert "use --recut" in rejected.stderr
    assert (
        "use --recut" in earmark("corpus", "add", directory, "--split", "--speakers", "3", "--dry-run").stdout
    )
    assert (
        "would be cut again" in earmark("corpus", "add", directory, "--split", "--recut", "--dry-run").stdout
    )
    assert [stored.id for stored in list_clips()] == [clip.id]
    assert earmark("corpus", "add", directory, "--split", "--speakers", "3", "--recut").returncode == 0
    assert len(list_clips()) == 3


def test_recut_takes_spans_of_annotation_file_but_not_into_another_corpus(directory, earmark):
    earmark("corpus", "add", directory, "--split")
    (directory / "call.txt").write_text("4\t6\tsad\n")
    assert (
        "is in the corpus calls" in earmark("corpus", "add", directory, "--recut", "--name", "other").stderr
    )
    earmark("corpus", "add", directory, "--recut")
    assert [(clip.emotion, clip.duration_s) for clip in list_clips()] == [("sad", 2)]


def test_recut_recording_keeps_file_labels(directory, earmark):
    earmark("corpus", "add", directory, "--split")
    [recording_id] = list_recordings("calls")
    recut_recording(recording_id, 2)
    assert [(clip.speaker, clip.language) for clip in list_clips()] == [("call-1", "de"), ("call-2", "de")]


def test_corpus_add_rejects_speakers_without_split(directory, earmark):
    assert "only with --split" in earmark("corpus", "add", directory, "--speakers", "2", "--dry-run").stderr


@pytest.mark.slow
def test_split_marks_spans_in_which_two_speakers_talk(woman):
    first = load_example_waveform()
    second = woman(0)
    channels = np.zeros((2, len(make_silence(17))), np.float32)
    channels[0, : len(first)] = first
    channels[0, -len(first) :] = first
    channels[1, : len(second)] = second
    add_corpus(index_uploaded_files([("call.wav", to_wav(channels))]), "calls", split=True, speakers=2)
    with read_transaction() as session:
        spans = recordings.list_spans(session, *list_recordings("calls"))
    assert {span.channel for span, clip in spans if clip.extra == {"overlapped": "yes"}} == {0, 1}
    assert {clip.extra.get("overlapped") for span, clip in spans if span.start_ms > 9000} == {None}
    assert set(search_clips("overlapped").id) == {clip.id for _, clip in spans if clip.extra}
