"""The outcome of a listener's part in a study. Every page, completion code, count and file gets it here."""

import time

from sqlalchemy.orm import Session

from db import listeners
from db.listeners import NOT_ADMITTED
from db.tables import Listener as ListenerRow
from ser.crowd.platforms import OUTCOMES
from ser.runtime.tokens import hash_token
from ser.workflows.labels.study import Study, get_study_by_id

# The stage of an annotator, who works on the Annotate page and has no outcome.
ANNOTATING = "annotating"
# In place of an outcome, for a listener who is still active.
WORKING = "working"
IDLE_TIMEOUT_S = 30 * 60
_MIN_CARELESS_REPORTS = 3


def derive_outcome(row: ListenerRow, study: Study) -> str:
    """Return a key of `OUTCOMES`, `WORKING` or `ANNOTATING`.

    A listener whose stage is an outcome has seen its completion code and may have submitted it, so only the
    admin's decision overrides that stage.
    """
    if row.stage == ANNOTATING:
        return ANNOTATING
    if row.stage == NOT_ADMITTED:
        return "turned_away"
    if row.stage in OUTCOMES:
        return "careless" if row.excluded and row.reviewed else row.stage
    if row.excluded:
        return "careless"
    if not row.work_complete:
        if is_idle(row, study):
            return "left"
        if study.state != "closed":
            return WORKING
    if row.reported_broken >= max(_MIN_CARELESS_REPORTS, row.answered + 1):
        return "finished" if row.reviewed else "careless"
    return "finished" if row.answered or row.profile.get("recorded") else "turned_away"


def is_idle(row: ListenerRow, study: Study) -> bool:
    """Return whether the listener has been inactive for `IDLE_TIMEOUT_S` of the time that the study was open."""
    return (study.stopped_at or time.time()) - row.active_at >= IDLE_TIMEOUT_S


def is_idle_at_stop(row: ListenerRow, study: Study) -> bool:
    """Return whether the study is paused or closed, and the listener was already idle when it stopped."""
    return study.stopped_at is not None and is_idle(row, study)


def preserve_outcomes(session: Session, study: Study, new_state: str) -> None:
    """Update the listeners so that changing `study` to `new_state` makes none of them unpaid or idle."""
    if study.stopped_at is None:
        return
    now = time.time()
    for row in listeners.list_by_study(session, study.id):
        outcome = derive_outcome(row, study)
        if outcome == "finished":
            # This includes listeners whom the closing interrupted.
            row.work_complete = True
        elif (
            new_state == "open"
            and row.stage not in (*OUTCOMES, NOT_ADMITTED, ANNOTATING)
            and not is_idle(row, study)
        ):
            row.active_at = now - max(0, study.stopped_at - row.active_at)


def derive_outcomes(session: Session, study_id: int) -> dict[str, str]:
    """Return the outcome of each of the study's listeners, by pseudonym."""
    study = get_study_by_id(session, study_id)
    return {row.pseudonym: derive_outcome(row, study) for row in listeners.list_by_study(session, study_id)}


def store_outcome(row: ListenerRow, outcome: str) -> None:
    """Make `outcome` the listener's final stage."""
    row.stage = outcome
    if outcome == "finished":
        row.finished_at = time.time()


def derive_participant_code(key: str) -> str:
    """Return a participant's reference code, which identifies them to the researcher and grants no access."""
    return hash_token(key)[:10].upper()
