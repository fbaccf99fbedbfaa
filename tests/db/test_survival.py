"""The store's durability across upgrades, killed processes and a full disk."""

import resource
import shutil
from contextlib import contextmanager

import pytest
from sqlalchemy import event, text

import ser
from harness.crowds import SimulatedListener, add_beeps, open_study
from harness.kills import kill_server_during
from harness.stores import FIRST_SCHEMA_BACKUP, read_all_tables
from harness.voting import Voter, audit_votes
from ser.workflows.analysis import enrolment
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import find_study
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library import contributions
from ser.workflows.library.clips import ClipMetadata, iter_stored_embeddings, read_playback_wav
from ser.workflows.library.corpora import delete_clips
from ser.workflows.models import versions
from ser.workflows.recovery import backups
from ser.workflows.retraining import schedule
from ser.workflows.retraining.retrain import retrain
from ser.workflows.store.transactions import DiskFullError, get_database, write_transaction
from ser.workflows.studies import manage


def test_store_of_the_first_schema_version_opens(database_backend, home):
    if database_backend == "sqlite":
        home.mkdir()
        shutil.copy(FIRST_SCHEMA_BACKUP, home / "earmark.sqlite")
    else:
        backups.restore_backup(FIRST_SCHEMA_BACKUP)
    study = find_study("kept")
    assert sorted(load_study_results(study).votes.emotion) == ["happy", "happy", "sad", "sad"]
    assert [label.ground_truth for label in read_soft_labels("emotion").values()] == ["happy", "sad"]
    assert retrain(upgrade_only=True) == "Clips encoded again for this release: 3."
    assert [ids for ids, _ in iter_stored_embeddings([1, 2, 3])] == [[1, 2, 3]]
    assert ser.analyze(read_playback_wav(1))[0].model == "v1"
    assert [speaker.name for speaker in enrolment.list_enrolments()] == ["Zoë"]
    assert contributions.get_link_state("delete-me") == "stored"
    assert schedule.get_retraining_status().schedule.every_h == 12
    assert list(load_study_results(study).listeners.answered) == [2, 2]
    assert manage.add_to_open_study([1, 2]) == 2
    delete_clips([1])
    assert [version.name for version in versions.list_versions()] == ["shipped"]


@pytest.mark.slow
def test_server_killed_during_votes_and_an_import_loses_no_data(home):
    study = open_study(200, clips_per_listener=None, stopping="fixed")
    voters = [Voter(SimulatedListener.join(study)) for _ in range(3)]
    violations = kill_server_during("import", 0.2, home, study, voters)
    assert not any(violations.values()), violations
    voters[0].acknowledged.append(("someone", 1, "sad"))
    assert audit_votes(study, voters)["votes lost"] == 1


@contextmanager
def limit_file_size():
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


@contextmanager
def simulate_full_sqlite():
    def limit_page_count(connection, *_):
        connection.execute("PRAGMA max_page_count=1")

    engine = get_database().engine
    event.listen(engine, "checkout", limit_page_count)
    yield
    event.remove(engine, "checkout", limit_page_count)
    engine.dispose()


@contextmanager
def simulate_full_postgresql():
    with write_transaction() as session:
        definition = "RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
        session.execute(text(f"CREATE FUNCTION reject_insert() {definition}"))
        session.execute(
            text("CREATE TRIGGER reject_insert BEFORE INSERT ON audio EXECUTE FUNCTION reject_insert()")
        )
    yield
    with write_transaction() as session:
        session.execute(text("DROP TRIGGER reject_insert ON audio"))


@pytest.mark.parametrize(
    "fill_disk",
    [limit_file_size, simulate_full_sqlite, pytest.param(simulate_full_postgresql, marks=pytest.mark.slow)],
)
def test_write_on_a_full_disk_raises_and_changes_nothing(fill_disk, request, monkeypatch):
    if fill_disk is simulate_full_postgresql:
        monkeypatch.setenv("EARMARK_DATABASE_URL", request.getfixturevalue("postgres_url"))
    SimulatedListener.join(open_study(2)).answer_all("sad")
    before = read_all_tables()
    with fill_disk():
        with pytest.raises(DiskFullError, match="disk is full"):
            add_beeps([ClipMetadata()] * 3, duration_s=3)
        assert read_all_tables() == before
    assert len(add_beeps([ClipMetadata()] * 3, duration_s=3)) == 3


def test_backup_to_a_full_disk_preserves_the_previous_backup(database_backend, tmp_path):
    add_beeps([ClipMetadata()], duration_s=3)
    file = tmp_path / "backups/last"
    file.parent.mkdir()
    backups.create_backup(file)
    last_backup = file.read_bytes()
    with limit_file_size(), pytest.raises(DiskFullError):
        backups.create_backup(file, replace=True)
    assert list(file.parent.iterdir()) == [file]
    assert file.read_bytes() == last_backup
