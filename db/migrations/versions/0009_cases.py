"""Saved cases, with their audio and their search indexes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_ADD_TERMS = "INSERT INTO case_search (rowid, terms) VALUES (new.call_id, new.terms);"
_REMOVE_TERMS = (
    "INSERT INTO case_search (case_search, rowid, terms) VALUES ('delete', old.call_id, old.terms);"
)
_TEXT_INDEX_STATEMENTS = {
    "sqlite": [
        # Terms are normalized before they are stored, and this tokenizer changes none of them.
        "CREATE VIRTUAL TABLE case_search USING fts5"
        "(terms, content=case_texts, content_rowid=call_id, tokenize=ascii, columnsize=0)",
        f"CREATE TRIGGER case_search_insert AFTER INSERT ON case_texts BEGIN {_ADD_TERMS} END",
        f"CREATE TRIGGER case_search_delete AFTER DELETE ON case_texts BEGIN {_REMOVE_TERMS} END",
        f"CREATE TRIGGER case_search_update AFTER UPDATE ON case_texts BEGIN {_REMOVE_TERMS} {_ADD_TERMS} END",
    ],
    "postgresql": [
        "ALTER TABLE case_texts ADD case_search tsvector GENERATED ALWAYS AS (to_tsvector('simple', terms)) STORED",
        "CREATE INDEX case_search_index ON case_texts USING gin (case_search) WITH (fastupdate = off)",
    ],
}


def _create_call_table(
    name: str, primary_key: list[str], columns: dict[str, Any], *, clustered: bool = False
) -> None:
    """Create a table whose rows are deleted with their call. `columns` maps each other column to its type."""
    op.create_table(
        name,
        sa.Column("call_id", sa.Integer(), nullable=False),
        *(sa.Column(column, column_type, nullable=False) for column, column_type in columns.items()),
        sa.ForeignKeyConstraint(
            ["call_id"], ["case_calls.id"], name=op.f(f"fk_{name}_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(*primary_key, name=op.f(f"pk_{name}")),
        sqlite_with_rowid=not clustered,
    )


def upgrade() -> None:
    op.create_table(
        "cases",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cases")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "case_calls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_case_calls_case_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_case_calls")),
        sqlite_autoincrement=True,
    )
    _create_call_table("case_audio", ["call_id"], {"playback": sa.LargeBinary, "original": sa.LargeBinary})
    _create_call_table("case_texts", ["call_id"], {"terms": sa.String})
    _create_call_table("case_fingerprints", ["call_id"], {"detail": sa.LargeBinary})
    _create_call_table("case_shingles", ["hash", "call_id"], {"hash": sa.BigInteger}, clustered=True)
    _create_call_table(
        "case_audio_hashes",
        ["hash", "call_id", "frame"],
        {"hash": sa.BigInteger, "frame": sa.Integer},
        clustered=True,
    )
    _create_call_table(
        "case_voices",
        ["call_id", "speaker"],
        {"speaker": sa.Integer, "encoder": sa.String, "vector": sa.LargeBinary},
    )
    _create_call_table(
        "case_speaker_embeddings",
        ["call_id", "speaker"],
        {"speaker": sa.Integer, "head_digest": sa.String, "embedding": sa.LargeBinary},
    )
    for table, column in [
        ("case_calls", "case_id"),
        ("case_calls", "sha256"),
        ("case_shingles", "call_id"),
        ("case_audio_hashes", "call_id"),
    ]:
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
    for statement in _TEXT_INDEX_STATEMENTS[op.get_bind().dialect.name]:
        op.execute(statement)
