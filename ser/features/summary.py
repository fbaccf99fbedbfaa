"""The statistics of the `compact` set that are shown to non-experts, and their typical values in acted speech."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ser.features.statistics import Statistics

TYPICAL_FILE = Path(__file__).with_name("typical.json")
PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True)
class Measure:
    """How one statistic is displayed. `higher_phrase` and `lower_phrase` complete the sentence "This clip …"."""

    title: str
    unit: str
    digits: int
    higher_phrase: str
    lower_phrase: str

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.unit})"

    def to_perceptual_scale(self, values: Any) -> Any:
        """Return `values` on a perceptually uniform scale, which is logarithmic for frequencies."""
        return np.log(np.maximum(values, 1)) if self.unit in ("Hz", "per s") else values

    def format_number(self, value: float) -> str:
        return "–" if math.isnan(value) else f"{round(value, self.digits) + 0.0:.{self.digits}f}"

    def format_with_unit(self, value: float) -> str:
        return f"{self.format_number(value)} {self.unit}"


MEASURES = {
    "f0_hz_p50": Measure("Pitch", "Hz", 0, "is higher", "is lower"),
    "f0_st_range": Measure("Pitch range", "semitones", 1, "has a livelier melody", "has a flatter melody"),
    "level_db": Measure("Level", "dB", 0, "is recorded louder", "is recorded quieter"),
    "alpha_ratio_db_voiced_mean": Measure(
        "Vocal effort", "dB", 1, "sounds more forceful", "sounds more gentle"
    ),
    "syllables_per_s": Measure("Pace", "syllables/s", 1, "is faster", "is slower"),
    "pause_percent": Measure("Pauses", "%", 0, "pauses more", "pauses less"),
    "formant_hz_1_mean": Measure(
        "First formant", "Hz", 0, "has a higher first resonance", "has a lower first resonance"
    ),
    "formant_hz_2_mean": Measure(
        "Second formant", "Hz", 0, "has a higher second resonance", "has a lower second resonance"
    ),
    "centroid_hz_mean": Measure("Spectral centroid", "Hz", 0, "is brighter", "is duller"),
    "zero_crossings_per_s_mean": Measure("Zero crossings", "per s", 0, "hisses more", "hisses less"),
    "jitter_percent_mean": Measure("Jitter", "%", 2, "is shakier in pitch", "is steadier in pitch"),
    "shimmer_percent_mean": Measure("Shimmer", "%", 1, "is shakier in loudness", "is steadier in loudness"),
    "hnr_db_mean": Measure("Harmonics to noise", "dB", 1, "is clearer", "is hoarser or noisier"),
}


@cache
def load_typical_values() -> dict[str, Any]:
    """Return, for each of `MEASURES`, its `PERCENTILES` by sex and then emotion, and its "spread".

    "spread" is the standard deviation, on the perceptual scale, among one actor's takes of one emotion.
    """
    return dict(json.loads(TYPICAL_FILE.read_text(encoding="utf-8")))


def compute_differences(first: Statistics, second: Statistics) -> dict[str, float]:
    """Return `second` minus `first` for each measure, in typical standard deviations, largest magnitude first.

    Undefined differences are omitted.
    """
    z_scores = {
        name: float(measure.to_perceptual_scale(second[name]) - measure.to_perceptual_scale(first[name]))
        / load_typical_values()[name]["spread"]
        for name, measure in MEASURES.items()
    }
    defined_names = [name for name in z_scores if not math.isnan(z_scores[name])]
    return {name: z_scores[name] for name in sorted(defined_names, key=lambda name: -abs(z_scores[name]))}
