"""Withdrawal records, which a restore applies to a backup."""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_USED_LINKS = """
    SELECT token_hash FROM deletion_links
    WHERE NOT EXISTS (SELECT 1 FROM contributions WHERE contributions.token_hash = deletion_links.token_hash)
"""


def upgrade() -> None:
    table = op.create_table(
        "withdrawal_records",
        sa.Column("digest", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_withdrawal_records")),
    )
    # The earlier schema does not say who deleted a contribution, and its link has reported it as deleted.
    token_hashes = op.get_bind().scalars(sa.text(_USED_LINKS))
    digests = [
        hashlib.sha256(f"deletion link {token_hash}".encode()).hexdigest() for token_hash in token_hashes
    ]
    op.bulk_insert(table, [{"digest": digest} for digest in digests])
