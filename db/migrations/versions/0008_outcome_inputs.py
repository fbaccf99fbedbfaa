"""The values from which a listener's outcome is derived. Mechanical Turk studies become `other` studies."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_studies = sa.table("studies", sa.column("id"), sa.column("design", sa.JSON()))
# A clip was still open to a listener if it needs votes now, or took one after their last.
_NO_CLIP_REMAINED = """NOT EXISTS (
    SELECT 1 FROM items WHERE items.study_id = listeners.study_id AND items.role = 'clip'
    AND NOT EXISTS (
        SELECT 1 FROM votes WHERE item_id = items.id AND listener_id = listeners.id AND status != 'undone'
    )
    AND (items.needed > 0 OR EXISTS (
        SELECT 1 FROM votes WHERE item_id = items.id AND status = 'counted'
        AND created_at > (SELECT max(own.created_at) FROM votes own WHERE own.listener_id = listeners.id)
    ))
)"""
_QUOTA_REACHED = "answered >= :quota OR (reported_broken >= 5 AND reported_broken > answered)"


def upgrade() -> None:
    op.add_column("studies", sa.Column("stopped_at", sa.Double(), nullable=True))
    op.add_column(
        "listeners", sa.Column("work_complete", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "former_listeners",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("identity_hash", sa.String(), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("headphone_failures", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_former_listeners_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study_id", "identity_hash", name=op.f("pk_former_listeners")),
    )

    connection = op.get_bind()
    connection.execute(
        sa.text("UPDATE studies SET stopped_at = :now WHERE state IN ('paused', 'closed')"),
        {"now": time.time()},
    )
    # These listeners are stored as careless. Only a reviewed exclusion overrides a final stage.
    op.execute("UPDATE listeners SET reviewed = true WHERE excluded AND stage IN ('finished', 'left')")
    for study_id, design in connection.execute(sa.select(_studies)).all():
        quota = design["clips_per_listener"]
        is_complete = _NO_CLIP_REMAINED if quota is None else f"{_QUOTA_REACHED} OR {_NO_CLIP_REMAINED}"
        connection.execute(
            sa.text(
                "UPDATE listeners SET work_complete = true WHERE study_id = :study_id "
                f"AND stage IN ('clips', 'careless') AND answered + reported_broken > 0 AND ({is_complete})"
            ),
            {"study_id": study_id, "quota": quota},
        )
        if design.get("platform") == "mturk":
            update = _studies.update().where(_studies.c.id == study_id)
            connection.execute(update.values(design=design | {"platform": "other"}))
