"""The full-text index of `CaseText`: an FTS5 table in SQLite, and a GIN-indexed tsvector column in PostgreSQL.

The migration creates it, and the database maintains it. It is not in `db.tables`, so it is never copied.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, text
from sqlalchemy.orm import Session

# The name of every schema object of the index starts with this.
TEXT_INDEX_NAME = "case_search"

# Both stop at the limit. Ranking all matches would take time in proportion to the store.
_SQLITE_QUERY = (
    "SELECT rowid FROM case_search WHERE case_search MATCH :query ORDER BY rowid DESC LIMIT :limit"
)
_POSTGRESQL_QUERY = """
    SELECT call_id FROM case_texts WHERE case_search @@ plainto_tsquery('simple', :query)
    ORDER BY call_id DESC LIMIT :limit
"""


def find_calls_by_terms(session: Session, terms: Sequence[str], limit: int) -> list[int]:
    """Return the ids of the newest `limit` calls that have all `terms`. No term is read as an operator."""
    if session.get_bind().dialect.name == "sqlite":
        statement = _SQLITE_QUERY
        query = " AND ".join('"' + term.replace('"', '""') + '"' for term in terms)
    else:
        statement = _POSTGRESQL_QUERY
        query = " ".join(terms)
    return list(session.scalars(text(statement), {"query": query, "limit": limit}))


def rebuild_text_index(connection: Connection) -> None:
    """Remove deleted rows' terms from the index. FTS5 only marks them; PostgreSQL's autovacuum removes them."""
    if connection.dialect.name == "sqlite":
        connection.execute(text("INSERT INTO case_search (case_search) VALUES ('rebuild')"))
