"""The `earmark audit` command."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ser.cli.terminal import (
    ColumnOption,
    OutputFormat,
    StoredCorpusOption,
    WordOption,
    escape_unprintable,
    parse_label_mapping,
    print_message,
    select_corpus_source,
    show_clip_progress,
)

if TYPE_CHECKING:
    from ser.workflows.audit.results import Finding


def audit(
    path: Annotated[Path | None, typer.Argument(help="A folder or zip of clips.")] = None,
    corpus: StoredCorpusOption = None,
    learn: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="A label column to check. Repeatable. Default: all that train learns."
        ),
    ] = None,
    output_format: Annotated[
        OutputFormat, typer.Option("--format", help="json prints one finding a line.")
    ] = OutputFormat.TABLE,
    column: ColumnOption = None,
    word: WordOption = None,
) -> None:
    """List likely wrong labels, duplicates, voices with two ids and clips without speech, likeliest first."""
    source = select_corpus_source(path, corpus, column, word)
    with show_clip_progress() as progress:
        if isinstance(source, Path):
            from ser.workflows.audit.audit import audit

            matching = parse_label_mapping(column, word)
            result = audit(source, learn=learn, matching=matching, report=print_message, progress=progress)
        else:
            from ser.workflows.audit.stored import audit_stored_corpus

            result = audit_stored_corpus(source, learn=learn, progress=progress)
            for message in result.skipped:
                print_message(message)
    for finding in result:
        is_json = output_format == OutputFormat.JSON
        print(json.dumps(finding.to_dict()) if is_json else escape_unprintable(_format_finding(finding)))
    counts = Counter(finding.kind for finding in result)
    totals = ", ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "none"
    for message in (*result.notes, f"Findings in {result.clips:,} clips of {result.corpus}: {totals}."):
        print_message(message)


def _format_finding(finding: Finding) -> str:
    files = finding.files[:2] if finding.kind == "speaker" else finding.files
    return f"{finding.score:.2f}  {finding.kind:<9}  {', '.join(files)}  {finding.description}"
