"""Tests of erasure after each type of deletion, and of records that refer to a corpus by name."""

import numpy as np
import pytest

from db import clips, models
from harness.crowds import add_beeps
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.experiments.recipe import Recipe
from ser.experiments.score_estimate import ScoreEstimate
from ser.experiments.settings import RecipeSettings
from ser.learning.training_set import Provenance
from ser.workflows.access import class_access
from ser.workflows.annotation import projects
from ser.workflows.annotation.edits import Edit, apply_edit
from ser.workflows.experiments import runs
from ser.workflows.experiments.results import RunDetails, RunSummary
from ser.workflows.library import corpora, importing
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.models import versions
from ser.workflows.recovery import backups
from ser.workflows.store.transactions import read_transaction, write_transaction

FIRST_SPAN = [0, 0, 1000]
SPAN_TABLE = b"file,start,end,emotion\ntalk.wav,0,1,sad\ntalk.wav,1,2,happy"
STUDENT = runs.Viewer("ann", ["tiny"])


@pytest.fixture(autouse=True)
def _no_encoder(monkeypatch):
    monkeypatch.setattr(importing, "try_compute_embedding", lambda recording: None)


def make_files(*, with_spans=True):
    audio = to_wav(np.float32(0.2 * np.sin(np.arange(2 * SAMPLE_RATE) / 5)))
    files = [("talk.wav", audio)]
    if with_spans:
        files.append(("labels.csv", SPAN_TABLE))
    return index_uploaded_files(files)


def add_version(clip_ids):
    provenance = Provenance(np.array(clip_ids, np.int64), np.zeros(0, np.int64), ())
    model_file = versions.download_version("shipped")
    with write_transaction() as session:
        return versions.add_version(session, model_file, {}, provenance).name


def list_version_names():
    with read_transaction() as session:
        return [version.name for version in models.list_versions(session)]


def add_finished_run(recipe, viewer=runs.ADMIN_VIEWER):
    score = ScoreEstimate(50.0, 40.0, 60.0)
    summary = RunSummary(score, score, None, 50.0, 12, 6, 5, 0.0, 0.0, "fingerprint")
    [run_id] = runs.submit_runs([recipe], viewer)
    with write_transaction() as session:
        row = session.get_one(runs.ExperimentRun, run_id)
        for column, value in runs.build_result_columns(summary, RunDetails([], [], [], [], [], [])).items():
            setattr(row, column, value)
    return run_id


def list_ranked_ids(viewer):
    boards = runs.build_leaderboards(viewer).values()
    return {run.id for board in boards for ranked in board.values() for run, _ in ranked}


@pytest.mark.parametrize("after", [None, [0, 100, 1000]], ids=["delete", "recut"])
def test_editor_erases_only_versions_trained_on_the_changed_span(after):
    first_id, second_id = importing.add_corpus(make_files(), "talks").clip_ids
    study = projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    add_version([first_id, second_id])
    unaffected = add_version([second_id])
    edit = Edit(document="r1", changes=[{"before": FIRST_SPAN, "after": after}])
    apply_edit(projects.invite_annotator(study, "Ann"), edit)
    assert list_version_names() == [unaffected]
    corpora.delete_clips(add_beeps([ClipMetadata()]))
    assert list_version_names() == [unaffected]


@pytest.mark.usefixtures("database_backend")
@pytest.mark.parametrize("delete_by", ["corpus", "clips"])
def test_deleted_corpus_runs_do_not_pass_to_its_name(delete_by):
    recipe = Recipe(("tiny",))
    run_ids = set()
    for _ in range(2):
        clip_ids = add_beeps([ClipMetadata()], corpus="tiny")
        run_ids.add(add_finished_run(recipe))
        [queued_id] = runs.submit_runs([recipe], STUDENT)
        if delete_by == "corpus":
            corpora.delete_corpus("tiny")
        else:
            corpora.delete_clips(clip_ids)
        assert runs.find_run(queued_id, runs.ADMIN_VIEWER).state == "cancelled"
    add_beeps([ClipMetadata()], corpus="tiny")
    assert list_ranked_ids(STUDENT) == set()
    assert list_ranked_ids(runs.ADMIN_VIEWER) == run_ids
    titles = [" ".join(title.split()) for title in runs.build_leaderboards(runs.ADMIN_VIEWER)]
    assert titles == ["tiny (deleted 2): emotion", "tiny (deleted): emotion"]


@pytest.mark.parametrize("reuse_by", ["import", "rename"])
def test_runs_left_by_an_earlier_release_do_not_pass_to_a_new_corpus(reuse_by):
    clip_ids = add_beeps([ClipMetadata()], corpus="tiny")
    add_finished_run(Recipe(("tiny",)))
    with write_transaction() as session:
        clips.remove_clips(session, clip_ids)
    if reuse_by == "import":
        importing.add_corpus(make_files(), "tiny")
    else:
        add_beeps([ClipMetadata()], corpus="other")
        corpora.rename_corpus("other", "tiny")
    assert list_ranked_ids(STUDENT) == set()


def test_rename_corpus_updates_the_test_corpus_of_a_run():
    for name in ("tiny", "other"):
        add_beeps([ClipMetadata()], corpus=name)
    recipe = Recipe(("tiny", "other"), split="corpus", test="tiny")
    run_id = add_finished_run(recipe)
    corpora.rename_corpus("tiny", "small")
    assert runs.find_run(run_id, runs.ADMIN_VIEWER).recipe == RecipeSettings(
        ("small", "other"), split="corpus", test="small"
    )


def test_class_link_does_not_open_a_restored_corpus_of_the_same_name(tmp_path):
    for name in ("tiny", "unchanged"):
        add_beeps([ClipMetadata()], corpus=name)
    backups.create_backup(tmp_path / "backup")
    corpora.delete_corpus("tiny")
    add_beeps([ClipMetadata()], corpus="tiny")
    token = class_access.create_link(["tiny", "unchanged"], 3600)
    backups.restore_backup(tmp_path / "backup", replace=True)
    assert class_access.list_accessible_corpora([token]) == ["unchanged"]


def test_leaderboard_keeps_the_teachers_run_and_the_viewers_own_after_a_repeat():
    recipe = Recipe(("tiny",))
    add_finished_run(recipe)
    teacher_id = add_finished_run(recipe)
    student_id = add_finished_run(recipe, STUDENT)
    classmate_id = add_finished_run(recipe, runs.Viewer("bob", ["tiny"]))
    assert list_ranked_ids(runs.ADMIN_VIEWER) == {teacher_id, classmate_id}
    assert list_ranked_ids(STUDENT) == {teacher_id, student_id, classmate_id}


@pytest.mark.usefixtures("database_backend")
@pytest.mark.parametrize("with_spans", [True, False], ids=["recording", "clip"])
def test_concurrent_imports_store_a_file_once(with_spans, monkeypatch):
    files = make_files(with_spans=with_spans)
    results = []
    add_file = importing._store_file

    def add_after_other_import(*arguments):
        monkeypatch.setattr(importing, "_store_file", add_file)
        results.append(importing.add_corpus(files, "talks"))
        return add_file(*arguments)

    monkeypatch.setattr(importing, "_store_file", add_after_other_import)
    second = importing.add_corpus(files, "talks")
    [first] = results
    assert second.clip_ids == first.clip_ids
    assert second.added_count == 0
    assert second.duplicate_count == first.added_count
