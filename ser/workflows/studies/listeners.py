"""The life cycle of a listener in a study: joining, moving through the stages, and withdrawing."""

import secrets
import time
from dataclasses import dataclass

from sqlalchemy.orm import Session

from db import leases, listeners, studies
from db.listeners import NOT_ADMITTED
from db.tables import Listener as ListenerRow
from ser.crowd.platforms import OUTCOMES, Worker
from ser.crowd.questions import StudyError
from ser.crowd.texts import TEXTS
from ser.runtime.tokens import generate_token, hash_token
from ser.workflows.erasure.former_listeners import BARRED_OUTCOMES, find_former_listener
from ser.workflows.erasure.withdrawals import withdraw_listener
from ser.workflows.labels.outcomes import ANNOTATING, derive_outcome, derive_participant_code, is_idle_at_stop
from ser.workflows.labels.study import Study, get_study_by_id, get_study_row, to_study
from ser.workflows.store.transactions import erase_transaction, read_transaction, write_transaction

# The roles of the items that each stage plays.
STAGE_ROLES = {"headphones": ("tones",), "practice": ("practice",), "clips": ("clip", "gold")}
# This many broken-clip reports end a listener's work, if they outnumber the answers.
_MAX_BROKEN_REPORTS = 5


class WrongBrowserError(StudyError):
    """The request does not come from the listener's browser."""

    def __init__(self) -> None:
        super().__init__(TEXTS["signed_out"])


class RepeatSubmissionError(StudyError):
    """The worker has ended the study under another submission id."""

    def __init__(self) -> None:
        super().__init__(TEXTS["repeat_submission"])


@dataclass(frozen=True)
class Listener:
    pseudonym: str
    key: str
    stage: str  # one of STAGE_ROLES or of OUTCOMES, profile, record or NOT_ADMITTED
    headphone_failures: int
    platform: str | None
    submission_id: str | None
    excluded: bool
    outcome: str

    @property
    def code(self) -> str:
        return derive_participant_code(self.key)


def find_listener(
    study: Study, browser: str, worker: Worker | None, pseudonym: str | None = None
) -> Listener | None:
    """Return this browser's listener who is `worker`, or else has `pseudonym`, or else is the newest."""
    with read_transaction() as session:
        row = _find_row(session, study, browser, worker, pseudonym)
        return _to_listener(row, study) if row else None


def find_withdrawn_outcome(study: Study, browser: str, worker: Worker | None) -> str | None:
    """Return the outcome of someone who withdrew from the study, or None if it has no record of that."""
    with read_transaction() as session:
        former = find_former_listener(session, study, worker.id if worker else None, hash_token(browser))
        return former.outcome if former else None


def list_browser_participations(browser: str) -> list[tuple[Study, Listener]]:
    with read_transaction() as session:
        rows = listeners.list_by_browser(session, hash_token(browser))
        joined_studies = [get_study_by_id(session, row.study_id) for row in rows]
        return [(study, _to_listener(row, study)) for row, study in zip(rows, joined_studies, strict=True)]


def needs_listeners(study: Study, *, immediately: bool = False) -> bool:
    """Return whether the study needs more participants.

    `immediately` requires an item that is not leased, because a paid worker must not wait for a lease to expire.
    """
    with read_transaction() as session:
        if study.design.prompts:
            return True
        if immediately:
            return leases.has_available_items(session, study.id, time.time())
        return leases.has_incomplete_items(session, study.id)


def join_study(slug: str, browser: str, worker: Worker | None = None) -> Listener:
    """Record a participant's consent and start their first stage. A repeated call from one browser has no effect."""
    with write_transaction() as session:
        study = to_study(get_study_row(session, slug))
        row = _find_or_create_row(session, study, browser, worker)
        if row.stage == NOT_ADMITTED or _can_rejoin(session, row, study):
            if study.state != "open":
                raise StudyError("This study is not open.")
            if former := find_former_listener(session, study, row.worker_id, row.browser_hash):
                if former.outcome in BARRED_OUTCOMES:
                    raise StudyError(TEXTS[former.outcome])
                row.headphone_failures = former.headphone_failures
                session.delete(former)
            row.consented_at = time.time()
            row.work_complete = False
            set_stage(row, get_next_stage(session, study, None))
        return _to_listener(row, study)


def is_admitted(study: Study, listener: Listener) -> bool:
    """Return False if `listener` has never joined, or was turned away and can now join again."""
    if listener.stage != "turned_away":
        return listener.stage != NOT_ADMITTED
    if not needs_listeners(study, immediately=listener.platform is not None):
        return True
    with read_transaction() as session:
        row = listeners.find_by_pseudonym(session, listener.pseudonym)
        return row is not None and not _can_rejoin(session, row, study)


def _can_rejoin(session: Session, row: ListenerRow, study: Study) -> bool:
    if row.stage != "turned_away" or row.excluded or study.state != "open":
        return False
    return bool(study.design.prompts) or leases.has_unanswered_items(session, row, "clip")


def record_denied_admission(study: Study, browser: str, worker: Worker) -> Listener | None:
    """Record that `worker` was not admitted, unless they have withdrawn. They can still join later."""
    with write_transaction() as session:
        if find_former_listener(session, study, worker.id, hash_token(browser)):
            return None
        return _to_listener(_find_or_create_row(session, study, browser, worker), study)


def update_submission(pseudonym: str, browser: str, submission_id: str) -> None:
    """Move unfinished work to the worker's new submission, which is the one that will get the code."""
    with write_transaction() as session:
        row, study = authenticate_listener(session, pseudonym, browser)
        if not _is_repeat_submission(row, study, submission_id):
            row.submission_id = submission_id


def _find_or_create_row(session: Session, study: Study, browser: str, worker: Worker | None) -> ListenerRow:
    row = _find_row(session, study, browser, worker)
    if row is None:
        row = ListenerRow(study_id=study.id, pseudonym=f"P{secrets.token_hex(5)}", seed=secrets.randbits(31))
        row.stage = NOT_ADMITTED
        row.browser_hash = hash_token(browser)
        row.key = generate_token()
        session.add(row)
    if row.stage in (NOT_ADMITTED, "turned_away") and worker:
        row.platform = worker.platform
        row.worker_id = worker.id
        row.submission_id = worker.submission_id
        row.browser_hash = hash_token(browser)
    session.flush()
    return row


def move_to_browser(study: Study, key: str, browser: str) -> str:
    """Bind the listener with the private `key` to `browser` instead of the old one, and return their pseudonym."""
    with write_transaction() as session:
        row = listeners.find_by_key(session, key)
        if row is None or row.study_id != study.id or row.stage == ANNOTATING:
            raise StudyError(TEXTS["wrong_link"])
        row.browser_hash = hash_token(browser)
        return row.pseudonym


def authenticate_listener(session: Session, pseudonym: str, browser: str) -> tuple[ListenerRow, Study]:
    """Return a listener's row and study. Raise `WrongBrowserError` unless `browser` is the listener's."""
    row = listeners.find_by_pseudonym(session, pseudonym)
    if row is None or row.browser_hash != hash_token(browser):
        raise WrongBrowserError
    return row, get_study_by_id(session, row.study_id)


def is_stage_complete(session: Session, row: ListenerRow, study: Study) -> bool:
    if row.stage != "clips":
        return not leases.has_unanswered_items(session, row, STAGE_ROLES[row.stage][0])
    return row.excluded or row.work_complete or is_work_complete(session, row, study)


def is_work_complete(session: Session, row: ListenerRow, study: Study) -> bool:
    """Return whether the listener has reached their quota, or no clip needs their vote.

    Clips that others completed do not count for a listener who was idle when the study stopped.
    """
    if is_quota_reached(row, study.design.clips_per_listener):
        return True
    return not is_idle_at_stop(row, study) and not leases.has_unanswered_items(session, row, "clip")


def is_quota_reached(row: ListenerRow, quota: int | None) -> bool:
    """Return whether the listener has given `quota` answers, or so many reports that their turn ends."""
    has_too_many_reports = row.reported_broken >= _MAX_BROKEN_REPORTS and row.reported_broken > row.answered
    return quota is not None and (row.answered >= quota or has_too_many_reports)


def set_stage(row: ListenerRow, stage: str) -> None:
    row.stage = stage
    row.active_at = time.time()
    if stage == "finished":
        row.finished_at = row.active_at


def withdraw_from_study(pseudonym: str, browser: str) -> None:
    """Erase a listener with their votes and recordings, so that no restore brings them back."""
    with erase_transaction() as session:
        row, _ = authenticate_listener(session, pseudonym, browser)
        withdraw_listener(session, row)


def get_private_key(pseudonym: str) -> str | None:
    """Return the key of a listener's private link, which the admin can send if the browser is lost."""
    with read_transaction() as session:
        row = listeners.find_by_pseudonym(session, pseudonym)
        return row.key if row else None


def _find_row(
    session: Session, study: Study, browser: str, worker: Worker | None, pseudonym: str | None = None
) -> ListenerRow | None:
    if worker is None:
        browser_rows = listeners.list_by_study_and_browser(session, study.id, hash_token(browser))
        return next((row for row in browser_rows if pseudonym in (None, row.pseudonym)), None)
    row = listeners.find_by_worker_id(session, study.id, worker.id)
    if row and _is_repeat_submission(row, study, worker.submission_id):
        raise RepeatSubmissionError
    if row and row.browser_hash != hash_token(browser) and row.stage != NOT_ADMITTED:
        raise StudyError(TEXTS["other_browser"])
    return row


def _is_repeat_submission(row: ListenerRow, study: Study, submission_id: str | None) -> bool:
    """Return whether `submission_id` is new, and the listener has no work that could continue under it."""
    if row.submission_id is None or submission_id in (None, row.submission_id):
        return False
    outcome = derive_outcome(row, study)
    if outcome == "left":
        return row.stage == "left" or study.state == "closed"
    return outcome in OUTCOMES and outcome != "turned_away"


def _to_listener(row: ListenerRow, study: Study) -> Listener:
    return Listener(
        row.pseudonym,
        row.key,
        row.stage,
        row.headphone_failures,
        row.platform,
        row.submission_id,
        row.excluded,
        derive_outcome(row, study),
    )


def get_next_stage(session: Session, study: Study, stage: str | None) -> str:
    """Return the stage that follows `stage`, or the first stage for None."""
    if study.design.prompts:
        return "profile"
    if stage is None and study.design.headphone_test:
        return "headphones"
    if stage in (None, "headphones") and studies.count_items(session, study.id, "practice", limit=1):
        return "practice"
    return "clips"
