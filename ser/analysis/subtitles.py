"""Merges the speakers' transcripts into one dialogue, and writes it as SubRip or WebVTT subtitles."""

from collections.abc import Sequence
from html import escape

from ser.analysis import wording
from ser.analysis.results import Analysis
from ser.text.transcript import TranscriptSegment

# SubRip has no escapes, and players read these characters as the start and end of markup.
_SRT_REPLACEMENTS = str.maketrans("<>{}", "‹›()")


def list_dialogue(analyses: Sequence[Analysis]) -> list[tuple[int, TranscriptSegment]]:
    """Return each segment of one recording with its `speaker`, ordered by start time."""
    lines = ((analysis.speaker, segment) for analysis in analyses for segment in analysis.transcript or ())
    return sorted(lines, key=lambda line: line[1].start_s)


def to_srt(analyses: Sequence[Analysis], custom_names: Sequence[str] = ()) -> str:
    blocks = []
    for number, (name, segment) in enumerate(_list_named_segments(analyses, custom_names), 1):
        text = _collapse_whitespace(f"{name}: {segment.text}" if name else segment.text)
        blocks.append(f"{number}\n{_format_times(segment, ',')}\n{text.translate(_SRT_REPLACEMENTS)}\n\n")
    return "".join(blocks)


def to_vtt(analyses: Sequence[Analysis], custom_names: Sequence[str] = ()) -> str:
    blocks = ["WEBVTT\n\n"]
    for name, segment in _list_named_segments(analyses, custom_names):
        voice_tag = f"<v {escape(name, quote=False)}>" if name else ""
        text = _collapse_whitespace(voice_tag + escape(segment.text, quote=False))
        blocks.append(f"{_format_times(segment, '.')}\n{text}\n\n")
    return "".join(blocks)


def _list_named_segments(
    analyses: Sequence[Analysis], custom_names: Sequence[str]
) -> list[tuple[str, TranscriptSegment]]:
    """Return the dialogue with speakers' names. The name of a single unnamed speaker is empty."""
    has_names = len(analyses) > 1 or any(custom_names)
    names = wording.get_speaker_names(analyses, custom_names)
    return [(names[speaker] if has_names else "", segment) for speaker, segment in list_dialogue(analyses)]


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _format_times(segment: TranscriptSegment, decimal_separator: str) -> str:
    def format_time(time_s: float) -> str:
        seconds, milliseconds = divmod(round(1000 * time_s), 1000)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_separator}{milliseconds:03}"

    return f"{format_time(segment.start_s)} --> {format_time(segment.end_s)}"
