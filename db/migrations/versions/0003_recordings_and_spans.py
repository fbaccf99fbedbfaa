"""Long recordings with their spans, columns that Earmark does not know, and assisted votes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _owned_by(table: str, owner: str, column: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{owner}.id"], name=op.f(f"fk_{table}_{column}"), ondelete="CASCADE"
    )


def upgrade() -> None:
    op.create_table(
        "recordings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("corpus", sa.String(), nullable=False),
        sa.Column("duration_s", sa.Double(), nullable=False),
        sa.Column("channels", sa.JSON(), nullable=False),
        sa.Column("imported", sa.JSON(), nullable=False),
        sa.Column("removed", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_recordings")),
        sa.UniqueConstraint("sha256", name=op.f("uq_recordings_sha256")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_recordings_corpus"), "recordings", ["corpus"])
    op.create_table(
        "blocks",
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("channel", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        _owned_by("blocks", "recordings", "recording_id"),
        sa.PrimaryKeyConstraint("recording_id", "channel", "number", name=op.f("pk_blocks")),
    )
    op.create_table(
        "spans",
        sa.Column("clip_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("channel", sa.Integer(), nullable=False),
        sa.Column("start_ms", sa.Integer(), nullable=False),
        sa.Column("end_ms", sa.Integer(), nullable=False),
        _owned_by("spans", "clips", "clip_id"),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"], name=op.f("fk_spans_recording_id")),
        sa.PrimaryKeyConstraint("clip_id", name=op.f("pk_spans")),
        sa.UniqueConstraint(
            *("recording_id", "channel", "start_ms", "end_ms"),
            name=op.f("uq_spans_recording_id_channel_start_ms_end_ms"),
        ),
    )
    op.create_table(
        "study_recordings",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        _owned_by("study_recordings", "studies", "study_id"),
        _owned_by("study_recordings", "recordings", "recording_id"),
        sa.PrimaryKeyConstraint("study_id", "recording_id", name=op.f("pk_study_recordings")),
    )
    op.add_column("clips", sa.Column("extra", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("clips", sa.Column("imported", sa.JSON(), nullable=True))
    op.add_column("votes", sa.Column("assisted", sa.Boolean(), nullable=False, server_default=sa.false()))
    # A corpus that is gone must not pass its class links on to a later one of the same name.
    links = sa.table("class_links", sa.column("token"), sa.column("corpora", sa.JSON()))
    connection = op.get_bind()
    present = set(connection.scalars(sa.text("SELECT DISTINCT corpus FROM clips")))
    for token, corpora in connection.execute(sa.select(links)).all():
        valid_corpora = [name for name in corpora if name in present]
        connection.execute(links.update().where(links.c.token == token).values(corpora=valid_corpora))
