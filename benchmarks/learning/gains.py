"""Accuracy on a new corpus's held-out speakers after retraining on true labels, real votes and bad labels."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.learning.left_out import (
    CUSTOM_LABEL_PREFIX,
    Split,
    compute_accuracy,
    split_corpus,
    use_empty_store,
    use_pretrained_without,
)
from benchmarks.report import Figure
from benchmarks.studies.crowd import read_panels
from harness.crowds import SimulatedListener
from harness.stores import add_embeddings
from ser.crowd.consensus import NO_WINNER, find_plurality
from ser.crowd.design import Design
from ser.errors import EarmarkError
from ser.models.model_file import ModelFile
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.labels.study import OPEN_SLUG, find_study
from ser.workflows.models import versions
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.retraining.retrain import retrain
from ser.workflows.studies import manage
from training.data.clips import Clips

CORPORA = ("nemo", "ravdess")
LABEL_COUNT = 200
SMALL_LABEL_COUNT = 50
SPLIT_COUNT = 5
SHUFFLE_COUNT = 22
VOTE_COUNT = 800
VOTE_SPLIT_COUNT = 3
CLIPS_PER_LISTENER = 50


def _add_clips(clips: Clips, **metadata: list[str]) -> list[int]:
    return add_embeddings(clips.embeddings, speaker=clips.table.speaker.tolist(), **metadata)


def _compute_error_reduction(before: float, after: float) -> float:
    return 100 * (after - before) / (100 - before)


def _retrain_and_score(corpus_split: Split, count: int, prefix: str = "") -> tuple[float, float, float]:
    """Retrain on `count` labels, and return three accuracies.

    They are the active model's on unseen speakers, the candidate's on unseen speakers whether or not it was
    accepted, and the active model's on the other corpora.
    """
    labelled = corpus_split.pool[np.arange(count)]
    with use_empty_store():
        _add_clips(labelled, emotion=(prefix + labelled.table.emotion).tolist())
        retrain()
        candidate = (
            ModelFile.from_bytes(versions.download_version("v1"), load_pretrained_bundle())
            .apply_to(load_pretrained_bundle(), "v1")
            .heads
        )
        other_corpora_ua = (
            compute_accuracy(corpus_split.others) if count == LABEL_COUNT and not prefix else np.nan
        )
        return (
            compute_accuracy(corpus_split.unseen),
            compute_accuracy(corpus_split.unseen, candidate),
            other_corpora_ua,
        )


def measure_label_gains(shared: Path) -> Iterator[Figure]:
    accepted = []
    for corpus in CORPORA:
        scores_before = []
        scores_after = []
        with use_pretrained_without(shared, corpus):
            for seed in range(SPLIT_COUNT):
                corpus_split = split_corpus(shared, corpus, seed)
                with use_empty_store():
                    scores_before.append(
                        (compute_accuracy(corpus_split.unseen), compute_accuracy(corpus_split.others))
                    )
                scores_after.append(
                    [
                        _retrain_and_score(corpus_split, LABEL_COUNT),
                        _retrain_and_score(corpus_split, SMALL_LABEL_COUNT),
                        _retrain_and_score(corpus_split, LABEL_COUNT, CUSTOM_LABEL_PREFIX),
                    ]
                )
        before, others_before = np.transpose(scores_before)
        active_ua, candidate_ua, others_after = np.transpose(scores_after)
        accepted += (active_ua == candidate_ua)[candidate_ua - before >= 5].tolist()
        for row, (count, floor, target) in enumerate(((LABEL_COUNT, 35, 60), (SMALL_LABEL_COUNT, 10, 35))):
            error_reduction = _compute_error_reduction(before, active_ua[row])
            yield Figure(
                f"{corpus}: errors removed by {count} labels",
                error_reduction.mean(),
                "%",
                floor=floor,
                target=target,
            )
            yield Figure("  worst split", error_reduction.min(), "%")
        yield Figure(f"  UA after {LABEL_COUNT} (peer: before)", active_ua[0].mean(), "%", before.mean())
        yield Figure(
            "  points lost to wholly new words",
            np.mean(active_ua[0] - active_ua[2]),
            floor=5,
            target=0,
            lower_is_better=True,
        )
        yield Figure(
            "  points lost on the other corpora, worst split",
            max(others_before - others_after[0]),
            floor=3,
            lower_is_better=True,
        )
    name = f"accepted, of {len(accepted)} runs whose true gain is 5 points or more"
    yield Figure(name, 100 * np.mean(accepted), "%", floor=85, target=95)


def _simulate_listeners(
    study: object, get_answers: Callable[[], dict[int, str]], listener_count: int
) -> None:
    for _ in range(listener_count):
        answer_by_clip = get_answers()
        SimulatedListener.join(study).answer_all(
            lambda item, answer_by_clip=answer_by_clip: answer_by_clip[item.clip_id]
        )


def measure_vote_gains(shared: Path) -> Iterator[Figure]:
    """Measure the gain when each CREMA-D clip gets one of its real listeners' votes."""
    panels = read_panels(shared)
    scores = []
    row_by_clip = {clip: row for row, clip in enumerate(panels.clips)}
    emotions = np.array(panels.emotions)

    def select_rated_clips(clips: Clips) -> tuple[Clips, np.ndarray]:
        rows = np.array([row_by_clip.get(Path(path).stem, -1) for path in clips.table.path])
        return clips[rows >= 0], rows[rows >= 0]

    with use_pretrained_without(shared, "cremad"):
        for seed in range(VOTE_SPLIT_COUNT):
            corpus_split = split_corpus(shared, "cremad", seed)
            rng = np.random.default_rng(seed)
            pool, rows = select_rated_clips(corpus_split.pool)
            unseen, test_rows = select_rated_clips(corpus_split.unseen)
            winners = find_plurality(panels.counts[test_rows])
            unseen = unseen[winners != NO_WINNER]
            unseen.table["emotion"] = emotions[winners[winners != NO_WINNER]]
            with use_empty_store():
                clip_ids = _add_clips(pool[np.arange(VOTE_COUNT)])
                before = compute_accuracy(unseen)
                design = Design(
                    "Votes",
                    emotions=tuple(panels.emotions),
                    votes_wanted=1,
                    clips_per_listener=CLIPS_PER_LISTENER,
                )
                study = manage.create_study(design, clip_ids)
                manage.set_state(study.slug, "open")
                votes = {
                    clip_id: str(emotions[panels.shuffle_votes(row, rng)[0]])
                    for clip_id, row in zip(clip_ids, rows, strict=False)
                }
                _simulate_listeners(study, votes.copy, VOTE_COUNT // CLIPS_PER_LISTENER)
                retrain()
                scores.append((before, compute_accuracy(unseen)))
    before, after = np.transpose(scores)
    yield Figure(
        f"CREMA-D: UA against the plurality after {VOTE_COUNT} real votes (peer: before)",
        after.mean(),
        "%",
        before.mean(),
    )
    yield Figure("  gain", np.mean(after - before), floor=3, target=10)
    yield Figure("  worst split", min(after - before))


def measure_bad_labels(shared: Path) -> Iterator[Figure]:
    shuffled = []
    hostile = []
    for corpus in CORPORA:
        with use_pretrained_without(shared, corpus):
            labelled = split_corpus(shared, corpus, 0).pool[np.arange(LABEL_COUNT)]
            for seed in range(SHUFFLE_COUNT):
                with use_empty_store():
                    _add_clips(
                        labelled,
                        emotion=np.random.default_rng(seed).permutation(labelled.table.emotion).tolist(),
                    )
                    shuffled.append(_retrain_and_detect_change())
            hostile += _simulate_hostile_votes(labelled[np.arange(LABEL_COUNT // 2)])
    for name, changed in (("shuffled labels", shuffled), ("bursts of hostile votes", hostile)):
        yield Figure(
            f"{name} that changed the model, of {len(changed)}", sum(changed), floor=0, lower_is_better=True
        )


def _simulate_hostile_votes(clips: Clips) -> Iterator[bool]:
    """Yield whether the model changes after three visitors vote on every open clip.

    Their strategies are a constant answer, random answers and rotated emotions.
    """
    true_labels = clips.table.emotion.tolist()
    rng = np.random.default_rng(0)
    names = sorted(set(true_labels))
    strategies: list[Callable[[str], str]] = [
        lambda _: "angry",
        lambda _: str(rng.choice(names)),
        lambda emotion: names[names.index(emotion) - 1],
    ]
    for strategy in strategies:
        with use_empty_store():
            clip_ids = _add_clips(clips)
            manage.add_to_open_study(clip_ids)
            for _ in range(3):
                answers = dict(zip(clip_ids, map(strategy, true_labels), strict=True))
                _simulate_listeners(find_study(OPEN_SLUG), answers.copy, 1)
            yield _retrain_and_detect_change()


def _retrain_and_detect_change() -> bool:
    before = load_active_bundle().heads.version
    with suppress(EarmarkError):
        retrain()
    return load_active_bundle().heads.version != before
