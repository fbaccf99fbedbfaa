"""Window functions that taper a frame."""

from functools import cache

import numpy as np

from ser.array_types import Float32Array


@cache
def get_hann_window(length: int) -> Float32Array:
    """Return the periodic Hann window. The array is cached, so callers must not modify it."""
    return np.hanning(length + 1)[:-1].astype(np.float32)
