"""Reads the speaker turns of NIST RTTM files."""

import re
from collections import defaultdict
from typing import NamedTuple
from urllib.parse import unquote

from ser.corpora.formats.tiers import SPAN_TIER, AnnotatedRecording, Interval, Tier
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.sources import CorpusError
from ser.corpora.speaker_names import is_local_speaker
from ser.corpora.text_parsing import decode_text, iter_lines, parse_seconds

_MISSING = "<NA>"
# Earmark's export puts this and the percent-encoded speaker in the orthography field, which turns leave unused.
EXACT_NAME_PREFIX = "name="
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_SCORE = re.compile(rf"<?NA>?|{_NUMBER.pattern}", re.IGNORECASE)
_LETTERED_CHANNELS = {"A": "1", "B": "2"}


class _Turn(NamedTuple):
    interval: Interval
    channel_number: int | None
    speaker: str
    is_exact: bool


def read_rttm(data: bytes, name: str, ignored: IgnoredItems) -> list[AnnotatedRecording]:
    """Return the turns of each file id, with one tier for each speaker and channel."""
    turns_by_file = defaultdict(list)
    for line_number, line in enumerate(iter_lines(decode_text(data, name)), 1):
        fields = line.split()
        if not fields or fields[0].startswith(";;"):
            continue
        if fields[0].upper() == "SPEAKER":
            file_id, turn = _parse_turn(fields, f"Line {line_number} of {name}")
            turns_by_file[file_id].append(turn)
        else:
            ignored.add(1, "line", "of another type than SPEAKER", name)
    return [
        AnnotatedRecording(_build_tiers(turns), {file_id: 0}, any(turn.is_exact for turn in turns))
        for file_id, turns in turns_by_file.items()
    ] or [AnnotatedRecording([])]


def _parse_turn(fields: list[str], location: str) -> tuple[str, _Turn]:
    times_end = _find_times_end(fields)
    if len(fields) < times_end + 3:
        raise CorpusError(f"{location} has {len(fields)} fields and no speaker. An RTTM line has 10.")
    *file_id, channel, start, duration = fields[1:times_end]
    speaker = _parse_speaker(fields[times_end + 2 :])
    if is_exact := fields[times_end].startswith(EXACT_NAME_PREFIX):
        speaker = unquote(fields[times_end].removeprefix(EXACT_NAME_PREFIX))
    channel = _LETTERED_CHANNELS.get(channel, channel)
    if not re.fullmatch(rf"\d\d?|{_MISSING}", channel):
        raise CorpusError(f"{location} gives the channel as {channel}. Count channels from 1.")
    start_s = parse_seconds(start, "the start", location, allow_negative=True)
    end_s = round(start_s + parse_seconds(duration, "the duration", location), 6)
    channel_number = None if channel == _MISSING else int(channel)
    return " ".join(file_id), _Turn(Interval(start_s, end_s), channel_number, speaker, is_exact)


def _parse_speaker(fields: list[str]) -> str:
    """Return the name at the start of `fields`. A confidence and a lookahead may follow it."""
    for _ in range(2):
        if len(fields) > 1 and _SCORE.fullmatch(fields[-1]) and not is_local_speaker(" ".join(fields)):
            fields = fields[:-1]
    return " ".join(fields).replace(_MISSING, "").strip()


def _find_times_end(fields: list[str]) -> int:
    """Return the index of the field after the duration. Tools write file ids with spaces, which shift it from 5."""
    is_exact = len(fields) > 5 and fields[5].startswith(EXACT_NAME_PREFIX)
    indices = (
        index
        for index in range(5, len(fields))
        if fields[index] in (_MISSING, "NA") and all(map(_NUMBER.fullmatch, fields[index - 2 : index]))
    )
    return 5 if is_exact else next(indices, 5)


def _build_tiers(turns: list[_Turn]) -> list[Tier]:
    channel_numbers = {turn.channel_number for turn in turns}
    # Diarizers mix the channels down and write a constant 0 or 1, which then does not select a channel.
    is_mixed_down = channel_numbers == {0} or (
        channel_numbers == {1} and all(is_local_speaker(turn.speaker) and not turn.is_exact for turn in turns)
    )
    first_number = 0 if 0 in channel_numbers else 1
    tiers: dict[tuple[str, int], Tier] = {}
    for interval, number, speaker, _ in turns:
        channel = -1 if is_mixed_down or number is None else number - first_number
        tier = tiers.setdefault((speaker, channel), Tier(SPAN_TIER, speaker=speaker, channel=channel))
        tier.intervals.append(interval)
    return list(tiers.values())
