"""The store, backup and files that release d6f82e2 wrote must open with nothing lost."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

import ser
from harness.stores import read_all_tables
from ser import examples
from ser.analysis.comparison import encode_speaker_sample
from ser.audio.decode import decode
from ser.models.model_file import ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.analysis import enrolment
from ser.workflows.annotation import documents, projects
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import list_studies
from ser.workflows.library import contributions
from ser.workflows.models import versions
from ser.workflows.retraining.upgrade import get_upgrade_status

pytestmark = pytest.mark.real_encoder

RELEASE_COMMIT = "d6f82e2"
FIRST_CLIP = "export/audio/000001.opus"
# Processors round int8 arithmetic differently.
SCORE_TOLERANCE = 0.05


def count_released_rows(release_directory):
    with closing(
        sqlite3.connect(f"file:{release_directory}/store.backup?immutable=1", uri=True)
    ) as connection:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN (?, ?)"
        tables = connection.execute(query, ["alembic_version", "sqlite_sequence"]).fetchall()
        return {
            table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for (table,) in tables
        }


def flatten_json(value, path=""):
    """Return {path: leaf value}."""
    if not isinstance(value, dict | list) or not value:
        return {path: json.dumps(value) if isinstance(value, dict | list) else value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        key: leaf for name, child in children for key, leaf in flatten_json(child, f"{path}/{name}").items()
    }


@pytest.mark.usefixtures("each_released_store")
def test_store_and_backup_open_with_every_record(release_directory, earmark):
    rows = read_all_tables()
    expected_counts = count_released_rows(release_directory)
    assert {table: len(rows[table]) for table in expected_counts} == expected_counts

    studies = {study.design.title: study for study in list_studies()}
    for platform in ("prolific", "mturk"):
        study_results = load_study_results(studies[f"On {platform}"])
        assert list(study_results.votes.emotion) == ["happy"] * 8
        assert list(study_results.listeners.outcome) == ["finished"] * 2
    [annotator] = projects.list_annotators(studies["Talks"])
    assert "We missed the last train." in json.dumps(documents.list_documents(annotator), default=str)
    assert contributions.get_link_state("deletion-token") == "stored"
    assert "100.0" in earmark("experiment", "--leaderboard").stdout

    # The stored embeddings lack the second encoder, but the version's adapters read only the first.
    status = get_upgrade_status()
    assert (status.encoded_count, status.clip_count) == (0, 35)
    assert not status.version.warning
    assert versions.download_version("v1") == (release_directory / "v1.safetensors").read_bytes()
    [analysis] = ser.analyze(release_directory / FIRST_CLIP)
    assert analysis.model == "v1"
    assert analysis.answers["pace"].label == "fast"


@pytest.mark.usefixtures("released_store")
@pytest.mark.parametrize(("title", "name"), [(examples.NATURAL, "Reader"), (examples.SYNTHETIC, "Machine")])
def test_enrolled_speaker_still_matches(title, name):
    ranking = enrolment.identify_speaker(
        encode_speaker_sample(decode(examples.get_example_path(title)), load_pretrained_bundle())
    )
    assert ranking.verdict == "match"
    assert ranking.matches[0].name == name


@pytest.mark.usefixtures("released_store")
def test_analyze_prints_the_released_json(release_directory, earmark, monkeypatch):
    monkeypatch.chdir(release_directory)
    expected = flatten_json(json.loads((release_directory / "analysis.json").read_text()))
    actual = flatten_json(json.loads(earmark("analyze", FIRST_CLIP, "--format", "json").stdout))
    # A later release has its own identity.
    expected["/base"] = load_pretrained_bundle().identity
    # It may add fields, and its detector gives other scores.
    stable_paths = [path for path in expected if not re.match(r"/(spoof|disguise|timeline)/.*score$", path)]
    assert set(expected) <= set(actual)
    assert {path: actual[path] for path in stable_paths} == pytest.approx(
        {path: expected[path] for path in stable_paths}, abs=SCORE_TOLERANCE
    )


@pytest.mark.slow
@pytest.mark.usefixtures("released_store")
def test_upgrade_encodes_every_clip_and_keeps_the_version(earmark):
    assert earmark("retrain", "--upgrade-only").returncode == 0
    status = get_upgrade_status()
    assert status.encoded_count == 35
    assert not status.notice
    assert status.version.name == "v1"


def test_model_file_loads_every_field_and_saves_the_same_bytes(release_directory, tmp_path):
    model_path = release_directory / "v1.safetensors"
    ModelFile.read(model_path, load_pretrained_bundle()).save(tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == model_path.read_bytes()
    [analysis] = ser.analyze(release_directory / "export/audio/000003.opus", model=model_path)
    assert "weary" in analysis.emotion.probabilities
    assert analysis.answers["energy"].value > 3
    assert analysis.answers["energy"].tested.corpora == ("tiny",)


@pytest.mark.usefixtures("released_store")
@pytest.mark.slow
def test_run_file_gives_the_same_result(release_directory, earmark):
    rerun = earmark("experiment", "--from", release_directory / "run.json")
    assert rerun.returncode == 0
    assert "UA 100.0" in rerun.stdout


def test_export_imports_with_its_labels(release_directory, earmark):
    preview = earmark("corpus", "add", release_directory / "export", "--dry-run")
    assert preview.returncode == 0
    assert "happy (16), weary (16), neutral (1)" in preview.stdout + preview.stderr
