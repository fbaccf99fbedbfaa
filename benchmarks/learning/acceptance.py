"""How often retraining accepts a small corpus with correct labels, and with shuffled or permuted ones."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.learning.left_out import CUSTOM_LABEL_PREFIX, load_acted_clips, use_empty_store
from benchmarks.report import Figure
from harness.stores import add_embeddings
from ser.array_types import Float32Array
from ser.workflows.models import versions
from ser.workflows.retraining.retrain import retrain

# nEMO, EYASE and BESD were used to design the checks.
CORPORA = ("ravdess", "emodb", "cremad")
CLIP_COUNT = 120
EMOTION_COUNTS = (2, 3, 3, 3, 4, 3)
CORRECT = "correct labels in custom words"


def make_label_sets(emotions: list[str], rng: np.random.Generator) -> dict[str, list[str]]:
    """Return one correct and four incorrect labellings of clips whose true labels are `emotions`."""
    names = rng.permutation(sorted(set(emotions))).tolist()
    custom = [CUSTOM_LABEL_PREFIX + emotion for emotion in emotions]
    swap = {names[0]: names[1], names[1]: names[0]}
    return {
        CORRECT: custom,
        "shuffled labels": rng.permutation(emotions).tolist(),
        "shuffled custom words": rng.permutation(custom).tolist(),
        "two emotions swapped": [swap.get(emotion, emotion) for emotion in emotions],
        "all emotions rotated": [names[names.index(emotion) - 1] for emotion in emotions],
    }


def run_trials(table: pd.DataFrame, embeddings: Float32Array, seed: int = 100) -> Iterator[tuple[str, bool]]:
    """Yield each label set's name and whether it is accepted, for random samples of one corpus."""
    rng = np.random.default_rng(seed)
    for emotion_count in EMOTION_COUNTS:
        names = rng.choice(sorted(set(table.emotion)), emotion_count, replace=False)
        rows = rng.permutation(np.flatnonzero(table.emotion.isin(names)))[:CLIP_COUNT]
        sample = table.iloc[rows]
        for name, labels in make_label_sets(sample.emotion.tolist(), rng).items():
            with use_empty_store():
                add_embeddings(embeddings[rows], emotion=labels, speaker=sample.speaker.tolist())
                retrain()
                yield name, versions.get_active_version().name == "v1"


def run(shared: Path) -> Iterator[Figure]:
    """Yield acceptance counts with the pretrained head and the whole reference set.

    The reference set includes other speakers of these corpora.
    """
    clips = load_acted_clips(shared)
    outcomes = defaultdict(list)
    for corpus in CORPORA:
        subset = clips[(clips.table.corpus == corpus) & clips.has_speech]
        for name, accepted in run_trials(subset.table, subset.embeddings):
            outcomes[name].append(accepted)
    for name, results in outcomes.items():
        title = f"{name}: accepted, of {len(results)} runs"
        if name == CORRECT:
            yield Figure(title, sum(results), target=len(results))
        else:
            yield Figure(title, sum(results), target=0, lower_is_better=True)
