"""Linear prediction, and formant tracking from its poles."""

import numpy as np
import scipy
import soxr
from numpy.typing import NDArray

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.features.frames import HOP_LENGTH, compute_power_spectrogram, frame, pre_emphasise

CEILING_HZ = 5500
TELEPHONE_CEILING_HZ = 3400
FORMANT_COUNT = 3
_MARGIN_HZ = 50
# A ratio of band powers. Microphones with weak treble are above it, and telephone lines below.
_EMPTY_BAND_THRESHOLD = 1e-3


def compute_autocorrelation(windowed: Float32Array, order: int) -> NDArray[np.float64]:
    """Return each frame's autocorrelation at lags 0 to `order`."""
    frames = np.asarray(windowed, np.float64)
    frame_length = frames.shape[1]
    return np.column_stack(
        [np.vecdot(frames[:, lag:], frames[:, : frame_length - lag]) for lag in range(order + 1)]
    )


def compute_inverse_filter(autocorrelation: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the coefficients [1, a1, …] that whiten each frame, from its `autocorrelation`."""
    order = autocorrelation.shape[1] - 1
    index = np.arange(order)
    # Diagonal loading keeps the system solvable for silence and pure tones.
    loading = (1e-10 * autocorrelation[:, :1, None] + 1e-20) * np.eye(order)
    matrices = autocorrelation[:, np.abs(index[:, None] - index)] + loading
    predictor = np.linalg.solve(matrices, autocorrelation[:, 1:, None])[..., 0]
    return np.insert(-predictor, 0, 1, axis=1)


def compute_lpc_cepstra(autocorrelation: NDArray[np.float64], coefficient_count: int) -> Float32Array:
    """Return the cepstrum of each frame's all-pole model. The first coefficient is its log gain."""
    coefficients = compute_inverse_filter(autocorrelation)
    gain = np.maximum(np.vecdot(coefficients, autocorrelation), 1e-20)[:, None]
    cepstra = scipy.fft.irfft(np.log(gain / np.abs(scipy.fft.rfft(coefficients, 256)) ** 2))[
        :, :coefficient_count
    ]
    return np.asarray(cepstra, np.float32)


def choose_formant_ceiling(waveform: Waveform) -> int:
    """Return `TELEPHONE_CEILING_HZ` if `waveform` has no power above the telephone band, else `CEILING_HZ`.

    With the higher ceiling, five resonances would be fitted within the telephone band, and would be too low.
    """
    power = compute_power_spectrogram(waveform, hop=max(HOP_LENGTH, len(waveform) // 300)).sum(axis=0)
    bins_hz = np.linspace(0, SAMPLE_RATE / 2, len(power))
    in_band_power, out_of_band_power = (
        power[(low_hz < bins_hz) & (bins_hz < low_hz + 1000)].sum() for low_hz in (2200, 4300)
    )
    return TELEPHONE_CEILING_HZ if out_of_band_power < _EMPTY_BAND_THRESHOLD * in_band_power else CEILING_HZ


def track_formants(
    waveform: Waveform, voiced: NDArray[np.bool_], *, ceiling_hz: int = CEILING_HZ
) -> tuple[Float32Array, Float32Array]:
    """Return formant frequencies and bandwidths in Hz, each (frame_count, FORMANT_COUNT), NaN where not `voiced`.

    Five resonances are fitted below `ceiling_hz`, a multiple of 50: 5000 suits men, 5500 women and 8000 children.
    Only three are fitted within the telephone band.
    """
    rate = 2 * ceiling_hz
    order = 6 if ceiling_hz <= TELEPHONE_CEILING_HZ else 10
    hop = HOP_LENGTH * rate // SAMPLE_RATE
    frame_length = rate // 20
    resampled = soxr.resample(np.pad(waveform, (0, HOP_LENGTH)), SAMPLE_RATE, rate)
    emphasised = pre_emphasise(resampled, float(np.exp(-2 * np.pi * _MARGIN_HZ / rate)))
    window = np.exp(-48 * np.linspace(-0.5, 0.5, frame_length) ** 2)
    coefficients = compute_inverse_filter(
        compute_autocorrelation(frame(emphasised, frame_length, hop)[np.flatnonzero(voiced)] * window, order)
    )

    companions = np.tile(np.eye(order, k=-1, dtype=np.float32), (len(coefficients), 1, 1))
    companions[:, 0] = -coefficients[:, 1:]
    poles = np.linalg.eigvals(companions)
    centres_hz = np.angle(poles) * rate / (2 * np.pi)
    is_resonant = (centres_hz > _MARGIN_HZ) & (centres_hz < ceiling_hz - _MARGIN_HZ)
    bandwidths_hz = -np.log(np.abs(poles) + 1e-9) * rate / np.pi
    resonances = np.where(is_resonant, [centres_hz, bandwidths_hz], np.nan)
    tracks = np.full((2, len(voiced), FORMANT_COUNT), np.nan, np.float32)
    tracks[:, voiced] = np.take_along_axis(
        resonances, np.argsort(resonances[:1])[..., :FORMANT_COUNT], axis=2
    )
    return tracks[0], tracks[1]
