"""Features from the words, alone and fused with the sound, on EYASE, whose sentences come from a television drama."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.experiments.cells import evaluate_cell
from benchmarks.report import Figure

_CLIPS_PER_SPEAKER_AND_EMOTION = 10
_SPEAKER_COUNT = 6


def run(shared: Path) -> Iterator[Figure]:
    corpus = shared / "corpora" / "eyase"
    clips = pd.read_csv(corpus / "labels.csv")
    clips = clips.groupby(["speaker", "emotion"]).sample(_CLIPS_PER_SPEAKER_AND_EMOTION, random_state=0)
    with TemporaryDirectory() as directory:
        subset = Path(directory, "corpora", "eyase")
        (subset / "audio").mkdir(parents=True)
        clips.to_csv(subset / "labels.csv", index=False)
        for file in clips.file:
            shutil.copyfile(corpus / file, subset / file)
        cells = {
            features: evaluate_cell(Path(directory), "eyase", "svm", features=features, folds=_SPEAKER_COUNT)
            for features in ("compact", "encoder", "words", "compact+words", "encoder+words")
        }
    estimates = {
        f"SVM on {features}, {len(clips)} EYASE clips, UA": cell.ua for features, cell in cells.items()
    }
    for features in ("compact", "encoder"):
        gain = cells[f"{features}+words"].compute_gain_over(cells[features])
        estimates[f"  gain of {features}+words over {features}"] = gain
    for title, estimate in estimates.items():
        yield Figure(f"{title}: {estimate}", estimate.value, "%")
