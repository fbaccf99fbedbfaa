"""The speech that the product would extract from each clip of a set."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ser.array_types import Waveform
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.audio.speech import normalise
from ser.audio.speech_windows import MIN_SPEECH_S
from ser.errors import NoSpeechError
from training.cache import cached
from training.data import sets
from training.processes import map_in_processes


def extract_speech(waveform: Waveform) -> Waveform:
    """Return the speech in `waveform`, or an empty array if none is detected."""
    try:
        return find_voices(Recording("clip", (waveform,)))[0].extract_speech()
    except NoSpeechError:
        return np.zeros(0, np.float32)


def extract_row_speech(data_directory: Path, row: dict[str, Any]) -> np.ndarray:
    """Return the float16 speech waveform for one `row` of a plan."""
    waveform = sets.generate_waveform(data_directory, row)
    skip_detection = row["set"] == "sounds-whole" and len(waveform) > MIN_SPEECH_S * SAMPLE_RATE
    speech_waveform = normalise(waveform) if skip_detection else extract_speech(waveform)
    return speech_waveform[: int(sets.FULL_DURATION_S * SAMPLE_RATE)].astype(np.float16)


@cached
def extract_set_speech(data_directory: Path, name: str) -> list[np.ndarray]:
    """Return a float16 speech waveform for each row in the plan of the set `name`."""
    return map_in_processes(
        partial(extract_row_speech, data_directory),
        sets.build_plan(data_directory, name).to_dict("records"),
        name,
    )
