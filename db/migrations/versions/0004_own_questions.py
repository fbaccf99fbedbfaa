"""When labels changed, what users' words mean, and which of their questions are left out."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("clips", sa.Column("labelled_at", sa.Double(), nullable=False, server_default="0"))
    op.add_column("training", sa.Column("labels_read_at", sa.Double(), nullable=False, server_default="0"))
    op.add_column("training", sa.Column("meanings", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("training", sa.Column("left_out", sa.JSON(), nullable=False, server_default="[]"))
    op.execute("UPDATE clips SET labelled_at = created_at")
    op.execute("UPDATE training SET labels_read_at = ran_at WHERE labels_seen > 0")
    op.drop_column("training", "labels_seen")
