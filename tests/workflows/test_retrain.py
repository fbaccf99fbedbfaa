import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

from harness.crowds import SimulatedListener
from harness.stores import add_embeddings, add_studio_corpus, make_synthetic_embeddings
from harness.waiting import wait_until
from ser.crowd.design import Design
from ser.errors import ModelError
from ser.learning.reference import load_reference
from ser.models.heads import Heads
from ser.models.model_file import ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.labels.study import OPEN_SLUG, find_study
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library import contributions
from ser.workflows.library.clips import iter_stored_embeddings
from ser.workflows.library.corpora import delete_clips
from ser.workflows.models import versions
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.retraining import retrain as retraining
from ser.workflows.retraining import schedule
from ser.workflows.retraining.retrain import retrain
from ser.workflows.studies import listeners, manage, trials

EMOTIONS = ("happy", "sad", "angry", "fearful")


def make_empty_labels(emotions):
    return [None] * len(emotions)


def predict_emotions(emotions):
    head = load_active_bundle().heads.emotion
    embeddings = make_synthetic_embeddings(emotions, ["stranger"] * len(emotions), seed=99)
    return tuple(
        head.classes[class_index] for class_index in head.predict_probabilities(embeddings).argmax(axis=1)
    )


def list_version_names():
    return [version.name for version in versions.list_versions()]


def run_labelling_study(clip_ids, answers, **design):
    """Return a study and its one listener, who has answered each clip with `answers(emotion)`."""
    study = manage.create_study(Design("T", clips_per_listener=None, **design), clip_ids)
    manage.set_state(study.slug, "open")
    emotion_by_clip = dict(zip(clip_ids, np.repeat(EMOTIONS, len(clip_ids) // 4).tolist(), strict=True))
    listener = SimulatedListener.join(study)
    listener.answer_all(lambda item: answers(emotion_by_clip[item.clip_id]))
    return study, listener


@pytest.mark.usefixtures("database_backend")
def test_retrain_learns_a_new_class_and_preserves_out_of_domain_predictions():
    emotions = (*EMOTIONS, "smug")
    add_studio_corpus(emotions)
    add_embeddings(make_synthetic_embeddings(["hapy"], ["s0-0"]), emotion=["hapy"], speaker=["s0-0"])
    assert predict_emotions(EMOTIONS) != EMOTIONS
    assert retrain().startswith("Version v1 is now in use")
    assert predict_emotions(emotions) == emotions
    assert load_active_bundle().heads.emotion.classes == (
        *load_pretrained_bundle().heads.emotion.classes,
        "smug",
    )
    reference_embeddings = load_reference().embeddings
    before, after = (
        bundle.heads.emotion.compute_logits(reference_embeddings).argmax(axis=1)
        for bundle in (load_pretrained_bundle(), load_active_bundle())
    )
    assert (before == after).mean() > 0.99
    [scorecard] = versions.list_versions()[0].details["heads"].values()
    assert scorecard["clips"] == 90
    assert scorecard["speakers"] == 6
    assert versions.list_versions()[0].details["merged_speakers"] is None
    assert scorecard["curve"][0][1] == scorecard["before"]


@pytest.mark.slow
def test_retrain_requires_an_improvement_on_the_active_version():
    add_studio_corpus()
    retrain()
    add_studio_corpus(speakers=3, seed=1)
    assert "not better" in retrain()
    assert list_version_names() == ["v2", "v1", "shipped"]
    assert load_active_bundle().heads.version == "v1"


@pytest.mark.parametrize("seed", range(3))
def test_retrain_rejects_shuffled_labels(seed):
    add_studio_corpus(emotion=lambda emotions: np.random.default_rng(seed).permutation(emotions).tolist())
    assert "kept but not in use" in retrain()
    assert load_active_bundle() is load_pretrained_bundle()


@pytest.mark.parametrize("speakers", [1, 2])
def test_retrain_holds_out_takes_for_few_speakers_and_merges_duplicate_speakers(speakers):
    [(_, embeddings)] = iter_stored_embeddings(add_studio_corpus(speakers=speakers, takes=8 // speakers))
    add_embeddings(embeddings * 1.001, emotion=np.repeat(EMOTIONS, 8).tolist(), speaker=["c", "d"] * 16)
    assert "on held-out takes" in retrain()
    [scorecard] = versions.get_active_version().details["heads"].values()
    assert scorecard["speakers"] == speakers
    assert scorecard["held_out"] == "takes"
    assert (
        versions.get_active_version()
        .details["merged_speakers"]
        .startswith(f"{speakers + 2} speaker ids count as {speakers},")
    )
    data = versions.download_version(versions.get_active_version().name)
    assert f"Its {speakers + 2} speaker ids were merged" in str(
        ModelFile.from_bytes(data, load_pretrained_bundle())
    )


@pytest.mark.slow
def test_retrain_rejects_consistently_wrong_visitor_labels():
    clip_ids = add_studio_corpus(takes=2, emotion=make_empty_labels)
    manage.add_to_open_study(clip_ids)
    wrong_labels = dict(
        zip(clip_ids, np.repeat(["sad", "happy", "fearful", "angry"], 12).tolist(), strict=True)
    )
    for visitors in (1, 2):
        SimulatedListener.join(find_study(OPEN_SLUG)).answer_all(lambda item: wrong_labels[item.clip_id])
        assert bool(read_soft_labels("emotion")) == (visitors == 2)
    assert "no likeness" in retrain()
    assert load_active_bundle() is load_pretrained_bundle()


def test_soft_labels_limit_visitor_weight_and_need_a_listeners_confirmation(speak, monkeypatch):
    monkeypatch.setattr(trials, "_MIN_PLAYED_PROPORTION", 0)
    contributions.contribute_clip(speak(), "bored", "token")
    [contribution], _ = contributions.list_pending_clips(1)
    contributions.approve_clip(contribution.id, None)
    [labelled_id] = add_embeddings(make_synthetic_embeddings(["sad"], ["a"]), emotion=["sad"])
    manage.add_to_open_study([contribution.id, labelled_id])
    assert contribution.id not in read_soft_labels("emotion")
    for _ in range(3):
        SimulatedListener.join(find_study(OPEN_SLUG)).answer_all("bored")
        assert read_soft_labels("emotion")[contribution.id].probabilities == {"bored": 1}
    assert read_soft_labels("emotion")[labelled_id].probabilities == pytest.approx({"sad": 0.6, "bored": 0.4})


@pytest.mark.usefixtures("database_backend")
def test_retrain_learns_from_votes_and_withdrawal_erases_the_version():
    steps = {"happy": "54", "sad": "11", "angry": "25", "fearful": "14"}
    _, listener = run_labelling_study(
        add_studio_corpus(emotion=make_empty_labels),
        lambda emotion: {"emotion": emotion, "valence": steps[emotion][0], "arousal": steps[emotion][1]},
        questions=("emotion", "valence", "arousal"),
    )
    retrain()
    head = load_active_bundle().heads.emotion
    embeddings = make_synthetic_embeddings(EMOTIONS, ["stranger"] * 4, seed=99)
    assert predict_emotions(EMOTIONS) == EMOTIONS
    ratings = np.array([[(int(step) - 3) / 2 for step in steps[name]] for name in EMOTIONS])
    probabilities = head.predict_probabilities(embeddings)
    learnt = head.predict_valence_arousal(probabilities, embeddings)
    derived = load_pretrained_bundle().heads.emotion.predict_valence_arousal(probabilities, embeddings)
    assert np.corrcoef(learnt.ravel(), ratings.ravel())[0, 1] > 0.95
    assert not np.isclose(learnt, derived).any()
    assert len(head.valence) == 1
    assert len(head.arousal) == 1

    listeners.withdraw_from_study(listener.pseudonym, listener.browser)
    assert list_version_names() == ["shipped"]
    assert load_active_bundle() == load_pretrained_bundle()
    assert "No labels are left" in retrain()
    assert not schedule.get_retraining_status().due


@pytest.mark.usefixtures("database_backend")
@pytest.mark.slow
def test_delete_study_erases_versions_trained_on_its_votes():
    study, _ = run_labelling_study(
        add_studio_corpus(takes=2, emotion=make_empty_labels), lambda emotion: emotion
    )
    retrain()
    assert list_version_names() == ["v1", "shipped"]
    manage.delete_study(study.slug)
    assert list_version_names() == ["shipped"]


@pytest.mark.parametrize(
    ("column", "answers", "attack_type"),
    [
        ("origin", ["natural", "tts"], "synthetic"),
        ("origin", ["natural", "replay"], "replay"),
        ("disguise", ["none", "pitch"], "shifted"),
    ],
)
def test_retrain_improves_each_detector(column, answers, attack_type):
    def make_embeddings(speakers, seed):
        traces = answers * (len(speakers) // 2)
        return make_synthetic_embeddings(["sad"] * len(speakers), speakers, seed=seed, traces=traces), traces

    speakers = np.repeat(list("abcdef"), 12).tolist()
    embeddings, traces = make_embeddings(speakers, 0)
    add_embeddings(embeddings, speaker=speakers, **{column: traces})
    assert "is now in use" in retrain()
    scores = getattr(
        load_active_bundle().heads.detector(make_embeddings(["stranger"] * 10, 1)[0]), attack_type
    )
    assert scores[1::2].mean() > scores[::2].mean() + 3
    [scorecard] = versions.list_versions()[0].details["heads"].values()
    assert scorecard["after"] > scorecard["before"] + 20
    assert scorecard["det"].keys() == {"before", "after"}


@pytest.mark.slow
def test_delete_clips_erases_the_embedding_and_replaces_its_version(home):
    unused_ids = add_embeddings(make_synthetic_embeddings(["sad"], ["x"], seed=5))
    clip_ids = add_studio_corpus()
    retrain()
    delete_clips([unused_ids[0]])
    assert list_version_names() == ["v1", "shipped"]
    [(_, [embedding])] = iter_stored_embeddings(clip_ids[:1])
    byte_patterns = (
        embedding.astype("<f2").tobytes()[:64],
        load_active_bundle().heads.emotion.adapters[0].linear.bias.tobytes(),
    )

    def find_patterns_in_store():
        stored = b"".join(file.read_bytes() for file in home.glob("earmark.sqlite*"))
        return [pattern in stored for pattern in byte_patterns]

    assert find_patterns_in_store() == [True, True]
    schedule.set_schedule(schedule.Schedule(False, 24, 200))
    delete_clips([clip_ids[0]])
    assert list_version_names() == ["shipped"]
    assert find_patterns_in_store() == [False, False]
    assert schedule.get_retraining_status().due
    add_studio_corpus(seed=1, emotion=lambda emotions: emotions[::-1])
    assert retrain().startswith("Version v2 is now in use. It replaces")
    assert versions.list_versions()[0].details["clips"] == len(clip_ids) - 1
    assert predict_emotions(EMOTIONS) == EMOTIONS


@pytest.mark.usefixtures("database_backend")
@pytest.mark.slow
def test_retrain_excludes_a_clip_deleted_during_training(monkeypatch):
    clip_ids = add_studio_corpus()
    original_fit = retraining.fit_candidate
    ids_to_delete = clip_ids[:1]

    def fit_then_delete(*arguments, **options):
        candidate = original_fit(*arguments, **options)
        if ids_to_delete:
            delete_clips([ids_to_delete.pop()])
        return candidate

    monkeypatch.setattr(retraining, "fit_candidate", fit_then_delete)
    retrain()
    assert [version.details.get("clips") for version in versions.list_versions()] == [len(clip_ids) - 1, None]


@pytest.mark.usefixtures("database_backend")
@pytest.mark.slow
def test_retrain_is_exclusive_and_a_kill_changes_nothing():
    add_studio_corpus()
    stall_before_commit_script = (
        "import time; from db import models; from ser.workflows.retraining.retrain import retrain; "
        "models.activate_version = lambda *_: (print(flush=True), time.sleep(600)); retrain()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", stall_before_commit_script], stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline()
            assert "Another retraining is running" in retrain()
        finally:
            process.kill()
    assert list_version_names() == ["shipped"]
    assert "is now in use" in retrain()


@pytest.mark.slow
def test_schedule_retrains_after_enough_labels_or_hours(monkeypatch):
    assert schedule.get_retraining_status() == schedule.RetrainingStatus(
        schedule.Schedule(True, 24, 200), 0, "", False
    )
    monkeypatch.setattr(schedule, "_POLL_INTERVAL_S", 0.1)
    with schedule.run_retraining_scheduler():
        add_studio_corpus()
        assert schedule.get_retraining_status().new_labels == 72
        assert not schedule.get_retraining_status().due
        schedule.set_schedule(schedule.Schedule(True, 1, 72))
        wait_until(lambda: not schedule.get_retraining_status().due, timeout_s=120, interval_s=0.1)
    assert load_active_bundle().heads.version == "v1"
    assert schedule.get_retraining_status().new_labels == 0
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert schedule.get_retraining_status().due
    schedule.set_schedule(schedule.Schedule(False, 1, 1))
    assert not schedule.get_retraining_status().due


@pytest.mark.slow
def test_upload_accepts_a_downloaded_version_and_rejects_a_pickle():
    add_studio_corpus()
    retrain()
    assert versions.upload_version(versions.download_version("v1")).name == "v2"
    assert load_active_bundle().heads.version == "v1"
    versions.activate_version("v2")
    assert load_active_bundle().heads.version == "v2"
    assert predict_emotions(EMOTIONS) == EMOTIONS
    with pytest.raises(ModelError, match="not an Earmark model"):
        versions.upload_version(pickle.dumps(Heads))
    add_studio_corpus(speakers=3, seed=1)
    assert "not better" in retrain()
