"""Writes annotation files: Praat TextGrid, ELAN, Audacity labels and NIST RTTM."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from urllib.parse import quote

from ser.audio.spans import LabelledSpan, Span
from ser.corpora.formats.audacity import COLUMN_ESCAPES, VALUE_ESCAPES
from ser.corpora.formats.rttm import EXACT_NAME_PREFIX
from ser.corpora.formats.tiers import SPAN_TIER
from ser.corpora.speaker_names import is_cluster_name, is_local_speaker, is_role_name
from ser.runtime.printable import is_printable

type Tiers = dict[str, list[tuple[Span, str]]]
# XML cannot hold these characters, even as references.
_INVALID_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _collect_columns(span: LabelledSpan) -> dict[str, str]:
    """Return the span's non-empty values by column. Channels are numbered from 1.

    The channel is always given, because a span without one is imported on the loudest.
    """
    values = {"speaker": span.speaker, **span.labels, "channel": str(span.channel + 1)}
    if SPAN_TIER in values:
        values[f"{SPAN_TIER} (as given)"] = values.pop(SPAN_TIER)
    return {_clean_text(column): text for column, value in values.items() if (text := _clean_text(value))}


def _clean_text(text: str) -> str:
    return _INVALID_CHARACTER.sub(" ", re.sub("\r\n?", "\n", text)).strip()


def _build_tiers(spans: Sequence[LabelledSpan]) -> Tiers:
    """Return one tier for each column.

    A tier's intervals cannot overlap, so overlapping spans go to further tracks, with tiers such as "emotion (2)".
    """
    tiers: Tiers = defaultdict(list, {SPAN_TIER: []})
    columns = {column for span in spans for column in span.labels}
    # A column may itself be called "emotion (2)", and must not be read as part of a track.
    free_suffixes = (
        f" ({number})"
        for number in count(2)
        if not any(column.endswith(f" ({number})") for column in columns)
    )
    track_ends_s = {"": 0.0}
    for number, span in enumerate(sorted(spans, key=lambda span: span.start_s), 1):
        suffix = next((suffix for suffix, end_s in track_ends_s.items() if end_s <= span.start_s), None)
        if suffix is None:
            suffix = next(free_suffixes)
        track_ends_s[suffix] = span.end_s
        for column, value in ({SPAN_TIER: str(number)} | _collect_columns(span)).items():
            tiers[column + suffix].append((span, value))
    return tiers


def format_textgrid(file: str, spans: Sequence[LabelledSpan], duration_s: float) -> str:
    from praatio.utilities.textgrid_io import getTextgridAsStr

    time_range = {"xmin": 0, "xmax": max([duration_s, *(span.end_s for span in spans)])}
    tiers = [
        time_range
        | {
            "class": "IntervalTier",
            "name": name,
            "entries": [(span.start_s, span.end_s, text) for span, text in intervals],
        }
        for name, intervals in _build_tiers(spans).items()
    ]
    return str(getTextgridAsStr(time_range | {"tiers": tiers}, "long_textgrid", includeBlankSpaces=True))


def format_elan(file: str, spans: Sequence[LabelledSpan], duration_s: float) -> str:
    from pympi import Eaf

    document = Eaf(author="Earmark")
    name = quote(PurePath(file).name)
    document.remove_tier("default")
    document.add_linked_file(name, f"./{name}", "audio/x-wav" if name.lower().endswith(".wav") else "audio/*")
    for tier, intervals in _build_tiers(spans).items():
        document.add_tier(tier)
        for span, text in intervals:
            document.add_annotation(tier, round(1000 * span.start_s), round(1000 * span.end_s), text)
    with TemporaryDirectory() as directory:
        output_path = Path(directory, "written.eaf")
        document.to_file(output_path)
        return output_path.read_text(encoding="utf-8")


def format_audacity(file: str, spans: Sequence[LabelledSpan], duration_s: float) -> str:
    lines = []
    for span in sorted(spans, key=lambda span: span.start_s):
        pairs = (
            f"{column.translate(str.maketrans(COLUMN_ESCAPES))}={value.translate(str.maketrans(VALUE_ESCAPES))}"
            for column, value in _collect_columns(span).items()
        )
        lines.append(f"{span.start_s:.6f}\t{span.end_s:.6f}\t{'; '.join(pairs)}\n")
    return "".join(lines)


def format_rttm(file: str, spans: Iterable[LabelledSpan], *, exact_speakers: bool = False) -> str:
    """Return the turns. With `exact_speakers`, a name that an import would change is also given percent-encoded."""
    lines = []
    for span in sorted(spans, key=lambda span: span.start_s):
        speaker = _format_rttm_field(span.speaker)
        is_ambiguous = (
            speaker != span.speaker
            or is_local_speaker(speaker)
            or is_cluster_name(speaker)
            or is_role_name(speaker)
        )
        orthography = (
            EXACT_NAME_PREFIX + quote(span.speaker)
            if exact_speakers and span.speaker and is_ambiguous
            else "<NA>"
        )
        lines.append(
            f"SPEAKER {_format_rttm_field(PurePath(file).stem)} {span.channel + 1} {span.start_s:.3f} "
            f"{span.duration_s:.3f} {orthography} <NA> {speaker} <NA> <NA>\n"
        )
    return "".join(lines)


def _format_rttm_field(text: str) -> str:
    return (
        "".join(character if is_printable(character) else "_" for character in "_".join(text.split()))
        or "<NA>"
    )


# Keyed by file suffix. A writer takes the recording's file name, its spans and its duration in seconds.
WRITERS: dict[str, Callable[[str, Sequence[LabelledSpan], float], str]] = {
    "TextGrid": format_textgrid,
    "eaf": format_elan,
    "txt": format_audacity,
    "rttm": lambda file, spans, _: format_rttm(file, spans, exact_speakers=True),
}
