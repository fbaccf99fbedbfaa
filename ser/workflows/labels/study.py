"""The immutable `Study` record that the workflows share, and its queries."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from db import studies
from db.tables import Study as StudyRow
from ser.crowd.design import Design
from ser.crowd.questions import StudyError
from ser.workflows.store.transactions import read_transaction

# The study that the Listen page shows when its URL names none.
OPEN_SLUG = "open"


@dataclass(frozen=True)
class Study:
    id: int
    slug: str
    state: str
    design: Design
    prior: dict[str, Any]  # for model-assisted stopping; empty until the first fit
    stopped_at: float | None  # when it was paused or closed


def to_study(row: StudyRow) -> Study:
    return Study(row.id, row.slug, row.state, Design.from_json(row.design), row.prior, row.stopped_at)


def get_study_row(session: Session, slug: str) -> StudyRow:
    if row := studies.find_by_slug(session, slug):
        return row
    raise StudyError(f"There is no study {slug}. It may have been deleted.")


def get_study_by_id(session: Session, study_id: int) -> Study:
    return to_study(session.get_one(StudyRow, study_id))


def find_study(slug: str) -> Study | None:
    with read_transaction() as session:
        row = studies.find_by_slug(session, slug)
        return to_study(row) if row else None


def list_studies() -> list[Study]:
    with read_transaction() as session:
        return [to_study(row) for row in studies.list_studies(session)]
