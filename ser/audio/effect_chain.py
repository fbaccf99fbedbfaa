"""A chain of audio effects, applied in the order in which they occur between a speaker and a listener."""

from dataclasses import dataclass

import numpy as np

from ser.array_types import Waveform
from ser.audio import cleanup, effects
from ser.audio.shift import shift_pitch, time_stretch


@dataclass(frozen=True)
class EffectChain:
    """Effects to apply. `snr_db` adds white noise at that ratio; `denoiser` is one of `cleanup.DENOISERS`."""

    remove_silence: bool = False
    semitones: float = 0
    tempo: float = 1
    replay: bool = False
    snr_db: float | None = None
    phone: bool = False
    denoiser: str | None = None

    def apply(self, waveform: Waveform) -> Waveform:
        if self.remove_silence:
            waveform = cleanup.remove_silence(waveform)
        waveform = shift_pitch(waveform, self.semitones)
        if self.tempo != 1:
            waveform = time_stretch(waveform, round(len(waveform) / self.tempo))
        if self.replay:
            waveform = effects.simulate_replay(waveform)
        if self.snr_db is not None:
            noise = np.random.default_rng(0).standard_normal(len(waveform), np.float32)
            waveform = effects.add_noise(waveform, noise, snr_db=self.snr_db)
        if self.phone:
            waveform = effects.simulate_phone_line(waveform)
        return cleanup.denoise(waveform, self.denoiser) if self.denoiser else waveform
