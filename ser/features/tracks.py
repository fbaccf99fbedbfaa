"""Every frame-level feature, by name. There is one value per 10 ms, which is NaN where there is no voice."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.errors import AudioError
from ser.features import cepstra, quality, rhythm, spectrum, teager
from ser.features.frames import HOP_LENGTH, compute_power_spectrogram, to_decibels
from ser.features.linear_prediction import choose_formant_ceiling, track_formants
from ser.features.pitch import PitchTrack, remove_pitch_outliers, track_pitch
from ser.runtime.progress import Progress, ProgressCallback

MIN_DURATION_S = 0.1
COEFFICIENT_COUNT = 13
MEL_BAND_COUNT = 26
# A long clip is processed in overlapping chunks, to limit memory use.
_CHUNK_FRAMES = 2000
_OVERLAP_FRAMES = 60


class _Chunk:
    """A range of a clip's frames. It caches the intermediate results that several tracks share."""

    def __init__(self, tracks: Tracks, start_frame: int, end_frame: int) -> None:
        self.tracks = tracks
        self.frames = slice(start_frame, end_frame)
        self.waveform: Waveform = tracks.waveform[start_frame * HOP_LENGTH : end_frame * HOP_LENGTH]

    @property
    def f0_hz(self) -> Float32Array:
        return self.tracks.pitch.f0_hz[self.frames]

    @property
    def voiced(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.f0_hz)

    @property
    def loud(self) -> NDArray[np.bool_]:
        return rhythm.find_active_frames(self.tracks["intensity_db"], within_db=19)[self.frames]

    @cached_property
    def power(self) -> Float32Array:
        return compute_power_spectrogram(self.waveform)

    @cached_property
    def formants(self) -> tuple[Float32Array, Float32Array]:
        return track_formants(self.waveform, self.voiced, ceiling_hz=self.tracks.ceiling_hz)

    @cached_property
    def perturbations(self) -> tuple[Float32Array, Float32Array]:
        return quality.compute_jitter_and_shimmer(self.waveform, self.f0_hz)

    @cached_property
    def harmonics_db(self) -> Float32Array:
        """The levels of the second harmonic and of those nearest the formants, relative to the first harmonic."""
        target_hz = np.column_stack([self.f0_hz, 2 * self.f0_hz, self.formants[0]])
        levels = spectrum.compute_harmonic_levels_db(self.power, self.f0_hz, target_hz)
        return levels[:, 1:] - levels[:, :1]

    def compute_at_median_pitch(self, compute: Callable[[Waveform, float], Float32Array]) -> Float32Array:
        """Return `compute(waveform, median_f0_hz)`, with NaN in the unvoiced frames."""
        median_f0_hz = float(np.median(self.f0_hz[self.voiced])) if self.voiced.any() else 100
        values = compute(self.waveform, median_f0_hz)
        values[~self.voiced] = np.nan
        return values


@dataclass(frozen=True)
class TrackDefinition:
    """A track's definition. If the track has several columns, they are numbered from `first_column_number`."""

    title: str
    unit: str
    compute: Callable[[_Chunk], Float32Array]
    first_column_number: int = 1


def _make_cepstral_track(
    title: str, compute_static: Callable[[Float32Array, int], Float32Array]
) -> TrackDefinition:
    return TrackDefinition(
        title, "", lambda chunk: compute_static(chunk.waveform, COEFFICIENT_COUNT), first_column_number=0
    )


def _make_spectral_track(
    title: str, unit: str, compute: Callable[..., Float32Array], *band_hz: float
) -> TrackDefinition:
    return TrackDefinition(title, unit, lambda chunk: compute(chunk.power, *band_hz))


TRACKS = {
    "f0_hz": TrackDefinition("Pitch", "Hz", lambda chunk: chunk.f0_hz),
    "f0_st": TrackDefinition(
        "Pitch above 27.5 Hz", "semitones", lambda chunk: 12 * np.log2(chunk.f0_hz / 27.5)
    ),
    "periodicity": TrackDefinition(
        "Periodicity", "0 to 1", lambda chunk: chunk.tracks.pitch.periodicity[chunk.frames]
    ),
    "intensity_db": TrackDefinition(
        "Intensity", "dB full scale", lambda chunk: rhythm.compute_intensity_db(chunk.waveform)
    ),
    "loudness": _make_spectral_track("Loudness", "", spectrum.compute_loudness),
    "zero_crossings_per_s": TrackDefinition(
        "Zero crossings", "1/s", lambda chunk: rhythm.compute_zero_crossing_rate(chunk.waveform)
    ),
    "formant_hz": TrackDefinition("Formants", "Hz", lambda chunk: chunk.formants[0]),
    "formant_width_hz": TrackDefinition("Formants' bandwidths", "Hz", lambda chunk: chunk.formants[1]),
    "formant_level_db": TrackDefinition(
        "Formants' levels over the first harmonic's",
        "dB",
        lambda chunk: chunk.harmonics_db[:, 1:],
    ),
    "centroid_hz": _make_spectral_track("Spectral centroid", "Hz", spectrum.compute_centroid_hz),
    "spread_hz": _make_spectral_track("Spectral spread", "Hz", spectrum.compute_spread_hz),
    "rolloff_hz": _make_spectral_track("Spectral roll-off (85 %)", "Hz", spectrum.compute_rolloff_hz),
    "flux": _make_spectral_track("Spectral flux", "0 to 1.4", spectrum.compute_flux),
    "flatness_db": _make_spectral_track("Spectral flatness", "dB", spectrum.compute_flatness_db),
    "entropy_bits": _make_spectral_track("Spectral entropy", "bits", spectrum.compute_entropy_bits),
    "alpha_ratio_db": _make_spectral_track("Alpha ratio", "dB", spectrum.compute_alpha_ratio_db),
    "hammarberg_db": _make_spectral_track("Hammarberg index", "dB", spectrum.compute_hammarberg_db),
    "low_slope_db_per_khz": _make_spectral_track(
        "Slope to 500 Hz", "dB/kHz", spectrum.compute_slope_db_per_khz, 0, 500
    ),
    "mid_slope_db_per_khz": _make_spectral_track(
        "Slope, 500 to 1500 Hz", "dB/kHz", spectrum.compute_slope_db_per_khz, 500, 1500
    ),
    "mel_db": TrackDefinition(
        "Mel spectrogram",
        "dB",
        lambda chunk: to_decibels(chunk.power @ cepstra.get_mel_filters(MEL_BAND_COUNT)),
    ),
    "mfcc": _make_cepstral_track("Mel-frequency cepstrum", cepstra.compute_static_mfcc),
    "lfcc": _make_cepstral_track("Linear-frequency cepstrum", cepstra.compute_static_lfcc),
    "cqcc": _make_cepstral_track("Constant-Q cepstrum", cepstra.compute_static_cqcc),
    "gfcc": _make_cepstral_track("Gammatone cepstrum", cepstra.compute_static_gfcc),
    "lpcc": _make_cepstral_track("Linear-prediction cepstrum", cepstra.compute_static_lpcc),
    "plp": _make_cepstral_track("Perceptual linear prediction", cepstra.compute_static_plp),
    "jitter_percent": TrackDefinition("Jitter", "%", lambda chunk: chunk.perturbations[0]),
    "shimmer_percent": TrackDefinition("Shimmer", "%", lambda chunk: chunk.perturbations[1]),
    "hnr_db": TrackDefinition(
        "Harmonics-to-noise ratio", "dB", lambda chunk: quality.compute_hnr_db(chunk.waveform, chunk.loud)
    ),
    "h1_h2_db": TrackDefinition(
        "First harmonic over the second", "dB", lambda chunk: -chunk.harmonics_db[:, 0]
    ),
    "naq": TrackDefinition(
        "Normalised amplitude quotient",
        "",
        lambda chunk: quality.compute_naq(chunk.waveform, chunk.f0_hz),
    ),
    "teager_db": TrackDefinition(
        "Teager energy", "dB", lambda chunk: teager.compute_teager_db(chunk.waveform)
    ),
    "tecc": _make_cepstral_track("Teager energy cepstrum", teager.compute_static_tecc),
    "teo_fm_var_hz": TrackDefinition(
        "TEO-FM-Var", "Hz", lambda chunk: chunk.compute_at_median_pitch(teager.compute_fm_variation_hz)
    ),
    "teo_auto_env": TrackDefinition(
        "TEO-Auto-Env", "0 to 1", lambda chunk: chunk.compute_at_median_pitch(teager.compute_auto_envelope)
    ),
    "teo_cb_auto_env": TrackDefinition(
        "TEO-CB-Auto-Env", "0 to 1", lambda chunk: teager.compute_critical_band_envelope(chunk.waveform)
    ),
}


class Tracks:
    """A clip's tracks. `tracks[name]` is computed on first access, with shape (frame_count,) or (frame_count, n).

    The DC offset of `samples` is removed first. Formants are fitted below `ceiling_hz`, which by default is
    chosen from the clip's bandwidth.
    """

    def __init__(self, samples: Waveform, *, ceiling_hz: int | None = None) -> None:
        if len(samples) < MIN_DURATION_S * SAMPLE_RATE:
            raise AudioError(f"The sound is too short to measure. Give at least {MIN_DURATION_S} s.")
        self.waveform: Waveform = samples - np.float32(samples.mean(dtype=np.float64))
        self._requested_ceiling_hz = ceiling_hz
        self._cache: dict[str, Float32Array] = {}

    def __len__(self) -> int:
        return len(self.waveform) // HOP_LENGTH

    def __getitem__(self, name: str) -> Float32Array:
        self.compute_tracks([name])
        return self._cache[name]

    @cached_property
    def ceiling_hz(self) -> int:
        return self._requested_ceiling_hz or choose_formant_ceiling(self.waveform)

    @cached_property
    def pitch(self) -> PitchTrack:
        return remove_pitch_outliers(track_pitch(self.waveform))

    @property
    def voiced(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.pitch.f0_hz)

    def slice_time(self, start_s: float, end_s: float) -> Tracks:
        """Return the tracks from `start_s` to `end_s`, at least `MIN_DURATION_S` long, reusing computed values."""
        min_frame_count = round(MIN_DURATION_S / rhythm.FRAME_S)
        start_frame = min(round(start_s / rhythm.FRAME_S), len(self) - min_frame_count)
        end_frame = min(max(round(end_s / rhythm.FRAME_S), start_frame + min_frame_count), len(self))
        frames = slice(start_frame, end_frame)
        part = copy(self)
        part.waveform = self.waveform[frames.start * HOP_LENGTH : frames.stop * HOP_LENGTH]
        part.ceiling_hz = self.ceiling_hz
        part.pitch = PitchTrack(*(values[frames] for values in self.pitch))
        part._cache = {name: values[frames] for name, values in self._cache.items()}
        return part

    def compute_tracks(self, names: Iterable[str], progress: ProgressCallback | None = None) -> None:
        """Compute the tracks in `names` in one pass, so that they share intermediate results."""
        parts: dict[str, list[Float32Array]] = {name: [] for name in names if name not in self._cache}
        if not parts:
            return
        for start in range(0, len(self), _CHUNK_FRAMES):
            chunk_start = max(start - _OVERLAP_FRAMES, 0)
            chunk = _Chunk(self, chunk_start, min(start + _CHUNK_FRAMES + _OVERLAP_FRAMES, len(self)))
            for name, values in parts.items():
                values.append(TRACKS[name].compute(chunk)[start - chunk_start :][:_CHUNK_FRAMES])
            if progress:
                progress(Progress(chunk.frames.stop, len(self)))
        self._cache |= {name: np.concatenate(values, dtype=np.float32) for name, values in parts.items()}

    def compute_columns(self, names: Iterable[str]) -> dict[str, Float32Array]:
        """Return the tracks in `names` as named columns, such as `f0_hz` and `mfcc_3`."""
        names = list(names)
        self.compute_tracks(names)
        columns = {}
        for name in names:
            if self[name].ndim == 1:
                columns[name] = self[name]
            else:
                columns |= {
                    f"{name}_{number}": column
                    for number, column in enumerate(self[name].T, TRACKS[name].first_column_number)
                }
        return columns
