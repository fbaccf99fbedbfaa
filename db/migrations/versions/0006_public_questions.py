"""The learnt questions whose answers visitors may see. An existing store starts with none."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("training", sa.Column("public_questions", sa.JSON(), nullable=False, server_default="[]"))
