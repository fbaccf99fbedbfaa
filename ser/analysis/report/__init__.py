"""Renders HTML: a recording's summary and timeline, and self-contained reports on recordings and comparisons."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ser.analysis import Analysis, call_summary, wording
from ser.analysis.comparison import Comparison
from ser.analysis.conditions import format_conditions
from ser.analysis.encoded_recording import EncodedRecording
from ser.analysis.report import score_context
from ser.analysis.report.batch_summary import BatchEntry, count_findings, sort_entries
from ser.analysis.report.source import ReportSource, build_report_source
from ser.analysis.subtitles import list_dialogue
from ser.audio import spans
from ser.models.bundle import ModelBundle
from ser.runtime.version import get_version

_TEMPLATE_DIRECTORY = Path(__file__).parent
TIMELINE_CSS = (_TEMPLATE_DIRECTORY / "timeline.css").read_text(encoding="utf-8")
TIMELINE_JS = (_TEMPLATE_DIRECTORY / "timeline.js").read_text(encoding="utf-8")
TRANSCRIPT_CSS = (_TEMPLATE_DIRECTORY / "transcript.css").read_text(encoding="utf-8")
TRANSCRIPT_JS = (_TEMPLATE_DIRECTORY / "transcript.mjs").read_text(encoding="utf-8")
TRANSCRIPT_CAVEAT = (
    "Click a line to play it. Speech recognition makes mistakes, most of all in names and numbers."
)
_templates = Environment(
    loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "EMOTION_CAVEAT": wording.EMOTION_CAVEAT,
    "SUSPECT_COLOUR": wording.SUSPECT_COLOUR,
    "TRANSCRIPT_CAVEAT": TRANSCRIPT_CAVEAT,
    "VOICE_CLONE_CAVEAT": wording.VOICE_CLONE_CAVEAT,
    "build_distributions": score_context.build_distributions,
    "build_score_rows": score_context.build_score_rows,
    "intersect_spans": spans.intersect_spans,
    "list_cue_events": call_summary.list_cue_events,
    "list_dialogue": list_dialogue,
    "format_cue_notes": call_summary.format_cue_notes,
    "list_unsearched_notes": call_summary.list_unsearched_notes,
    "format_conditions": format_conditions,
    "format_disguise": wording.format_disguise,
    "format_spoof": wording.format_spoof,
    "format_speakers": call_summary.format_speakers,
    "format_timestamp": spans.format_timestamp,
    "format_verdicts": wording.format_verdicts,
    "format_voice_notes": wording.format_voice_notes,
    "get_emotion_colour": wording.get_emotion_colour,
    "get_speaker_colour": wording.get_speaker_colour,
    "summarize_call": call_summary.summarize_call,
}


def should_show_names(analyses: Sequence[Analysis], names: Sequence[str]) -> bool:
    """Return False for a single speaker who still has the default name."""
    return len(analyses) > 1 or list(names) != wording.get_speaker_names(analyses)


def render_cues_html(analyses: list[Analysis], names: Sequence[str]) -> str:
    """Return the cues from the words, styled by `TIMELINE_CSS`. The result is empty if no words were transcribed."""
    return _templates.get_template("cues.html").render(analyses=analyses, names=names)


def render_timeline_html(analyses: list[Analysis], names: Sequence[str], *, include_cues: bool = True) -> str:
    """Return the call summary and each speaker's lanes. `TIMELINE_JS` connects them to an audio player."""
    emotions = {segment.emotion for analysis in analyses for segment in analysis.timeline}
    return _templates.get_template("timeline.html").render(
        analyses=analyses,
        names=names,
        show_names=should_show_names(analyses, names),
        cues=render_cues_html(analyses, names) if include_cues else "",
        duration_s=analyses[0].duration_s,
        emotions=sorted(emotions),
    )


def render_transcript_html(analyses: list[Analysis], names: Sequence[str]) -> str:
    """Return each speaker's language and the dialogue. `TRANSCRIPT_JS` connects its lines to an audio player."""
    return _templates.get_template("transcript.html").render(
        analyses=analyses, names=names, show_names=should_show_names(analyses, names)
    )


def render_report_html(
    recording: EncodedRecording,
    analyses: list[Analysis],
    *,
    original: bytes,
    playable: tuple[bytes, str],
    corrections: Sequence[str] = (),
) -> str:
    """Return the report. `original` is the analysed file; `corrections` describe the user's speaker edits."""
    names = wording.get_speaker_names(analyses, recording.custom_names)
    source = build_report_source(recording.recording, original, playable)
    return render_recording_html(analyses, names, source, recording.bundle, corrections)


def render_recording_html(
    analyses: list[Analysis],
    names: Sequence[str],
    source: ReportSource,
    bundle: ModelBundle,
    corrections: Sequence[str] = (),
) -> str:
    """Return the report of `render_report_html`, for a caller that has no `EncodedRecording`."""
    return _render_document(
        "report.html",
        analyses=analyses,
        names=names,
        show_names=should_show_names(analyses, names),
        bundle=bundle,
        source=source,
        corrections=corrections,
        timeline=render_timeline_html(analyses, names),
        transcript=render_transcript_html(analyses, names),
        css=TIMELINE_CSS + TRANSCRIPT_CSS,
        js=TIMELINE_JS,
        transcript_js=TRANSCRIPT_JS,
    )


def render_batch_html(entries: Sequence[BatchEntry]) -> str:
    """Return the report on a batch. It holds no audio."""
    return _render_document(
        "batch.html",
        entries=sort_entries(entries),
        failures=[entry for entry in entries if entry.error],
        counts=count_findings(entries),
        models=sorted({(voice.model, voice.base) for entry in entries for voice in entry.analyses}),
    )


def render_comparison_html(
    comparison: Comparison, sources: Sequence[ReportSource], bundle: ModelBundle
) -> str:
    """Return the report on a comparison. The audio of each of the two `sources` is the speech that was compared."""
    return _render_document(
        "comparison.html",
        comparison=comparison,
        sources=sources,
        verdict=wording.format_comparison(comparison),
        unsure_range=comparison.unsure_range,
        distribution=score_context.build_similarity_distribution(comparison, bundle),
    )


def _render_document(template_name: str, **variables: object) -> str:
    created_at = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return _templates.get_template(template_name).render(
        created_at=created_at, release=get_version(), **variables
    )
