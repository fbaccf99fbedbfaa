"""Removes the costs of a new database that are the same in every test."""

import sqlite3
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, create_engine

from db.schema import migrate_schema, read_revision
from db.sqlite import _configure_connection, open_scratch_database
from db.text_index import TEXT_INDEX_NAME

_DEFINITIONS_QUERY = """
    SELECT sql FROM sqlite_master
    WHERE name NOT LIKE 'sqlite_%' AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
"""


@cache
def _dump_sqlite_schema() -> list[str]:
    """Return SQL statements that recreate what the migrations make of an empty SQLite file."""
    with TemporaryDirectory() as directory:
        file = Path(directory) / "empty.sqlite"
        with open_scratch_database(file) as connection:
            migrate_schema(connection)
        with closing(sqlite3.connect(file)) as connection:
            # `iterdump` writes a virtual table into sqlite_master, where the same connection does not see it.
            definitions = [sql for [sql] in connection.execute(_DEFINITIONS_QUERY)]
            inserts = [line for line in connection.iterdump() if line.startswith('INSERT INTO "')]
            return definitions + [line for line in inserts if TEXT_INDEX_NAME not in line]


def copy_or_migrate_schema(connection: Connection) -> None:
    """Give a new SQLite file the migrations' result without running them. An older file is migrated."""
    if read_revision(connection) is None:
        for statement in _dump_sqlite_schema():
            connection.exec_driver_sql(statement)
    migrate_schema(connection)


def configure_without_fsync(connection: sqlite3.Connection, record: object) -> None:
    """Configure a store's connection without fsync, which matters only if the machine loses power."""
    _configure_connection(connection, record)
    connection.execute("PRAGMA synchronous=OFF")


class _SharedStatementCache(dict):
    """A `compiled_cache` for several engines. SQLAlchemy's keys start with a dialect object that each engine owns."""

    def get(self, key):
        return super().get((type(key[0]), *key[1:]))

    def __setitem__(self, key, compiled_statement):
        super().__setitem__((type(key[0]), *key[1:]), compiled_statement)


create_engine_with_shared_cache = partial(
    create_engine, execution_options={"compiled_cache": _SharedStatementCache()}
)
