"""Migration of a database's schema to the latest revision."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")
# A migration's file name begins with its id. Reading that avoids importing Alembic at every start.
_REVISIONS = sorted(file.name.partition("_")[0] for file in MIGRATIONS_DIRECTORY.glob("versions/[0-9]*.py"))
HEAD_REVISION = _REVISIONS[-1]


class UnknownSchemaError(Exception):
    """The database was written by a later Earmark, or by another program."""


def read_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def migrate_schema(connection: Connection) -> None:
    current_revision = read_revision(connection)
    if current_revision == HEAD_REVISION:
        return
    if current_revision is not None and current_revision not in _REVISIONS:
        raise UnknownSchemaError("it was written by a newer Earmark, or by another program")
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    command.upgrade(config, "head")
