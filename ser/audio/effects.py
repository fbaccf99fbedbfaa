"""Simulates transmission channels: rooms, noise, phone lines, codecs and loudspeakers."""

from typing import Any

import numpy as np
import soxr
from scipy import signal

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import compress_audio

_PHONE_RATE = 8_000
_PHONE_BAND = signal.butter(4, (300, 3400), "bandpass", fs=_PHONE_RATE, output="sos")
_MU = 255

CODECS: dict[str, dict[str, Any]] = {
    "opus": {"codec": "libopus", "container": "ogg"},
    "mp3": {"codec": "libmp3lame", "container": "mp3"},
    "aac": {"codec": "aac", "container": "adts"},
}


def _match_length_and_peak(processed: np.ndarray, original: Waveform) -> Waveform:
    """Return `processed` with the length and the peak amplitude of `original`."""
    processed = np.pad(processed[: len(original)], (0, max(0, len(original) - len(processed))))
    return np.asarray(processed * (np.abs(original).max() / max(np.abs(processed).max(), 1e-12)), np.float32)


def simulate_narrowband(waveform: Waveform) -> Waveform:
    """Resample `waveform` to 8 kHz and back."""
    downsampled = soxr.resample(waveform, SAMPLE_RATE, _PHONE_RATE)
    return _match_length_and_peak(soxr.resample(downsampled, _PHONE_RATE, SAMPLE_RATE), waveform)


def simulate_phone_line(waveform: Waveform) -> Waveform:
    """Simulate a landline: 300–3400 Hz, sampled at 8 kHz in 8-bit μ-law."""
    band = signal.sosfilt(_PHONE_BAND, soxr.resample(waveform, SAMPLE_RATE, _PHONE_RATE))
    band *= 0.5 / max(np.abs(band).max(), 1e-12)
    quantized = np.round(127 * np.log1p(_MU * np.abs(band)) / np.log1p(_MU))
    expanded = np.sign(band) * np.expm1(quantized / 127 * np.log1p(_MU)) / _MU
    return _match_length_and_peak(soxr.resample(expanded, _PHONE_RATE, SAMPLE_RATE), waveform)


def add_noise(waveform: Waveform, noise: Waveform, *, snr_db: float) -> Waveform:
    """Add `noise`, looped as needed, `snr_db` below the clip's mean power."""
    noise = np.resize(noise, len(waveform))
    gain = waveform.std() / np.maximum(noise.std(), 1e-12) * 10 ** (-snr_db / 20)
    return np.asarray(waveform + gain * noise, np.float32)


def apply_impulse_responses(waveform: Waveform, *responses: Float32Array) -> Waveform:
    """Convolve `waveform` with each impulse response in turn. A replay has three: loudspeaker, room, microphone."""
    for response in responses:
        delay = int(np.abs(response).argmax())
        waveform = _match_length_and_peak(signal.oaconvolve(waveform, response)[delay:], waveform)
    return waveform


def simulate_replay(waveform: Waveform) -> Waveform:
    """Simulate a small loudspeaker, with no bass and two resonances, in a room with 0.4 s of reverberation."""
    impulse = signal.unit_impulse(SAMPLE_RATE // 20)
    loudspeaker = signal.sosfilt(
        signal.butter(3, (450, 5500), "bandpass", fs=SAMPLE_RATE, output="sos"), impulse
    )
    for peak_hz in (1100, 2900):
        loudspeaker += 2 * signal.lfilter(*signal.iirpeak(peak_hz, 6, fs=SAMPLE_RATE), loudspeaker)
    decay = np.geomspace(1, 1e-3, int(0.4 * SAMPLE_RATE))
    noise = np.random.default_rng(0).standard_normal(len(decay))
    room = signal.unit_impulse(len(decay)) + 0.04 * decay * noise
    return apply_impulse_responses(waveform, loudspeaker, room)


def apply_codec(waveform: Waveform, codec: str, *, bit_rate: int) -> Waveform:
    """Encode `waveform` with `codec`, a key of `CODECS`, and decode it again."""
    return _match_length_and_peak(
        decode(compress_audio(waveform, bit_rate=bit_rate, **CODECS[codec])).channels[0], waveform
    )
