import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest

from db import access
from harness.crowds import SimulatedListener, add_beeps, open_study
from harness.stores import read_all_tables
from harness.waiting import wait_until
from ser.workflows.labels.results import load_study_results
from ser.workflows.library import contributions
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.library.corpora import delete_clips
from ser.workflows.models import versions
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.recovery import backups
from ser.workflows.store.transactions import StoreError, get_database, write_transaction


def populate_store():
    """Add a study with votes, an active version and a deleted clip. Return that clip's id, which must not be reused."""
    SimulatedListener.join(open_study(3, title="Zoë's 50% 🎧")).answer_all("sad")
    versions.activate_version(versions.upload_version(versions.download_version("shipped")).name)
    [deleted_id] = add_beeps([ClipMetadata()])
    delete_clips([deleted_id])
    return deleted_id


def test_backup_round_trips_between_sqlite_and_postgresql(earmark, postgres_url, tmp_path, monkeypatch):
    deleted_id = populate_store()
    before = read_all_tables()
    output = earmark("backup", tmp_path / "first").stdout
    assert "Clips: 3. Studies: 1. Votes: 3. Model versions: 1." in output
    monkeypatch.setenv("EARMARK_DATABASE_URL", postgres_url)
    assert earmark("restore", tmp_path / "first").returncode == 0
    assert earmark("backup", tmp_path / "second").returncode == 0
    monkeypatch.delenv("EARMARK_DATABASE_URL")
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "elsewhere"))
    assert earmark("restore", tmp_path / "second").returncode == 0
    after = read_all_tables()
    assert after.pop("training")
    assert before.pop("training")
    assert after == before
    assert load_active_bundle().heads.version == "v1"
    assert add_beeps([ClipMetadata()]) == [deleted_id + 1]
    assert all((tmp_path / name).stat().st_mode & 0o077 == 0 for name in ("first", "second"))


@pytest.mark.slow
def test_backup_is_a_consistent_snapshot_during_voting(database_backend, tmp_path):
    study = open_study(60, clips_per_listener=None)
    voting_thread = threading.Thread(target=SimulatedListener.join(study).answer_all, args=["sad"])
    voting_thread.start()
    files = []
    while voting_thread.is_alive():
        files.append(tmp_path / f"{len(files)}.backup")
        backups.create_backup(files[-1])
    counts = []
    for file in files:
        with closing(sqlite3.connect(file)) as copy:
            counts += copy.execute("SELECT (SELECT count(*) FROM votes), sum(votes) FROM items")
    assert all(votes == stored_count for votes, stored_count in counts)
    assert any(0 < votes < 60 for votes, _ in counts)
    assert len(load_study_results(study).votes) == 60


def test_restore_requires_replace_and_saves_a_safety_copy(database_backend, earmark, tmp_path, home):
    populate_store()
    earmark("backup", tmp_path / "backup")
    versions.activate_version(versions.upload_version(versions.download_version("shipped")).name)
    add_beeps([ClipMetadata()] * 2)
    assert "Add --replace" in earmark("restore", tmp_path / "backup").stderr
    assert load_active_bundle().heads.version == "v2"
    assert "Clips: 3." in earmark("restore", tmp_path / "backup", "--replace").stdout
    assert load_active_bundle().heads.version == "v1"
    [safety_copy] = home.glob("before-restore-*")
    assert "Clips: 5." in earmark("restore", safety_copy, "--replace").stdout


def test_restore_does_not_revive_revoked_tokens(tmp_path):
    with write_transaction() as session:
        access.add_token(session, "revoked later", "session", 3600)
    backups.create_backup(tmp_path / "backup")
    with write_transaction() as session:
        access.revoke_token(session, "revoked later")
    backups.restore_backup(tmp_path / "backup")
    assert read_all_tables()["access_tokens"] == []


def test_restore_rejects_invalid_backups_without_changes(tmp_path, home):
    populate_store()
    backups.create_backup(tmp_path / "good")
    good = (tmp_path / "good").read_bytes()
    before = read_all_tables()
    for name, change in {
        "newer": "UPDATE alembic_version SET version_num = 'z'",
        "other": "DROP TABLE alembic_version",
    }.items():
        (tmp_path / name).write_bytes(good)
        with closing(sqlite3.connect(tmp_path / name, isolation_level=None)) as connection:
            connection.execute(change)
    for name, data in {"empty": b"", "text": b"text" * 99, "half": good[: len(good) // 2]}.items():
        (tmp_path / name).write_bytes(data)
    for name in ("newer", "other", "empty", "text", "half"):
        with pytest.raises(StoreError, match=f"{name} cannot be restored"):
            backups.restore_backup(tmp_path / name, replace=True)
    assert read_all_tables() == before
    assert not list(home.glob("*restore*"))


def test_backup_overwrites_only_with_replace(earmark, tmp_path, home):
    assert "no store" in earmark("backup", tmp_path / "backup").stderr
    get_database()
    (tmp_path / "backup").write_text("mine")
    assert "add --replace" in earmark("backup", tmp_path / "backup").stderr
    assert "the store itself" in earmark("backup", home / "earmark.sqlite", "--replace").stderr
    assert "cannot be written" in earmark("backup", tmp_path / "missing/backup").stderr
    assert (tmp_path / "backup").read_text() == "mine"
    assert earmark("backup", tmp_path / "backup", "--replace").returncode == 0


def test_deletion_during_a_backup_blocks_no_write_and_is_erased_afterwards(home, monkeypatch):
    monkeypatch.setattr("db.sqlite._CHECKPOINT_TIMEOUT_S", 0)
    monkeypatch.setattr("db.sqlite._CHECKPOINT_RETRY_S", 0.05)
    [clip_id] = add_beeps([ClipMetadata(speaker="to-be-erased")])

    def has_residue():
        return any(b"to-be-erased" in file.read_bytes() for file in home.iterdir())

    with closing(sqlite3.connect(home / "earmark.sqlite")) as reader:
        reader.executescript("BEGIN; SELECT * FROM clips")
        delete_clips([clip_id])
        assert contributions.list_pending_clips(1) == ([], 0)
        assert has_residue()
    wait_until(lambda: not has_residue(), timeout_s=20)


def test_move_to_postgresql_requires_an_unused_store(earmark, postgres_url, home, monkeypatch):
    deleted_id = populate_store()
    before = read_all_tables()
    script = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
        "print(*db.execute('SELECT 1 FROM clips')); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script, home / "earmark.sqlite"], **pipes) as process:
        process.stdout.readline()
        assert "Stop the app first" in earmark("move", postgres_url).stderr
        process.communicate(b"\n")
    assert "Votes: 3." in earmark("move", postgres_url).stdout
    monkeypatch.setenv("EARMARK_DATABASE_URL", postgres_url)
    assert read_all_tables() == before
    assert "already holds" in earmark("move").stderr
    assert add_beeps([ClipMetadata()]) == [deleted_id + 1]
    assert versions.upload_version(versions.download_version("shipped")).name == "v2"


PAUSE_SCRIPT = """
import sys
from ser.cli import main
from ser.workflows.recovery import backups

step = getattr(backups, sys.argv.pop(1))

def pause_after(*arguments, **options):
    result = step(*arguments, **options)
    print("paused", flush=True)
    input()
    return result

setattr(backups, step.__name__, pause_after)
main()
"""


@contextmanager
def start_paused_command(step, *command):
    """Yield an `earmark` process that waits for a line of input after the function `step` of `backups` returns."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PAUSE_SCRIPT, step, *command], **pipes) as process:
        assert process.stdout.readline() == "paused\n"
        yield process


def restart_earmark():
    subprocess.run([sys.executable, "-m", "ser", "tokens", "list"], check=True)


def find_files_with(text, directory):
    return {file for file in directory.rglob("*") if file.is_file() and text.encode() in file.read_bytes()}


@pytest.mark.slow
def test_startup_removes_a_killed_backup_and_keeps_a_running_one(tmp_path, home):
    add_beeps([ClipMetadata(speaker="private")])
    disk = tmp_path / "disk"
    disk.mkdir()
    with start_paused_command("open_scratch_database", "backup", disk / "live") as live:
        with start_paused_command("open_scratch_database", "backup", disk / "killed") as killed:
            killed.kill()
        assert len(find_files_with("private", disk)) == 2
        disk.rename(tmp_path / "unplugged")
        restart_earmark()
        (tmp_path / "unplugged").rename(disk)
        restart_earmark()
        assert "Clips: 1." in live.communicate("\n")[0]
    assert set(disk.iterdir()) == find_files_with("private", disk) == {disk / "live"}
    assert not list(home.glob("*partial*"))


@pytest.mark.slow
def test_startup_removes_a_killed_restores_copies(tmp_path, home):
    [clip_id] = add_beeps([ClipMetadata(speaker="only-in-the-backup")], duration_s=100)
    backups.create_backup(tmp_path / "backup")
    delete_clips([clip_id])
    add_beeps([ClipMetadata()])
    before = read_all_tables()
    with start_paused_command("copy_tables", "restore", tmp_path / "backup", "--replace") as killed:
        killed.kill()
    assert find_files_with("only-in-the-backup", home)
    restart_earmark()
    assert not list(home.glob("*restore*"))
    assert find_files_with("only-in-the-backup", home) == set()
    assert read_all_tables() == before


def test_startup_ignores_a_truncated_partial_copy_marker(tmp_path, home):
    home.mkdir()
    (home / "0123.partial-copy").write_text(str(tmp_path))
    (tmp_path / "mine").write_text("mine")
    get_database()
    assert (tmp_path / "mine").exists()
