"""Ending a listener's stage, and ending their part in a study."""

from sqlalchemy.orm import Session

from db import leases, votes
from db.tables import Item
from db.tables import Listener as ListenerRow
from ser.crowd import headphones
from ser.crowd.platforms import OUTCOMES
from ser.workflows.labels.outcomes import WORKING, derive_outcome, store_outcome
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import Study
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies.exclusion import set_excluded
from ser.workflows.studies.listeners import (
    STAGE_ROLES,
    authenticate_listener,
    get_next_stage,
    is_stage_complete,
    set_stage,
)


def finish_stage(pseudonym: str, browser: str, stage: str) -> None:
    """Advance from `stage` if the listener is in it and either it has no trials left or the study is closed."""
    with write_transaction() as session:
        row, study = authenticate_listener(session, pseudonym, browser)
        if row.stage != stage or stage not in (*STAGE_ROLES, "profile", "record"):
            return
        if study.state != "closed":
            if stage not in STAGE_ROLES or not is_stage_complete(session, row, study):
                return
            if stage != "clips":
                _advance_stage(session, row, study)
                return
            # An exclusion also empties the queue, with the work incomplete.
            if not row.excluded:
                row.work_complete = True
    _end_participation(pseudonym, browser, stop_early=False)


def leave_study(pseudonym: str, browser: str) -> None:
    """Stop at the listener's request. Their answers are kept."""
    _end_participation(pseudonym, browser, stop_early=True)


def _advance_stage(session: Session, row: ListenerRow, study: Study) -> None:
    leases.release_leases(session, row.id)
    if row.stage == "headphones" and not _has_passed_headphone_test(session, row):
        row.headphone_failures += 1
        votes.undo_votes(session, row.id, "tones")
        set_stage(row, "headphones" if row.headphone_failures < headphones.MAX_ATTEMPTS else "screened_out")
    else:
        set_stage(row, get_next_stage(session, study, row.stage))


def _has_passed_headphone_test(session: Session, row: ListenerRow) -> bool:
    correct_count = sum(
        vote.answers.get("quietest") == session.get_one(Item, vote.item_id).known["quietest"]
        for vote in votes.list_listener_votes(session, row.id, "tones")
    )
    return correct_count >= headphones.MIN_CORRECT_COUNT


def _end_participation(pseudonym: str, browser: str, *, stop_early: bool) -> None:
    _exclude_if_careless(pseudonym, browser)
    with write_transaction() as session:
        row, study = authenticate_listener(session, pseudonym, browser)
        outcome = derive_outcome(row, study)
        if row.stage in OUTCOMES or (outcome == WORKING and not stop_early):
            return
        leases.release_leases(session, row.id)
        # Accepting a careless listener's work resumes the clips, which must not skip an earlier stage.
        if outcome != "careless" or row.stage == "clips":
            store_outcome(row, "left" if outcome == WORKING else outcome)


def _exclude_if_careless(pseudonym: str, browser: str) -> None:
    """Check the listener's votes before they get a code. That reads the whole study, so it holds no write lock."""
    with read_transaction() as session:
        row, study = authenticate_listener(session, pseudonym, browser)
        if row.stage != "clips" or row.excluded or row.reviewed:
            return
        outcome = derive_outcome(row, study)
    checks_flag = outcome == "finished" and study.design.replace_flagged
    if outcome == "careless" or (checks_flag and load_study_results(study).listeners.flagged.get(pseudonym)):
        set_excluded(pseudonym, True, by_admin=False)
