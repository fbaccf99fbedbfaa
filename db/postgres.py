"""The store in PostgreSQL, which servers on several machines can share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from db.engine import WRITE_TIMEOUT_S, Database
from db.schema import HEAD_REVISION, migrate_schema, read_revision
from db.sqlite import write_snapshot

_WRITE_LOCK = 0xEA23A2C
_TRAINING_LOCK = 0xEA23A2D
# A server that freezes or disconnects while it holds the write lock loses it before other writers time out.
_WRITE_LOCK_SQL = f"""
    SET LOCAL lock_timeout = '{WRITE_TIMEOUT_S}s';
    SET LOCAL idle_in_transaction_session_timeout = '{WRITE_TIMEOUT_S // 2}s';
    SELECT pg_advisory_xact_lock({_WRITE_LOCK})
"""
# A training connection is idle for minutes, so only TCP keepalives can detect that its machine is down.
_TRAINING_SETTINGS_SQL = (
    "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL tcp_keepalives_idle = 60"
)
# Three servers at peak load fit PostgreSQL's default of 100 connections.
_POOL_SIZE = 8
_MAX_OVERFLOW = 20


class Postgres(Database):
    def __init__(self, url: URL) -> None:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query}),
            isolation_level="REPEATABLE READ",
            pool_size=_POOL_SIZE,
            max_overflow=_MAX_OVERFLOW,
            pool_pre_ping=True,
        )
        # A snapshot would date from before the wait for the lock, and miss the write that was waited for.
        self._read_committed_engine = engine.execution_options(isolation_level="READ COMMITTED")
        write_engine = self._read_committed_engine.execution_options()
        event.listen(write_engine, "begin", _acquire_write_lock)
        super().__init__(engine, write_engine)
        with engine.connect() as connection:
            up_to_date = read_revision(connection) == HEAD_REVISION
        if not up_to_date:
            with write_engine.begin() as connection:
                migrate_schema(connection)

    @contextmanager
    def try_training_lock(self) -> Iterator[bool]:
        with self._read_committed_engine.connect() as connection:
            connection.exec_driver_sql(_TRAINING_SETTINGS_SQL)
            yield connection.exec_driver_sql(
                f"SELECT pg_try_advisory_xact_lock({_TRAINING_LOCK})"
            ).scalar_one()

    def checkpoint_wal(self) -> None:
        """Do nothing: PostgreSQL's autovacuum frees deleted rows on its own schedule."""

    def save_snapshot(self, file: Path) -> None:
        with self.engine.connect() as source:
            write_snapshot(source, file)


def _acquire_write_lock(connection: Connection) -> None:
    connection.exec_driver_sql(_WRITE_LOCK_SQL, execution_options={"no_parameters": True})
