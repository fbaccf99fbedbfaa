"""The revision by which a process knows whether its cached study results are current."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    table = op.create_table("study_revision", sa.Column("token", sa.String(), nullable=False))
    op.bulk_insert(table, [{"token": secrets.token_hex(16)}])
