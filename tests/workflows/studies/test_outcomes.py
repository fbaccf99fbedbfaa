"""Participants' outcomes, and the payment lists that are derived from them."""

import csv
import io
import time

import pytest

from harness.crowds import SimulatedListener, open_study
from ser.crowd.platforms import OUTCOMES, Worker
from ser.crowd.questions import StudyError
from ser.workflows.labels.results import load_study_results, read_study_progress
from ser.workflows.labels.study import find_study
from ser.workflows.library.corpora import delete_clips
from ser.workflows.studies import exclusion, listeners, manage, payments
from ser.workflows.studies.export import export_table


def get_outcomes(study):
    return dict(load_study_results(find_study(study.slug)).listeners[["worker_id", "outcome"]].values)


def parse_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def complete_study(study, worker_id):
    listener = SimulatedListener.join(study, worker_id)
    listener.answer_all("sad")
    assert listener.finish() == "finished"
    return listener


def advance_clock(monkeypatch, seconds=3600):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)


def answer_clips(listener, count):
    for _ in range(count):
        listener.answer(listener.queue().tokens[0], "sad")


def get_paid_ids(study):
    """Return the ids in payments.csv, after checking that the Results tab counts as many."""
    study = find_study(study.slug)
    paid_ids = [row["worker_id"] for row in parse_csv(export_table(study, "payments"))]
    assert read_study_progress(study).finished_listener_count == len(paid_ids)
    return paid_ids


def answer_carefully(item):
    return ("sad", "happy", "angry")[item.clip_id % 3]


def fail_headphone_test(listener):
    listener.answer_all(lambda item: {"quietest": "1" if item.known["quietest"] != "1" else "2"})
    return listener.finish("headphones")


def test_payments_list_only_finished_listeners_and_survive_clip_deletion(monkeypatch):
    study = open_study(30, votes_wanted=3, stopping="fixed")
    complete_study(study, "good")
    reporter, leaver, idle = (SimulatedListener.join(study, name) for name in ("reporter", "leaver", "idle"))
    reporter.answer_all(None)
    assert reporter.finish() == "careless"
    leaver.answer(leaver.queue().tokens[0], "sad")
    leaver.leave()
    listeners.record_denied_admission(study, "browser", Worker("prolific", "late"))
    expected = {"good": "finished", "reporter": "careless", "leaver": "left", "late": "turned_away"}
    assert get_outcomes(study) == expected | {"idle": "working"}
    assert read_study_progress(study).listener_count == 4

    advance_clock(monkeypatch)
    delete_clips(list(map(int, load_study_results(study).items.clip_id)))
    assert get_outcomes(study) == expected | {"idle": "left"}
    assert idle.finish() == "turned_away"
    assert [(row["worker_id"], row["answered"]) for row in parse_csv(export_table(study, "payments"))] == [
        ("good", "30")
    ]
    assert [row["reported_broken"] for row in parse_csv(export_table(study, "outcomes"))] == list("05000")

    exclusion.set_excluded(reporter.pseudonym, False)
    assert (
        payments.format_worker_ids(load_study_results(study).listeners.query("outcome == 'finished'"))
        == "good,reporter"
    )


def test_undo_removes_an_answer_or_report_from_the_work_counts():
    study = open_study(3)
    listener = SimulatedListener.join(study)
    for answer in ("sad", None):
        listener.undo(listener.answer(listener.queue().tokens[0], answer).undo)
    assert load_study_results(study).listeners[["answered", "reported_broken"]].values.tolist() == [[0, 0]]


def test_join_accepts_a_turned_away_worker_from_any_browser():
    study = open_study()
    listeners.record_denied_admission(study, "first", Worker("prolific", "ann"))
    complete_study(study, "ann")
    assert get_outcomes(study) == {"ann": "finished"}


def test_needs_listeners_immediately_is_false_while_all_items_are_leased():
    study = open_study(2, votes_wanted=1)
    assert listeners.needs_listeners(study, immediately=True)
    SimulatedListener.join(study).queue()
    assert listeners.needs_listeners(study)
    assert not listeners.needs_listeners(study, immediately=True)


def test_closing_turns_away_a_listener_without_answers():
    study = open_study(headphone_test=True)
    listener = SimulatedListener.join(study)
    manage.set_state(study.slug, "closed")
    assert listener.finish("headphones") == "turned_away"


def test_private_link_in_a_shared_browser_keeps_other_listeners_signed_in():
    study = open_study()
    ann, ben = (listeners.join_study(study.slug, "lab", Worker("other", name)) for name in ("ann", "ben"))
    assert listeners.move_to_browser(study, ann.key, "lab") == ann.pseudonym
    assert listeners.find_listener(study, "lab", None, ann.pseudonym) == ann
    assert listeners.find_listener(study, "lab", Worker("other", "ben")) == ben
    assert listeners.find_listener(study, "elsewhere", None, ann.pseudonym) is None


def test_prolific_study_has_a_stable_code_for_each_outcome():
    study = open_study(platform="prolific")
    assert len({exit_.code for exit_ in study.design.exits.values()} - {""}) == len(OUTCOMES)
    manage.update_design(study.slug, type(study.design)("Renamed", platform="prolific"))
    assert find_study(study.slug).design.exits == study.design.exits


@pytest.mark.parametrize(
    ("database_backend", "clip_count", "design"),
    [
        ("sqlite", 12, {}),
        ("sqlite", 100, {}),
        ("sqlite", 100, {"stopping": "fixed", "votes_wanted": 3}),
        ("postgresql", 12, {}),
        ("postgresql", 12, {"stopping": "fixed", "votes_wanted": 3}),
    ],
    indirect=["database_backend"],
)
@pytest.mark.slow
def test_effort_minimum_matches_a_crowd_with_full_agreement(clip_count, design):
    study = open_study(clip_count, **design)
    participant_count = 0
    while listeners.needs_listeners(study):
        participant_count += 1
        complete_study(study, str(participant_count))
    assert manage.estimate_study_effort(study).min_participants == participant_count


@pytest.mark.parametrize("state", ["open", "closed"])
def test_answering_every_clip_is_paid_without_pressing_finish(state, monkeypatch):
    study = open_study(3, stopping="fixed")
    SimulatedListener.join(study, "ann").answer_all("sad")
    advance_clock(monkeypatch)
    manage.set_state(study.slug, state)
    assert get_paid_ids(study) == ["ann"]
    assert load_study_results(study).listeners.finished_at.notna().all()


def test_complete_work_stays_complete_when_other_clips_reopen(monkeypatch):
    study = open_study(3, votes_wanted=1, clips_per_listener=2)
    first = complete_study(study, "first")
    SimulatedListener.join(study, "second").answer_all("sad")
    first.withdraw()
    advance_clock(monkeypatch)
    assert get_paid_ids(study) == ["second"]


def test_closing_pays_interrupted_listeners_and_gives_matching_codes(monkeypatch):
    study = open_study(5, stopping="fixed")
    idle = SimulatedListener.join(study, "idle")
    answer_clips(idle, 2)
    advance_clock(monkeypatch)
    active = SimulatedListener.join(study, "active")
    answer_clips(active, 2)
    manage.set_state(study.slug, "paused")
    advance_clock(monkeypatch)
    manage.set_state(study.slug, "closed")
    assert get_outcomes(study) == {"idle": "left", "active": "finished"}
    assert idle.finish() == "left"
    assert active.finish() == "finished"


@pytest.mark.slow
def test_finish_gives_a_flagged_listener_the_careless_code():
    study = open_study(30, stopping="fixed")
    for worker_id in "abc":
        SimulatedListener.join(study, worker_id).answer_all(answer_carefully)
    spammer = SimulatedListener.join(study, "spammer")
    spammer.answer_all("sad")
    assert spammer.finish() == "careless"
    assert get_paid_ids(study) == ["a", "b", "c"]
    assert read_study_progress(study).vote_count == 90
    exclusion.set_excluded(spammer.pseudonym, False)
    assert get_paid_ids(study) == ["a", "b", "c", "spammer"]


@pytest.mark.slow
def test_finished_outcome_is_overridden_only_by_the_admin():
    study = open_study(30, stopping="fixed", votes_wanted=4)
    spammer = complete_study(study, "spammer")
    for worker_id in "abc":
        SimulatedListener.join(study, worker_id).answer_all(answer_carefully)
    assert load_study_results(study).listeners.excluded[spammer.pseudonym]
    assert get_paid_ids(study) == ["spammer", "a", "b", "c"]
    exclusion.set_excluded(spammer.pseudonym, True)
    assert get_paid_ids(study) == ["a", "b", "c"]


def test_restoring_a_listener_resumes_incomplete_work():
    study = open_study(30, stopping="fixed")
    listener = SimulatedListener.join(study, "ann")
    answer_clips(listener, 2)
    exclusion.set_excluded(listener.pseudonym, True)
    assert listener.finish() == "careless"
    exclusion.set_excluded(listener.pseudonym, False)
    assert get_outcomes(study) == {"ann": "working"}
    assert listener.answer_all("sad").answered == 30


@pytest.mark.parametrize("worker", [Worker("prolific", "loudspeakers"), None])
def test_withdrawing_gives_no_extra_headphone_attempt(worker, monkeypatch):
    monkeypatch.setattr("ser.crowd.headphones.DURATION_S", 0)
    study = open_study(headphone_test=True)
    for expected_stage in ("headphones", "screened_out"):
        listener = SimulatedListener(listeners.join_study(study.slug, "browser", worker).pseudonym, "browser")
        assert fail_headphone_test(listener) == expected_stage
        listener.withdraw()
    with pytest.raises(StudyError, match="needs headphones"):
        listeners.join_study(study.slug, "another browser" if worker else "browser", worker)
    assert load_study_results(study).listeners.empty
    assert listeners.join_study(study.slug, "browser", Worker("prolific", "neighbour")).stage == "headphones"


def test_withdrawing_does_not_undo_an_exclusion():
    study = open_study()
    listener = SimulatedListener.join(study, "ann")
    exclusion.set_excluded(listener.pseudonym, True)
    listener.withdraw()
    with pytest.raises(StudyError, match="could not be used"):
        SimulatedListener.join(study, "ann")


def test_worker_id_is_stored_again_after_withdrawal_only_with_consent(home, database_backend):
    study = open_study()
    SimulatedListener.join(study, "withdrawn-worker").withdraw()
    listeners.record_denied_admission(study, "browser", Worker("prolific", "withdrawn-worker"))
    assert load_study_results(study).listeners.empty
    if database_backend == "sqlite":
        assert not any(b"withdrawn-worker" in file.read_bytes() for file in home.iterdir() if file.is_file())
    complete_study(study, "withdrawn-worker")
    assert get_paid_ids(study) == ["withdrawn-worker"]


def test_find_listener_rejects_a_second_submission_after_finishing():
    study = open_study(2)
    first, second = (Worker("prolific", "ann", session_id) for session_id in ("first", "second"))
    listener = SimulatedListener(listeners.join_study(study.slug, "browser", first).pseudonym, "browser")
    listener.answer_all("sad")
    listener.finish()
    for browser in ("browser", "another browser"):
        with pytest.raises(StudyError, match="one submission"):
            listeners.find_listener(study, browser, second)
    assert listeners.find_listener(study, "browser", first).stage == "finished"


def test_withdrawn_worker_id_is_not_stored_again_after_a_restore(earmark, tmp_path):
    study = open_study()
    listener = SimulatedListener.join(study, "ann")
    assert earmark("backup", tmp_path / "store.backup").returncode == 0
    listener.withdraw()
    assert earmark("restore", tmp_path / "store.backup", "--replace").returncode == 0
    listeners.record_denied_admission(study, "browser", Worker("prolific", "ann"))
    assert load_study_results(study).listeners.empty
