import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from db import clips, models
from db.schema import HEAD_REVISION, MIGRATIONS_DIRECTORY
from db.study_revision import STUDY_REVISION_TABLE
from db.tables import Base
from db.text_index import TEXT_INDEX_NAME
from harness.crowds import add_beeps
from ser.runtime.settings import read_settings
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.store import transactions
from ser.workflows.store.transactions import StoreError, get_database, read_transaction, write_transaction


def open_second_connection():
    """Open the same store with separate connections and locks, as a second server would."""
    return transactions._open_cached.__wrapped__(
        read_settings().database_url or read_settings().database_file
    )


def test_migrations_build_the_tables_as_declared(database_backend):
    assert ScriptDirectory(MIGRATIONS_DIRECTORY).get_current_head() == HEAD_REVISION
    with get_database().engine.connect() as connection:
        undeclared_names = TEXT_INDEX_NAME, STUDY_REVISION_TABLE.name
        options = {"include_name": lambda name, *_: not (name or "").startswith(undeclared_names)}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Base.metadata) == []


@pytest.mark.slow
def test_get_database_creates_one_store_for_concurrent_processes(database_backend):
    code = "from ser.workflows.store.transactions import get_database; get_database()"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_write_transactions_are_serialized_across_servers(database_backend):
    def increment_erasures(server):
        for _ in range(20):
            with server.begin_write() as session:
                models.edit_training_state(session).erasures += 1

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(increment_erasures, [open_second_connection() for _ in range(3)]))
    with read_transaction() as session:
        assert models.read_training_state(session).erasures == 60


def test_read_transaction_sees_a_snapshot(database_backend):
    clip_ids = add_beeps([ClipMetadata()])
    with read_transaction() as session:
        assert clips.list_clip_ids(session) == clip_ids
        add_beeps([ClipMetadata()])
        assert clips.list_clip_ids(session) == clip_ids


def test_training_lock_is_exclusive_and_does_not_block_writes(database_backend):
    other = open_second_connection()
    with get_database().try_training_lock() as first_acquired, other.try_training_lock() as second_acquired:
        assert first_acquired is True
        assert second_acquired is False
        assert len(add_beeps([ClipMetadata()])) == 1
    with other.try_training_lock() as acquired_after_release:
        assert acquired_after_release


def test_get_database_rejects_a_newer_schema(database_backend):
    with write_transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer Earmark"):
        open_second_connection()


def test_transactions_recover_after_a_postgresql_crash(postgres, postgres_url, monkeypatch):
    monkeypatch.setenv("EARMARK_DATABASE_URL", postgres_url.replace("postgresql:", "postgres:"))
    clip_ids = add_beeps([ClipMetadata()])
    with pytest.raises(StoreError, match="control character"):
        add_beeps([ClipMetadata(speaker="\0")])
    postgres.stop()
    try:
        with pytest.raises(StoreError, match=r"^The database does not answer. Try again in a moment.$"):
            add_beeps([ClipMetadata()])
    finally:
        postgres.start()
    with read_transaction() as session:
        assert clips.list_clip_ids(session) == clip_ids


@pytest.mark.parametrize(
    "url", ["mysql://me:secret@/earmark", "me:secret", "sqlite://", "postgresql://me:secret@/x?host={}"]
)
def test_get_database_reports_an_invalid_url_without_its_password(url, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_DATABASE_URL", url.format(tmp_path))
    with pytest.raises(StoreError, match="EARMARK_DATABASE_URL") as raised:
        get_database()
    assert "secret" not in str(raised.value)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits")
def test_store_files_are_private_to_their_owner(home):
    get_database()
    assert all(path.stat().st_mode & 0o077 == 0 for path in (home, home / "earmark.sqlite"))


def test_get_database_reports_a_corrupt_store_and_leaves_it_unchanged(home):
    home.mkdir()
    (home / "earmark.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"not a database.*EARMARK_HOME aside"):
        get_database()
    assert (home / "earmark.sqlite").read_bytes() == b"not a database" * 100
