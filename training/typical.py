"""Write the typical feature values of acted emotions, with which the Explore page compares a clip."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from ser.array_types import Float32Array
from ser.audio.decode import decode
from ser.features.sets import SETS
from ser.features.summary import MEASURES, PERCENTILES, TYPICAL_FILE
from ser.models.emotion_head import EMOTIONS
from training.data.corpora import read_corpora
from training.processes import map_in_processes


def _extract_features(path: str) -> Float32Array:
    return SETS["compact"](decode(path).channels[0])


def write_typical_values(data_directory: Path) -> None:
    """Write statistics of the two corpora in which every actor speaks the same sentences in every emotion."""
    clips = read_corpora(data_directory)
    clips = clips[clips.corpus.isin(["emodb", "ravdess"]) & clips.emotion.isin(EMOTIONS)].reset_index()
    values = pd.DataFrame(
        map_in_processes(_extract_features, clips.path.tolist(), "typical"), None, SETS["compact"].columns
    )

    def compute_percentiles(name: str, sex: str, emotion: str) -> list[float]:
        selected = values[name][(clips.sex == sex[0]) & (clips.emotion == emotion)]
        return [float(f"{value:.4g}") for value in np.nanpercentile(selected, PERCENTILES)]

    def compute_pooled_std(name: str) -> float:
        takes = MEASURES[name].to_perceptual_scale(values[name]).groupby([clips.speaker, clips.emotion])
        return round(float(takes.var().mean() ** 0.5), 3)

    table = {
        name: {"spread": compute_pooled_std(name)}
        | {
            sex: {emotion: compute_percentiles(name, sex, emotion) for emotion in EMOTIONS}
            for sex in ("female", "male")
        }
        for name in MEASURES
    }
    TYPICAL_FILE.write_text(json.dumps(table) + "\n", encoding="utf-8")
