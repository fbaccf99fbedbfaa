"""Careless listeners who arrive before there is a crowd to compare them with."""

import numpy as np
import pytest

from harness.crowds import SimulatedListener, add_beeps
from harness.listener_models import simulate_known_answer_flags
from ser.crowd.design import Design
from ser.crowd.known_answers import KnownAnswers, find_constant_responders
from ser.crowd.votes import Votes
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.studies import manage

EMOTIONS = Design("T").emotions


@pytest.mark.parametrize(
    ("behaviour", "gold_count", "expected"),
    [
        ("constant", 0, "careless"),
        ("wrong", 5, "careless"),
        ("wrong", 0, "finished"),
        ("honest", 5, "finished"),
    ],
)
def test_first_listener_is_checked_against_known_answers(behaviour, gold_count, expected):
    labels = [index % len(EMOTIONS) for index in range(18)]
    clip_ids = add_beeps([ClipMetadata(emotion=EMOTIONS[label]) for label in labels])
    study = manage.create_study(Design("T", gold_every=3), clip_ids, gold=gold_count)
    manage.set_state(study.slug, "open")

    def choose_answer(item):
        label = labels[clip_ids.index(item.clip_id)]
        return {"constant": "happy", "wrong": EMOTIONS[label - 1], "honest": EMOTIONS[label]}[behaviour]

    listener = SimulatedListener.join(study)
    listener.answer_all(choose_answer)
    assert listener.finish() == expected


@pytest.mark.parametrize(("gold_accuracy", "label_accuracy"), [(0.7, None), (0.6, 0.4), (0.8, 1 / 7)])
def test_known_answers_flag_few_honest_listeners(gold_accuracy, label_accuracy):
    assert (
        simulate_known_answer_flags(gold_accuracy, label_accuracy, listener_count=5, study_count=100).mean()
        <= 0.01
    )


def test_known_answers_flag_most_first_listeners_who_guess():
    assert simulate_known_answer_flags(1 / 7, 1 / 7, listener_count=1, study_count=200).mean() > 0.5


def test_constant_answer_that_other_listeners_share_is_not_flagged():
    votes = Votes(np.arange(120) // 3, np.arange(120) % 3, np.zeros(120, np.intp), 40, 3, 7)
    assert not find_constant_responders(votes, KnownAnswers(np.arange(40) % 7, np.zeros(40, bool))).any()
