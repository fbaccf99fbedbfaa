import io
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
import soundfile

from harness.crowds import SimulatedListener, add_beeps, get_leased_item, open_study
from ser.crowd import headphones
from ser.crowd.design import Design
from ser.crowd.platforms import CompletionLink, Worker, parse_worker
from ser.crowd.questions import StudyError, create_question
from ser.workflows.labels.results import load_study_results, read_study_progress
from ser.workflows.labels.study import list_studies
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.library.corpora import delete_clips
from ser.workflows.studies import exclusion, items, listeners, manage, trials
from ser.workflows.studies.listeners import WrongBrowserError


@pytest.fixture
def advance_clock(monkeypatch):
    """A function that advances `time.time` by a number of seconds."""
    real_time = time.time
    offsets_s = []
    monkeypatch.setattr(time, "time", lambda: real_time() + sum(offsets_s))
    return offsets_s.append


def count_statuses(study):
    return Counter(load_study_results(study).votes.status)


def test_listener_gets_a_quota_of_distinct_clips_and_finishes():
    study = open_study(10, clips_per_listener=6)
    listener = SimulatedListener.join(study)
    assert listener.finish() == "clips"
    assert listener.answer_all("sad").state == "done"
    assert load_study_results(study).votes["item"].nunique() == len(load_study_results(study).votes) == 6
    assert listener.finish() == "finished"


def test_listeners_get_different_orders():
    study = open_study(12, stopping="fixed")
    for _ in range(2):
        SimulatedListener.join(study).answer_all("sad")
    first, second = load_study_results(study).votes.groupby("listener")["item"].agg(list)
    assert sorted(first) == sorted(second) != first != second


def test_repeated_and_concurrent_answers_count_once():
    study = open_study()
    listener = SimulatedListener.join(study)
    tokens = listener.queue().tokens
    assert listener.queue().tokens == tokens
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda emotion: listener.answer(tokens[0], emotion), ["sad", "happy"] * 4))
    assert {reply.answered for reply in replies} == {1}
    assert count_statuses(study) == {"counted": 1}


def test_undo_requeues_the_clip_once_and_ignores_a_stale_answer():
    study = open_study()
    listener = SimulatedListener.join(study)
    first, second = listener.queue().tokens
    listener.answer(first, "sad")
    item = get_leased_item(second).id
    assert listener.answer(second, "sad").undo == second
    assert listener.undo(first).answered == 2
    listener.undo(second)
    queue = listener.undo(second)
    assert queue.answered == 1
    assert queue.undo is None
    assert get_leased_item(queue.tokens[0]).id == item
    assert listener.answer(second, "sad").answered == 1
    listener.answer(queue.tokens[0], "happy")
    assert count_statuses(study) == {"counted": 2, "undone": 1}
    assert load_study_results(study).aggregations["emotion"].table.label[item] == "happy"


def test_expired_lease_is_reassigned_and_its_late_answer_is_surplus(advance_clock):
    study = open_study(1, votes_wanted=1)
    slow, other = SimulatedListener.join(study), SimulatedListener.join(study)
    [token] = slow.queue().tokens
    assert other.queue().state == "waiting"
    advance_clock(trials.LEASE_S + 1)
    assert other.answer_all("happy").answered == 1
    assert slow.queue().state == "done"
    assert slow.answer(token, "sad").answered == 1
    assert count_statuses(study) == {"counted": 1, "surplus": 1}
    assert list(load_study_results(study).aggregations["emotion"].table.label) == ["happy"]


def test_late_answer_counts_if_the_item_still_has_capacity(advance_clock):
    study = open_study(1, votes_wanted=1)
    slow = SimulatedListener.join(study)
    [token] = slow.queue().tokens
    advance_clock(3600)
    slow.answer(token, "sad")
    assert count_statuses(study) == {"counted": 1}


@pytest.mark.parametrize(
    ("stopping", "answers", "expected_count"),
    [("lead", "aaaaa", 2), ("lead", "abaaa", 4), ("lead", "abababa", 5), ("fixed", "aaaaaaa", 5)],
)
def test_stopping_rule_collects_votes_until_decided_or_full(stopping, answers, expected_count):
    study = open_study(1, votes_wanted=5, stopping=stopping, emotions=("a", "b"))
    for answer in answers:
        SimulatedListener.join(study).answer_all(answer)
    assert read_study_progress(study).vote_count == expected_count
    assert read_study_progress(study).complete_clip_count == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_vote_counts_stay_consistent_under_random_actions(seed, advance_clock):
    rng = random.Random(seed)
    study = open_study(5, gold=1, votes_wanted=3, stopping="fixed", gold_every=3)
    crowd = [SimulatedListener.join(study) for _ in range(6)]
    tokens_by_listener = {listener.pseudonym: ["unknown"] for listener in crowd}
    for _ in range(120):
        listener = rng.choice(crowd)
        token = rng.choice(tokens_by_listener[listener.pseudonym][-3:])
        action = rng.random()
        advance_clock(trials.LEASE_S if rng.random() < 0.2 else 0)
        answer = "sad" if action < 0.9 else None
        queue = listener.undo(token) if action < 0.2 else listener.answer(token, answer)
        tokens_by_listener[listener.pseudonym] += queue.tokens
    votes = load_study_results(study).votes.query("status != 'undone'")
    counted = votes.query("status == 'counted' and role == 'clip'")
    assert not votes.duplicated(["listener", "item"]).any()
    assert counted["item"].value_counts().max() == 3
    assert read_study_progress(study).vote_count == len(counted)


@pytest.mark.slow
def test_model_stopping_saves_votes_only_where_the_model_predicts_them(monkeypatch):
    def predict_emotions(clip_ids):
        return {clip_id: {"emotion": {"ab"[clip_id % 2]: 1.0}} for clip_id in clip_ids}

    monkeypatch.setattr("ser.crowd.prior._MIN_FINISHED_ITEMS", 40)
    monkeypatch.setattr(trials, "_PRIOR_CHECK_INTERVAL", 1)
    monkeypatch.setattr(items, "_predict_emotions", predict_emotions)
    study = open_study(
        80,
        stopping="model",
        votes_wanted=4,
        emotions=("a", "b", "c"),
        clips_per_listener=20,
        replace_flagged=False,
    )
    while listeners.needs_listeners(study):
        SimulatedListener.join(study).answer_all(
            lambda item: "abc"[item.clip_id % 2 * (item.id + item.votes) % 3]
        )
    table = load_study_results(study).aggregations["emotion"].table
    assert set(table.model[table.votes == 1]) == {"a"}


def test_submit_answer_rejects_early_and_invalid_answers(advance_clock):
    study = open_study(duration_s=5, questions=("emotion", "intensity"))
    listener = SimulatedListener.join(study)
    first, second = listener.queue().tokens
    with pytest.raises(StudyError, match="Play the clip"):
        listener.answer(first, {"emotion": "sad", "intensity": "2"})
    advance_clock(5)
    for invalid_answers in ({"emotion": "sad"}, {"emotion": "smug", "intensity": "2"}, {"emotion": ["sad"]}):
        with pytest.raises(StudyError, match="Choose an answer"):
            listener.answer(first, invalid_answers)
    listener.answer(first, {"emotion": "sad", "intensity": "cant_tell"})
    assert listener.answer(second, {"emotion": "neutral"}).answered == 2


def test_gold_items_are_interleaved_and_indistinguishable():
    study = open_study(20, gold=5, clips_per_listener=16, gold_every=4)
    listener = SimulatedListener.join(study)
    queue = listener.queue()
    roles = []
    while queue.tokens:
        roles.append(get_leased_item(queue.tokens[0]).role)
        queue = listener.answer(queue.tokens[0], "happy" if roles.count("gold") < 4 else "sad")
        assert not any(word in str(asdict(queue)) for word in ("gold", "happy", "secret"))
    assert [roles[start : start + 4].count("gold") for start in range(0, 16, 4)] == [1, 1, 1, 1]
    assert list(load_study_results(study).listeners.gold_score) == [0.75]


def test_practice_gives_feedback_and_does_not_count():
    study = open_study(practice=2)
    listener = SimulatedListener.join(study)
    queue = listener.answer(listener.queue().tokens[0], "sad")
    assert queue.stage == "practice"
    assert queue.feedback == {"emotion": "happy"}
    assert queue.undo is None
    listener.answer_all("sad")
    assert listener.finish("practice") == "clips"
    assert load_study_results(study).aggregations["emotion"].counts.sum() == 0


@pytest.mark.parametrize(
    ("uses_loudspeakers", "stages"), [(False, ["clips"]), (True, ["headphones", "screened_out"])]
)
def test_headphone_test_passes_headphones_and_fails_loudspeakers(uses_loudspeakers, stages, advance_clock):
    listener = SimulatedListener.join(open_study(headphone_test=True))
    for stage in stages:
        while tokens := listener.queue().tokens:
            stereo, rate = soundfile.read(io.BytesIO(trials.read_trial_audio(tokens[0], 0, listener.browser)))
            waveform = stereo.mean(axis=1) if uses_loudspeakers else stereo
            levels = [np.std(waveform[int(start * rate) :][:rate]) for start in (0, 1.5, 3)]
            advance_clock(headphones.DURATION_S)
            listener.answer(tokens[0], {"quietest": str(np.argmin(levels) + 1)})
        assert listener.finish("headphones") == stage


def test_three_reports_retire_a_clip():
    study = open_study(1)
    for _ in range(4):
        assert SimulatedListener.join(study).answer_all(None).answered == 0
    assert count_statuses(study) == {"broken": 3}


def test_pausing_accepts_a_pending_answer_and_closing_lets_listeners_finish():
    study = open_study()
    listener = SimulatedListener.join(study)
    token = listener.queue().tokens[0]
    manage.set_state(study.slug, "paused")
    queue = listener.answer(token, "sad")
    assert queue.state == "paused"
    assert queue.tokens == []
    assert queue.answered == 1
    with pytest.raises(StudyError, match="not open"):
        SimulatedListener.join(study)
    manage.set_state(study.slug, "closed")
    assert listener.finish() == "finished"


def test_queue_skips_a_deleted_clip():
    listener = SimulatedListener.join(open_study(3))
    first, second = listener.queue().tokens
    delete_clips([get_leased_item(first).clip_id])
    assert listener.answer(first, "sad").tokens[0] == second


def test_worker_id_and_pseudonym_grant_no_access():
    study = open_study()
    listener = SimulatedListener.join(study, "worker-1")
    token = listener.queue().tokens[0]
    with pytest.raises(StudyError, match="another browser"):
        SimulatedListener.join(study, "worker-1")
    stranger = SimulatedListener.join(study)
    assert stranger.answer(token, "sad").answered == 0
    for attempt in (
        lambda: trials.lease_next_trials(listener.pseudonym, stranger.browser),
        lambda: trials.read_trial_audio(token, 0, stranger.browser),
        lambda: listeners.withdraw_from_study(listener.pseudonym, stranger.browser),
    ):
        with pytest.raises(WrongBrowserError):
            attempt()


def test_private_link_moves_a_listener_to_another_browser():
    study = open_study()
    listener = SimulatedListener.join(study, "worker-1")
    listener.answer(listener.queue().tokens[0], "sad")
    listeners.move_to_browser(study, listeners.get_private_key(listener.pseudonym), "phone")
    assert listeners.find_listener(study, "phone", None).pseudonym == listener.pseudonym
    assert SimulatedListener(listener.pseudonym, "phone").queue().answered == 1


@pytest.mark.parametrize(
    ("query", "worker"),
    [
        ({"PROLIFIC_PID": "a", "STUDY_ID": "b", "SESSION_ID": "c"}, Worker("prolific", "a", "c")),
        ({"workerId": "a", "assignmentId": "c", "hitId": "b"}, None),
        ({"participant": " 7 "}, Worker("other", "7")),
        ({"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}, None),
        ({"PROLIFIC_PID": "mine,my-friends"}, None),
    ],
)
def test_parse_worker_reads_platform_parameters(query, worker):
    assert parse_worker(query) == worker


def test_withdrawing_erases_votes_from_the_files_and_reopens_the_clips(home, database_backend):
    study = open_study(2, votes_wanted=1)
    listener = SimulatedListener.join(study, "worker-to-be-erased")
    listener.answer_all("sad")
    listeners.withdraw_from_study(listener.pseudonym, listener.browser)
    assert read_study_progress(study).vote_count == 0
    assert read_study_progress(study).complete_clip_count == 0
    assert read_study_progress(study).listener_count == 0
    if database_backend == "sqlite":
        assert not any(b"worker-to-be-erased" in file.read_bytes() for file in home.iterdir())


def test_exclusion_is_reversible_and_a_ruling_ends_voting():
    study = open_study(1, votes_wanted=1)
    listener = SimulatedListener.join(study)
    listener.answer_all("sad")
    exclusion.set_excluded(listener.pseudonym, True)
    assert read_study_progress(study).vote_count == 0
    assert read_study_progress(study).complete_clip_count == 0
    exclusion.set_excluded(listener.pseudonym, False)
    assert read_study_progress(study).vote_count == 1
    assert read_study_progress(study).complete_clip_count == 1
    manage.update_design(study.slug, replace(study.design, votes_wanted=3))
    assert read_study_progress(study).complete_clip_count == 0
    items.set_ruling(int(load_study_results(study).items.index[0]), "emotion", "angry")
    assert read_study_progress(study).complete_clip_count == 1
    assert list(load_study_results(study).aggregations["emotion"].table.label) == ["angry"]
    with pytest.raises(StudyError, match="cannot change"):
        manage.update_design(study.slug, replace(study.design, emotions=("a", "b")))


def test_speaker_pairs_are_half_same_speaker():
    clip_ids = add_beeps([ClipMetadata(speaker=f"s{index % 4}") for index in range(24)])
    study = manage.create_study(Design("Pairs", questions=("same_speaker",)), clip_ids)
    pairs = load_study_results(study).items
    assert Counter(intended["same_speaker"] for intended in pairs.intended) == {"same": 12, "different": 12}
    assert len({frozenset(pair) for pair in zip(pairs.clip_id, pairs.other_clip_id, strict=True)}) == 24


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"title": " "}, "title"),
        ({"questions": ()}, "Choose a question"),
        ({"questions": ("intensity",)}, "follows the emotion"),
        ({"questions": ("same_speaker", "origin")}, "of its own"),
        ({"emotions": ("Anger", "angry")}, "mean the same"),
        ({"exits": {"left": CompletionLink(url="javascript:alert(1)")}}, "https://"),
        ({"exits": {"left": CompletionLink("A"), "finished": CompletionLink("A")}}, "same code"),
        ({"own_questions": (create_question("Status", "Well?", "text"),)}, "in use"),
        ({"own_questions": (create_question("Pace", "How fast?", "scale", ["Slow", "Fast"]),)}, "3 to 11"),
        ({"questions": ("preference",)}, "do not differ in generator"),
        ({"gold": 9}, "known answer"),
    ],
)
def test_create_study_rejects_an_invalid_design_with_its_cause(change, message):
    clip_ids = add_beeps([ClipMetadata(emotion="sad")] * 3)
    design = {"title": "T"} | change
    gold = design.pop("gold", 0)
    with pytest.raises(StudyError, match=message):
        manage.create_study(Design(**design), clip_ids, gold=gold)
    assert list_studies() == []
