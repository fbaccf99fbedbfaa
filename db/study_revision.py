"""A token that changes with each write transaction that can change a study's results, in any process.

The migration creates its one row. It is not in `db.tables`, so a restore never copies an old token.
"""

import secrets

from sqlalchemy import UpdateBase, column, select, table, update
from sqlalchemy.orm import Session

from db.tables import Clip, Item, Listener, Study, Vote

STUDY_REVISION_TABLE = table("study_revision", column("token"))
# Their foreign keys refer only to each other, so no deletion from another table cascades to them.
STUDY_TABLE_NAMES = frozenset(model.__tablename__ for model in (Clip, Study, Item, Listener, Vote))


def is_study_write(statement: object) -> bool:
    return isinstance(statement, UpdateBase) and statement.table.description in STUDY_TABLE_NAMES


def read_study_revision(session: Session) -> str:
    token: str = session.execute(select(STUDY_REVISION_TABLE)).scalar_one()
    return token


def renew_study_revision(session: Session) -> None:
    # A counter would repeat its values in another store, or in an older copy of this one.
    session.execute(update(STUDY_REVISION_TABLE).values(token=secrets.token_hex(16)))
