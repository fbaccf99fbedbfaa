"""Estimates of a study's participant count and of the time per participant."""

import math
from dataclasses import dataclass

from ser.crowd import headphones
from ser.crowd.design import Design
from ser.crowd.stopping import count_answers_to_decide

_CONSENT_S = 60
_PROMPT_S = 25
_ANSWER_S = {"choice": 2.5, "scale": 2.5, "preference": 2.5, "choices": 5, "text": 15}
# CREMA-D's listeners reach a lead of two in twice the minimum number of votes.
_TYPICAL_TO_MIN_VOTE_RATIO = 2


@dataclass(frozen=True)
class EffortEstimate:
    """Numbers of usable participants: with full agreement, with typical agreement, and with no early stopping."""

    min_participants: int
    typical_participants: int
    max_participants: int
    minutes: int  # per participant


def estimate_effort(
    design: Design, *, clip_count: int, gold_count: int, practice_count: int, clip_s: float
) -> EffortEstimate:
    """Estimate the effort for the given item counts and mean clip duration `clip_s`.

    A recording study accepts any number of participants, so its participant counts are 0.
    """
    if design.prompts or not clip_count:
        return EffortEstimate(0, 0, 0, math.ceil((_CONSENT_S + _PROMPT_S * len(design.prompts)) / 60))
    trial_count = design.clips_per_listener or clip_count + gold_count
    gold_count = min(gold_count, trial_count // design.gold_every, clip_count // (design.gold_every - 1) + 1)
    clips_per_listener = max(1, min(clip_count, trial_count - gold_count))

    max_votes = design.votes_wanted
    votes_to_decide = [
        count_answers_to_decide(question, [])
        for question in design.list_questions()
        if question.options and not question.moot_after
    ]
    min_votes = max_votes
    if design.stopping != "fixed":
        min_votes = min(max_votes, max(votes_to_decide, default=max_votes))
    typical_votes = min(max_votes, _TYPICAL_TO_MIN_VOTE_RATIO * min_votes)
    min_count, typical_count, max_count = (
        max(vote_count, math.ceil(clip_count * vote_count / clips_per_listener))
        for vote_count in (min_votes, typical_votes, max_votes)
    )

    trial_s = clip_s + sum(_ANSWER_S[question.kind] for question in design.list_questions())
    headphone_test_s = 0.0
    if design.headphone_test:
        headphone_test_s = len(headphones.TRIALS) * (headphones.DURATION_S + _ANSWER_S["choice"])
    total_s = _CONSENT_S + headphone_test_s + (clips_per_listener + gold_count + practice_count) * trial_s
    return EffortEstimate(min_count, typical_count, max_count, math.ceil(total_s / 60))
