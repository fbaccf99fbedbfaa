import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from ser.experiments import ExperimentError, scores
from ser.experiments.demographics import build_speaker_id, parse_age_group
from ser.experiments.folds import FOLD_GENERATORS, SplitSettings
from ser.experiments.splits import SPLITS

ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("pqrstuv")), min_size=16, max_size=50)


def make_clip_table(rows, **columns):
    clips = pd.DataFrame(rows, columns=["label", "speaker"])
    return clips.assign(
        **{"sha256": clips.index.astype(str), "corpus": "one", "sex": "", "age_group": ""} | columns
    )


def make_folds(name, clips, **plan):
    return list(FOLD_GENERATORS[name](clips, SplitSettings(**{"folds": 3, "seed": 0} | plan)))


@given(ROWS, st.sampled_from(["speaker", "own-voice", "random"]), st.integers(2, 5), st.integers(0, 9))
def test_split_tests_every_clip_once_without_training_on_it(rows, name, fold_count, seed):
    clips = make_clip_table(rows)
    assume(clips.speaker.nunique() > 1)
    folds = make_folds(name, clips, folds=fold_count, seed=seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(clips.index)
    for train, test in folds:
        assert not set(train) & set(test)
        assert name != "speaker" or not set(clips.speaker[train]) & set(clips.speaker[test])


def test_optimistic_splits_share_speakers_but_keep_a_recording_with_its_shifted_copy():
    clips = make_clip_table(
        [(label, speaker) for label in "ab" for speaker in "pqr" * 6], sha256=list(range(18)) * 2
    )
    for name in [name for name, split in SPLITS.items() if split.optimistic]:
        for train, test in make_folds(name, clips):
            assert set(clips.speaker[test]) <= set(clips.speaker[train])
            assert not set(clips.sha256[test]) & set(clips.sha256[train])


def test_corpus_split_excludes_shared_speakers_and_unshared_classes():
    rows = [("a", "p"), ("b", "p"), ("c", "p"), ("a", "q"), ("a", "q"), ("b", "r"), ("d", "r")]
    clips = make_clip_table(rows, corpus=["one"] * 4 + ["two"] * 3)
    [(train, test)] = make_folds("corpus", clips, test="two")
    assert train.tolist() == [0, 1]
    assert test.tolist() == [4, 5]


def test_group_split_trains_on_adults_and_tests_on_children():
    ages = ["adults", "older adults", "", "children"]
    clips = make_clip_table(
        [(label, speaker) for speaker in "pqrs" for label in "ab"], age_group=np.repeat(ages, 2)
    )
    [(train, test)] = make_folds("group", clips, train="adults", test="children")
    assert train.tolist() == [0, 1, 2, 3]
    assert test.tolist() == [6, 7]
    assert len(make_folds("group", clips, test="children")[0].train) == 6
    with pytest.raises(ExperimentError, match=r"group children\. Import a corpus"):
        make_folds("group", clips[:6], test="children")


def test_speaker_split_rejects_clips_without_speakers():
    with pytest.raises(ExperimentError, match="speaker column"):
        make_folds("speaker", make_clip_table([("a", ""), ("b", "")] * 5))


def test_parse_age_group_reads_years_ranges_and_words():
    groups = {
        "children": ["6", "17.5", "8-12", "9 years old", "Child", "teens", "under 18", "<18"],
        "adults": ["18", "30s", "young adult", "twenties"],
        "older adults": ["60+", "elderly", "older adult"],
        "": [None, "n.k."],
    }
    for expected, ages in groups.items():
        assert {parse_age_group(age) for age in ages} == {expected}


def test_numbered_speakers_are_merged_across_corpora_except_in_the_corpus_split():
    rows = [
        (label, build_speaker_id(number, corpus))
        for corpus in "xy"
        for number in ("01", "02")
        for label in "ab"
    ]
    clips = make_clip_table(rows, corpus=list("xxxxyyyy"))
    assert [test.tolist() for _, test in make_folds("speaker", clips, folds=4)] == [
        [0, 1, 4, 5],
        [2, 3, 6, 7],
    ]
    assert make_folds("corpus", clips, test="y")[0].train.tolist() == [0, 1, 2, 3]
    assert build_speaker_id("LS19", "x") == build_speaker_id("ls19", "y")


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS, st.randoms())
def test_scores_agree_with_scikit_learn(rows, random):
    labels, speakers = map(np.array, zip(*rows, strict=True))
    predictions = np.array([random.choice("abc") for _ in rows])
    counts = scores.count_correct_by_speaker(labels, predictions, speakers)
    assert scores.estimate_unweighted_accuracy(counts).value == pytest.approx(
        100 * balanced_accuracy_score(labels, predictions)
    )
    assert scores.estimate_accuracy(counts).value == pytest.approx(100 * np.mean(labels == predictions))


def test_intervals_follow_the_speakers_not_the_number_of_clips():
    labels = np.tile(["a", "b"], 2000)
    speakers = np.repeat(np.arange(10), 400)
    counts = scores.count_correct_by_speaker(labels, np.where(speakers < 5, labels, "c"), speakers)
    assert scores.estimate_unweighted_accuracy(counts) == pytest.approx((50, 20, 80))
    assert scores.estimate_unweighted_accuracy(counts[:1]) == (100, None, None)
    assert scores.estimate_gain(counts, counts) == (0, 0, 0)
