"""Class links, names for API tokens, cached features and experiments' runs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("access_tokens", sa.Column("name", sa.String(), nullable=True))
    op.create_table(
        "class_links",
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("corpora", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("token", name=op.f("pk_class_links")),
    )
    op.create_table(
        "features",
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("clip_id", sa.Integer(), nullable=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["clip_id"], ["clips.id"], name=op.f("fk_features_clip_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sha256", "key", name=op.f("pk_features")),
    )
    op.create_index(op.f("ix_features_clip_id"), "features", ["clip_id"])
    op.create_table(
        "experiment_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("recipe", sa.JSON(), nullable=False),
        sa.Column("student", sa.String(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("alive_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_experiment_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_experiment_runs_state"), "experiment_runs", ["state"])
