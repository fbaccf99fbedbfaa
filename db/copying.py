"""Copying a whole store from one database to another of the same schema."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, LargeBinary, delete, insert, select, text
from sqlalchemy import Table as SqlTable

from db.tables import AccessToken, Base, CachedFeature, ClassLink, SharedResult, TrainingState
from db.text_index import rebuild_text_index

# A backup file would outlive a shared result's expiry and its deletion.
TABLES_NOT_BACKED_UP = (SharedResult.__tablename__,)
# A backup's credentials are stale: some may have been revoked since it was written.
TABLES_NOT_RESTORED = (AccessToken.__tablename__, ClassLink.__tablename__, *TABLES_NOT_BACKED_UP)
_BATCH_ROWS = 5000
_BINARY_BATCH_ROWS = 16


def has_user_data(connection: Connection) -> bool:
    """Return whether the database holds more than caches, links and the rows that starting the app creates."""
    tables = _list_tables(
        exclude=(*TABLES_NOT_RESTORED, TrainingState.__tablename__, CachedFeature.__tablename__)
    )
    return any(connection.scalar(select(1).select_from(table).limit(1)) for table in tables)


def copy_tables(source: Connection, target: Connection, *, exclude: Collection[str] = ()) -> None:
    """Replace the rows of `target` with those of `source`, except in the tables named in `exclude`.

    Afterwards `target` allocates no id that either database has ever used.
    """
    tables = _list_tables(exclude)
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        has_binary_column = any(isinstance(column.type, LargeBinary) for column in table.c)
        batch_size = _BINARY_BATCH_ROWS if has_binary_column else _BATCH_ROWS
        rows = source.execute(
            select(table).order_by(*table.primary_key).execution_options(yield_per=batch_size)
        )
        for batch in rows.mappings().partitions():
            target.execute(insert(table), [_replace_nul(row) for row in batch])
        if table.autoincrement_column is not None:
            _set_last_id(target, table, max(_read_last_id(source, table), _read_last_id(target, table)))
    rebuild_text_index(target)


def get_column_values(row: Base) -> dict[str, Any]:
    """Return the values by column name, from which to build a copy of `row` for another database."""
    return {column.name: getattr(row, column.name) for column in row.__table__.columns}


def _list_tables(exclude: Collection[str]) -> list[SqlTable]:
    return [table for table in Base.metadata.sorted_tables if table.name not in exclude]


def _replace_nul(row: Mapping[Any, Any]) -> dict[str, Any]:
    """Replace NUL characters, which a PostgreSQL text column cannot hold."""
    return {
        key: value.replace("\0", "\ufffd") if isinstance(value, str) else value for key, value in row.items()
    }


def _read_last_id(connection: Connection, table: SqlTable) -> int:
    if connection.dialect.name == "sqlite":
        sequence_query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        sequence_query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))"
    max_id = connection.scalar(select(table.c.id).order_by(table.c.id.desc()).limit(1))
    return max(connection.scalar(text(sequence_query), {"table": table.name}) or 0, max_id or 0)


def _set_last_id(connection: Connection, table: SqlTable, last_id: int) -> None:
    if not last_id:
        return
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ]
    else:
        statements = ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"]
    for statement in statements:
        connection.execute(text(statement), {"table": table.name, "last": last_id})
