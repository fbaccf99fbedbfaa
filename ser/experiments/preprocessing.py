"""The preprocessing before feature extraction: a test condition, followed by the clean-up."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ser.array_types import Waveform
from ser.audio import cleanup, effects
from ser.audio.decode import SAMPLE_RATE
from ser.audio.shift import shift_pitch
from ser.experiments.conditions import NOISE_SNR_DB
from ser.experiments.segments import split_segments
from ser.features.frames import pre_emphasise


def _add_pink_noise(waveform: Waveform) -> Waveform:
    """Add pink noise, seeded by `waveform` so that every method gets the same input."""
    size = fft.next_fast_len(len(waveform), real=True)
    white = np.random.default_rng(zlib.crc32(waveform.tobytes())).standard_normal(size, np.float32)
    slope = np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE), 50) ** -0.5
    return effects.add_noise(waveform, fft.irfft(fft.rfft(white) * slope, size), snr_db=NOISE_SNR_DB)


CONDITION_EFFECTS: dict[str, Callable[[Waveform], Waveform]] = {
    "clean": lambda waveform: waveform,
    "noisy": _add_pink_noise,
    "phone": effects.simulate_phone_line,
}


@dataclass(frozen=True)
class Preprocessing:
    """The preprocessing steps, in the order in which they run. The defaults leave a waveform unchanged."""

    semitones: int = 0
    condition: str = "clean"
    denoise: str = "none"
    remove_silence: bool = False
    normalise: bool = False
    pre_emphasis: bool = False

    def __call__(self, waveform: Waveform) -> Waveform:
        waveform = CONDITION_EFFECTS[self.condition](shift_pitch(waveform, self.semitones))
        if self.denoise != "none":
            waveform = np.concatenate(
                [cleanup.denoise(segment, self.denoise) for segment in split_segments(waveform)]
            )
        if self.remove_silence:
            waveform = cleanup.remove_silence(waveform)
        if self.normalise:
            waveform = cleanup.normalise(waveform)
        return pre_emphasise(waveform) if self.pre_emphasis else waveform
