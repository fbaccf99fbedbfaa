"""Measures a live voice from its last few seconds."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ser.analysis.opening_emotion import classify_opening_emotion
from ser.analysis.results import Emotion
from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.features.frames import HOP_LENGTH
from ser.features.linear_prediction import track_formants
from ser.features.pitch import remove_pitch_outliers, track_pitch
from ser.features.tracks import MIN_DURATION_S, Tracks
from ser.models.bundle import ModelBundle

_EMOTION_WINDOW_S = 2.5
_PITCH_WINDOW_S = 1.2
_PEAK_HALF_LIFE_S = 60
# The frames at either end extend past the audio, and are dropped.
_EDGE_FRAMES = 3
# The latest frames may change with the audio that follows, and are measured again.
_REVISED_FRAMES = 12


class LiveFrames(NamedTuple):
    """Measurements every 10 ms from frame `first_index`, NaN where unvoiced. `formant_hz` has F1 and F2."""

    first_index: int
    f0_hz: Float32Array
    formant_hz: Float32Array


@dataclass(frozen=True, eq=False)
class LiveBuffer:
    """The latest audio, which ends at sample `end_index`. That index and the length are multiples of the frame hop."""

    waveform: Waveform = field(default_factory=lambda: np.zeros(0, np.float32))
    end_index: int = 0
    peak_amplitude: float = 1e-12  # decays with `_PEAK_HALF_LIFE_S`

    def append_chunk(self, start_index: int, chunk: Waveform) -> LiveBuffer:
        """Return a buffer with `chunk` appended. If `start_index` leaves a gap, the earlier audio is dropped."""
        buffer = np.concatenate([self.waveform, chunk]) if start_index == self.end_index else chunk
        peak_amplitude = max(
            self.peak_amplitude * 0.5 ** (len(chunk) / SAMPLE_RATE / _PEAK_HALF_LIFE_S),
            float(np.abs(chunk).max()),
        )
        return LiveBuffer(
            buffer[-int(_EMOTION_WINDOW_S * SAMPLE_RATE) :], start_index + len(chunk), peak_amplitude
        )

    def measure_frames(self, previous_frame_count: int, ceiling_hz: int) -> LiveFrames | None:
        """Return the buffered frames after the first `previous_frame_count`, measured as in `Tracks`."""
        recent = self.waveform[-int(_PITCH_WINDOW_S * SAMPLE_RATE) :]
        if len(recent) < MIN_DURATION_S * SAMPLE_RATE:
            return None
        tracks = Tracks(recent)
        offset = (self.end_index - len(recent)) // HOP_LENGTH
        tracks.pitch = remove_pitch_outliers(track_pitch(tracks.waveform, reference_peak=self.peak_amplitude))
        new_frames = slice(
            max(min(previous_frame_count - offset, len(tracks)) - _REVISED_FRAMES, _EDGE_FRAMES),
            len(tracks) - _EDGE_FRAMES,
        )
        voiced = np.zeros(len(tracks), bool)
        voiced[new_frames] = tracks.voiced[new_frames]
        formant_hz, _ = track_formants(tracks.waveform, voiced, ceiling_hz=ceiling_hz)
        return LiveFrames(
            offset + new_frames.start, tracks.pitch.f0_hz[new_frames], formant_hz[new_frames, :2]
        )

    def classify_emotion(self, bundle: ModelBundle) -> Emotion | None:
        """Return the emotion of the buffered audio, or None if it has no speech."""
        return classify_opening_emotion(Recording("The microphone", (self.waveform,)), bundle)
