"""The antiphase headphone test of Woods, Siegel, Traer and McDermott (2017).

One of three tones is 6 dB quieter, and another has opposite phase in the two channels. On loudspeakers the
antiphase tone cancels out and sounds the quietest.
"""

from itertools import permutations

import numpy as np

from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.crowd.questions import Question

QUESTION = Question(
    "quietest",
    "Headphone test",
    "Which of the three tones was the quietest?",
    {"1": "First", "2": "Second", "3": "Third"},
)
TRIALS = [{"quietest": quietest, "antiphase": antiphase} for quietest, antiphase in permutations("123", 2)]
MIN_CORRECT_COUNT = 5
MAX_ATTEMPTS = 2
_TONE_HZ = 200
_TONE_S = 1.0
_RAMP_S = 0.1
_GAP_S = 0.5
_AMPLITUDE = 0.3
DURATION_S = 3 * _TONE_S + 2 * _GAP_S


def synthesize_tones(trial: dict[str, str]) -> bytes:
    """Return the stereo WAV file for one of `TRIALS`."""
    time_s = np.arange(round(_TONE_S * SAMPLE_RATE)) / SAMPLE_RATE
    ramp = np.sin(np.pi / 2 * np.minimum(1, np.minimum(time_s, _TONE_S - time_s) / _RAMP_S)) ** 2
    tone = _AMPLITUDE * ramp * np.sin(2 * np.pi * _TONE_HZ * time_s)
    gains = {trial["quietest"]: (0.5, 0.5), trial["antiphase"]: (1, -1)}
    first, second, third = (np.outer(gains.get(position, (1, 1)), tone) for position in "123")
    gap = np.zeros((2, round(_GAP_S * SAMPLE_RATE)))
    return to_wav(np.hstack([first, gap, second, gap, third], dtype=np.float32))
