"""Outcomes across pauses, closing, reopening and repeated submissions."""

import time

import pytest

from harness.crowds import SimulatedListener, open_study
from ser.crowd.platforms import Worker
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import find_study
from ser.workflows.studies import exclusion, listeners, manage


@pytest.fixture
def advance_clock(monkeypatch):
    def advance(minutes):
        later = time.time() + 60 * minutes
        monkeypatch.setattr(time, "time", lambda: later)

    return advance


def get_outcome(study, listener):
    return listeners.find_listener(find_study(study.slug), listener.browser, None).outcome


def answer_one_clip(listener):
    return listener.answer(listener.queue().tokens[0], "sad")


@pytest.mark.parametrize("other_listener_count", [0, 2])
def test_answer_after_closing_does_not_finish_an_idle_listener(other_listener_count, advance_clock):
    study = open_study(4, votes_wanted=2, stopping="fixed")
    listener = SimulatedListener.join(study)
    token = answer_one_clip(listener).tokens[0]
    advance_clock(120)
    for _ in range(other_listener_count):
        SimulatedListener.join(study).answer_all("sad")
    manage.set_state(study.slug, "closed")
    assert listener.answer(token, "sad").answered == 2
    assert listener.finish() == "left"


@pytest.mark.parametrize(("idle_minutes", "expected"), [(5, "finished"), (15, "left")])
def test_only_time_in_an_open_study_is_idle_time(idle_minutes, expected, advance_clock):
    study = open_study()
    listener = SimulatedListener.join(study)
    answer_one_clip(listener)
    advance_clock(20)
    manage.set_state(study.slug, "paused")
    advance_clock(60)
    manage.set_state(study.slug, "open")
    assert get_outcome(study, listener) == "working"
    advance_clock(idle_minutes)
    manage.set_state(study.slug, "closed")
    assert get_outcome(study, listener) == expected


def test_complete_work_gets_no_more_clips_after_an_exclusion():
    study = open_study(4, votes_wanted=1, clips_per_listener=3)
    first, second = (SimulatedListener.join(study) for _ in range(2))
    first.answer_all("sad")
    second.answer_all("sad")
    exclusion.set_excluded(first.pseudonym, True)
    assert second.queue().state == "done"
    assert second.finish() == "finished"


def test_second_submission_is_rejected_before_finish_is_pressed():
    study = open_study(2)
    first, second = (Worker("prolific", "ann", submission_id) for submission_id in ("s1", "s2"))
    listener = SimulatedListener(listeners.join_study(study.slug, "browser", first).pseudonym, "browser")
    listener.answer_all("sad")
    manage.set_state(study.slug, "closed")
    with pytest.raises(listeners.RepeatSubmissionError):
        listeners.find_listener(find_study(study.slug), "browser", second)
    listeners.update_submission(listener.pseudonym, "browser", "s2")
    assert load_study_results(study).listeners.submission_id.tolist() == ["s1"]


def test_listener_who_was_turned_away_after_consent_can_join_again():
    study = open_study(2)
    first, second = (Worker("prolific", "ann", submission_id) for submission_id in ("s1", "s2"))
    listener = SimulatedListener(listeners.join_study(study.slug, "browser", first).pseudonym, "browser")
    manage.set_state(study.slug, "closed")
    assert listener.finish() == "turned_away"
    manage.set_state(study.slug, "open")
    assert listeners.join_study(study.slug, "browser", second).submission_id == "s2"
    assert listener.answer_all("sad").answered == 2
    assert listener.finish() == "finished"
