"""Decodes the audio that a caller passes to the library: a path, a file's bytes or an array."""

import io
import os
from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ser.audio.decode import DEFAULT_LIMITS, DecodeLimits, Recording, Source, decode
from ser.errors import AudioError, PastLimitError

type AudioInput = Source | ArrayLike

_MIN_RATE = 1000
_MAX_RATE = 768_000


def decode_audio_input(
    audio: AudioInput,
    rate: float | None = None,
    *,
    name: str | None = None,
    limits: DecodeLimits = DEFAULT_LIMITS,
) -> Recording:
    """Decode a path, a file's bytes, or an array of samples at `rate` Hz.

    An array holds floats, int16 or int32. If it has two dimensions, the shorter axis is the channels.
    """
    if isinstance(audio, bytes | str | os.PathLike):
        if rate is not None:
            raise AudioError(
                f"A file has its own rate. Give rate= only with an array of samples, got {rate=}."
            )
        return decode(audio, name=name, limits=limits)
    from scipy.io import wavfile

    array = np.asarray(audio)
    name = name or "The array"
    is_float = array.dtype.kind == "f"
    if array.ndim not in (1, 2) or not array.size or not (is_float or array.dtype in (np.int16, np.int32)):
        raise AudioError(
            "Give a file, its bytes, or samples as floats, int16 or int32, in one or two dimensions; "
            f"got {array.dtype} of shape {array.shape}."
        )
    if not isinstance(rate, Real) or not _MIN_RATE <= rate <= _MAX_RATE:
        raise AudioError(
            f"Give the samples' rate in hertz, from {_MIN_RATE:,} to {_MAX_RATE:,}, such as rate=16000; got {rate=}."
        )
    frames = array.reshape(len(array), -1)
    if frames.shape[1] > len(frames):
        frames = frames.T
    if len(frames) > rate * limits.max_duration_s or frames.shape[1] > limits.max_channels:
        raise PastLimitError(
            f"{name} is over the limit of {limits.max_duration_s / 60:g} minutes or {limits.max_channels} channels."
        )
    file = io.BytesIO()
    wavfile.write(file, round(rate), frames.astype(np.float32) if is_float else frames)
    return decode(file.getvalue(), name=name, limits=replace(limits, max_bytes=2**62))
