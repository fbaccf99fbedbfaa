"""Splitting a long clip for the steps whose memory would otherwise grow with its duration."""

import math

import numpy as np

from ser.audio.decode import SAMPLE_RATE

MAX_SEGMENT_S = 30
MAX_SEGMENT_SAMPLES = MAX_SEGMENT_S * SAMPLE_RATE


def split_segments(clip: np.ndarray, max_length: int = MAX_SEGMENT_SAMPLES) -> list[np.ndarray]:
    """Split `clip` along its first axis into the fewest near-equal segments of at most `max_length`."""
    return np.array_split(clip, max(1, math.ceil(len(clip) / max_length)))
