"""Simulates the voices that the corpora lack: children's emotional speech, and whispers."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE

# Maps the speaker's sex to the ranges of the formant ratio and of the pitch ratio.
_CHILD_RATIOS = {"m": ((1.28, 1.48), (1.8, 2.4)), "f": ((1.12, 1.3), (1.1, 1.45))}
_ADULT_RATIOS = ((0.9, 1.04), (0.85, 1.1))
_PITCH_RANGE_HZ = (70, 600)
_FRAME_LENGTH = 400
_PREDICTION_ORDER = 18


def change_vocal_tract(waveform: Waveform, sex: str, rng: Generator, *, to_child: bool) -> Waveform:
    """Scale the formants and the pitch with Praat, to those of a child or of another adult of `sex`."""
    import parselmouth

    formant_ratio, pitch_ratio = (
        rng.uniform(*bounds) for bounds in (_CHILD_RATIOS[sex] if to_child else _ADULT_RATIOS)
    )
    parselmouth.praat.run(f"random_initializeWithSeedUnsafelyButPredictably: {rng.integers(2**31)}")
    sound = parselmouth.Sound(waveform, SAMPLE_RATE)
    changed = parselmouth.praat.call(
        sound, "Change speaker", *_PITCH_RANGE_HZ, formant_ratio, pitch_ratio, 1, 1
    )
    return np.asarray(changed.values[0], np.float32)


def simulate_whisper(waveform: Waveform, rng: Generator) -> Waveform:
    """Replace the voice source with noise, through WORLD's spectral envelope or a linear predictor's.

    As in a real whisper, the formants rise, the low frequencies fall, and vowels are hardly louder than consonants.
    """
    compute_envelope = _compute_world_envelope if rng.random() < 0.5 else _compute_prediction_envelope
    magnitude = compute_envelope(waveform)
    frequencies_hz = np.linspace(0, SAMPLE_RATE / 2, len(magnitude))[:, None]
    cutoff_hz = rng.uniform(400, 1100)
    magnitude *= frequencies_hz**2 / (frequencies_hz**2 + cutoff_hz**2)
    magnitude *= (1 + frequencies_hz / 1000) ** rng.uniform(0, 0.8)
    levels = np.linalg.norm(magnitude, axis=0)
    magnitude *= (levels + 0.05 * levels.max()) ** -rng.uniform(0, 0.4)
    phases = np.exp(2j * np.pi * rng.random(magnitude.shape))
    whisper = signal.istft(
        magnitude * phases, nperseg=_FRAME_LENGTH, noverlap=_FRAME_LENGTH * 4 // 5, nfft=1024
    )[1]
    whisper = soxr.resample(whisper, SAMPLE_RATE * rng.uniform(1, 1.12), SAMPLE_RATE)
    return np.asarray(0.05 * whisper / whisper.std(), np.float32)


def _compute_world_envelope(waveform: Waveform) -> np.ndarray:
    """Return magnitudes every 5 ms, shape (513, frame_count)."""
    import pyworld

    samples = waveform.astype(np.float64)
    return np.sqrt(pyworld.cheaptrick(samples, *pyworld.dio(samples, SAMPLE_RATE), SAMPLE_RATE).T)


def _compute_prediction_envelope(waveform: Waveform) -> np.ndarray:
    """Return magnitudes every 5 ms, shape (513, frame_count)."""
    from scipy.linalg import solve_toeplitz

    spectra = signal.stft(waveform, nperseg=_FRAME_LENGTH, noverlap=_FRAME_LENGTH * 4 // 5, nfft=1024)[2]
    correlations = np.fft.irfft(np.abs(spectra.T.astype(complex)) ** 2 + 1e-14)[:, : _PREDICTION_ORDER + 1]
    # The lag window widens the resonances, so that none follows a harmonic.
    correlations *= np.exp(-0.5 * (2 * np.pi * 90 * np.arange(_PREDICTION_ORDER + 1) / SAMPLE_RATE) ** 2)
    predictors = np.array([np.r_[1, -solve_toeplitz(row[:-1], row[1:])] for row in correlations])
    gains = np.sqrt((predictors * correlations).sum(axis=1))
    return np.asarray(gains / np.abs(np.fft.rfft(predictors, 1024)).T)
