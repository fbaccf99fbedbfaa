"""Names for the float32 arrays that the library passes around. They document intent; a type checker sees one type."""

import numpy as np
from numpy.typing import NDArray

Float32Array = NDArray[np.float32]
# Audio samples from -1 to 1, at 16 kHz unless a parameter says otherwise.
Waveform = Float32Array
# Shape (layout.size,) for one window or clip, or (row_count, layout.size) for several.
Embedding = Float32Array
# Unnormalised log-probabilities, shape (row_count, class_count).
Logits = Float32Array
