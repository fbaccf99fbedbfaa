import csv
import json
import shutil

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import ser
from db.tables import Clip
from harness.crowds import SimulatedListener, get_stored_clip
from harness.stores import add_embeddings, make_synthetic_embeddings
from harness.voices import make_silence, make_stereo_call
from ser.audio.encode import to_wav
from ser.corpora.clip_metadata import ClipMetadata
from ser.crowd.design import Design
from ser.experiments.recipe import Recipe
from ser.models.pretrained import PRETRAINED_ENCODERS
from ser.models.scorers import l2_normalize
from ser.workflows.audit import fixes
from ser.workflows.audit.speakers import find_matching_voices
from ser.workflows.audit.stored import audit_stored_corpus
from ser.workflows.evaluation.stored import read_labelled_clips
from ser.workflows.experiments.dataset import load_dataset
from ser.workflows.labels.study import find_study
from ser.workflows.library.clips import NewClip, store_clip
from ser.workflows.library.corpora import delete_clips
from ser.workflows.store.transactions import write_transaction
from ser.workflows.studies import manage

EMOTIONS = ["happy", "sad", "angry"] * 16
# "same" from a cosine similarity of 0.5.


def add_audio(waveform, name, **metadata):
    with write_transaction() as session:
        clip = NewClip(to_wav(waveform), 1, None)
        return store_clip(session, clip, name, "mine", ClipMetadata(**metadata), contributed=False).id


def read_emotion(clip_id):
    return next(clip.labels["emotion"] for clip in read_labelled_clips("mine") if clip.clip_id == clip_id)


@pytest.fixture
def clip_ids():
    """Store the corpus "mine" of 48 clips. The first is happy, and is labelled sad."""
    embeddings = make_synthetic_embeddings(EMOTIONS, [index // 12 for index in range(48)])
    return add_embeddings(embeddings, "mine", emotion=["sad", *EMOTIONS[1:]])


@pytest.fixture
def faulty_directory(woman, tmp_path):
    directory = tmp_path / "faulty"
    directory.mkdir()
    waveforms = {
        "a": woman(0),
        "a-copy": 0.2 * woman(0)[3000:-2000],
        "b": woman(1),
        "silent": make_silence(1),
        "call": make_stereo_call(),
    }
    for name, waveform in waveforms.items():
        (directory / f"{name}.wav").write_bytes(to_wav(waveform))
    shutil.copy(directory / "b.wav", directory / "b-copy.wav")
    (directory / "broken.wav").write_text("no audio")
    (directory / "labels.csv").write_text("file,emotion\na.wav,sad\na-copy.wav,happy\nb.wav,sad\n")
    return directory


def test_audit_command_lists_copies_and_silence_with_one_encoder_and_no_store(
    faulty_directory, earmark, home, monkeypatch
):
    monkeypatch.setattr(type(PRETRAINED_ENCODERS[1]), "encode", lambda *_: pytest.fail("It is not needed."))
    result = earmark("audit", faulty_directory, "--format", "json")
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(finding["kind"], sorted(finding["files"])) for finding in findings] == [
        ("duplicate", ["b-copy.wav", "b.wav"]),
        ("no_speech", ["silent.wav"]),
        ("duplicate", ["a-copy.wav", "a.wav"]),
    ]
    assert "Their emotion differs" in findings[2]["description"]
    assert "broken.wav" in result.stderr
    assert "emotion is not checked in 3 clips" in result.stderr
    assert "several channels, checked only for duplicates: 1" in result.stderr
    assert not home.exists()


def test_audit_rejects_unknown_column(faulty_directory):
    with pytest.raises(ser.EarmarkError, match="no column mood"):
        ser.audit(faulty_directory, learn=["mood"])


def test_audit_stored_corpus_ranks_wrong_label_first_and_skips_inaudible_column(clip_ids):
    with write_transaction() as session:
        for clip_id, room in zip(clip_ids, np.random.default_rng(0).choice(["A", "B"], 48), strict=True):
            session.get_one(Clip, clip_id).extra = {"Room": str(room)}
    result = audit_stored_corpus("mine")
    assert [(finding.clip_ids, finding.label, finding.suggestion) for finding in result] == [
        ((clip_ids[0],), "sad", "happy")
    ]
    assert result[0].score > 0.5
    assert "room is not checked" in result.notes[0]


def make_voices(speakers, *, microphone_weight):
    """Return 20 speaker embeddings for each of `speakers`, all with a component of `microphone_weight`."""
    rng = np.random.default_rng(0)
    microphone, *means = rng.normal(size=(10, 100))
    return [
        l2_normalize(microphone_weight * microphone + means[speaker] + rng.normal(size=(20, 100)))
        for speaker in speakers
    ]


@pytest.mark.parametrize("microphone_weight", [0, 2])
def test_find_matching_voices_joins_only_ids_of_one_person(microphone_weight):
    voices = make_voices([0, 1, 2, 1, 3], microphone_weight=microphone_weight)
    assert find_matching_voices(voices) == [(1, 3)]


def test_speaker_finding_is_merged_and_restored(monkeypatch):
    monkeypatch.setattr("ser.workflows.audit.speakers.classify_pair", lambda *_: "same")
    embeddings = make_synthetic_embeddings(["sad"] * 12, [0] * 12)
    clip_ids = add_embeddings(embeddings, "mine", speaker=["Ann", "A. N."] * 6)
    [finding] = audit_stored_corpus("mine")
    assert finding.speakers == ("Ann", "A. N.")
    assert tuple(get_stored_clip(clip_id).speaker for clip_id in finding.clip_ids[:2]) == finding.speakers
    undo = fixes.merge_speakers(finding.clip_ids, "Ann")
    assert {get_stored_clip(clip_id).speaker for clip_id in clip_ids} == {"Ann"}
    undo()
    assert [get_stored_clip(clip_id).speaker for clip_id in clip_ids] == ["Ann", "A. N."] * 6


def test_relabel_clip_rules_where_votes_decide_the_label(clip_ids):
    study = manage.create_study(Design(title="Votes", stopping="fixed"), clip_ids[:1])
    manage.set_state(study.slug, "open")
    SimulatedListener.join(find_study(study.slug)).answer_all("angry")
    undo = fixes.relabel_clip(clip_ids[0], "emotion", "happy")
    assert read_emotion(clip_ids[0]) == "happy"
    undo()
    assert read_emotion(clip_ids[0]) == "angry"


def test_relabel_clip_keeps_spelling_of_heading_and_reports_deleted_clip(clip_ids):
    with write_transaction() as session:
        session.get_one(Clip, clip_ids[0]).extra = {"Room": "A"}
    undo = fixes.relabel_clip(clip_ids[0], "room", "B")
    assert get_stored_clip(clip_ids[0]).extra == {"Room": "B"}
    delete_clips(clip_ids[:1])
    with pytest.raises(ser.EarmarkError, match="deleted"):
        undo()


@pytest.mark.slow
def test_library_view_applies_and_undoes_each_fix(clip_ids, woman, monkeypatch):
    def run_page():
        from unittest.mock import patch

        from pages.components.audit import show_audit

        with patch("pages.components.queue.get_current_visitor", return_value=None):
            show_audit(["mine"])

    def click_button(label):
        next(button for button in page.button if button.label == label).click().run()

    other_ids = [
        add_audio(woman(0), "a.wav"),
        add_audio(woman(0)[4000:], "b.wav"),
        add_audio(make_silence(1), "c.wav"),
    ]
    monkeypatch.setattr("pages.components.audit.build_clip_url", lambda _: to_wav(make_silence(0.1)))
    page = AppTest.from_function(run_page, default_timeout=60).run()
    for label in ("Run the audit", "Change to happy", "Keep only this one", "Exclude it"):
        click_button(label)
    assert read_emotion(clip_ids[0]) == "happy"
    assert [get_stored_clip(clip_id).approved for clip_id in other_ids] == [True, False, False]
    assert len(audit_stored_corpus("mine")) == 0
    for _ in range(3):
        click_button("Undo")
    assert read_emotion(clip_ids[0]) == "sad"
    assert all(get_stored_clip(clip_id).approved for clip_id in other_ids)


@pytest.fixture
def copied_corpus(woman):
    """Store four recordings, each with a trimmed copy. No two clips have the same speaker."""
    for index in range(8):
        waveform = woman(index // 2)[index % 2 * 3000 :]
        add_audio(waveform, f"{index // 2}-{index % 2}.wav", speaker=f"p{index}", emotion=EMOTIONS[index % 2])


def test_export_splits_keep_near_duplicates_together(copied_corpus, earmark, tmp_path):
    assert earmark("export", tmp_path / "out", "--splits", "38,37,25").returncode == 0
    with (tmp_path / "out/metadata.csv").open() as file:
        assert len({(row["original_name"][0], row["split"]) for row in csv.DictReader(file)}) == 4


def test_experiment_never_trains_on_copy_of_test_clip(copied_corpus):
    dataset = load_dataset(Recipe(("mine",), features="mfcc", remove_silence=False, folds=8))
    recordings = np.array([source.name[0] for source in dataset.clips.source])
    assert [len(fold.train) for fold in dataset.folds] == [6] * 8
    assert all(set(recordings[train]).isdisjoint(recordings[test]) for train, test in dataset.folds)
