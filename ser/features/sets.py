"""Named sets of whole-clip statistics. A set's version rises whenever any of its numbers would change."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.errors import EarmarkError
from ser.features.rhythm import find_active_frames
from ser.features.statistics import (
    Statistics,
    compute_contour_statistics,
    compute_functionals,
    compute_mean_and_std,
    compute_moments,
    compute_timing_statistics,
)
from ser.features.tracks import TRACKS, Tracks
from ser.runtime.progress import ProgressCallback


@dataclass(frozen=True)
class FeatureSet:
    """A callable that maps a 16 kHz waveform to one value for each of `columns`, NaN where undefined."""

    name: str
    version: int
    description: str
    tracks: tuple[str, ...]
    summarize: Callable[[Tracks, tuple[str, ...]], Statistics]

    @property
    def label(self) -> str:
        return f"{self.name}/{self.version}"

    def statistics(self, tracks: Tracks, progress: ProgressCallback | None = None) -> Statistics:
        tracks.compute_tracks(self.tracks, progress)
        return self.summarize(tracks, self.tracks)

    def __call__(self, waveform: Waveform) -> Float32Array:
        return np.fromiter(self.statistics(Tracks(waveform)).values(), np.float32)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.statistics(Tracks(np.zeros(SAMPLE_RATE // 5, np.float32))))


def _find_active_or_voiced_frames(tracks: Tracks) -> np.ndarray:
    return find_active_frames(tracks["intensity_db"]) | tracks.voiced


def _summarize_moments(tracks: Tracks, names: tuple[str, ...], *, deltas: bool = False) -> Statistics:
    columns = tracks.compute_columns(names)
    if deltas:
        columns |= {f"{name}_delta": np.gradient(values) for name, values in columns.items()}
    statistics = compute_moments(columns, _find_active_or_voiced_frames(tracks))
    if "shimmer_percent" in names:
        # A clip's shimmer is its mean change of amplitude over its mean amplitude, so loud cycles weigh more.
        amplitude = 10 ** (tracks["intensity_db"] / 20)
        statistics |= compute_mean_and_std("shimmer_percent", tracks["shimmer_percent"], amplitude)
    return statistics


def _summarize_prosody(tracks: Tracks, names: tuple[str, ...]) -> Statistics:
    pitch_name, loudness_name, *other_names = names
    contours = compute_contour_statistics(pitch_name, tracks[pitch_name]) | compute_contour_statistics(
        loudness_name, tracks[loudness_name]
    )
    contours["f0_hz_p50"] = 27.5 * 2 ** (contours["f0_st_p50"] / 12)
    return (
        contours
        | _summarize_moments(tracks, tuple(other_names))
        | compute_timing_statistics(tracks["intensity_db"], tracks.voiced)
    )


_PROSODY = ("f0_st", "loudness", "f0_hz", "intensity_db", "zero_crossings_per_s")
_FORMANTS = ("formant_hz", "formant_width_hz", "formant_level_db")
_QUALITY = ("jitter_percent", "shimmer_percent", "hnr_db", "h1_h2_db")
_BALANCE = ("alpha_ratio_db", "hammarberg_db", "low_slope_db_per_khz", "mid_slope_db_per_khz", "flux")
_SHAPE = ("centroid_hz", "spread_hz", "rolloff_hz", "flatness_db", "entropy_bits")
_TEAGER = ("teager_db", "teo_fm_var_hz", "teo_auto_env", "teo_cb_auto_env")
_LARGE_SET_TRACKS = (
    "f0_st", "periodicity", "loudness", "intensity_db", "zero_crossings_per_s", *_QUALITY, "formant_hz",
    *_BALANCE, *_SHAPE, "mel_db", "mfcc",
)  # fmt: skip
_CEPSTRA = ("mfcc", "lfcc", "cqcc", "gfcc", "lpcc", "plp", "tecc")


def _summarize_compact(tracks: Tracks, _names: tuple[str, ...]) -> Statistics:
    mfcc = {f"mfcc_{index}": tracks["mfcc"][:, index] for index in range(1, 5)}
    balance = tracks.compute_columns(_BALANCE)
    is_active = _find_active_or_voiced_frames(tracks)
    return (
        _summarize_prosody(tracks, _PROSODY)
        | _summarize_moments(tracks, (*_QUALITY, *_FORMANTS, "centroid_hz", "flux"))
        | compute_moments(mfcc, is_active)
        | compute_moments(balance | mfcc, tracks.voiced, "voiced")
        | compute_moments(balance, ~tracks.voiced, "unvoiced")
    )


def _summarize_large(tracks: Tracks, names: tuple[str, ...]) -> Statistics:
    active_indices = np.flatnonzero(_find_active_or_voiced_frames(tracks))
    frame_indices = np.arange(len(tracks))
    is_in_span = (frame_indices >= active_indices.min(initial=len(tracks))) & (
        frame_indices <= active_indices.max(initial=0)
    )
    return compute_functionals(tracks.compute_columns(names), is_in_span) | compute_timing_statistics(
        tracks["intensity_db"], tracks.voiced
    )


SETS = {
    definition.name: definition
    for definition in (
        FeatureSet(
            "compact",
            2,
            "The families of eGeMAPS: pitch, loudness, voice quality, formants, spectral balance and timing",
            (*_PROSODY, *_QUALITY, *_FORMANTS, *_BALANCE, "centroid_hz", "mfcc"),
            _summarize_compact,
        ),
        FeatureSet(
            "large",
            2,
            "In the manner of ComParE: 28 statistics of many tracks and of their deltas",
            _LARGE_SET_TRACKS,
            _summarize_large,
        ),
        FeatureSet(
            "prosody",
            1,
            "Pitch, energy, zero crossings, speaking rate and pauses",
            _PROSODY,
            _summarize_prosody,
        ),
        FeatureSet(
            "spectrum",
            2,
            "Formants and the spectrum's shape",
            (*_FORMANTS, *_SHAPE, *_BALANCE),
            _summarize_moments,
        ),
        FeatureSet(
            "quality", 1, "Jitter, shimmer, HNR, H1–H2 and NAQ", (*_QUALITY, "naq"), _summarize_moments
        ),
        FeatureSet(
            "teager", 1, "Teager energy and its three measures of stress", _TEAGER, _summarize_moments
        ),
        *(
            FeatureSet(
                name,
                1,
                f"{TRACKS[name].title}, with deltas",
                (name,),
                partial(_summarize_moments, deltas=True),
            )
            for name in _CEPSTRA
        ),
    )
}


def get_feature_set(name: str) -> FeatureSet:
    if name not in SETS:
        raise EarmarkError(f"There is no feature set {name!r}. Choose from: {', '.join(SETS)}.")
    return SETS[name]
