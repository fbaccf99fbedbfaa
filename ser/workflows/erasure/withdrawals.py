"""Withdrawing consent: erasing a person's data, and recording it so that no restore brings it back."""

from collections.abc import Set
from functools import partial

from sqlalchemy.orm import Session

from db import clips, listeners, votes, withdrawals
from db.tables import Contribution, Listener
from ser.runtime.tokens import generate_token, hash_token
from ser.workflows.erasure.cascade import cascade_erasure
from ser.workflows.erasure.former_listeners import add_former_listener
from ser.workflows.labels.study import get_study_by_id
from ser.workflows.labels.vote_counts import recount_votes
from ser.workflows.store.safety_copies import list_safety_copies, map_safety_copies
from ser.workflows.store.transactions import erase_from_safety_copies, erase_transaction, read_transaction


def withdraw_listener(session: Session, listener: Listener) -> None:
    """Erase `listener` with their votes and recordings. The clips that they voted on need votes again."""
    study = get_study_by_id(session, listener.study_id)
    add_former_listener(session, listener, study)
    item_ids = votes.list_voted_item_ids(session, listener.id)
    voted_clip_ids = withdrawals.list_voted_clip_ids(session, listener.id)
    record_withdrawals(session, {withdrawals.hash_listener(listener)})
    for contribution in clips.list_listener_contributions(session, listener.id):
        _remove_contribution(session, contribution)
    session.delete(listener)
    cascade_erasure(session, relabelled_clip_ids=voted_clip_ids)
    recount_votes(session, study, item_ids)


def withdraw_contribution(session: Session, contribution: Contribution) -> None:
    """Erase `contribution`, and its clip unless the admin imported that."""
    _remove_contribution(session, contribution)
    cascade_erasure(session, relabelled_clip_ids=[contribution.clip_id])


def _remove_contribution(session: Session, contribution: Contribution) -> None:
    # Other contributions of the same audio are deleted with the clip, and a backup may hold only those.
    candidates = clips.list_clip_contributions(session, contribution.clip_id)
    digests = {candidate.id: withdrawals.hash_contribution(candidate) for candidate in candidates}
    clips.remove_contribution(session, contribution)
    for remaining in clips.list_clip_contributions(session, contribution.clip_id):
        del digests[remaining.id]
    record_withdrawals(session, set().union(*digests.values()))


def revoke_private_link(session: Session, listener: Listener) -> None:
    """Give `listener` a new key."""
    record_withdrawals(session, {withdrawals.hash_private_link(listener.key)})
    listener.key = generate_token()


def record_withdrawals(session: Session, digests: Set[str]) -> None:
    """Store `digests`, and apply them to the safety copies after the commit."""
    withdrawals.add_digests(session, digests)
    erase_from_safety_copies(session, partial(apply_withdrawals, digests=digests))


def apply_withdrawals(session: Session, digests: Set[str]) -> None:
    """Repeat, in a copy of the store, each withdrawal in `digests` that the copy has not recorded."""
    if not (new_digests := digests - withdrawals.read_digests(session)):
        return
    withdrawals.add_digests(session, new_digests)
    for listener in withdrawals.list_listeners(session):
        if withdrawals.hash_listener(listener) in new_digests:
            withdraw_listener(session, listener)
        elif withdrawals.hash_private_link(listener.key) in new_digests:
            revoke_private_link(session, listener)
    for contribution in withdrawals.list_contributions(session):
        if withdrawals.hash_contribution(contribution) & new_digests:
            withdraw_contribution(session, contribution)


def sync_safety_copies() -> None:
    """Apply the withdrawals that a safety copy missed: on another server, or in a process that was killed."""
    if not list_safety_copies():
        return
    with read_transaction() as session:
        digests = withdrawals.read_digests(session)
    map_safety_copies(partial(apply_withdrawals, digests=digests))


def find_archived_digests(browser: str) -> set[str]:
    """Return the digests of the data from `browser` that is in a safety copy, but not in the store."""
    if not list_safety_copies():
        return set()
    find_digests = partial(_find_browser_digests, browser_hash=hash_token(browser))
    with read_transaction() as session:
        stored_digests = find_digests(session)
    return set().union(*map_safety_copies(find_digests)) - stored_digests


def withdraw_archived(browser: str) -> None:
    """Withdraw everything that `find_archived_digests` finds."""
    digests = find_archived_digests(browser)
    with erase_transaction() as session:
        record_withdrawals(session, digests)


def _find_browser_digests(session: Session, browser_hash: str) -> set[str]:
    digests = set(map(withdrawals.hash_listener, listeners.list_by_browser(session, browser_hash)))
    for contribution, _ in clips.list_browser_contributions(session, browser_hash):
        digests |= withdrawals.hash_contribution(contribution)
    return digests
