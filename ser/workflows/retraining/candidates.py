"""Fits a candidate version on top of the active one, and runs the acceptance checks on each of its heads."""

import hashlib
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from db import models
from db.tables import ModelVersion
from ser.learning.acceptance_checks import CHECKS_VERSION
from ser.learning.evaluation import Evaluator
from ser.learning.features import extract_training_features
from ser.learning.projection import AXIS_COUNT
from ser.learning.reference import load_reference
from ser.learning.speakers import FOLD_COUNT
from ser.learning.tasks import get_task
from ser.learning.training_set import Provenance, TrainingSet
from ser.models.heads import PRETRAINED_VERSION
from ser.models.model_file import ModelFile
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.runtime import serialization
from ser.workflows.library.clips import iter_stored_embeddings
from ser.workflows.models import versions
from ser.workflows.retraining.stored_labels import StoredLabels


@dataclass(frozen=True, eq=False)
class ActiveSnapshot:
    """A snapshot of the active version, from which a retraining run starts."""

    name: str
    model: ModelFile
    provenance: Provenance | None
    erasures: int
    read_at: float

    @classmethod
    def from_session(cls, session: Session) -> ActiveSnapshot:
        row = models.find_active_version(session)
        return cls(
            row.name if row else PRETRAINED_VERSION,
            *versions.load_version(row),
            models.read_training_state(session).erasures,
            time.time(),
        )

    def is_unchanged(self, session: Session) -> bool:
        """Return False if clips or votes were erased, or another version was activated, since this snapshot."""
        erasures = models.read_training_state(session).erasures
        active_name = models.find_active_name(session) or PRETRAINED_VERSION
        return erasures == self.erasures and active_name == self.name

    def get_training_sets(self, stored: StoredLabels, *, outdated: bool) -> dict[str, TrainingSet]:
        """Return the training sets of the outdated or the current heads, limited to clips with an embedding."""
        training_sets = self.provenance.training_sets if self.provenance else ()
        available = [
            examples[np.isin(examples.clip_ids, list(stored.speakers))] for examples in training_sets
        ]
        return {
            examples.task: examples
            for examples in available
            if len(examples)
            and (examples.task in self.model.find_outdated_tasks(load_pretrained_bundle())) == outdated
        }


@dataclass(frozen=True, eq=False)
class Candidate:
    model: ModelFile
    provenance: Provenance
    details: dict[str, Any]

    def save(self, session: Session, *remarks: str) -> ModelVersion:
        """Store this candidate as a version, with `remarks` before its reason."""
        details = self.details | {"reason": " ".join([*remarks, self.details["reason"]])}
        return versions.add_version(session, self.model.to_bytes(), details, self.provenance)


def hash_training_sets(training_sets: dict[str, TrainingSet], stored: StoredLabels) -> str:
    """Return a hash that is equal for two runs that would give the same result."""
    hasher = hashlib.sha256(f"{PRETRAINED_LAYOUT.version} {load_pretrained_bundle().identity}".encode())
    for _, examples in sorted(training_sets.items()):
        hasher.update(serialization.serialize(examples))
        hasher.update(repr([stored.speakers[clip_id] for clip_id in examples.clip_ids.tolist()]).encode())
    return hasher.hexdigest()


def fit_candidate(
    stored: StoredLabels,
    training_sets: dict[str, TrainingSet],
    snapshot: ActiveSnapshot,
    *,
    replacing: bool = False,
    enforce_checks: bool = True,
) -> Candidate:
    """Fit a head for each of `training_sets`, and accept or reject each independently.

    If all are rejected, the candidate contains all of them, so that the admin can try it. With `replacing`, a
    head need not improve on the active one. Without `enforce_checks`, every head is accepted.
    """
    pretrained = load_pretrained_bundle()
    previous_sets = snapshot.get_training_sets(stored, outdated=False)
    active = snapshot.model.apply_to(pretrained, snapshot.name).heads
    clip_ids = np.unique(
        np.concatenate([examples.clip_ids for examples in (*training_sets.values(), *previous_sets.values())])
    )
    speakers = {clip_id: stored.speakers[clip_id] for clip_id in clip_ids.tolist()}
    fixed_heads = {
        name: active for name in training_sets if name not in previous_sets and active is not pretrained.heads
    }
    features = extract_training_features(
        speakers, iter_stored_embeddings, pretrained, load_reference(), training_sets, fixed_heads
    )
    evaluator = Evaluator(pretrained.heads, active, load_reference(), features, stored.metadata)
    results = {
        name: evaluator.evaluate(examples, previous_sets.get(name), replacing=replacing)
        for name, examples in training_sets.items()
    }
    if not enforce_checks:
        results = {name: replace(result, rejection_reason=None) for name, result in results.items()}
    passed = {name: result for name, result in results.items() if result.rejection_reason is None}
    included = passed or results
    rejected = {name: result for name, result in results.items() if name not in included}
    details = {
        "passed": bool(passed),
        "reason": " ".join(
            [
                f"{get_task(name).title}: {result.rejection_reason or result.gain_summary}"
                for name, result in included.items()
            ]
            + [
                f"{get_task(name).title} is unchanged. {result.rejection_reason}"
                for name, result in rejected.items()
            ]
        ),
        "compared_with": active.version,
        "clips": len(clip_ids),
        "unnamed": sum(not speaker for speaker in speakers.values()),
        "merged_speakers": features.merged_speakers_message,
        "encoder": PRETRAINED_LAYOUT.version,
        "base": pretrained.identity,
        "settings": {"axes": AXIS_COUNT, "folds": FOLD_COUNT},
        "heads": {name: result.scorecard for name, result in results.items()},
        "checks_version": CHECKS_VERSION,
        "labels": hash_training_sets(training_sets, stored),
        "started_at": snapshot.read_at,
    }
    voted_ids = np.intersect1d(stored.voted_ids, clip_ids)
    if previous_provenance := snapshot.provenance:
        clip_ids = np.union1d(clip_ids, previous_provenance.clip_ids)
        voted_ids = np.union1d(voted_ids, previous_provenance.voted_ids)
    recorded_sets = previous_sets | {name: result.examples for name, result in included.items()}
    return Candidate(
        snapshot.model.merge_adapters(pretrained, *(result.adapted_head for result in included.values())),
        Provenance(clip_ids, voted_ids, tuple(recorded_sets.values())),
        details,
    )
