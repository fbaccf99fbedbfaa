"""Copying the whole store: to a file, back from one, and from SQLite to PostgreSQL."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, exc, func, select
from sqlalchemy.orm import Session

from db import withdrawals
from db.copying import TABLES_NOT_RESTORED, copy_tables, has_user_data
from db.schema import UnknownSchemaError, migrate_schema, read_revision
from db.sqlite import Sqlite, copy_database_file, open_backup, open_scratch_database, write_snapshot
from db.tables import Case, Clip, ModelVersion, Study, Vote
from ser.runtime.settings import read_settings
from ser.workflows.erasure.withdrawals import apply_withdrawals, sync_safety_copies
from ser.workflows.recovery.carry_over import carry_over_state
from ser.workflows.store.partial_copies import make_partial_directory
from ser.workflows.store.safety_copies import make_safety_copy_path
from ser.workflows.store.transactions import (
    StoreError,
    erase_transaction,
    get_database,
    open_database,
    raise_if_disk_full,
    read_transaction,
    translate_database_errors,
)


@dataclass(frozen=True)
class StoreSummary:
    clips: int
    studies: int
    votes: int
    versions: int
    cases: int

    @classmethod
    def from_connection(cls, connection: Connection) -> StoreSummary:
        count_queries = (
            select(func.count()).select_from(table) for table in (Clip, Study, Vote, ModelVersion, Case)
        )
        return cls(*(connection.execute(query).scalar_one() for query in count_queries))

    def __str__(self) -> str:
        return (
            f"Clips: {self.clips:,}. Studies: {self.studies:,}. Votes: {self.votes:,}. "
            f"Model versions: {self.versions:,}."
        ) + (f" Cases: {self.cases:,}." if self.cases else "")


def create_backup(file: Path, *, replace: bool = False) -> StoreSummary:
    """Write a snapshot of the store to `file`, which appears only once it is complete."""
    if not read_settings().has_store:
        raise StoreError(f"There is no store in {read_settings().home} to back up. Check EARMARK_HOME.")
    store = get_database()
    if file.exists() and not file.is_file():
        raise StoreError(f"{file} is a folder or a device. Name a file, such as earmark.backup.")
    if isinstance(store, Sqlite) and str(file.resolve()).removesuffix("-wal") == str(store.file.resolve()):
        raise StoreError(f"{file} is the store itself. Name another file.")
    if file.exists() and not replace:
        raise StoreError(f"{file} exists. Name a new file, or add --replace.")
    with translate_database_errors(), _make_scratch_path(file) as partial_file:
        store.save_snapshot(partial_file)
        with open_scratch_database(partial_file) as connection:
            summary = StoreSummary.from_connection(connection)
        _publish_file(partial_file, file)
    return summary


def restore_backup(file: Path, *, replace: bool = False) -> tuple[StoreSummary, Path | None]:
    """Replace the store's contents with those of `file`, minus what was withdrawn since, in one transaction.

    Returns the restored contents, and the path of the safety copy if the store held data.
    """
    if not file.is_file():
        raise StoreError(f"{file} does not exist. Name a file that `earmark backup` wrote.")
    read_settings().home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        translate_database_errors(),
        _make_scratch_path(read_settings().home / "restore") as copy,
        _open_verified_copy(file, copy) as source,
    ):
        # Most withdrawals are repeated here, so that the write lock is held for less time.
        with read_transaction() as session:
            digests = withdrawals.read_digests(session)
        apply_withdrawals(source, digests)
        with erase_transaction() as session:
            safety_copy = make_safety_copy_path() if has_user_data(session.connection()) else None
            if safety_copy and not replace:
                raise StoreError(
                    "The store already holds data. Add --replace to put the backup in its place, "
                    "or restore into a new EARMARK_HOME."
                )
            partial_safety_copy = copy.with_name("before")
            if safety_copy:
                # Under the write lock: each acknowledged write is in the safety copy, or follows the restore.
                write_snapshot(session.connection(), partial_safety_copy)
            # This erases from `source`, so withdrawn rows never enter the store's files.
            carry_over_state(session, source)
            copy_tables(source.connection(), session.connection(), exclude=TABLES_NOT_RESTORED)
            summary = StoreSummary.from_connection(session.connection())
            # Any sooner, a killed restore would leave it behind. After the commit, one could lose it.
            if safety_copy:
                _publish_file(partial_safety_copy, safety_copy)
    # The backup may record withdrawals that the replaced store did not.
    sync_safety_copies()
    return summary, safety_copy


def _publish_file(partial_file: Path, destination: Path) -> None:
    partial_file.chmod(0o600)
    with partial_file.open("r+b") as written:
        os.fsync(written.fileno())
    partial_file.replace(destination)


def move_store(url: str) -> StoreSummary:
    """Copy the SQLite store in the data directory into the empty database at `url`, all or nothing."""
    file = read_settings().database_file
    if not file.exists():
        raise StoreError(f"There is no SQLite store in {file.parent} to move. Check EARMARK_HOME.")
    source_database = open_database(file)
    target_database = open_database(url)
    assert isinstance(source_database, Sqlite)
    if isinstance(target_database, Sqlite):
        raise StoreError("Give a PostgreSQL URL, like postgresql://user:password@host/earmark.")
    if source_database.is_open_elsewhere():
        raise StoreError(
            "The store is in use, and what is added to it now would be left behind. Stop the app first."
        )
    with (
        translate_database_errors(),
        source_database.begin_write() as source,
        target_database.begin_write() as target,
    ):
        if has_user_data(target.connection()):
            raise StoreError("That database already holds an Earmark store. Name an empty one.")
        copy_tables(source.connection(), target.connection())
        return StoreSummary.from_connection(target.connection())


@contextmanager
def _make_scratch_path(sibling: Path) -> Iterator[Path]:
    """Yield a path in a private directory next to `sibling`. The directory is deleted at the end of the block."""
    try:
        with make_partial_directory(sibling) as directory:
            yield directory / "store"
    except OSError as error:
        raise_if_disk_full(error)
        raise StoreError(f"{sibling.parent} cannot be written to: {error.strerror}.") from error


@contextmanager
def _open_verified_copy(file: Path, copy: Path) -> Iterator[Session]:
    """Copy the backup `file` to `copy`, migrate and verify the copy, and open it. `file` is only read."""
    try:
        copy_database_file(file, copy)
        with open_scratch_database(copy) as connection:
            if read_revision(connection) is None:
                raise UnknownSchemaError("it holds no Earmark store")
            migrate_schema(connection)
            if connection.exec_driver_sql("PRAGMA integrity_check").scalar() != "ok":
                raise UnknownSchemaError("it is damaged")
        with open_backup(copy) as session:
            yield session
            # The copy is discarded, and a failed commit would report a completed restore as failed.
            session.rollback()
    # Damage inside a row shows only when that row is read, or fails the store's constraints.
    except (sqlite3.Error, exc.StatementError, UnknownSchemaError, ValueError) as error:
        raise_if_disk_full(error)
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise StoreError(
            f"{file} cannot be restored: {cause}. Nothing was changed. Try another backup."
        ) from error
