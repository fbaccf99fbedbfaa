"""The `earmark speakers` commands."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ser.cli.compare import SPEAKER_HELP, format_clip_verdicts
from ser.cli.terminal import OutputFormat, escape_unprintable
from ser.errors import AudioError

app = typer.Typer(
    help="Enrol known speakers, and identify them.", no_args_is_help=True, rich_markup_mode=None
)
_FormatOption = Annotated[OutputFormat, typer.Option("--format", help="json prints one object a line.")]
_WhoOption = Annotated[str | None, typer.Option(metavar="N|all", help=SPEAKER_HELP.format("a file"))]


@app.command("enroll")
def enroll_speaker(
    name: str,
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, and directories to search.")],
    who: _WhoOption = None,
    output_format: _FormatOption = OutputFormat.TABLE,
) -> None:
    """Store a speaker's voice print, and not the clips. Enrolling a name again adds to its print."""
    from ser.corpora.sources import iter_audio_paths
    from ser.workflows.analysis import known_speakers
    from ser.workflows.analysis.compare import parse_speaker_selection

    speaker = known_speakers.enroll_speaker(
        name, list(iter_audio_paths(paths)), who=parse_speaker_selection(who)
    )
    if output_format == OutputFormat.JSON:
        print(json.dumps(asdict(speaker)))
    else:
        print(
            escape_unprintable(f"{speaker.name} is enrolled, from {speaker.speech_s:.0f} s of speech in all.")
        )


@app.command("identify")
def identify_speaker(
    file: Path, who: _WhoOption = None, output_format: _FormatOption = OutputFormat.TABLE
) -> None:
    """Rank the known speakers against a recording. This is a lead, not forensic proof."""
    from ser.workflows.analysis import known_speakers
    from ser.workflows.analysis.compare import parse_speaker_selection

    try:
        result = known_speakers.identify_speaker(file, who=parse_speaker_selection(who))
    except AudioError as error:
        if output_format == OutputFormat.TABLE:
            raise
        print(json.dumps({"file": str(file), "error": str(error)}))
        raise typer.Exit(1) from error
    if output_format == OutputFormat.JSON:
        print(json.dumps({"file": str(file)} | asdict(result)))
        return
    headline_by_verdict = {
        "match": f"match: {result.name}",
        "none": "none: the voice is not close enough to any known speaker",
        "unsure": f"unsure: {result.reason}",
    }
    print(escape_unprintable(headline_by_verdict[result.verdict]))
    print(format_clip_verdicts(result.clip))
    print("probability  similarity  name")
    for match in result.matches:
        print(f"{match.probability:<12.0%} {match.similarity:<11.2f} {escape_unprintable(match.name)}")
    print(f"{result.unenrolled_probability:<24.0%} (none of these)")


@app.command("list")
def list_speakers(output_format: _FormatOption = OutputFormat.TABLE) -> None:
    """List the known speakers."""
    from ser.workflows.analysis import known_speakers

    speakers = known_speakers.list_speakers()
    if output_format == OutputFormat.JSON:
        for speaker in speakers:
            print(json.dumps(asdict(speaker)))
        return
    print(
        "clips  speech_s  name"
        if speakers
        else "Nobody is enrolled. `earmark speakers enroll` adds a speaker."
    )
    for speaker in speakers:
        print(f"{speaker.clip_count:<6} {speaker.speech_s:<9.1f} {escape_unprintable(speaker.name)}")


@app.command("remove")
def remove_speaker(name: str) -> None:
    """Erase a known speaker's name and voice print."""
    from ser.workflows.analysis import known_speakers

    known_speakers.remove_speaker(name)
    print(escape_unprintable(f"{name} is erased."))
