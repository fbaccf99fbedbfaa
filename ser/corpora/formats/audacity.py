"""Reads Audacity's label files. A label is plain text, or `column=value; column=value`."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from statistics import mean

from ser.corpora.formats.tiers import SPAN_TIER, AnnotatedRecording, Interval, Tier
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.sources import CorpusError
from ser.corpora.span_matching import match_spans
from ser.corpora.speaker_names import is_local_speaker
from ser.corpora.text_parsing import decode_text, iter_lines, parse_seconds
from ser.corpora.vocabulary import find_standard_column, holds_emotions

_TIME = r"[-+]?[\d.,:]*\d[\d.,:]*(?:[eE][-+]?\d+)?"
# Audacity reads a line with one time as a point.
_LINE = re.compile(rf"({_TIME})(?: *\t *({_TIME}))?(?: *\t(.*))?")
_LABEL_PAIR = re.compile(r"([^=;]+)=((?:[^;]|;;)*+)(?:; ?|$)")
# A label is one line without tabs, and a column's name ends at "=" or ";". Earmark's export writes these escapes.
VALUE_ESCAPES = {";": ";;", "\n": "␊", "\t": "␉"}
COLUMN_ESCAPES = {"=": "%3D", ";": "%3B", "\n": "␊", "\t": "␉"}
_DEFAULT_HEADINGS = ["start", "end", "label"]
_MAX_TITLE_LINES = 10
# A file whose times restart more often than this is one unsorted track.
_MAX_TRACKS = 16
_MIN_TRANSCRIPT_WORDS = 3
# A line's number and its text.
type _Line = tuple[int, str]


def read_audacity(data: bytes, name: str, ignored: IgnoredItems) -> list[AnnotatedRecording]:
    """Return the label tracks, or an empty list if `data` is another kind of text."""
    # Other text files, such as transcripts, may be in any encoding.
    if not re.search(rb"\d[\0 ]*\t", data[:4096]):
        return []
    lines = _iter_content_lines(decode_text(data, name))
    first_lines = list(islice(lines, _MAX_TITLE_LINES + 1))
    matches = [_LINE.fullmatch(text) for _, text in first_lines]
    title_count = next((index for index, match in enumerate(matches) if match and match[2]), None)
    if title_count is None:
        return []
    # Points and damaged labels may precede the first label that has two times.
    while title_count and re.match(rf"([^\t]*\t)?{_TIME}\t", first_lines[title_count - 1][1]):
        title_count -= 1
    header = first_lines[title_count - 1][1].split("\t") if title_count else []
    has_header = len(header) > 1
    # Under other headings, such as those of Praat's pitch listing, the two numbers are not a start and an end.
    if has_header and list(map(find_standard_column, header[:2])) != ["start", "end"]:
        return []
    headings = [heading.strip() for heading in header] if has_header else _DEFAULT_HEADINGS
    labels = [_parse_line(line, headings, name) for line in chain(first_lines[title_count:], lines)]
    ignored.add(title_count - has_header, "row", "above the labels", name)
    return [AnnotatedRecording(_build_tiers(labels, headings, name))]


def _iter_content_lines(text: str) -> Iterator[_Line]:
    for line_number, line in enumerate(iter_lines(text), 1):
        # A line that starts with a backslash holds the frequency range of the label above it.
        if line.strip() and not line.startswith("\\"):
            yield line_number, line.rstrip().lstrip(" ")


def _parse_line(line: _Line, headings: list[str], name: str) -> Interval:
    line_number, text = line
    location = f"Line {line_number} of {name}"
    match = _LINE.fullmatch(text)
    if not match:
        raise CorpusError(
            f"{location} is not an Audacity label. Give start, end and text, with tabs between."
        )
    start_s = parse_seconds(match[1], headings[0], location, allow_negative=True)
    end_s = parse_seconds(match[2], headings[1], location, allow_negative=True) if match[2] else start_s
    return Interval(start_s, end_s, match[3] or "")


def _build_tiers(labels: list[Interval], headings: list[str], name: str) -> list[Tier]:
    label_pairs = [_parse_pairs(label.text.strip()) for label in labels]
    if not any(find_standard_column(column) for pairs in label_pairs for column, _ in pairs):
        if headings == _DEFAULT_HEADINGS and not any("\t" in label.text for label in labels):
            return _split_tracks(
                [Interval(label.start_s, label.end_s, label.text.strip()) for label in labels], name
            )
        label_pairs = [_parse_cells(label.text, headings) for label in labels]
    return [
        Tier(column, [Interval(label.start_s, label.end_s, text)], track=number)
        for number, (label, pairs) in enumerate(zip(labels, label_pairs, strict=True), 1)
        for column, text in [(SPAN_TIER, ""), *(pairs or [("emotion", label.text.strip())])]
    ]


def _parse_cells(text: str, headings: list[str]) -> list[tuple[str, str]]:
    """Return the (column, value) pairs of the tab-separated `text` that follows a line's two times."""
    return [
        (headings[index] if index < len(headings) else f"column {index + 1}", cell.strip())
        for index, cell in enumerate(text.split("\t"), 2)
        if cell.strip()
    ]


def _parse_pairs(text: str) -> list[tuple[str, str]]:
    """Return the (column, value) pairs of `text`, or an empty list unless all of it consists of pairs."""
    pairs = []
    offset = 0
    while match := _LABEL_PAIR.match(text, offset):
        pairs.append((_unescape(match[1], COLUMN_ESCAPES), _unescape(match[2], VALUE_ESCAPES)))
        offset = match.end()
    return pairs if offset == len(text) else []


def _unescape(text: str, escapes: dict[str, str]) -> str:
    for character, escape in escapes.items():
        text = text.replace(escape, character)
    return text.strip()


def _split_tracks(labels: list[Interval], name: str) -> list[Tier]:
    """Return a tier for each kind of track, and one such as "track 2" for another that describes the same spans.

    Audacity exports all tracks into one file, without their names, so a track starts where the times restart.
    """
    tracks: list[list[Interval]] = []
    for index, label in enumerate(labels):
        previous = labels[index - 1]
        is_repeat = (label.start_s, label.end_s) == (previous.start_s, previous.end_s)
        if not index or is_repeat or label.start_s < previous.start_s:
            tracks.append([])
        tracks[-1].append(label)
    if len(tracks) > _MAX_TRACKS:
        tracks = [labels]
    tiers = {"label": Tier("label")}
    unknown_tracks = {}
    for number, track in enumerate(tracks, 1):
        if tier_name := _infer_tier_name(track):
            tiers.setdefault(tier_name, Tier(tier_name)).intervals.extend(track)
        else:
            unknown_tracks[f"track {number}"] = track
    for tier_name, track in unknown_tracks.items():
        if 2 * sum(map(bool, match_spans(track, tiers["label"].intervals, name))) >= len(track):
            tiers[tier_name] = Tier(tier_name, track)
        else:
            tiers["label"].intervals += track
    return list(tiers.values())


def _infer_tier_name(track: list[Interval]) -> str | None:
    """Return the name of the tier that the texts of `track` imply, if any."""
    texts = [label.text for label in track if label.text]
    if holds_emotions(texts):
        return "label"
    if all(map(is_local_speaker, texts)):
        return "speaker"
    return "transcript" if mean(len(text.split()) for text in texts) >= _MIN_TRANSCRIPT_WORDS else None
