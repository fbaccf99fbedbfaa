"""Select the bundled reference embeddings for the acceptance checks of retraining."""

import argparse
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.audio.decode import SAMPLE_RATE
from ser.learning.reference import REFERENCE_FILE, ReferenceSet
from ser.runtime.parallel import parallel_map
from training.data.clips import embed_speech
from training.data.corpora import is_reference, is_spoof
from training.data.sets import build_plan
from training.data.speech import extract_row_speech

# Maps a set name to its anchor count and held-out clip count.
_CLIP_COUNTS = {
    "acted": (110, 150),
    "acted-anywhere": (30, 30),
    "voices": (40, 60),
    "pages": (20, 50),
    "real-augmented": (20, 40),
    "shifted": (10, 40),
    "in-room": (10, 40),
}
_MIN_SPEECH_S = 1


def _sample_stratified(data_directory: Path, plan: pd.DataFrame, count: int) -> list[dict[str, Any]]:
    """Return `count` rows with their `speech`, taken round-robin from each corpus, emotion and origin."""
    shuffled = plan.sample(frac=1, random_state=0)
    rank = shuffled.groupby(["corpus", "emotion", "origin"]).cumcount()
    rows = (
        row | {"speech": extract_row_speech(data_directory, row)}
        for row in shuffled.loc[rank.sort_values(kind="stable").index].to_dict("records")
    )
    return list(islice((row for row in rows if len(row["speech"]) >= _MIN_SPEECH_S * SAMPLE_RATE), count))


def select_reference(data_directory: Path) -> ReferenceSet:
    rows = []
    for name, counts in _CLIP_COUNTS.items():
        plan = build_plan(data_directory, name)
        # A shifted spoof would have two origins.
        plan = plan[(plan.emotion != "calm") & ~(is_spoof(plan) & (name == "shifted"))]
        for split, count in zip((plan[~is_reference(plan)], plan[is_reference(plan)]), counts, strict=True):
            rows += _sample_stratified(data_directory, split, count)
    table = pd.DataFrame(rows)
    embeddings = np.array(list(parallel_map(embed_speech, table.speech)), np.float32)
    origin = table.origin.mask(is_spoof(table), "synthetic").mask(table.set == "shifted", "shifted")
    emotion = table.emotion.where(table.set.str.startswith("acted"), "")
    labels = (np.array(column.tolist()) for column in (table.corpus, emotion, origin, is_reference(table)))
    return ReferenceSet(embeddings, *labels)


def write_reference(data_directory: Path) -> None:
    select_reference(data_directory).save(REFERENCE_FILE)
    print(f"Wrote {REFERENCE_FILE}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training.reference", description=__doc__)
    parser.add_argument(
        "--shared", type=Path, required=True, help="the directory with corpora/ and acoustics/"
    )
    write_reference(parser.parse_args().shared)
