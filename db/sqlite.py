"""The store as one SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, NullPool, create_engine, delete, event, table
from sqlalchemy.orm import Session

from db.copying import TABLES_NOT_BACKED_UP, copy_tables
from db.engine import WRITE_TIMEOUT_S, Database
from db.schema import migrate_schema

_CHECKPOINT_TIMEOUT_S = 1
_CHECKPOINT_RETRY_S = 5


class Sqlite(Database):
    def __init__(self, file: Path) -> None:
        self.file = file
        url = URL.create("sqlite", database=str(file))
        engine = create_engine(url, connect_args={"timeout": WRITE_TIMEOUT_S}, max_overflow=-1)
        event.listen(engine, "connect", _enable_wal)
        event.listen(engine, "connect", _configure_connection)
        event.listen(engine, "begin", _begin_transaction)
        super().__init__(engine, engine.execution_options(writes=True))
        # Switching a new file to WAL mode fails instead of waiting for other processes.
        with FileLock(f"{file}.lock"), engine.begin() as connection:
            migrate_schema(connection)

    @contextmanager
    def try_training_lock(self) -> Iterator[bool]:
        try:
            lock = FileLock(f"{self.file}.training.lock").acquire(blocking=False)
        except Timeout:
            yield False
        else:
            with lock:
                yield True

    def checkpoint_wal(self) -> None:
        """Empty the write-ahead log, which still holds the pages of rows that were deleted.

        A long read, such as a backup, keeps the log in use. Waiting for that would hold up every write.
        """
        busy = True
        with (
            suppress(sqlite3.OperationalError),
            self._write_lock,
            self._open_connection(_CHECKPOINT_TIMEOUT_S) as connection,
        ):
            busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if busy and self.file.exists():
            retry_timer = threading.Timer(_CHECKPOINT_RETRY_S, self.checkpoint_wal)
            retry_timer.daemon = True
            retry_timer.start()

    def save_snapshot(self, file: Path) -> None:
        copy_database_file(self.file, file)
        with open_backup(file) as session:
            for name in TABLES_NOT_BACKED_UP:
                session.execute(delete(table(name)))
        self.checkpoint_wal()

    def is_open_elsewhere(self) -> bool:
        """Return whether another process, such as the app, has the file open."""
        self.engine.dispose()
        with self._open_connection(_CHECKPOINT_TIMEOUT_S) as connection:
            try:
                connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            except sqlite3.OperationalError:
                return True
        return False

    def _open_connection(self, timeout_s: float) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self.file.as_uri()}?mode=rw", timeout=timeout_s, uri=True))


def copy_database_file(source: Path, target: Path) -> None:
    """Write a snapshot of `source`, which is only read, to `target`.

    Every page is rebuilt, so most corruption raises an error.
    """
    with closing(
        sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", timeout=WRITE_TIMEOUT_S, uri=True)
    ) as connection:
        connection.execute("VACUUM INTO ?", [str(target)])


@contextmanager
def open_scratch_database(file: Path) -> Iterator[Connection]:
    """Open a transaction on a SQLite `file` that nothing else uses."""
    with create_engine(URL.create("sqlite", database=str(file)), poolclass=NullPool).begin() as connection:
        yield connection


def write_snapshot(source: Connection, file: Path) -> None:
    """Write what the transaction of `source` sees to a new SQLite `file`."""
    with open_scratch_database(file) as target:
        migrate_schema(target)
        copy_tables(source, target, exclude=TABLES_NOT_BACKED_UP)


@contextmanager
def open_backup(file: Path) -> Iterator[Session]:
    """Open a write transaction on an existing backup. Deletions cascade, and deleted rows are overwritten."""
    url = URL.create("sqlite", database=file.absolute().as_uri(), query={"mode": "rw", "uri": "true"})
    engine = create_engine(url, connect_args={"timeout": WRITE_TIMEOUT_S}, poolclass=NullPool)
    event.listen(engine, "connect", _configure_connection)
    event.listen(engine, "begin", _begin_transaction)
    with Session(engine.execution_options(writes=True)) as session, session.begin():
        yield session


def _enable_wal(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")


def _configure_connection(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_transaction(connection: Connection) -> None:
    # A transaction that starts as a reader fails, without waiting, if another writes before it does.
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
    )
