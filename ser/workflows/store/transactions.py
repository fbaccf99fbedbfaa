"""Transactions on the store that the settings name. The first one creates it."""

import errno
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sqlalchemy import exc, make_url
from sqlalchemy.orm import Session

from db.engine import Database
from db.file_systems import is_on_network
from db.postgres import Postgres
from db.schema import UnknownSchemaError
from db.sqlite import Sqlite
from ser.errors import EarmarkError
from ser.runtime.settings import read_settings
from ser.workflows.store.partial_copies import remove_abandoned_copies
from ser.workflows.store.safety_copies import map_safety_copies

_DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError, sqlite3.Error)
# Codes of the OS, PostgreSQL and SQLite. SQLite gives the last two for a quota, or a disk that is full on opening.
_DISK_FULL_CODES = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    "53100",
    "SQLITE_FULL",
    "SQLITE_IOERR_WRITE",
    "SQLITE_IOERR_SHMSIZE",
}
# Keys of `Session.info`.
_CHECKPOINT_REQUESTED = "checkpoint_requested"
_SAFETY_COPY_ERASURES = "safety_copy_erasures"
_open_lock = threading.Lock()


class StoreError(EarmarkError):
    """The database cannot be opened, read or written."""


class DiskFullError(StoreError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "The disk is full or cannot be written, so this was not saved. Nothing stored before is harmed. "
            "Make room and try again."
        )


def get_database() -> Database:
    current_settings = read_settings()
    return open_database(current_settings.database_url or current_settings.database_file)


def open_database(location: str | Path) -> Database:
    """Return the database at `location`, a URL or the path of a SQLite file. It is opened once and cached."""
    with _open_lock:
        return _open_cached(location)


@contextmanager
def read_transaction() -> Iterator[Session]:
    """Open a transaction that sees a consistent snapshot of the store."""
    with translate_database_errors(), get_database().begin_read() as session:
        yield session


@contextmanager
def write_transaction() -> Iterator[Session]:
    """Open a transaction that waits for all other writes, on any server, and commits at the end of the block."""
    with translate_database_errors(), get_database().begin_write() as session:
        yield session
    for erase in session.info.get(_SAFETY_COPY_ERASURES, ()):
        map_safety_copies(erase)
    if session.info.get(_CHECKPOINT_REQUESTED):
        get_database().checkpoint_wal()


@contextmanager
def erase_transaction() -> Iterator[Session]:
    """Open a write transaction whose deleted rows leave no trace in SQLite's files."""
    with write_transaction() as session:
        request_checkpoint(session)
        yield session


def request_checkpoint(session: Session) -> None:
    """Remove deleted rows from SQLite's write-ahead log once the `write_transaction` of `session` has committed."""
    session.info[_CHECKPOINT_REQUESTED] = True


def erase_from_safety_copies(session: Session, erase: Callable[[Session], None]) -> None:
    """Run `erase` on each safety copy once the `write_transaction` of `session` has committed."""
    session.info.setdefault(_SAFETY_COPY_ERASURES, []).append(erase)


@contextmanager
def translate_database_errors() -> Iterator[None]:
    """Convert database errors to `StoreError`. Visitors may see the message, so it names no host or account."""
    try:
        yield
    except exc.IntegrityError:
        raise
    except exc.DataError as error:
        raise StoreError(
            "The store cannot hold this: it has a control character, or too large a number."
        ) from error
    except _DATABASE_ERRORS as error:
        raise_if_disk_full(error)
        cause = getattr(error, "orig", error)
        if isinstance(cause, sqlite3.Error) or getattr(cause, "sqlstate", None):
            raise StoreError(f"The store cannot be used: {_format_failure(cause, 'Try again.')}") from error
        raise StoreError("The database does not answer. Try again in a moment.") from error


def raise_if_disk_full(error: Exception) -> None:
    cause = getattr(error, "orig", error)
    if _DISK_FULL_CODES & {getattr(cause, code, None) for code in ("errno", "sqlstate", "sqlite_errorname")}:
        raise DiskFullError from error


@lru_cache(maxsize=4)
def _open_cached(location: str | Path) -> Database:
    advice = (
        "Check EARMARK_HOME."
        if isinstance(location, Path)
        else "Check the database's URL (EARMARK_DATABASE_URL)."
    )
    was_interrupted = remove_abandoned_copies()
    try:
        store = _open_sqlite(location) if isinstance(location, Path) else _open_url(location)
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs a driver. Install it with: pip install 'earmark[postgres]'"
        ) from error
    except (OSError, ValueError, UnknownSchemaError, exc.SQLAlchemyError) as error:
        raise_if_disk_full(error)
        cause = getattr(error, "orig", error)
        raise StoreError(f"The store cannot be opened: {_format_failure(cause, advice)}") from error
    # What a killed restore had written is still in the write-ahead log.
    if was_interrupted:
        store.checkpoint_wal()
    return store


def _open_url(text: str) -> Database:
    url = make_url(text)
    if url.get_backend_name() in ("postgresql", "postgres"):
        return Postgres(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _open_sqlite(Path(str(url.database)).absolute())
    raise ValueError("it must be like postgresql://user:password@host/earmark")


def _open_sqlite(file: Path) -> Sqlite:
    # The write-ahead log is indexed in shared memory, which two machines cannot share.
    if is_on_network(file):
        raise StoreError(
            f"{file.parent} is on a network file system, where a SQLite store can be corrupted. "
            "Set EARMARK_HOME to a folder on this machine's own disk, and move any store there. "
            "Or use PostgreSQL (EARMARK_DATABASE_URL)."
        )
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    return Sqlite(file)


def _format_failure(cause: object, advice: str) -> str:
    if getattr(cause, "sqlite_errorname", None) in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
        advice = "It is damaged: move the folder EARMARK_HOME aside, and `earmark restore` a backup."
    first_line = str(cause).partition("\n")[0]
    return f"{first_line.rstrip('.')}. {advice}"
