"""The `earmark analyze` command."""

import io
import json
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ser.cli.terminal import (
    ReportOption,
    SchedulerOption,
    escape_control_characters,
    escape_unprintable,
    print_report_path,
)
from ser.corpora.spreadsheet import format_csv_line
from ser.errors import AudioError, EarmarkError, TranscriberError

if TYPE_CHECKING:
    from ser.analysis import Analysis


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    RTTM = "rttm"
    SRT = "srt"
    VTT = "vtt"


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, and folders to search.")],
    output_format: Annotated[
        OutputFormat,
        typer.Option("--format", help="json prints a line per voice. srt and vtt transcribe one file."),
    ] = OutputFormat.TABLE,
    baseline_path: Annotated[
        Path | None,
        typer.Option("--baseline", help="The same speaker's neutral voice, to read emotion against."),
    ] = None,
    speakers: Annotated[
        int | None, typer.Option(min=1, max=8, help="How many people speak in each file. Default: find out.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model file to use in place of the store's.")
    ] = None,
    transcribe: Annotated[
        bool, typer.Option("--transcribe", help="Add each voice's language, transcript and cues.")
    ] = False,
    transcriber_name: Annotated[
        str | None,
        typer.Option(
            "--transcriber",
            metavar="SIZE|DIR",
            help="Transcribe with this Whisper model: tiny, base, small, medium, turbo, large or a directory.",
        ),
    ] = None,
    scheduler: SchedulerOption = None,
    report_path: ReportOption = None,
) -> None:
    """Say what each voice sounds like. A file that fails is reported, and the others go on."""
    from tqdm import tqdm

    from ser.analysis import to_dict, to_rttm
    from ser.analysis.subtitles import to_srt, to_vtt
    from ser.corpora.sources import iter_audio_paths
    from ser.workflows.analysis.analyze import analyze_files, baseline
    from ser.workflows.analysis.transcription import resolve_transcriber
    from ser.workflows.models.loading import resolve_model

    def print_line(line: str, *, is_error: bool = False) -> None:
        tqdm.write(line, sys.stderr if is_error else sys.stdout)

    files = list(iter_audio_paths(paths))
    failed_files = []
    writes_subtitles = output_format in (OutputFormat.SRT, OutputFormat.VTT)
    if writes_subtitles and len(files) > 1:
        raise EarmarkError(
            f"--format {output_format} takes one file, got {len(files)}. Run it once for each."
        )
    if output_format != OutputFormat.TABLE and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    needs_transcripts = transcribe or writes_subtitles or transcriber_name is not None
    transcriber = resolve_transcriber(transcriber_name) if needs_transcripts else None
    speaker_baseline = baseline(baseline_path) if baseline_path else None
    bundle = resolve_model(model)
    reports = None
    if report_path:
        from ser.workflows.analysis.reports import ReportDirectory

        reports = ReportDirectory(report_path, bundle)

    if transcriber and not (scheduler or writes_subtitles):
        try:
            transcriber.load()
        except TranscriberError as error:
            print_line(
                f"{escape_unprintable(str(error))} The verdicts follow without transcripts.", is_error=True
            )
            transcriber = None

    progress_bar = tqdm(
        total=1, bar_format="{l_bar}{bar}| {remaining} left", leave=False, disable=None, delay=1
    )

    def iter_file_analyses() -> Iterator[list[Analysis]]:
        results = analyze_files(
            files,
            baseline=speaker_baseline,
            speakers=speakers,
            model=bundle,
            scheduler=scheduler,
            transcriber=transcriber,
            progress=lambda fraction: progress_bar.update(fraction - progress_bar.n),
        )
        for file, result in zip(files, results, strict=True):
            if reports:
                reports.add_result(file, result)
            if not isinstance(result, AudioError):
                yield result
                if baseline_path and not any(analysis.emotion.baseline for analysis in result):
                    print_line(
                        escape_unprintable(f"{file} sounds like someone else, so the baseline is not used."),
                        is_error=True,
                    )
                continue
            failed_files.append(file)
            if output_format == OutputFormat.JSON:
                print_line(json.dumps({"file": str(file), "error": str(result)}))
            else:
                print_line(escape_unprintable(str(result)), is_error=True)

    analyses = chain.from_iterable(iter_file_analyses())
    lines = {
        OutputFormat.TABLE: _iter_table_lines(analyses),
        OutputFormat.JSON: (json.dumps(to_dict(analysis)) for analysis in analyses),
        OutputFormat.CSV: _iter_csv_lines(analyses),
        OutputFormat.RTTM: (to_rttm(file_analyses).rstrip() for file_analyses in iter_file_analyses()),
        OutputFormat.SRT: (line for voices in iter_file_analyses() for line in to_srt(voices).splitlines()),
        OutputFormat.VTT: (line for voices in iter_file_analyses() for line in to_vtt(voices).splitlines()),
    }[output_format]
    with progress_bar:
        for line in lines:
            print_line(line)
    if reports and (main_report := reports.finish_batch()):
        print_report_path(main_report)
    raise typer.Exit(1 if failed_files or (needs_transcripts and not transcriber) else 0)


def _iter_csv_lines(analyses: Iterable[Analysis]) -> Iterator[str]:
    from ser.analysis import to_row

    for index, row in enumerate(map(to_row, analyses)):
        if index == 0:
            yield ",".join(
                name if name.isidentifier() else format_csv_line([escape_control_characters(name)])
                for name in row
            )
        row["file"] = escape_control_characters(str(row["file"]))
        if "transcript" in row:
            row["transcript"] = escape_control_characters(str(row["transcript"]))
        yield format_csv_line(row.values())


def _iter_table_lines(analyses: Iterable[Analysis]) -> Iterator[str]:
    from ser.analysis.wording import list_unsure_reasons

    format_row = "{:<38} {:<9} {:<10} {:<16} {:<6} {:<8} {:<8} {}".format
    for index, analysis in enumerate(analyses):
        if index == 0:
            yield format_row("emotion", "arousal", "origin", "pitch", "voice", "channel", "speaker", "file")
        emotion = analysis.emotion
        pitch_shift = analysis.disguise
        names = filter(None, [emotion.label, emotion.runner_up])
        prediction = ", ".join(f"{name} {emotion.probabilities[name]:.0%}" for name in names)
        text_by_grade = {
            "clear": prediction,
            "leans": f"leans {prediction}",
            "unsure": f"unsure ({prediction})",
        }
        pitch_text_by_verdict = {
            "none": "not shifted",
            "shifted": f"shifted {pitch_shift.semitones:+.1f} st",
            "unsure": "unsure",
        }
        notes = [f"  {question}: {answer.label}" for question, answer in analysis.answers.items()]
        for attack_type, detection in (("synthetic", analysis.spoof), ("shifted", pitch_shift)):
            if detection.spans:
                notes.append(
                    f"  {attack_type} at {', '.join(span.timestamp_range for span in detection.spans)}"
                )
        if analysis.cues:
            notes.append(f"  cues: {', '.join(dict.fromkeys(cue.kind for cue in analysis.cues))}")
        if analysis.transcript:
            suffix = "" if analysis.cues_searched else " is not searched for cues"
            notes.append(f"  language {analysis.language}{suffix}")
        if analysis.conditions:
            notes.append(f"  ({', '.join(analysis.conditions)})")
        yield format_row(
            escape_unprintable(text_by_grade[emotion.grade]),
            emotion.arousal_level,
            analysis.spoof.verdict,
            pitch_text_by_verdict[pitch_shift.verdict],
            analysis.voice.type,
            analysis.channel,
            analysis.speaker,
            escape_unprintable(analysis.file),
        ) + escape_unprintable("".join(notes))
        for reason in list_unsure_reasons(analysis):
            yield f"  {reason}"
        for segment in analysis.transcript or ():
            yield f"  {segment.timestamp_range}  {escape_unprintable(segment.text)}"
