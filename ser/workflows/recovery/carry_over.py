"""The state that a restore preserves from the store that it replaces."""

from sqlalchemy.orm import Session

from db import access, clips, leases, listeners, models, studies, votes, withdrawals
from db.copying import get_column_values
from db.tables import DeletionLink, FormerListener, Item, Lease
from ser.workflows.erasure.withdrawals import apply_withdrawals


def carry_over_state(store: Session, backup: Session) -> None:
    """Prepare `backup`, a private copy of a backup file, to be copied over `store`."""
    apply_withdrawals(backup, withdrawals.read_digests(store))
    _copy_deletion_links(store, backup)
    _copy_former_listeners(store, backup)
    _copy_leases(store, backup)
    _restrict_class_links(store, backup)
    # A retraining that is under way must start again.
    models.edit_training_state(backup).erasures = models.read_training_state(store).erasures + 1
    backup.flush()
    store.flush()


def _copy_deletion_links(store: Session, backup: Session) -> None:
    """A person whose clip is only in the safety copy or a later backup must still be able to use their link."""
    for token_hash in withdrawals.read_link_hashes(store) - withdrawals.read_link_hashes(backup):
        backup.add(DeletionLink(token_hash=token_hash))


def _copy_former_listeners(store: Session, backup: Session) -> None:
    for study in studies.list_studies(backup):
        for former in withdrawals.list_former_listeners(store, study.slug):
            backup.merge(FormerListener(**get_column_values(former) | {"study_id": study.id}))


def _copy_leases(store: Session, backup: Session) -> None:
    """An answer without a lease is ignored, so the trials that listeners have open must keep theirs."""
    for listener in withdrawals.list_listeners(store):
        open_leases = leases.list_listener_leases(store, listener.id)
        restored = listeners.find_by_pseudonym(backup, listener.pseudonym) if open_leases else None
        if restored is None or (restored.id, restored.stage) != (listener.id, listener.stage):
            continue
        leases.release_leases(backup, restored.id)
        for lease, item in open_leases:
            restored_item = backup.get(Item, item.id)
            is_same_item = restored_item is not None and restored_item.clip_id == item.clip_id
            if is_same_item and not votes.find_current_vote(backup, restored.id, item.id):
                backup.add(Lease(**get_column_values(lease)))


def _restrict_class_links(store: Session, backup: Session) -> None:
    """Class links are not restored, and a corpus in the backup may share only its name with theirs."""
    for link in access.list_class_links(store):
        link.corpora = [
            name
            for name in link.corpora
            if set(clips.list_corpus_hashes(store, name)) & set(clips.list_corpus_hashes(backup, name))
        ]
