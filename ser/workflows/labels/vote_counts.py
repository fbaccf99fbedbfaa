"""Maintenance of each item's stored counts of votes received and votes needed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy.orm import Session

from db import studies, votes
from ser.crowd.questions import Question
from ser.crowd.stopping import count_answers_to_decide
from ser.workflows.labels.model_prior import is_emotion_decided
from ser.workflows.labels.study import Study

MIN_BROKEN_REPORTS = 3


def recount_votes(session: Session, study: Study, item_ids: Sequence[int]) -> None:
    """Update `votes` and `needed` of the items. Call it after any change to which of their votes count."""
    for items in studies.iter_item_batches(session, item_ids):
        answers = defaultdict(list)
        reports = Counter[int]()
        for item_id, status, vote_answers in votes.list_effective_votes(session, [item.id for item in items]):
            if status == "broken":
                reports[item_id] += 1
            else:
                answers[item_id].append(vote_answers)
        for item in items:
            if item.role != "clip":
                item.votes = 0
                item.needed = 1
                continue
            item.votes = len(answers[item.id])
            is_broken = reports[item.id] >= MIN_BROKEN_REPORTS and reports[item.id] > item.votes
            item.needed = (
                0 if is_broken else count_votes_needed(study, answers[item.id], item.settled, item.model)
            )


def count_votes_needed(
    study: Study,
    answers: Sequence[Mapping[str, str]],
    rulings: Mapping[str, str],
    predictions: Mapping[str, Any],
) -> int:
    """Return a lower bound on the number of further votes that an item needs."""
    design = study.design
    capacity = max(0, design.votes_wanted - len(answers))
    # Intensity does not affect stopping, because not every listener is asked it. Free text has no consensus.
    deciding = [
        question for question in design.list_questions() if question.options and not question.moot_after
    ]
    unsettled = [question for question in deciding if question.key not in rulings]
    if design.stopping == "fixed" or not deciding:
        return capacity if unsettled or not deciding else 0
    needed_counts = (
        _count_answers_needed(
            study,
            question,
            [vote_answers[question.key] for vote_answers in answers if question.key in vote_answers],
            predictions,
        )
        for question in unsettled
    )
    # With model-assisted stopping, any vote may be the last.
    return min(capacity, max(needed_counts, default=0), 1 if design.stopping == "model" else capacity)


def _count_answers_needed(
    study: Study, question: Question, answers: list[str], predictions: Mapping[str, Any]
) -> int:
    if (
        question.key == "emotion"
        and (is_decided := is_emotion_decided(study, answers, predictions)) is not None
    ):
        return int(not is_decided)
    return count_answers_to_decide(question, answers)
