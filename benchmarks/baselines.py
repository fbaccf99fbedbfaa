"""Accuracy gain from a baseline of three neutral clips of the same speaker."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.predictions import FOUR_EMOTIONS, compute_ua, predict
from benchmarks.report import Figure
from ser.analysis.baseline import find_baseline_speaker
from ser.models.emotion_head import EmotionHead
from ser.models.speaker_head import SpeakerHead
from training.data.clips import Clips
from training.data.corpora import FOLD_COUNT
from training.recipes import speaker
from training.recipes.emotion_calibration import split_baseline_rows

_DRAW_COUNT = 1


def run(shared: Path, clips: Clips, heads: dict[str, EmotionHead]) -> Iterator[Figure]:
    speaker_clips = speaker.load_training_clips(shared)
    speaker_heads = [speaker.build_head(speaker_clips, fold) for fold in range(FOLD_COUNT)]
    test_clips = {
        corpus: clips[clips.table.eval(f"corpus == '{corpus}' and set == 'acted'")] for corpus in heads
    }
    without_baseline, with_baseline, other_baseline = (
        pd.concat(tables)
        for tables in zip(
            *(
                rows
                for corpus, test in test_clips.items()
                for rows in _predict_with_baselines(heads[corpus], test, speaker_heads)
            ),
            strict=True,
        )
    )

    def compute_mean_ua(rows: pd.DataFrame, classes: list[str] | None = None) -> float:
        return rows.groupby("corpus").apply(compute_ua, classes).mean()

    gain = compute_mean_ua(with_baseline, FOUR_EMOTIONS) - compute_mean_ua(without_baseline, FOUR_EMOTIONS)
    yield Figure("gain from three neutral clips, four classes, mean UA", gain, "pts", floor=4, target=10)
    for corpus, rows in with_baseline.groupby("corpus"):
        yield Figure(
            f"  {corpus} (peer: without)",
            compute_ua(rows, FOUR_EMOTIONS),
            "%",
            compute_ua(without_baseline[without_baseline.corpus == corpus], FOUR_EMOTIONS),
        )
    yield Figure(
        "  gain among all eight", compute_mean_ua(with_baseline) - compute_mean_ua(without_baseline), "pts"
    )
    clear = with_baseline[with_baseline.grade == "clear"]
    yield Figure("  clear: share of clips", 100 * len(clear) / len(with_baseline), "%")
    yield Figure("  right", 100 * (clear.label == clear.emotion).mean(), "%")
    yield Figure(
        "  clips taken for someone else's, so that it is not used", 100 * (~with_baseline.used).mean(), "%"
    )
    yield Figure("another speaker's baseline, same corpus: used", 100 * other_baseline.used.mean(), "%")
    yield Figure(
        "  gain",
        compute_mean_ua(other_baseline, FOUR_EMOTIONS) - compute_mean_ua(without_baseline, FOUR_EMOTIONS),
        "pts",
    )


def _predict_with_baselines(
    head: EmotionHead, clips: Clips, speaker_heads: list[SpeakerHead]
) -> Iterator[list[pd.DataFrame]]:
    """Yield predictions for each speaker's remaining clips.

    The three tables use no baseline, the speaker's baseline and the previous speaker's baseline.
    """
    for seed in range(_DRAW_COUNT):
        splits = split_baseline_rows(clips.table, seed)
        baselines = [
            clips.embeddings[baseline_indices].mean(axis=0, dtype=np.float32)
            for baseline_indices, _ in splits
        ]
        for index, (_, test_indices) in enumerate(splits):
            test = clips[test_indices]
            predictions = [predict(head, test)]
            for baseline in (baselines[index], baselines[index - 1]):
                speaker_head = speaker_heads[test.table.fold[0]]
                used = [
                    find_baseline_speaker(speaker_head, row[None], baseline) == 0 for row in test.embeddings
                ]
                predictions.append(
                    predict(head, test, [baseline if is_used else None for is_used in used]).assign(used=used)
                )
            yield predictions
