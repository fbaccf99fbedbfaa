"""Exclusion of a listener's votes, which reopens their items for voting. Nothing is deleted."""

from db import leases, listeners, votes
from ser.workflows.labels.outcomes import derive_outcome, store_outcome
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import Study, get_study_by_id
from ser.workflows.labels.vote_counts import recount_votes
from ser.workflows.store.transactions import read_transaction, write_transaction


def set_excluded(pseudonym: str, excluded: bool, *, by_admin: bool = True) -> None:
    """Exclude or restore a listener. After a call with `by_admin`, calls without it have no effect."""
    with write_transaction() as session:
        row = listeners.find_by_pseudonym(session, pseudonym)
        if row and (by_admin or not row.reviewed):
            row.excluded = excluded
            row.reviewed = by_admin
            study = get_study_by_id(session, row.study_id)
            if row.stage == "careless" and not excluded:
                row.stage = "clips"
                if row.work_complete:
                    store_outcome(row, derive_outcome(row, study))
            recount_votes(session, study, votes.list_voted_item_ids(session, row.id))


def replace_flagged_listeners(study: Study) -> None:
    """Exclude the flagged listeners, but only once the study has all its votes and so the best evidence."""
    with read_transaction() as session:
        if not study.design.replace_flagged or leases.has_incomplete_items(session, study.id):
            return
    listener_table = load_study_results(study).listeners
    for pseudonym in listener_table.index[listener_table.flagged & ~listener_table.excluded]:
        set_excluded(pseudonym, True, by_admin=False)
