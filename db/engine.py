"""Transactions that behave alike on every database: reads see a snapshot, and writes are serialized."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Engine, event
from sqlalchemy.orm import Session

from db.study_revision import is_study_write, renew_study_revision

# How long a write waits for the write lock.
WRITE_TIMEOUT_S = 60


class Database(ABC):
    def __init__(self, engine: Engine, write_engine: Engine) -> None:
        """Each transaction of `write_engine` must begin by waiting for other processes' writes."""
        self.engine = engine
        self._write_engine = write_engine
        # Threads wait on this lock, which needs neither polling nor a connection.
        self._write_lock = threading.Lock()
        self._has_study_write = False
        event.listen(write_engine, "after_execute", self._record_statement)
        # This also runs at exit. SQLite merges its write-ahead log into the file when the last connection closes.
        weakref.finalize(self, engine.dispose)

    def begin_read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def begin_write(self) -> Iterator[Session]:
        """Open a transaction that commits at the end of the block. Write transactions cannot be nested."""
        with (
            self._write_lock,
            Session(self._write_engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            self._has_study_write = False
            yield session
            session.flush()
            if self._has_study_write:
                renew_study_revision(session)

    def _record_statement(self, _connection: object, statement: object, *_: object) -> None:
        self._has_study_write |= is_study_write(statement)

    @abstractmethod
    def try_training_lock(self) -> AbstractContextManager[bool]:
        """Try to hold the cross-process training lock for the block, and yield whether it was acquired.

        The lock is released if its process dies.
        """

    @abstractmethod
    def checkpoint_wal(self) -> None:
        """Remove deleted rows from the database's files, as far as a client can."""

    @abstractmethod
    def save_snapshot(self, file: Path) -> None:
        """Write a consistent snapshot to the new SQLite `file`, without blocking other reads and writes.

        The `TABLES_NOT_BACKED_UP` are empty in it.
        """
