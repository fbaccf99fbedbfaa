"""Emotion and voice type accuracy on held-out speakers and corpora."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import baselines, emotion_events
from benchmarks.predictions import FOUR_EMOTIONS, compute_ua, fit_head_without, predict
from benchmarks.report import Figure
from ser.models.heads import VOICE_TYPES
from training.data.clips import Clips, load_clips
from training.data.corpora import EMOTION_CORPORA, FOLD_COUNT, UNACTED_CORPORA
from training.metrics import compute_calibration_error, compute_unweighted_accuracy
from training.recipes import emotion, voice_type

_SIX_EMOTIONS = [*FOUR_EMOTIONS, "fearful", "disgusted"]


def run(shared: Path) -> Iterator[Figure]:
    clips = emotion.load_training_clips(shared)
    heads = {corpus: fit_head_without(clips, corpus) for corpus in EMOTION_CORPORA}
    rows = pd.concat(predict(head, clips[clips.table.corpus == corpus]) for corpus, head in heads.items())
    clean = rows[rows.set == "acted"]
    yield from _measure_four_classes(rows)
    yield from _measure_grades(clean)
    yield from _measure_arousal(clean)
    yield from _compare_with_listeners(shared, clean[clean.corpus == "cremad"])
    yield from _measure_ordinary_speech(clips)
    yield from baselines.run(shared, clips, heads)
    yield from emotion_events.run(shared, heads)
    yield from _measure_children(shared, clips)
    yield from _measure_voice_type(shared)


def _score_by_corpus(rows: pd.DataFrame, metric: Callable[[pd.DataFrame], float]) -> pd.Series:
    return rows.groupby("corpus").apply(metric)


def _measure_four_classes(rows: pd.DataFrame) -> Iterator[Figure]:
    def compute_corpus_uas(query: str) -> pd.Series:
        return _score_by_corpus(rows.query(query), lambda group: compute_ua(group, FOUR_EMOTIONS))

    clean = compute_corpus_uas("set == 'acted'")
    augmented = compute_corpus_uas("set == 'acted-anywhere'")
    yield Figure("each corpus left out, four classes, mean UA", clean.mean(), "%", floor=68, target=76)
    for corpus, value in clean.items():
        yield Figure(f"  {corpus} (peer: through random chains)", value, "%", augmented[corpus])
    for sex, name in (("f", "women"), ("m", "men")):
        yield Figure(
            f"  {name}, without TESS",
            compute_corpus_uas(f"set == 'acted' and sex == '{sex}' and corpus != 'tess'").mean(),
            "%",
        )
    yield Figure("through random rooms, noise, suppression, codecs and lines", augmented.mean(), "%")
    yield Figure("  points lost", clean.mean() - augmented.mean(), floor=5, target=2, lower_is_better=True)
    emotional = rows[(rows.set == "acted") & (rows.emotion != "neutral")]
    yield Figure("emotional clips called neutral", 100 * (emotional.label == "neutral").mean(), "%")
    yield Figure(
        "all of each corpus's classes, chosen among eight",
        _score_by_corpus(rows[rows.set == "acted"], compute_ua).mean(),
        "%",
    )


def _measure_grades(clean: pd.DataFrame) -> Iterator[Figure]:
    """Yield each grade's coverage and precision among all eight emotions, pooled over the corpora."""
    correct = clean.label == clean.emotion
    for grades, (coverage, precision) in {
        ("clear",): ({"floor": 25, "target": 45}, {"floor": 78, "target": 82}),
        ("clear", "leans"): ({"floor": 65, "target": 85}, {"floor": 60, "target": 68}),
        ("leans",): ({}, {}),
        ("unsure",): ({}, {}),
    }.items():
        has_grade = clean.grade.isin(grades)
        yield Figure(f"{' or '.join(grades)}: share of clips", 100 * has_grade.mean(), "%", **coverage)
        stated_reliability = 100 * clean.reliability[has_grade].mean()
        yield Figure(
            "  right (peer: as the results state)",
            100 * correct[has_grade].mean(),
            "%",
            stated_reliability,
            **precision,
        )
    for corpus, group in correct[clean.grade == "clear"].groupby(clean.corpus[clean.grade == "clear"]):
        yield Figure(f"  clear and right: {corpus} ({len(group)} clips)", 100 * group.mean(), "%")
    with_runner_up = clean[clean.runner_up != ""]
    yield Figure("two emotions named: share of clips", 100 * len(with_runner_up) / len(clean), "%")
    yield Figure(
        "  one of them right",
        100
        * (
            (with_runner_up.label == with_runner_up.emotion)
            | (with_runner_up.runner_up == with_runner_up.emotion)
        ).mean(),
        "%",
    )
    error = compute_calibration_error(correct.to_numpy(), clean.probability.to_numpy())
    yield Figure("expected calibration error", error, floor=0.12, target=0.05, lower_is_better=True)


def _measure_arousal(clean: pd.DataFrame) -> Iterator[Figure]:
    rows = clean[clean.emotion.isin(FOUR_EMOTIONS)]
    aucs = _score_by_corpus(
        rows, lambda group: roc_auc_score(group.emotion.isin(["angry", "happy"]), group.score)
    )
    yield Figure("arousal AUC, angry and happy against sad and neutral", aucs.mean(), floor=0.93, target=0.97)
    yield Figure(f"  worst corpus: {aucs.idxmin()}", aucs.min(), floor=0.8, target=0.9)
    for name, level in (
        ("angry", "calm"),
        ("angry", "agitated"),
        ("neutral", "calm"),
        ("neutral", "agitated"),
    ):
        yield Figure(
            f"  {name} called {level}", 100 * (rows.arousal_level[rows.emotion == name] == level).mean(), "%"
        )


def _compare_with_listeners(shared: Path, rows: pd.DataFrame) -> Iterator[Figure]:
    """Compare the head with CREMA-D's listeners on the same clips. Tied votes count as a random choice."""
    votes = pd.read_csv(shared / "votes" / "cremad-audio-votes.csv", index_col="clip")
    counts = votes.loc[[Path(path).stem for path in rows.path], _SIX_EMOTIONS].to_numpy()
    labels = np.repeat(rows.emotion.to_numpy(), len(_SIX_EMOTIONS))
    choices = np.tile(_SIX_EMOTIONS, len(rows))

    def score_votes(vote_counts: np.ndarray) -> float:
        proportions = vote_counts / vote_counts.sum(axis=1, keepdims=True)
        return compute_unweighted_accuracy(labels, choices, proportions.ravel())

    yield Figure(
        "CREMA-D left out, its six intended emotions, UA",
        compute_ua(rows, _SIX_EMOTIONS),
        "%",
        floor=57,
        target=68,
    )
    yield Figure("  its listeners' single votes", score_votes(counts), "%")
    yield Figure("  its listeners' plurality", score_votes(counts == counts.max(axis=1, keepdims=True)), "%")


def _measure_ordinary_speech(clips: Clips) -> Iterator[Figure]:
    """Classify each half of the speakers with a head fitted on the other half.

    Hyke is also held out entirely, so that its sentences are unseen too.
    """
    table = clips.table
    half = (table.speaker_fold % 2).where(table.corpus.isin(UNACTED_CORPORA))
    unseen = pd.concat(predict(emotion.fit(clips[half != fold]), clips[half == fold]) for fold in (0, 1))
    groups = {f"{corpus}, unseen speakers": rows for corpus, rows in unseen.groupby("corpus")}
    groups["hyke, left out whole"] = predict(fit_head_without(clips, "hyke"), clips[table.corpus == "hyke"])
    for name, rows in groups.items():
        augmented = rows[rows.set == "talk-anywhere"]
        rows = rows[rows.set != "talk-anywhere"]
        # Conversations have no labels, and people in them do laugh.
        bounds = {} if name.startswith("conversations") else {"floor": 3, "target": 1}
        yield Figure(
            f"{name}: a clear emotion but neutral",
            _compute_non_neutral_percentage(rows, "clear"),
            "%",
            lower_is_better=True,
            **bounds,
        )
        if len(augmented):
            yield Figure("  through random chains", _compute_non_neutral_percentage(augmented, "clear"), "%")
        yield Figure("  clear or leaning", _compute_non_neutral_percentage(rows, "clear", "leans"), "%")
        low = rows.label.isin(["bored", "disgusted", "sad"]) & rows.grade.isin(["clear", "leans"])
        yield Figure("  clearly or leaning bored, disgusted or sad", 100 * low.mean(), "%")
        yield Figure("  best guess is neutral", 100 * (rows.label == "neutral").mean(), "%")
        yield Figure("  calm", 100 * (rows.arousal_level == "calm").mean(), "%")


def _compute_non_neutral_percentage(rows: pd.DataFrame, *grades: str) -> float:
    return 100 * ((rows.label != "neutral") & rows.grade.isin(grades)).mean()


def _measure_children(shared: Path, clips: Clips) -> Iterator[Figure]:
    rows = predict(emotion.fit(clips), load_clips(shared, "children"))
    yield Figure(
        "BESD's children, four classes, UA", compute_ua(rows, FOUR_EMOTIONS), "%", floor=48, target=65
    )
    centred = np.log(rows[FOUR_EMOTIONS].clip(lower=1e-4))
    rows[FOUR_EMOTIONS] = centred - centred.mean()
    yield Figure("  with the corpus's own mean logits subtracted", compute_ua(rows, FOUR_EMOTIONS), "%")


def _measure_voice_type(shared: Path) -> Iterator[Figure]:
    """Hold out each fold's corpora, and so all of BESD. speechocean762's folds are by speaker."""
    clips = voice_type.load_training_clips(shared)
    table = clips.table.assign(prediction="")
    for fold in range(FOLD_COUNT):
        test_mask = (table.fold == fold).to_numpy()
        predictions = voice_type.fit(clips[~test_mask])(clips.embeddings[test_mask]).argmax(axis=1)
        table.loc[test_mask, "prediction"] = np.where(
            clips.has_speech[test_mask], np.array(VOICE_TYPES)[predictions], ""
        )
    children = table.prediction[table.set == "children"]
    yield Figure(
        "BESD's children called children", 100 * (children == "child").mean(), "%", floor=75, target=90
    )
    clean = table[table.set.isin(["acted", "voices", "talk"])]
    subsets = {
        "speechocean762 alone": clean[clean.corpus == "speechocean762"],
        "acted emotions": clean[clean.set == "acted"],
        "through a phone line": table[table.kind == "landline"],
    }
    accuracy = compute_unweighted_accuracy(clean.type, clean.prediction)
    yield Figure("voice type in the other corpora, UA", accuracy, "%", floor=87, target=95)
    for name, rows in subsets.items():
        yield Figure(f"  {name}", compute_unweighted_accuracy(rows.type, rows.prediction), "%")
