import csv
import json
import shutil
import zipfile

import numpy as np
import pytest
from sqlalchemy import func, select

from db.tables import CachedFeature, ExperimentRun
from ser.corpora.sources import open_corpus_files
from ser.experiments import ExperimentError, scores, views
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.recipe import Recipe
from ser.workflows.experiments import run_file, runs, worker
from ser.workflows.experiments.dataset import load_dataset
from ser.workflows.experiments.example_audio import load_confusion_example_audio
from ser.workflows.experiments.execution import run_experiment
from ser.workflows.library import feature_cache
from ser.workflows.library.corpora import delete_clips
from ser.workflows.library.importing import add_corpus
from ser.workflows.store.transactions import read_transaction, write_transaction

FAST_SETTINGS = {"features": "mfcc", "remove_silence": False, "folds": 2}
OPTIONS = ("--features", "mfcc", "--keep-silence", "--folds", "2")
ANN = runs.Viewer("ann", ["tiny"])
BOB = runs.Viewer("bob", ["tiny"])


def import_corpus(directory, name="tiny"):
    with open_corpus_files(directory) as files:
        return add_corpus(files, name).clip_ids


def count_cached_features():
    query = select(func.count()).where(~CachedFeature.key.startswith("fingerprint"))
    with read_transaction() as session:
        return session.scalar(query)


def make_recipe(**overrides):
    return Recipe(("tiny",), **FAST_SETTINGS | overrides)


@pytest.fixture
def measure_calls(monkeypatch):
    """Return a list that collects the preprocessing of each clip whose features are computed."""
    calls = []
    extract_views = views.extract_views

    def record_call(*arguments):
        if not arguments[2][0].key.startswith("fingerprint"):
            calls.append(arguments[3])
        return extract_views(*arguments)

    monkeypatch.setattr(views, "extract_views", record_call)
    return calls


def test_features_are_computed_once_and_deleted_with_their_clip(corpus, measure_calls):
    from_directory, _ = run_experiment(Recipe(folders=(str(corpus),), **FAST_SETTINGS))
    clip_ids = import_corpus(corpus)
    from_store, details = run_experiment(make_recipe())
    run_experiment(make_recipe(classifier="bayes"))
    assert len(measure_calls) == count_cached_features() == 12
    assert from_store.ua == from_directory.ua
    assert from_store.fingerprint == from_directory.fingerprint
    assert from_store.ua.value > 80
    assert np.sum(details.confusion) == 12

    run_experiment(make_recipe(classifier="earmark"))
    assert len(measure_calls) == 12, "the store has the encoder's embeddings already"

    deleted_example = details.examples[0]
    delete_clips([deleted_example.clip_id])
    assert count_cached_features() == 11
    assert set(load_confusion_example_audio(details.examples)) == set(details.examples) - {deleted_example}
    rows = feature_cache.load_clip_features(clip_ids, "mfcc")
    assert np.isnan(rows).all(axis=1).tolist() == [clip_id == deleted_example.clip_id for clip_id in clip_ids]

    deleted_file = feature_cache.AudioFile("0" * 64, "deleted meanwhile", bytes, deleted_example.clip_id)
    feature_cache.save_features([(deleted_file, {views.PITCH: np.zeros(1)})], Preprocessing())
    assert count_cached_features() == 22


@pytest.mark.slow
def test_load_dataset_gives_the_same_features_and_errors_in_processes_and_threads(
    corpus, tmp_path, monkeypatch
):
    directory = shutil.copytree(corpus, tmp_path / "copy")
    (directory / "audio/sad-0.wav").write_text("no sound")
    recipe = Recipe(folders=(str(directory),), **FAST_SETTINGS)
    in_threads = load_dataset(recipe)
    feature_cache.clear_cache()
    monkeypatch.setattr(feature_cache, "_MIN_FILES_FOR_PROCESSES", 1)
    in_processes = load_dataset(recipe)
    assert np.allclose(in_processes.training["vector"], in_threads.training["vector"], atol=1e-4)
    assert len(in_processes.notes) == 1
    assert in_processes.notes == in_threads.notes


def test_condition_applies_only_to_test_clips_and_cache_respects_its_limit(corpus, monkeypatch):
    clean = load_dataset(Recipe(folders=(str(corpus),), **FAST_SETTINGS))
    monkeypatch.setattr(feature_cache, "MAX_CACHE_BYTES", 1)
    phone = load_dataset(Recipe(folders=(str(corpus),), condition="phone", **FAST_SETTINGS))
    assert np.array_equal(phone.training["vector"], clean.training["vector"])
    assert not np.allclose(phone.testing["vector"], clean.testing["vector"])
    assert count_cached_features() == 12
    matched = load_dataset(Recipe(folders=(str(corpus),), condition="phone", matched=True, **FAST_SETTINGS))
    assert np.array_equal(matched.training["vector"], phone.testing["vector"])


def test_shift_task_adds_a_shifted_copy_of_each_natural_clip(corpus, tmp_path):
    directory = shutil.copytree(corpus, tmp_path / "natural")
    (directory / "labels.csv").write_text((corpus / "labels.csv").read_text().replace(",tts", ",natural"))
    summary, details = run_experiment(
        Recipe(folders=(str(directory),), task="shift", classifier="svm-per-shift", **FAST_SETTINGS)
    )
    assert details.classes == ["natural", "shifted"]
    assert np.sum(details.confusion, axis=1).tolist() == [12, 12]
    assert summary.eer < 50
    assert all(bool(example.semitones) == (example.label == "shifted") for example in details.examples)


def test_run_file_reproduces_its_run_and_detects_other_clips(earmark, corpus, tmp_path):
    directory = shutil.copytree(corpus, tmp_path / "copy")
    file = tmp_path / "run.json"
    (directory / "audio/sad-0.wav").write_text("no sound")
    first = earmark("experiment", directory, *OPTIONS, "-c", "forest", "--split", "random", "--save", file)
    assert "At random (optimistic)" in first.stdout
    assert "11 test clips" in first.stdout
    assert "Left out: audio/sad-0.wav is not audio" in first.stderr
    assert "exists already" in earmark("experiment", directory, "--save", file).stderr
    rerun = earmark("experiment", "--from", file, "--format", "json")
    assert "This reproduces" in rerun.stderr
    assert json.loads(rerun.stdout)["optimistic"]
    assert "not the clips" in earmark("experiment", corpus, "--from", file).stderr
    assert earmark("experiment", "--leaderboard").stdout.count("Random forest") == 2
    earmark("experiment", "--clear-cache")
    assert count_cached_features() == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-c", "svn"], "Choose from logistic, perceptron, svm"),
        (["-c", "teager-gmm"], "is for the task spoof"),
        (["--folds", "1"], "from 2 to 50 folds"),
        (["--task", "spoof"], "needs an origin column"),
        (["--split", "group"], "Name a group to test on"),
        (["--split", "corpus"], "at least two corpora"),
        (["nowhere"], "neither a corpus in the store nor a folder"),
        (["--from", __file__], "is not a run file"),
    ],
)
def test_experiment_rejects_invalid_options_before_computing_features(earmark, corpus, options, cause):
    process = earmark("experiment", corpus, *options)
    assert process.returncode == 1
    assert process.stdout == ""
    assert count_cached_features() == 0
    assert cause in process.stderr


@pytest.mark.parametrize(
    "recipe",
    [[], 3, {}, {"corpora": "tiny"}, {"corpora": [1]}, {"corpora": ["a"], "folds": "5"}, {"colour": 1}],
)
def test_run_file_rejects_invalid_recipes(recipe):
    with pytest.raises(ExperimentError):
        run_file.parse_run_file(json.dumps({"recipe": recipe}).encode(), "run.json")


def test_student_is_limited_by_corpus_run_ownership_and_queue_quota():
    private = [Recipe(("secret",)), Recipe(("tiny",), ("/srv/calls",))]
    for recipe, run_id in zip(private, runs.submit_runs(private, runs.ADMIN_VIEWER), strict=True):
        assert runs.find_run(run_id, ANN) is None
        with pytest.raises(ExperimentError, match="only on the corpora"):
            runs.submit_runs([recipe], ANN)
    [student_run_id] = runs.submit_runs([make_recipe()], ANN)
    assert runs.submit_runs([make_recipe()], ANN) == [student_run_id]
    runs.cancel_run(student_run_id, BOB)
    runs.delete_run(student_run_id, BOB)
    assert [(run.id, run.state) for run in runs.list_queued_runs(BOB)] == [(student_run_id, "waiting")]
    with pytest.raises(ExperimentError, match="12 runs"):
        runs.submit_runs([make_recipe(seed=seed) for seed in range(13)], ANN)
    runs.cancel_run(student_run_id, ANN)
    assert runs.find_run(student_run_id, ANN).state == "cancelled"


@pytest.mark.usefixtures("database_backend")
def test_queue_alternates_students_and_expires_a_stale_run(corpus):
    import_corpus(corpus)
    first, second = runs.submit_runs([make_recipe(), make_recipe(split="random")], ANN)
    third, impossible = runs.submit_runs([make_recipe(classifier="bayes"), make_recipe(task="spoof")], BOB)
    assert worker.process_next_run()
    assert worker.process_next_run()
    assert [run.id for run in runs.list_queued_runs(ANN)] == [second, impossible]
    assert worker.process_next_run()
    assert worker.process_next_run()
    assert not worker.process_next_run()
    assert "origin column" in runs.find_run(impossible, BOB).message
    speaker_independent, optimistic = runs.build_leaderboards(ANN)["tiny: emotion"].values()
    assert {run.id for run, _ in speaker_independent} == {first, third}
    assert optimistic[0][0].id == second
    assert runs.load_details(speaker_independent[0][0]).classes == ["happy", "sad"]
    assert runs.build_leaderboards(runs.Viewer("cy", ["other"])) == {}

    stale_run_id, next_run_id = runs.submit_runs([make_recipe(seed=1), make_recipe(seed=2)], ANN)
    with write_transaction() as session:
        session.get(ExperimentRun, stale_run_id).state = "running"
    assert not worker.process_next_run()
    with write_transaction() as session:
        session.get(ExperimentRun, stale_run_id).alive_at = 0
    worker.process_next_run()
    assert worker.process_next_run()
    assert [runs.find_run(run_id, ANN).state for run_id in (stale_run_id, next_run_id)] == ["failed", "done"]


def test_runs_commands_download_and_compare_only_on_the_same_clips(earmark, corpus, tmp_path):
    clip_ids = import_corpus(corpus, "a_b")
    earmark("experiment", "a_b", *OPTIONS[:-1], "9", "-c", "svm", "-c", "tree")
    delete_clips(clip_ids[:1])
    earmark("experiment", "a_b", *OPTIONS, "--split", "random")
    earmark("runs", "download", 1, tmp_path / "run.zip")
    rows = list(
        csv.DictReader(
            zipfile.ZipFile(tmp_path / "run.zip").read("predictions.csv").decode("utf-8-sig").splitlines()
        )
    )
    assert sorted(bool(row["file"]) for row in rows) == [False, *[True] * 11]
    assert all(row["label"] in row["file"] for row in rows if row["file"])
    [summary_row] = csv.DictReader(earmark("runs", "table", 1).stdout.splitlines())
    assert float(summary_row["accuracy"]) == pytest.approx(
        100 * np.mean([row["label"] == row["guess"] for row in rows]), abs=0.01
    )
    latex = earmark("runs", "table", 1, 2, "--latex").stdout
    assert latex.count("By speaker, 6 folds") == 2
    assert r"a\_b" in latex
    assert "over 6 speakers" in earmark("runs", "compare", 1, 2).stdout
    assert "not tested on the same clips" in earmark("runs", "compare", 1, 3).stderr
    assert "6 folds, other clips or labels" in earmark("experiment", "--leaderboard").stdout


def test_p_value_counts_permutations_at_least_as_extreme():
    truth, speakers = np.arange(40) % 2, np.arange(40) // 10
    correct_counts, incorrect_counts = (
        scores.count_correct_by_speaker(truth, predictions, speakers) for predictions in (truth, 1 - truth)
    )
    assert scores.compute_p_value(correct_counts, incorrect_counts) == pytest.approx(2 / 2**4, abs=0.02)
    assert scores.compute_p_value(correct_counts, correct_counts) == 1
