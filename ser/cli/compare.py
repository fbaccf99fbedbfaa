"""The `earmark compare` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ser.cli.terminal import OutputFormat, ReportOption, print_report_path

if TYPE_CHECKING:
    from ser.analysis.comparison import ClipSummary

SPEAKER_HELP = "If several people speak in {}: the speaker number that analyze gives, or all for one person."


def compare(
    first: Annotated[Path, typer.Argument(metavar="A")],
    second: Annotated[Path, typer.Argument(metavar="B")],
    output_format: Annotated[OutputFormat, typer.Option("--format")] = OutputFormat.TABLE,
    first_speaker: Annotated[
        str | None, typer.Option("--who-a", metavar="N|all", help=SPEAKER_HELP.format("A"))
    ] = None,
    second_speaker: Annotated[
        str | None, typer.Option("--who-b", metavar="N|all", help=SPEAKER_HELP.format("B"))
    ] = None,
    report_path: ReportOption = None,
) -> None:
    """Say whether two recordings are of the same speaker. This is a lead, not forensic proof."""
    from ser.workflows.analysis.compare import ComparisonError, compare, parse_speaker_selection

    who = (parse_speaker_selection(first_speaker), parse_speaker_selection(second_speaker))
    try:
        if report_path:
            from ser.workflows.analysis.reports import ReportDirectory
            from ser.workflows.models.loading import load_active_bundle

            comparison, path = ReportDirectory(report_path, load_active_bundle()).compare_files(
                (first, second), who
            )
            print_report_path(path)
        else:
            comparison = compare(first, second, who=who)
    except ComparisonError as error:
        if output_format == OutputFormat.TABLE:
            raise
        for index, failure in error.failures.items():
            print(json.dumps({"file": str((first, second)[index]), "error": str(failure)}))
        raise typer.Exit(1) from error
    if output_format == OutputFormat.JSON:
        print(json.dumps(asdict(comparison)))
        return
    print(f"{comparison.verdict} (score {comparison.score:.2f}, similarity {comparison.similarity:.2f})")
    if comparison.reason:
        print(comparison.reason)
    for letter, clip in zip("AB", (comparison.first, comparison.second), strict=True):
        print(f"{letter}: {format_clip_verdicts(clip)}")


def format_clip_verdicts(clip: ClipSummary) -> str:
    """Return a line with the clip's verdicts and conditions, and an indented line for each "unsure" verdict."""
    from ser.analysis.wording import list_unsure_reasons

    pitch_text = f"pitch shift {clip.disguise.verdict}"
    if clip.disguise.verdict == "shifted":
        pitch_text += f" {clip.disguise.semitones:+.1f} semitones, undone"
    verdicts = "; ".join([f"origin {clip.spoof.verdict}", pitch_text, *clip.conditions])
    return "\n  ".join([verdicts, *list_unsure_reasons(clip)])
