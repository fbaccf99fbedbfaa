"""Leasing of items to listeners, and storage of their answers. Every call is safe to repeat."""

import random
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy.orm import Session

from db import leases, studies, votes
from db.tables import Item, Lease, Listener, Vote
from ser.crowd import headphones
from ser.crowd.design import Design
from ser.crowd.questions import SWAPPED, Question, StudyError, swap_preferences, validate_answers
from ser.crowd.texts import TEXTS
from ser.runtime.tokens import generate_token, hash_token
from ser.workflows.labels.intended_labels import read_correct_answers
from ser.workflows.labels.model_prior import refit_prior_if_due
from ser.workflows.labels.outcomes import is_idle_at_stop
from ser.workflows.labels.study import OPEN_SLUG, Study, get_study_by_id
from ser.workflows.labels.vote_counts import recount_votes
from ser.workflows.library.clips import read_playback_wav
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies.exclusion import replace_flagged_listeners
from ser.workflows.studies.listeners import (
    STAGE_ROLES,
    WrongBrowserError,
    authenticate_listener,
    is_quota_reached,
    is_stage_complete,
    is_work_complete,
)

LEASE_S = 180
_QUEUE_LENGTH = 2  # the trial on screen, and the one that loads behind it
_PRIOR_CHECK_INTERVAL = 16
_MIN_PLAYED_PROPORTION = 0.8
_MAX_ELAPSED_S = 24 * 3600


@dataclass(frozen=True)
class TrialQueue:
    """The state that is sent to a listener's browser as JSON. Tokens reveal neither the clip nor whether it is gold."""

    stage: str
    state: Literal["playing", "waiting", "paused", "done"]
    tokens: list[str] = field(default_factory=list)
    answered: int = 0
    undo: str | None = None
    feedback: dict[str, str] | None = None  # after a practice trial, the correct answers


def get_stage_questions(design: Design, stage: str) -> list[Question]:
    return list(
        map(design.apply_wording, [headphones.QUESTION] if stage == "headphones" else design.list_questions())
    )


def count_stage_trials(study: Study, stage: str) -> int | None:
    """Return the maximum number of trials in `stage` for one listener, or None if there is no limit."""
    quota = study.design.clips_per_listener
    with read_transaction() as session:
        if stage != "clips":
            return studies.count_items(session, study.id, STAGE_ROLES[stage][0])
        if quota is None:
            return None
        clip_count, gold_count = (
            studies.count_items(session, study.id, role, quota) for role in STAGE_ROLES[stage]
        )
    return min(quota, clip_count + min(gold_count, clip_count // (study.design.gold_every - 1) + 1))


def lease_next_trials(pseudonym: str, browser: str) -> TrialQueue:
    with write_transaction() as session:
        listener, study = authenticate_listener(session, pseudonym, browser)
        # Other listeners may have taken the last clips while this one waited.
        if study.state == "open" and not listener.excluded:
            _update_work_complete(session, listener, study)
        return _build_queue(session, listener, study)


def submit_answer(
    pseudonym: str, browser: str, token: str, answers: Mapping[str, object] | None, elapsed_s: float = 0
) -> TrialQueue:
    """Save the answers to a leased trial, or with None report its clip as broken."""
    with write_transaction() as session:
        listener, study = authenticate_listener(session, pseudonym, browser)
        lease = session.get(Lease, token)
        # No lease: it was answered by an earlier request or another tab, or its clip has been deleted.
        if lease is None or lease.listener_id != listener.id:
            return _build_queue(session, listener, study)
        item = session.get_one(Item, lease.item_id)
        questions = get_stage_questions(study.design, listener.stage)
        vote = _create_vote(session, lease, item, questions, answers)
        vote.elapsed_s = min(elapsed_s, _MAX_ELAPSED_S) if elapsed_s > 0 else 0
        is_practice = listener.stage == item.role == "practice"
        feedback = read_correct_answers(session, study.design, item) if is_practice else None
        if answers is not None and _is_swapped(listener, study.design, item):
            vote.answers = swap_preferences(questions, vote.answers) | {SWAPPED: "yes"}
            feedback = feedback and swap_preferences(questions, feedback)
        session.delete(lease)
        session.add(vote)
        _update_work_counts(listener, study, vote, 1)
        recount_votes(session, study, [item.id])
        _update_work_complete(session, listener, study)
        queue = _build_queue(session, listener, study, feedback)
    # These read many votes, so they run only occasionally and outside the write transaction.
    if item.needed == 0 and item.id % _PRIOR_CHECK_INTERVAL == 0:
        refit_prior_if_due(study)
    if item.needed == 0 and queue.state == "done":
        replace_flagged_listeners(study)
    return queue


def undo_answer(pseudonym: str, browser: str, token: str) -> TrialQueue:
    """Undo the answer to `token` if it is the listener's latest, and put its item at the front of the queue."""
    with write_transaction() as session:
        listener, study = authenticate_listener(session, pseudonym, browser)
        vote = _find_undoable_vote(session, listener) if study.state == "open" else None
        if vote and vote.token == token:
            _update_work_counts(listener, study, vote, -1)
            vote.status = "undone"
            listener.work_complete = False
            recount_votes(session, study, [vote.item_id])
            first_position = min(
                (lease.position for lease, _ in leases.list_listener_leases(session, listener.id)), default=0
            )
            _create_lease(
                session, listener, session.get_one(Item, vote.item_id), first_position - 1, time.time()
            )
        return _build_queue(session, listener, study)


def has_trial(token: str) -> bool:
    """Return whether the trial `token` is leased or answered. Deleting a clip deletes its leases and votes."""
    with read_transaction() as session:
        return session.get(Lease, token) is not None or votes.has_vote(session, token)


def has_item(item_id: int) -> bool:
    with read_transaction() as session:
        return session.get(Item, item_id) is not None


def read_trial_audio(token: str, part: int, browser: str) -> bytes:
    """Return the WAV file of a trial that is leased to `browser`. `part` 1 is a pair's second clip."""
    with read_transaction() as session:
        lease = session.get(Lease, token)
        listener = lease and session.get_one(Listener, lease.listener_id)
        if not lease or not listener or listener.browser_hash != hash_token(browser):
            raise WrongBrowserError
        design = get_study_by_id(session, listener.study_id).design
        swapped = _is_swapped(listener, design, session.get_one(Item, lease.item_id))
    return read_item_audio(lease.item_id, bool(part) != swapped)


def read_item_audio(item_id: int, part: int) -> bytes:
    with read_transaction() as session:
        item = session.get(Item, item_id)
    if item and item.role == "tones":
        return headphones.synthesize_tones(item.known)
    clip_id = None
    if item is not None:
        clip_id = item.other_clip_id if part else item.clip_id
    if clip_id is None:
        raise StudyError("This clip has been deleted.")
    return read_playback_wav(clip_id)


def sample_preview_trials(study: Study, stage: str) -> dict[str, dict[str, str]]:
    """Return the correct answers by item id for a sample of items. The admin's preview stores nothing."""
    with read_transaction() as session:
        items = studies.sample_items(
            session, study.id, STAGE_ROLES[stage][0], count_stage_trials(study, stage) or 100
        )
        return {str(item.id): read_correct_answers(session, study.design, item) for item in items}


def _is_swapped(listener: Listener, design: Design, item: Item) -> bool:
    """Return whether `listener` gets the pair in reverse. The order is random, as people favour the last clip."""
    if not design.has_preference_question or item.role == "tones":
        return False
    return random.Random(f"{listener.seed} order {item.id}").random() < 0.5


def _update_work_counts(listener: Listener, study: Study, vote: Vote, delta: int) -> None:
    if not is_idle_at_stop(listener, study):
        listener.active_at = time.time()
    if vote.role in STAGE_ROLES["clips"] and vote.status == "broken":
        listener.reported_broken += delta
    elif vote.role in STAGE_ROLES["clips"]:
        listener.answered += delta


def _update_work_complete(session: Session, listener: Listener, study: Study) -> None:
    has_begun = listener.stage == "clips" and (listener.answered or listener.reported_broken)
    if has_begun and is_work_complete(session, listener, study):
        listener.work_complete = True


def _create_vote(
    session: Session,
    lease: Lease,
    item: Item,
    questions: list[Question],
    answers: Mapping[str, object] | None,
) -> Vote:
    now = time.time()
    if answers is None:
        status = "broken"
        valid_answers = {}
    elif now < lease.heard_by:
        raise StudyError(TEXTS["too_soon"])
    else:
        valid_answers = validate_answers(questions, answers)
        # If the lease expired and others filled the item's panel, the vote is paid but does not count.
        status = "counted" if _has_capacity(session, lease, item, now) else "surplus"
    return Vote(
        token=lease.token,
        listener_id=lease.listener_id,
        item_id=item.id,
        role=item.role,
        status=status,
        answers=valid_answers,
    )


def _build_queue(
    session: Session, listener: Listener, study: Study, feedback: dict[str, str] | None = None
) -> TrialQueue:
    stage = listener.stage
    if stage not in STAGE_ROLES:
        return TrialQueue(stage, "done")
    answered = (
        listener.answered
        if stage == "clips"
        else votes.count_listener_answers(session, listener.id, STAGE_ROLES[stage])
    )
    if study.state != "open":
        return TrialQueue(stage, "done" if study.state == "closed" else "paused", answered=answered)
    # The open study is unpaid, and offers its listeners any clips that are added later.
    is_complete = listener.work_complete and study.slug != OPEN_SLUG
    tokens = [] if is_complete else _fill_queue(session, listener, study.design, answered)
    undoable_vote = _find_undoable_vote(session, listener)
    state: Literal["playing", "waiting", "done"] = "playing"
    if not tokens:
        state = "done" if is_stage_complete(session, listener, study) else "waiting"
    return TrialQueue(
        stage, state, tokens, answered, undoable_vote.token if undoable_vote else None, feedback
    )


def _fill_queue(session: Session, listener: Listener, design: Design, answered: int) -> list[str]:
    """Renew the listener's leases, add new ones, and return their tokens. A lost lease is kept for a late answer."""
    queue_length = _QUEUE_LENGTH
    if listener.stage == "clips" and (
        listener.excluded or is_quota_reached(listener, design.clips_per_listener)
    ):
        return []
    if listener.stage == "clips" and design.clips_per_listener is not None:
        queue_length = min(queue_length, design.clips_per_listener - answered)
    now = time.time()
    position = 0
    tokens: list[str] = []
    for lease, item in leases.list_listener_leases(session, listener.id):
        position = lease.position + 1
        if (
            len(tokens) < queue_length
            and item.role in STAGE_ROLES[listener.stage]
            and _has_capacity(session, lease, item, now)
        ):
            lease.expires_at = _compute_expiry(item, now)
            tokens.append(lease.token)
    while len(tokens) < queue_length:
        new_item = _choose_item(session, listener, design, answered + len(tokens), now)
        if new_item is None:
            break
        tokens.append(_create_lease(session, listener, new_item, position + len(tokens), now))
    return tokens


def _choose_item(
    session: Session, listener: Listener, design: Design, trial_index: int, now: float
) -> Item | None:
    # The prior is fitted to finished clips, so model-assisted stopping finishes clips before it starts others.
    item = leases.find_next_item(
        session, listener, STAGE_ROLES[listener.stage][0], now, most_votes_first=design.stopping == "model"
    )
    # Each block of trials has one gold clip, at an offset that the listener cannot predict.
    block, offset = divmod(trial_index, design.gold_every)
    if (
        item
        and item.role == "clip"
        and offset == random.Random(f"{listener.seed} {block}").randrange(design.gold_every)
    ):
        return leases.find_next_item(session, listener, "gold", now) or item
    return item


def _create_lease(session: Session, listener: Listener, item: Item, position: int, now: float) -> str:
    item.shuffle = random.random()
    lease = Lease(
        token=generate_token(),
        listener_id=listener.id,
        item_id=item.id,
        position=position,
        heard_by=now + _MIN_PLAYED_PROPORTION * item.duration_s,
        expires_at=_compute_expiry(item, now),
    )
    session.add(lease)
    return lease.token


def _compute_expiry(item: Item, now: float) -> float:
    return now + LEASE_S + 3 * item.duration_s


def _has_capacity(session: Session, lease: Lease, item: Item, now: float) -> bool:
    if item.role != "clip":
        return True
    return item.needed > (0 if lease.expires_at > now else leases.count_active_leases(session, item.id, now))


def _find_undoable_vote(session: Session, listener: Listener) -> Vote | None:
    vote = votes.find_latest_vote(session, listener.id) if listener.stage == "clips" else None
    return vote if vote and vote.status != "undone" and vote.role in STAGE_ROLES["clips"] else None
