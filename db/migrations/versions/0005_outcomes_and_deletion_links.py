"""A record of each person's work, an exit for each outcome, speakers' sentences, and names for class links."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_studies = sa.table("studies", sa.column("id"), sa.column("design", sa.JSON()))
_clips = sa.table("clips", sa.column("id"), sa.column("extra", sa.JSON()))
_LISTENER_VOTES = "FROM votes WHERE votes.listener_id = listeners.id"


def upgrade() -> None:
    op.add_column("listeners", sa.Column("answered", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("listeners", sa.Column("reported_broken", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("listeners", sa.Column("active_at", sa.Double(), nullable=False, server_default="0"))
    work = f"SELECT count(*) {_LISTENER_VOTES} AND role IN ('clip', 'gold') AND status IN"
    op.execute(
        f"UPDATE listeners SET answered = ({work} ('counted', 'surplus')), reported_broken = ({work} ('broken')), "
        f"active_at = coalesce((SELECT max(created_at) {_LISTENER_VOTES}), consented_at)"
    )
    op.add_column("class_links", sa.Column("name", sa.String(), nullable=False, server_default=""))
    op.add_column("contributions", sa.Column("browser_hash", sa.String(), nullable=True))
    op.create_index(op.f("ix_contributions_browser_hash"), "contributions", ["browser_hash"])
    op.create_table(
        "deletion_links",
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("clip_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["clip_id"], ["clips.id"], name=op.f("fk_deletion_links_clip_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("token_hash", name=op.f("pk_deletion_links")),
    )
    op.create_index(op.f("ix_deletion_links_clip_id"), "deletion_links", ["clip_id"])
    op.execute(
        "INSERT INTO deletion_links SELECT token_hash, clip_id FROM contributions WHERE token_hash IS NOT NULL"
    )

    connection = op.get_bind()
    for study_id, design in connection.execute(sa.select(_studies)).all():
        design["exits"] = {
            "finished": {"code": design.pop("completion_code"), "url": design.pop("return_url")}
        }
        connection.execute(_studies.update().where(_studies.c.id == study_id).values(design=design))
        takes = "SELECT clip_id, prompt FROM contributions JOIN listeners ON listeners.id = listener_id"
        for clip_id, prompt in connection.execute(
            sa.text(f"{takes} WHERE study_id = :id"), {"id": study_id}
        ).all():
            id_matches = _clips.c.id == clip_id
            extra = connection.execute(sa.select(_clips.c.extra).where(id_matches)).scalar_one()
            sentence = {"sentence": design["prompts"][prompt]["sentence"]}
            connection.execute(_clips.update().where(id_matches).values(extra=sentence | extra))
