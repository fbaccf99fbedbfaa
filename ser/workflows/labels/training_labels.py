"""Soft training labels, pooled from each clip's stored label and its votes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from db import clips
from ser.crowd.questions import PRESETS, Question
from ser.learning.labels import SoftLabel, derive_metadata_labels
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import OPEN_SLUG, list_studies
from ser.workflows.store.transactions import read_transaction

# A clip's stored label, from its corpus or the admin who approved it, has the weight of this many reliable votes.
_STORED_LABEL_WEIGHT = 3
# Anyone can vote on the open clips, so one such vote gives no label, and many cannot outvote a stored label.
_MIN_ANONYMOUS_WEIGHT = 1.5
_MAX_ANONYMOUS_WEIGHT = 2
# These questions have a ground truth, which listeners' votes never override.
_GROUND_TRUTH_QUESTIONS = ("origin", "disguise")


@dataclass
class _ClipVotes:
    invited: Counter[str] = field(default_factory=Counter)
    anonymous: Counter[str] = field(default_factory=Counter)
    ruling: str | None = None


def read_soft_labels(question: str) -> dict[int, SoftLabel]:
    """Return the approved clips' labels by clip id, pooling stored labels with reliability-weighted votes.

    An admin's ruling overrides both. A visitor's label counts once an admin has approved the clip with it, or as
    one more vote if a majority of the votes agrees with it.
    """
    with read_transaction() as session:
        rows = clips.read_clip_rows(session)[1]
    return compute_soft_labels(rows, [question])[question]


def list_trainable_questions() -> dict[str, Question]:
    """Return the questions that can be trained on, by key. If studies share a key, the newest one's is used."""
    custom_questions = (
        question for study in reversed(list_studies()) for question in study.design.own_questions
    )
    return {
        question.key: question
        for question in (*PRESETS.values(), *custom_questions)
        if question.is_single_label
    }


def compute_soft_labels(rows: Sequence[Any], questions: Sequence[str]) -> dict[str, dict[int, SoftLabel]]:
    """Return the result of `read_soft_labels` for each of `questions`, restricted to the clips in `rows`."""
    votes = _collect_votes(questions)
    labels: dict[str, dict[int, SoftLabel]] = {question: {} for question in questions}
    for clip in rows:
        if not clip.approved:
            continue
        stored_labels = derive_metadata_labels(
            {"emotion": clip.emotion, "origin": clip.origin, "disguise": clip.disguise}
        )
        for question in questions:
            stored_label = stored_labels.get(question)
            clip_votes = votes[question].get(clip.id)
            if question == "origin" and clip.origin == "replay":
                continue
            if stored_label and (clip_votes is None or question in _GROUND_TRUTH_QUESTIONS):
                labels[question][clip.id] = SoftLabel.from_ground_truth(stored_label)
            elif clip_votes and (label := _pool_votes(stored_label, clip_votes)):
                labels[question][clip.id] = label
    return labels


def _pool_votes(stored_label: str | None, votes: _ClipVotes) -> SoftLabel | None:
    if votes.ruling:
        return SoftLabel({votes.ruling: 1}, 1, votes.ruling, True)
    pooled = +votes.invited  # a copy without the zero counts
    anonymous_weight = votes.anonymous.total()
    if not (stored_label or pooled or anonymous_weight >= _MIN_ANONYMOUS_WEIGHT):
        return None
    anonymous_factor = (
        _MAX_ANONYMOUS_WEIGHT / max(anonymous_weight, _MAX_ANONYMOUS_WEIGHT) if stored_label else 1
    )
    pooled.update({answer: weight * anonymous_factor for answer, weight in (+votes.anonymous).items()})
    if stored_label:
        pooled[stored_label] += _STORED_LABEL_WEIGHT
    total = pooled.total()
    probabilities = {answer: weight / total for answer, weight in pooled.items()}
    return SoftLabel(probabilities, min(1.0, total / _STORED_LABEL_WEIGHT), stored_label, True)


def _collect_votes(questions: Sequence[str]) -> dict[str, dict[int, _ClipVotes]]:
    votes: dict[str, dict[int, _ClipVotes]] = {question: defaultdict(_ClipVotes) for question in questions}
    definitions = list_trainable_questions()
    for study in reversed(list_studies()):
        custom_keys = [
            custom.key
            for custom in study.design.own_questions
            if _is_compatible(custom, definitions.get(custom.key))
        ]
        study_keys = [
            question for question in questions if question in (*study.design.questions, *custom_keys)
        ]
        if not study_keys:
            continue
        study_results = load_study_results(study)
        for question in study_keys:
            aggregation = study_results.aggregations[question]
            weighted = aggregation.weighted_counts.tolist()
            for clip_id, option_weights, rulings in zip(
                study_results.items.clip_id, weighted, study_results.items.settled, strict=True
            ):
                if any(option_weights) or question in rulings:
                    clip_votes = votes[question][clip_id]
                    pool = clip_votes.anonymous if study.slug == OPEN_SLUG else clip_votes.invited
                    pool.update(dict(zip(aggregation.question.options, option_weights, strict=True)))
                    clip_votes.ruling = rulings.get(question, clip_votes.ruling)
    if "emotion" in votes:
        _add_visitor_votes(votes["emotion"])
    return votes


def _is_compatible(question: Question, other: Question | None) -> bool:
    return other is not None and (question.kind, set(question.options)) == (other.kind, set(other.options))


def _add_visitor_votes(votes: dict[int, _ClipVotes]) -> None:
    """Add one anonymous vote for each visitor's label that has a majority of its clip's votes."""
    with read_transaction() as session:
        for clip_id, emotion in clips.list_visitor_labels(session):
            if clip_votes := votes.get(clip_id):
                counts = clip_votes.invited + clip_votes.anonymous
                clip_votes.anonymous[emotion] += counts[emotion] > counts.total() / 2
