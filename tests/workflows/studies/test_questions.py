"""Custom questions, correct answers, and results grouped by a column."""

import random
from collections import Counter

import pandas as pd
import pytest

from harness.crowds import (
    SimulatedListener,
    add_beeps,
    get_leased_item,
    get_stored_clip,
    open_comparison,
    open_study,
)
from ser.corpora.sources import index_uploaded_files
from ser.crowd.design import Design
from ser.crowd.questions import StudyError, create_question
from ser.workflows.labels.results import load_study_results, read_study_progress
from ser.workflows.labels.study import find_study
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library.browsing import set_metadata_column
from ser.workflows.library.clips import ClipMetadata, read_playback_wav
from ser.workflows.library.importing import add_corpus
from ser.workflows.retraining.stored_labels import read_stored_labels
from ser.workflows.studies import groups, items, manage, trials

FAULTS = create_question("Faults", "What is wrong?", "choices", ["Buzz", "Clicks", "Wrong  stress"])
REMARKS = create_question("評語", "Anything else?", "text")
PACE = create_question("Pace", "How fast?", "scale", ["Slow", "2", "3", "Fast"])
QUALITY = {"good": 4, "fair": 3, "poor": 2}


def get_first_item_id(study):
    return int(load_study_results(study).items.index[0])


def test_custom_questions_are_asked_stored_and_exported(earmark, tmp_path):
    study = open_study(1, questions=(), own_questions=(FAULTS, PACE, REMARKS), stopping="fixed")
    for faults, pace, remark in (
        ("wrong stress; buzz", "1", "=1+1\0\ud800"),
        ("buzz", "2", ""),
        ("clicks; buzz", "3", "é"),
    ):
        SimulatedListener.join(study).answer_all({"faults": faults, "pace": pace, REMARKS.key: remark})
    with pytest.raises(StudyError, match="What is wrong"):
        SimulatedListener.join(study).answer_all({"faults": "buzz; hum", "pace": "1", REMARKS.key: ""})
    assert earmark("export", tmp_path / "out").returncode == 0
    votes, consensus, metadata = (
        pd.read_csv(tmp_path / f"out/{name}.csv", keep_default_na=False)
        for name in ("votes", "consensus", "metadata")
    )
    assert list(votes.faults) == ["buzz; wrong stress", "buzz", "buzz; clicks"]
    assert list(votes[REMARKS.key]) == ["'=1+1", "", "é"]
    assert float(consensus.share_buzz[0]) == 1
    assert float(consensus.share_clicks[0]) == 0.3333
    assert metadata.faults.item() == "buzz"
    assert metadata.pace.item() == 2


def test_free_text_study_collects_the_full_vote_count():
    study = open_study(1, questions=(), own_questions=(REMARKS,), votes_wanted=3)
    for _ in range(4):
        SimulatedListener.join(study).answer_all({REMARKS.key: "Fine"})
    assert list(load_study_results(study).listeners.answered) == [1, 1, 1, 0]


def test_soft_labels_ignore_an_older_custom_question_with_another_scale():
    longer = create_question("pace", "How fast?", "scale", list("1234567"))
    clip_ids = add_beeps([ClipMetadata()])
    for question, answer in ((longer, "7"), (PACE, "2")):
        study = manage.create_study(Design("T", questions=(), own_questions=(question,)), clip_ids)
        manage.set_state(study.slug, "open")
        SimulatedListener.join(study).answer_all({"pace": answer})
    assert read_soft_labels("pace")[clip_ids[0]].probabilities == {"2": 1}
    assert read_stored_labels().training_sets == {}


def test_rewording_changes_what_is_shown_and_not_what_is_stored():
    study = open_study(1)
    SimulatedListener.join(study).answer_all("sad")
    manage.update_wording(
        study.slug, {"question:emotion:sad": "Traurig", "clip_place": "{number} von {total}", "play": " "}
    )
    design = find_study(study.slug).design
    assert trials.get_stage_questions(design, "clips")[0].options["sad"] == "Traurig"
    assert design.format_text("clip_place", number=1, total=2) == "1 von 2"
    assert design.format_text("play") == "Play"
    assert list(load_study_results(study).votes.emotion) == ["sad"]


@pytest.mark.parametrize("wording", [{"clip_place": "{numer} z {total}"}, {"question:emotion:sad": "Happy"}])
def test_update_wording_rejects_unknown_placeholders_and_duplicate_labels(wording):
    study = open_study(1)
    with pytest.raises(StudyError, match=r"does not fill in|read the same"):
        manage.update_wording(study.slug, wording)
    assert find_study(study.slug).design.wording == {}


def test_duplicate_clip_is_grouped_by_the_directory_of_its_upload(speak):
    add_corpus(index_uploaded_files([("old.wav", speak(0))]), "earlier")
    imported = add_corpus(
        index_uploaded_files([("real/1.wav", speak(0)), ("vits/1.wav", speak(1))]), "systems"
    )
    paths = {str(clip_id): path for clip_id, path in imported.paths.items()}
    study = manage.create_study(Design("T", questions=("preference",), paths=paths), imported.clip_ids)
    assert {labels["folder"] for labels in load_study_results(study).clips.values()} == {"real", "vits"}


def test_correct_answer_keeps_the_intended_answer_and_is_reset_by_relabelling():
    study = open_study(1)
    item_id = get_first_item_id(study)
    [clip_id] = load_study_results(study).items.clip_id

    def get_intended_and_correct():
        item = load_study_results(study).items.loc[item_id]
        return item.intended["emotion"], item.right.get("emotion")

    items.set_role(item_id, "gold", {"emotion": "sad"})
    assert get_intended_and_correct() == ("happy", "sad")
    set_metadata_column([clip_id], "emotion", "angry")
    assert get_intended_and_correct() == ("angry", "angry")
    items.set_role(item_id, "gold", {"emotion": "sad"})
    items.set_role(item_id, "clip", {})
    assert get_intended_and_correct() == ("angry", None)


def test_practice_answers_never_become_votes():
    study = open_study(1, practice=1)
    SimulatedListener.join(study).answer_all("sad")
    items.set_role(int(load_study_results(study).items.query("role == 'practice'").index[0]), "clip", {})
    assert read_study_progress(study).clip_count == 2
    assert read_study_progress(study).vote_count == 0


def test_tie_on_an_incomplete_item_is_disputed():
    study = open_study(1)
    for answer in ("sad", "happy"):
        SimulatedListener.join(study).answer_all(answer)
    aggregation = load_study_results(study).aggregations["emotion"]
    assert read_study_progress(study).complete_clip_count == 0
    assert aggregation.find_disputed_items().item()
    assert aggregation.table.ambiguous.item()


@pytest.mark.parametrize("database_backend", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_flags_ignore_a_rating_offset_and_catch_a_constant_second_answer():
    study = open_study(30, questions=("valence", "arousal"), stopping="fixed", gold_every=4)
    rng = random.Random(0)
    truth = {item_id: rng.randint(1, 4) for item_id in load_study_results(study).items.index}
    for item_id in list(truth)[:6]:
        items.set_role(item_id, "gold", {"valence": str(truth[item_id])})

    def make_rater(offset=0, **fixed):
        def sample_rating(item):
            return str(min(max(truth[item.id] + offset + rng.choice([-1, 0, 0, 0, 1]), 1), 5))

        return lambda item: {"valence": sample_rating(item), "arousal": sample_rating(item)} | fixed

    for answers in (
        make_rater(),
        make_rater(),
        make_rater(),
        make_rater(1),
        make_rater(arousal="3"),
        make_rater(arousal="cant_tell"),
    ):
        SimulatedListener.join(study).answer_all(answers)
    listener_table = load_study_results(study).listeners
    assert list(listener_table.flagged_for) == [""] * 4 + ["ignored the clips on Arousal"] * 2
    assert listener_table.weight_valence.min() > 0.9 > 0.1 > listener_table.weight_arousal.iloc[4]


@pytest.mark.slow
def test_mos_study_ranks_its_systems(earmark, tmp_path):
    study = open_comparison(sentences=6, questions=("mos",))

    def compute_rating(item, rater, offset):
        noise = random.Random(f"{rater} {item.clip_id}").random() < 0.2
        return min(5, QUALITY[get_stored_clip(item.clip_id).generator] + offset + noise)

    for rater, offset in enumerate((-1, 0, 0, 1, 1)):
        SimulatedListener.join(study).answer_all(
            lambda item, rater_settings=(rater, offset): {"mos": str(compute_rating(item, *rater_settings))}
        )
    assert groups.list_group_columns(load_study_results(study))[0] == "generator"
    assert earmark("export", tmp_path / "out", "--by", "Generator").returncode == 0
    means, comparisons = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("means", "comparisons"))
    assert list(means.group) == list(QUALITY)
    assert means["mean"].to_numpy() == pytest.approx([4.3, 3.4, 2.4], abs=0.15)
    # The raters' offsets widen each mean's interval, and cancel in a comparison.
    assert (means.high - means.low).min() > 1.3 > (comparisons.high - comparisons.low).max()
    assert comparisons.p.max() < 0.05
    assert "These do: generator" in earmark("export", tmp_path / "other", "--by", "colour").stderr


@pytest.mark.slow
def test_pairs_share_a_sentence_and_are_played_in_both_orders():
    study = open_comparison(questions=("preference",), match_by="Sentence")
    study_results = load_study_results(study)
    pairs = [
        [study_results.clips[clip_id] for clip_id in ids]
        for ids in study_results.items[["clip_id", "other_clip_id"]].values
    ]
    assert all(first["transcript"] == second["transcript"] for first, second in pairs)
    assert set(Counter(frozenset(labels["generator"] for labels in pair) for pair in pairs).values()) == {4}

    for listener in (SimulatedListener.join(study) for _ in range(4)):
        while tokens := listener.queue().tokens:
            item = get_leased_item(tokens[0])
            better = max(
                item.clip_id,
                item.other_clip_id,
                key=lambda clip_id: QUALITY[get_stored_clip(clip_id).generator],
            )
            first = trials.read_trial_audio(tokens[0], 0, listener.browser) == read_playback_wav(better)
            listener.answer(tokens[0], {"preference": "first" if first else "second"})
    assert set(load_study_results(study).votes.swapped) == {False, True}
    result = groups.compute_group_statistics(load_study_results(study), "preference", "generator")
    assert dict(result.means[["group", "mean"]].values) == pytest.approx({"good": 1, "fair": 0.5, "poor": 0})
    assert result.comparisons.estimate.to_numpy() == pytest.approx(1)
