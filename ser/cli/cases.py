"""The `earmark cases` commands."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ser.cli.terminal import OutputFormat, escape_unprintable, show_clip_progress
from ser.errors import AudioError, EarmarkError

if TYPE_CHECKING:
    from ser.workflows.cases.preparation import PreparedCall
    from ser.workflows.cases.search import CaseHit

_MAX_RELATED_CALLS = 5

app = typer.Typer(help="Save calls, and find them again.", no_args_is_help=True, rich_markup_mode=None)


FormatOption = Annotated[OutputFormat, typer.Option("--format", help="json prints one object a line.")]


@app.command("add")
def add_cases(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, and folders to search.")],
    title: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    notes: str = "",
    batch: Annotated[
        bool, typer.Option("--batch", help="Save all files as one case. Default: a case for each.")
    ] = False,
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Analyze, transcribe and save calls, and name the earlier cases that match them."""
    from ser.corpora.sources import iter_audio_paths
    from ser.runtime.progress import Progress
    from ser.workflows.analysis.transcription import resolve_transcriber
    from ser.workflows.cases import storage
    from ser.workflows.cases.preparation import prepare_files
    from ser.workflows.cases.search import find_related_calls
    from ser.workflows.models.loading import load_active_bundle

    storage.normalize_details("untitled" if title is None else title, notes)
    files = list(iter_audio_paths(paths))
    bundle = load_active_bundle()
    failed_files = []

    def iter_calls() -> Iterator[PreparedCall]:
        with show_clip_progress() as progress:
            results = prepare_files(files, bundle, resolve_transcriber())
            for index, (file, result) in enumerate(zip(files, results, strict=True), 1):
                progress(Progress(index, len(files)))
                if not isinstance(result, AudioError):
                    yield result
                    continue
                failed_files.append(file)
                if output_format == OutputFormat.JSON:
                    _print_line(json.dumps({"file": str(file), "error": str(result)}))
                else:
                    _print_line(str(result), is_error=True)

    call_lists = [list(iter_calls())] if batch else ([call] for call in iter_calls())
    for calls in filter(None, call_lists):
        names = [call.profile.result.file for call in calls]
        related = [find_related_calls(call.profile, bundle, _MAX_RELATED_CALLS) for call in calls]
        case_id = storage.save_case(calls, title or storage.make_default_title(names), notes)
        for name, hits_by_kind in zip(names, related, strict=True):
            # If the case was saved before, it matches itself.
            matches = [
                (kind, hit) for kind, hits in hits_by_kind.items() for hit in hits if hit.case_id != case_id
            ]
            if output_format == OutputFormat.JSON:
                objects = [{"kind": kind} | asdict(hit) for kind, hit in matches]
                _print_line(json.dumps({"case_id": case_id, "file": name, "matches": objects}))
                continue
            _print_line(f"Case {case_id}: {name}")
            for kind, hit in matches:
                _print_line(f"  same {kind} as case {hit.case_id}: {hit.file}")
    raise typer.Exit(1 if failed_files else 0)


@app.command("list")
def print_cases(output_format: FormatOption = OutputFormat.TABLE) -> None:
    """List the saved cases, newest first."""
    from ser.workflows.cases.storage import list_cases

    summaries = list_cases()
    if output_format == OutputFormat.JSON:
        for case in summaries:
            saved_at = datetime.fromtimestamp(case.created_at, UTC).isoformat(timespec="seconds")
            for file in case.files:
                row = {"case_id": case.id, "title": case.title, "file": file}
                _print_line(json.dumps(row | {"notes": case.notes, "saved_at": saved_at}))
        return
    if not summaries:
        _print_line("There are no cases. `earmark cases add PATH` saves one.", is_error=True)
        return
    _print_line(f"{'case':>6}  {'saved (UTC)':<16}  {'calls':>5}  title")
    for case in summaries:
        saved_at = f"{datetime.fromtimestamp(case.created_at, UTC):%Y-%m-%d %H:%M}"
        _print_line(f"{case.id:>6}  {saved_at}  {len(case.files):>5}  {case.title}")


@app.command("remove")
def remove_cases(
    references: Annotated[
        list[str], typer.Argument(metavar="CASE...", help="A case's number, its title, or its only file.")
    ],
) -> None:
    """Erase cases with their audio, transcripts and index entries."""
    from ser.workflows.cases.storage import erase_cases, resolve_case_id

    case_ids = list(dict.fromkeys(map(resolve_case_id, references)))
    erase_cases(case_ids)
    for case_id in case_ids:
        print(f"Case {case_id} is erased.")


@app.command("search")
def search_cases(
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Calls with all these words.")] = None,
    voice: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Calls with a voice of this file. A lead, not proof.")
    ] = None,
    recording: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Calls that share audio with this file.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most matches to print.")] = 200,
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Print the saved calls that match, best first."""
    if [text, voice, recording].count(None) != 2:
        raise EarmarkError("Give exactly one of --text WORDS, --voice FILE and --recording FILE.")
    from ser.audio.decode import decode
    from ser.workflows.cases import search
    from ser.workflows.models.loading import load_active_bundle

    if voice:
        hits = search.search_recording_voices(decode(voice), load_active_bundle(), limit + 1)
    elif recording:
        hits = search.search_recording(decode(recording), limit + 1)
    else:
        hits = search.search_text(text or "", limit + 1)
    _print_hits(hits[:limit], output_format)
    if len(hits) > limit:
        _print_line(f"More than {limit:,} calls match. Raise --limit to see the rest.", is_error=True)
    elif not hits:
        _print_line("No saved call matches.", is_error=True)


def _print_hits(hits: list[CaseHit], output_format: OutputFormat) -> None:
    from ser.audio.spans import format_timestamp

    if hits and output_format == OutputFormat.TABLE:
        _print_line(f"{'case':>6}  score  {'at':>6}  file")
    for hit in hits:
        if output_format == OutputFormat.JSON:
            _print_line(json.dumps(asdict(hit)))
        else:
            quote = f'  "{hit.text}"' if hit.text else ""
            _print_line(
                f"{hit.case_id:>6}  {hit.score:5.2f}  {format_timestamp(hit.start_s):>6}  {hit.file}{quote}"
            )


def _print_line(line: str, *, is_error: bool = False) -> None:
    """Print `line` above any progress bar."""
    from tqdm import tqdm

    tqdm.write(escape_unprintable(line), sys.stderr if is_error else sys.stdout)
