"""Formats the acoustic features of recordings as CSV."""

from collections.abc import Iterable, Iterator

import numpy as np

from ser.array_types import Waveform
from ser.audio.channels import find_voices
from ser.audio.decode import Recording
from ser.audio.spans import Span
from ser.audio.speech import compute_active_level, compute_envelope
from ser.corpora.spreadsheet import format_csv_line
from ser.errors import AudioError, NoSpeechError
from ser.features.rhythm import FRAME_S
from ser.features.sets import FeatureSet, get_feature_set
from ser.features.tracks import MIN_DURATION_S, Tracks

_ROWS_PER_BLOCK = 5000


def select_distinct_channels(recording: Recording) -> dict[int, Waveform]:
    """Return each voice's channel by index. Ordinary stereo gives one, and audio without speech its loudest."""
    channels = recording.channels
    full_span = Span(0, recording.duration_s)
    if recording.duration_s < MIN_DURATION_S:
        raise AudioError(
            f"{recording.name} is too short to measure. Give at least {MIN_DURATION_S} s of sound."
        )
    if len(channels) == 1:
        return {0: channels[0]}
    try:
        return {voice.channel: full_span.slice_waveform(voice.waveform) for voice in find_voices(recording)}
    except NoSpeechError:
        loudest_index = int(
            np.argmax([compute_active_level(compute_envelope(waveform)) for waveform in channels])
        )
        return {loudest_index: full_span.slice_waveform(channels[loudest_index])}


def _build_table(tracks: Tracks, features: FeatureSet, *, frames: bool) -> tuple[list[str], np.ndarray]:
    """Return column names and rows: one row of statistics, or with `frames` one row of track values for each frame."""
    if frames:
        columns = {"time_s": np.arange(len(tracks)) * FRAME_S} | tracks.compute_columns(features.tracks)
        return list(columns), np.column_stack(list(columns.values()))
    statistics = features.statistics(tracks)
    return list(statistics), np.array([list(statistics.values())])


def build_channel_tables(
    set_name: str, frames: bool, recording: Recording
) -> dict[int, tuple[list[str], np.ndarray]]:
    """Return the column names and rows of each distinct channel, by channel index."""
    channels = select_distinct_channels(recording).items()
    return {
        index: _build_table(Tracks(waveform), get_feature_set(set_name), frames=frames)
        for index, waveform in channels
    }


def format_csv_header(columns: Iterable[str]) -> str:
    return ",".join(["file", "channel", "set", *columns]) + "\n"


def format_csv_rows(name: str, channel: int, features: FeatureSet, rows: np.ndarray) -> Iterator[str]:
    """Yield blocks of CSV lines. An undefined value is an empty cell."""
    row_prefix = format_csv_line([name, channel, features.label])
    row_format = ",%.6g" * rows.shape[1] + "\n"
    for block in np.array_split(rows, 1 + len(rows) // _ROWS_PER_BLOCK):
        yield "".join(row_prefix + (row_format % tuple(row)).replace("nan", "") for row in block.tolist())


def to_feature_csv(name: str, channel: int, tracks: Tracks, features: FeatureSet, *, frames: bool) -> bytes:
    columns, rows = _build_table(tracks, features, frames=frames)
    return "".join([format_csv_header(columns), *format_csv_rows(name, channel, features, rows)]).encode()
