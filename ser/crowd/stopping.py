"""Stopping rules: the number of further votes that an item needs."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from ser.crowd.questions import CANT_TELL, SEPARATOR, Question

MIN_LEAD = 2
_MIN_RATINGS = 3
_MAX_STANDARD_ERROR = 0.4  # steps of the scale


def count_votes_to_decide(counts: Iterable[int]) -> int:
    """Return the minimum number of further votes that could put one answer `MIN_LEAD` ahead of all others."""
    first, second, *_ = sorted([*counts, 0, 0], reverse=True)
    return max(0, MIN_LEAD - (first - second))


def count_ratings_to_decide(ratings: Sequence[float]) -> int:
    """Return the minimum number of further ratings that could bring the standard error within its limit."""
    if len(ratings) < _MIN_RATINGS:
        return _MIN_RATINGS - len(ratings)
    return int(statistics.stdev(ratings) / len(ratings) ** 0.5 > _MAX_STANDARD_ERROR)


def count_answers_to_decide(question: Question, answers: Sequence[str]) -> int:
    """Return the minimum number of further answers. With multiple choice, every option must be decided."""
    if question.is_scale:
        return count_ratings_to_decide([int(answer) for answer in answers if answer != CANT_TELL])
    if question.kind == "choices":
        option_counts = Counter(option for answer in answers for option in answer.split(SEPARATOR))
        return max(
            count_votes_to_decide([option_counts[option], len(answers) - option_counts[option]])
            for option in question.options
        )
    return count_votes_to_decide(Counter(answers).values())
