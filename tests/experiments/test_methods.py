"""Tests every method on synthetic clips whose class is separable in every view."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from harness.voices import make_tone
from ser.experiments import ExperimentError, scores
from ser.experiments.conditions import CONDITION_TITLES
from ser.experiments.estimators import ESTIMATORS, REDUCTION_STEPS
from ser.experiments.evaluate import build_records, evaluate, plan_folds, select_labelled_clips
from ser.experiments.folds import FOLD_GENERATORS
from ser.experiments.methods import METHODS, REDUCTIONS, Method
from ser.experiments.preprocessing import CONDITION_EFFECTS
from ser.experiments.recipe import Recipe, build_recipe_grid
from ser.experiments.splits import SPLITS

pytestmark = pytest.mark.slow
CLIP_COUNT = 96
NETWORKS = {"attention", "cnn", "lstm", "waveform"}


@pytest.fixture(autouse=True)
def _few_epochs(monkeypatch):
    monkeypatch.setattr("ser.experiments.networks._MAX_EPOCHS", 10)
    monkeypatch.setattr("ser.experiments.networks._MIN_EPOCHS", 1)


def make_dataset(recipe):
    rng = np.random.default_rng(0)
    numbers = np.arange(CLIP_COUNT)
    kinds = numbers % (3 if recipe.task == "emotion" else 2)
    table = pd.DataFrame(
        {
            "kind": kinds,
            "sha256": [f"{rng.integers(2**62):016x}" for _ in numbers],
            "speaker": [f"voice {number}" for number in numbers // 12],
            "sex": np.where(numbers // 12 % 2, "f", "m"),
            "emotion": np.array(["sad", "happy", "angry"])[kinds],
            "origin": np.where(kinds, "tts", "natural"),
            "disguise": np.where(kinds, "hand", "natural"),
        }
    )
    clips, _ = select_labelled_clips(table, recipe)
    means = 2 * rng.standard_normal((3, 48), np.float32)
    views = {
        "vector": [means[kind] + rng.standard_normal(48) for kind in clips.kind],
        "frames": [
            means[kind, :8] + rng.standard_normal((rng.integers(20, 70), 8), "f") for kind in clips.kind
        ],
        "waveform": [make_tone(300 + 900 * kind + rng.integers(60), 0.3) for kind in clips.kind],
        "pitch": [[210 if sex == "f" else 110] for sex in clips.sex],
    }
    return clips, build_records({name: views[name] for name in recipe.method.view_names})


def skip_unless_installed(classifier):
    if missing := METHODS[classifier].missing_dependency:
        pytest.skip(f"{classifier} needs {missing}")


def run_method(classifier, **choices):
    skip_unless_installed(classifier)
    task = (METHODS[classifier].tasks or ["emotion"])[0]
    recipe = Recipe(**{"corpora": ("made up",), "classifier": classifier, "task": task, "folds": 2} | choices)
    clips, inputs = make_dataset(recipe)
    return evaluate(recipe, clips, plan_folds(clips, recipe), inputs, inputs, explain=False)


@pytest.mark.parametrize(
    "classifier",
    [pytest.param(name, marks=[pytest.mark.slow] if name in NETWORKS else []) for name in METHODS],
)
def test_method_learns_the_classes_and_falls_to_chance_with_shuffled_labels(classifier):
    unshuffled = run_method(classifier)
    shuffled = run_method(classifier, shuffle_labels=True)
    assert scores.estimate_unweighted_accuracy(unshuffled.count_correct()).value > 85
    # Three standard errors of random predictions.
    assert (
        abs(
            scores.estimate_unweighted_accuracy(shuffled.count_correct()).value
            - shuffled.predictions.chance.mean()
        )
        < 15.5
    )


@pytest.mark.parametrize("classifier", ["forest", "dbn-svm", "hmm", "lstm"])
def test_seed_determines_every_prediction(classifier):
    first, second = (
        run_method(classifier, shuffle_labels=True, seed=3).predictions.guess.tolist() for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize("classifier", ["svm", "bayes", "gmm", "parallel"])
def test_detection_score_is_higher_for_spoofed_clips(classifier):
    tested = run_method(classifier, task="spoof").predictions
    assert scores.compute_equal_error_rate(tested.label == "spoofed", tested.suspicion) < 5


@pytest.mark.parametrize("reduction", ["none", "pca", "select"])
def test_evaluate_fits_no_step_on_test_clips(reduction):
    recipe = Recipe(("made up",), reduction=reduction, shuffle_labels=True, folds=2)
    clips, inputs = make_dataset(recipe)
    fold = plan_folds(clips, recipe)[0]
    corrupted = inputs.copy()
    relabelled = clips.copy()
    corrupted["vector"][fold.test[1::2]] *= 1000
    corrupted["vector"][fold.test[1]] = np.nan
    relabelled.loc[fold.test, "label"] = "sad"
    expected = evaluate(recipe, clips, [fold], inputs, inputs, explain=False).predictions.guess
    actual = evaluate(recipe, relabelled, [fold], corrupted, corrupted, explain=False).predictions.guess
    assert expected.iloc[::2].tolist() == actual.iloc[::2].tolist()


def test_every_choice_has_an_implementation():
    assert METHODS.keys() == ESTIMATORS.keys()
    assert REDUCTIONS.keys() == REDUCTION_STEPS.keys()
    assert SPLITS.keys() == FOLD_GENERATORS.keys()
    assert CONDITION_TITLES.keys() == CONDITION_EFFECTS.keys()


def test_registered_method_receives_no_metadata_of_test_clips(monkeypatch):
    class MetadataProbe(BaseEstimator):
        def fit(self, clips, labels):
            assert set(clips["sex"]) == {"f", "m"}
            return self

        def predict(self, clips):
            return ((clips["sex"] != "") | (clips["kind"] != "")).astype(int)

    monkeypatch.setitem(METHODS, "nosy", Method("Nosy"))
    monkeypatch.setitem(ESTIMATORS, "nosy", lambda _: MetadataProbe())
    assert set(run_method("nosy").predictions.guess) == {"angry"}


def test_by_sex_beats_pooled_model_when_class_cues_are_opposite():
    by_sex, pooled = build_recipe_grid(
        {"corpora": ("made up",), "task": "spoof", "folds": 8}, ["by-sex"], ["clean"], ["none"]
    )
    clips, inputs = make_dataset(by_sex)
    inputs["vector"] = np.where((clips.sex == "f") == (clips.kind == 1), 3, -3)[:, None]
    inputs["vector"] += np.random.default_rng(1).standard_normal(inputs["vector"].shape)
    outcomes = [
        evaluate(recipe, clips, plan_folds(clips, recipe), inputs, inputs, explain=False)
        for recipe in (by_sex, pooled)
    ]
    assert pooled.classifier == "pca-svm"
    assert scores.estimate_gain(*(outcome.count_correct() for outcome in outcomes)).low > 25


def test_importance_ranks_the_discriminative_family_first():
    recipe = Recipe(("made up",), features="quality", classifier="logistic", folds=2)
    clips, _ = make_dataset(recipe)
    families = np.array(recipe.get_views()["vector"].list_families())
    features = np.random.default_rng(0).standard_normal((CLIP_COUNT, len(families)))
    features[:, families == "hnr_db"] += 5 * np.eye(3)[clips.kind, :2]
    inputs = build_records({"vector": features})
    importance = evaluate(recipe, clips, plan_folds(clips, recipe), inputs, inputs).importance
    assert next(iter(importance)) == "hnr_db"
    assert importance.pop("hnr_db") > 40 > 8 > max(importance.values())


def test_hmm_scores_match_hmmlearn_even_for_outliers():
    skip_unless_installed("hmm")
    from hmmlearn.hmm import GaussianHMM

    from ser.experiments.hmm import HmmPerClass

    clips, inputs = make_dataset(Recipe(("made up",), classifier="hmm"))
    model = HmmPerClass(3).fit(inputs["frames"], clips.kind.to_numpy()).models_[0]
    reference_model = GaussianHMM(3)
    for name in ("n_features", "startprob_", "transmat_", "means_", "_covars_"):
        setattr(reference_model, name, getattr(model, name))
    scaled_clips = [clip.astype(float) * 4**power for power, clip in enumerate(inputs["frames"][:5])]
    assert model.score_clips(scaled_clips) == pytest.approx(
        [reference_model.score(clip) for clip in scaled_clips]
    )


def test_network_without_pytorch_names_the_extra(monkeypatch):
    monkeypatch.setattr("ser.experiments.methods.find_spec", lambda name: None)
    with pytest.raises(ExperimentError, match=r"earmark\[deep\]"):
        Recipe(("made up",), classifier="cnn").build_estimator()


def test_missing_hmmlearn_disables_only_hmm_methods_with_a_reason():
    script = """
import sys
sys.modules["hmmlearn"] = None
from ser.experiments import ExperimentError
from ser.experiments.methods import METHODS
from ser.experiments.recipe import Recipe

for name, method in METHODS.items():
    try:
        Recipe(("made up",), classifier=name, task=(method.tasks or ["emotion"])[0]).build_estimator()
    except ExperimentError as error:
        print(name, "needs hmmlearn" in str(error))
"""
    process = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True)
    assert process.stdout.splitlines() == ["hmm True", "hmm-svm True", "local-global True"]
