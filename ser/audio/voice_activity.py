"""The Silero voice-activity detector, at 8 kHz. `training.speech_detector` builds its file."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser.array_types import Float32Array, Waveform
from ser.runtime.onnx_session import InferenceSession, create_session

VAD_MODEL_FILE = Path(__file__).with_name("silero-8k.onnx")
VAD_SAMPLE_RATE = 8_000
_STEP_LENGTH = 256
_CONTEXT_LENGTH = 32
INPUT_LENGTH = _CONTEXT_LENGTH + _STEP_LENGTH
STATE_SHAPE = (1, 1, 128)
_BATCH_STEPS = 512


def detect_voice_activity(waveform: Waveform) -> Float32Array:
    """Return the speech probability of each whole 32 ms step. `waveform` is at 8 kHz, and at least one step long."""
    steps = sliding_window_view(np.pad(waveform, (_CONTEXT_LENGTH, 0)), INPUT_LENGTH)[::_STEP_LENGTH]
    hidden = cell = np.zeros(STATE_SHAPE, np.float32)
    probabilities = []
    for start in range(0, len(steps), _BATCH_STEPS):
        inputs = {"steps": steps[start : start + _BATCH_STEPS].copy(), "hidden": hidden, "cell": cell}
        probability, hidden, cell = _get_session().run(None, inputs)
        probabilities.append(probability)
    return np.concatenate(probabilities).ravel()


@cache
def _get_session() -> InferenceSession:
    return create_session(VAD_MODEL_FILE, thread_count=1)
