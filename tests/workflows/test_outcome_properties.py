"""Invariants of a listener's outcome, over orders of events."""

import csv
import io
import time
from unittest.mock import patch
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from harness.crowds import SimulatedListener, open_study
from ser.crowd.platforms import OUTCOMES, Worker
from ser.workflows.labels.results import read_study_progress
from ser.workflows.labels.study import find_study
from ser.workflows.studies import exclusion, listeners, manage
from ser.workflows.studies.export import export_table

pytestmark = pytest.mark.slow

QUOTA = 3
STATES = ("open", "paused", "closed")
ADMIN_EVENTS = ("exclude", "restore")
LISTENER_EVENTS = (*["answer"] * 4, "undo", "finish", "leave", "idle", "resubmit", "rejoin")
CROWD_EVENTS = ("other_answers", "other_excluded")
EVENTS = (*LISTENER_EVENTS, *CROWD_EVENTS, "auto_exclude", *ADMIN_EVENTS, *STATES)


class Scenario:
    """One listener among others, and a model of their work that reads nothing of the outcome's inputs."""

    def __init__(self):
        self.now = time.time()
        self.study = open_study(QUOTA + 1, clips_per_listener=QUOTA, votes_wanted=2, stopping="fixed")
        self.worker = Worker("prolific", "ann", "first")
        self.listener = SimulatedListener(
            listeners.join_study(self.study.slug, "browser", self.worker).pseudonym, "browser"
        )
        self.others = []
        self.state = "open"
        self.idle_s = 0
        self.displayed_tokens = []
        self.answer_count = 0
        self.was_closed = False
        self.is_excluded = False

    def apply_event(self, event):
        listener = self.listener
        match event:
            case "answer":
                # While the study is stopped, the clip that is on screen can still be answered.
                tokens = listener.queue().tokens if self.state == "open" else self.displayed_tokens
                for token in tokens[:1]:
                    queue = listener.answer(token, "sad")
                    self.displayed_tokens = queue.tokens
                    if queue.stage == "clips":
                        self.answer_count += 1
                        self.reset_idle_time()
            case "undo":
                if token := listener.queue().undo:
                    listener.undo(token)
                    self.answer_count -= 1
                    self.reset_idle_time()
            case "finish":
                listener.finish()
            case "leave":
                listener.leave()
            case "idle":
                self.now += 3600
                self.idle_s += 3600 if self.state == "open" else 0
            case "resubmit":
                listeners.update_submission(listener.pseudonym, listener.browser, uuid4().hex)
            case "rejoin":
                if not listeners.is_admitted(find_study(self.study.slug), self.get_view()):
                    listeners.join_study(self.study.slug, listener.browser, self.worker)
                    self.displayed_tokens = []
                    self.reset_idle_time()
            case "other_answers":
                if self.state == "open":
                    self.others.append(SimulatedListener.join(self.study))
                    self.others[-1].answer_all("sad")
            case "other_excluded":
                for other in self.others:
                    exclusion.set_excluded(other.pseudonym, True)
            case "exclude" | "restore" | "auto_exclude":
                self.is_excluded = event != "restore"
                exclusion.set_excluded(listener.pseudonym, self.is_excluded, by_admin=event in ADMIN_EVENTS)
            case _:
                manage.set_state(self.study.slug, event)
                self.was_closed |= event == "closed"
                self.state = event

    def reset_idle_time(self):
        if self.state == "open":
            self.idle_s = 0

    def get_view(self, listener=None):
        """Return what the Listen page shows."""
        return listeners.find_listener(find_study(self.study.slug), (listener or self.listener).browser, None)


@settings(max_examples=20, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.sampled_from(EVENTS), min_size=4, max_size=12))
@example(["answer", "answer", "answer", "idle", "closed"])
@example(["answer", "exclude", "finish", "restore"])
@example(["answer", "answer", "answer", "finish", "auto_exclude", "exclude", "restore"])
@example(["answer", "idle", "closed", "finish"])
@example(["answer", "closed", "open", "idle"])
@example(["answer", "answer", "undo", "idle"])
@example(["answer", "idle", "closed", "answer", "finish"])
@example(["answer", "paused", "idle", "open", "closed"])
@example(["other_answers", "other_answers", "answer", "answer", "other_excluded", "finish"])
@example(["answer", "answer", "answer", "closed", "resubmit"])
@example(["closed", "finish", "open", "rejoin", "answer"])
def test_every_view_of_an_outcome_agrees_with_the_work_done(events):
    scenario = Scenario()
    with patch("time.time", lambda: scenario.now):
        view = scenario.get_view()
        for event in events:
            previous = view
            scenario.apply_event(event)
            view = scenario.get_view()
            if previous.stage in OUTCOMES and event not in (*ADMIN_EVENTS, "rejoin"):
                assert view.outcome == previous.outcome
            if previous.outcome == "finished" and event not in ("undo", "auto_exclude", *ADMIN_EVENTS):
                assert view.outcome == "finished"
                assert view.submission_id == previous.submission_id
                assert event != "finish" or view.stage == "finished"
            if event == "finish" and not scenario.others:
                assert view.outcome == previous.outcome
            if previous.outcome == "left" and scenario.state == "closed" and scenario.answer_count < QUOTA:
                assert view.outcome != "finished"
            if view.outcome == "left" and view.stage != "left":
                assert scenario.idle_s > 0
            if event == "rejoin" and scenario.state == "open" and not (scenario.others or view.excluded):
                assert view.outcome != "turned_away"
            if event == "exclude":
                assert view.outcome == "careless"
            if not scenario.is_excluded:
                assert view.outcome != "careless"
                assert scenario.answer_count < QUOTA or view.outcome == "finished"
            if view.outcome == "finished":
                assert scenario.answer_count >= (1 if scenario.was_closed or scenario.others else QUOTA)
            finished_count = [
                scenario.get_view(listener).outcome for listener in (scenario.listener, *scenario.others)
            ].count("finished")
            assert read_study_progress(scenario.study).finished_listener_count == finished_count

        study = find_study(scenario.study.slug)
        for table in ("outcomes", "payments"):
            rows = csv.DictReader(io.StringIO(export_table(study, table).decode("utf-8-sig")))
            is_listed = table == "outcomes" or view.outcome == "finished"
            assert [row["outcome"] for row in rows if row["worker_id"] == "ann"] == (
                [view.outcome] if is_listed else []
            )
