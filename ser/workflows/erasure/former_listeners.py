"""Recognising people who withdrew from a study, by a hash that cannot be matched across studies."""

from sqlalchemy.orm import Session

from db.tables import FormerListener
from db.tables import Listener as ListenerRow
from ser.runtime.tokens import hash_token
from ser.workflows.labels.outcomes import derive_outcome
from ser.workflows.labels.study import Study

# A withdrawal must not give people with these outcomes a second try.
BARRED_OUTCOMES = ("screened_out", "careless")


def add_former_listener(session: Session, row: ListenerRow, study: Study) -> None:
    """Record that `row` withdraws, unless it has no id and no failure to carry over."""
    outcome = derive_outcome(row, study)
    is_barred = outcome in BARRED_OUTCOMES
    if row.worker_id or row.headphone_failures or is_barred:
        former = FormerListener(
            study_id=study.id,
            identity_hash=_hash_identity(study, row.worker_id, row.browser_hash),
            outcome=outcome if is_barred else "left",
            headphone_failures=row.headphone_failures,
        )
        session.merge(former)


def find_former_listener(
    session: Session, study: Study, worker_id: str | None, browser_hash: str
) -> FormerListener | None:
    """Look up by `worker_id`, or without one by `browser_hash`: people with ids may share a browser."""
    return session.get(FormerListener, (study.id, _hash_identity(study, worker_id, browser_hash)))


def _hash_identity(study: Study, worker_id: str | None, browser_hash: str) -> str:
    return hash_token(
        f"{study.slug} worker {worker_id}" if worker_id else f"{study.slug} browser {browser_hash}"
    )
