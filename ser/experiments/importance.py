"""Feature importance by ablation: the test clips are classified again without one feature family at a time."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy import fft

from ser.audio.decode import SAMPLE_RATE
from ser.experiments.views import FeatureView, get_band_names


def to_ragged_array(clips: list[np.ndarray]) -> np.ndarray:
    return np.fromiter(clips, object, len(clips))


def _remove_band(waveform: np.ndarray, band: str) -> np.ndarray:
    size = fft.next_fast_len(len(waveform), real=True)
    passband = get_band_names(fft.rfftfreq(size, 1 / SAMPLE_RATE)) != band
    return fft.irfft(fft.rfft(waveform, size) * passband, size)[: len(waveform)]


def iter_ablations(
    test: np.ndarray, train: np.ndarray, views: Mapping[str, FeatureView]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each feature family's name and the `test` records with that family ablated.

    Statistics are replaced by those of a random training clip, frame values by the training mean, and a waveform
    has one frequency band removed.
    """

    def replace_field(field: str, values: np.ndarray) -> np.ndarray:
        records = test.copy()
        records[field] = values
        return records

    def iter_family_masks(field: str) -> Iterator[tuple[str, np.ndarray]]:
        names = np.array(views[field].list_families() if field in views else [])
        return ((str(name), names == name) for name in dict.fromkeys(names))

    donors = train[np.random.default_rng(0).integers(len(train), size=len(test))]
    for field in ("vector", "words"):
        for name, columns in iter_family_masks(field):
            yield name, replace_field(field, np.where(columns, donors[field], test[field]))
    for name, columns in iter_family_masks("frames"):
        mean = np.concatenate(donors["frames"]).mean(axis=0, dtype=np.float32)
        ablated = to_ragged_array([np.where(columns, mean, clip) for clip in test["frames"]])
        yield f"frames: {name}" if len(views) > 1 else name, replace_field("frames", ablated)
    if "waveform" in views:
        for band in dict.fromkeys(get_band_names(np.arange(0, SAMPLE_RATE / 2, 100)).tolist()):
            yield (
                band,
                replace_field(
                    "waveform", to_ragged_array([_remove_band(clip, band) for clip in test["waveform"]])
                ),
            )
