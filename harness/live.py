"""Streams audio to the Live page's WebSocket in the browser's message format."""

import numpy as np

from ser.audio.decode import SAMPLE_RATE

CHUNK_SAMPLES = 640
CHUNK_S = CHUNK_SAMPLES / SAMPLE_RATE


def iter_audio_messages(samples):
    """Yield one message per chunk: a 4-byte sample offset, then 16-bit PCM, both little-endian."""
    pcm = (samples * 32767).astype("<i2")
    for offset in range(0, len(pcm) - CHUNK_SAMPLES + 1, CHUNK_SAMPLES):
        yield offset.to_bytes(4, "little") + pcm[offset : offset + CHUNK_SAMPLES].tobytes()


def compute_track_agreement(rows, tracks):
    """Return the percentage of frames on which live `rows` (keyed by frame) and offline `tracks` agree, shape (4,).

    The entries are voicing, pitch, F1 and F2. The last three use frames voiced in both, with a tolerance of 1 %.
    """
    live = np.array(list(rows.values()))
    offline = np.column_stack([tracks["f0_hz"], tracks["formant_hz"][:, :2]])
    offline = np.nan_to_num(offline[list(rows)])
    both_voiced = (live[:, 0] > 0) & (offline[:, 0] > 0)
    is_close = np.abs(live[both_voiced] - offline[both_voiced]) <= 0.01 * offline[both_voiced]
    return 100 * np.array([np.mean((live[:, 0] > 0) == (offline[:, 0] > 0)), *is_close.mean(axis=0)])
