"""Cascading erasure: what else is deleted when clips or votes are deleted, or a span's bounds change."""

from collections.abc import Collection, Iterable

import numpy as np
from sqlalchemy.orm import Session

from db import clips, models
from ser.learning.training_set import Provenance
from ser.runtime import serialization
from ser.workflows.store.corpus_references import detach_deleted_corpora
from ser.workflows.store.transactions import request_checkpoint


def cascade_erasure(
    session: Session, *, relabelled_clip_ids: Iterable[int | None] = (), recut_clip_ids: Collection[int] = ()
) -> None:
    """Delete the model versions and corpus references that depend on erased data.

    Call this in every transaction that deletes clips, deletes votes on `relabelled_clip_ids` or changes the audio
    of `recut_clip_ids`.
    """
    _erase_versions(session, list(filter(None, relabelled_clip_ids)), recut_clip_ids)
    detach_deleted_corpora(session)


def _erase_versions(session: Session, voted_clip_ids: list[int], recut_clip_ids: Collection[int]) -> None:
    """Delete the versions that were trained on erased data.

    If the active version is deleted, its predecessor is used until retraining has made a replacement.
    """
    training = models.edit_training_state(session)
    training.erasures += 1
    active_name = models.find_active_name(session)
    versions = [version for version in models.list_versions(session) if version.sources]
    intact_clip_ids = list(set(clips.list_clip_ids(session)) - set(recut_clip_ids)) if versions else []
    for version in versions:
        sources = serialization.deserialize(Provenance, version.sources or b"")
        if (
            np.isin(sources.clip_ids, intact_clip_ids).all()
            and not np.isin(sources.voted_ids, voted_clip_ids).any()
        ):
            continue
        if version.name == active_name:
            # A replacement that is already pending stands for a later version than this one.
            pending = {examples.task: examples.clip_ids.tolist() for examples in sources.training_sets}
            training.to_replace = pending | training.to_replace
        models.remove_version(session, version.id)
        training.outcome = "Versions that had learnt from erased clips or votes were deleted."
        request_checkpoint(session)
