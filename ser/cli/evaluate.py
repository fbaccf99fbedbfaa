"""The `earmark evaluate` command."""

import json
from collections.abc import Iterator, Mapping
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
    from ser.workflows.evaluation.results import GroupScore, HeadScores

_MAX_LISTED_MISTAKES = 5


def evaluate(
    path: Annotated[Path | None, typer.Argument(help="A folder or zip of labelled clips.")] = None,
    corpus: StoredCorpusOption = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model file to use in place of the store's.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Also score each value of a column. Repeatable."),
    ] = None,
    output_format: Annotated[
        OutputFormat, typer.Option("--format", help="json adds every mistake and the curves.")
    ] = OutputFormat.TABLE,
    column: ColumnOption = None,
    word: WordOption = None,
) -> None:
    """Score the model in use against a corpus's labels, without training."""
    from ser.workflows.evaluation.evaluate import evaluate, evaluate_stored_corpus

    source = select_corpus_source(path, corpus, column, word)
    with show_clip_progress() as progress:
        if isinstance(source, Path):
            matching = parse_label_mapping(column, word)
            result = evaluate(
                source, model=model, by=by or (), matching=matching, report=lambda _: None, progress=progress
            )
        else:
            result = evaluate_stored_corpus(source, model=model, by=by or (), progress=progress)
    for message in result.skipped:
        print_message(message)
    if output_format == OutputFormat.JSON:
        print(json.dumps(result.to_dict()))
        return
    lines = [f"Model {result.model} on {result.clips:,} clips of {result.corpus}.", *result.notes]
    for name, scores in result.iter_heads():
        lines += ["", *_iter_head_lines(name, scores)]
    print(*map(escape_unprintable, lines), sep="\n")


def _iter_head_lines(name: str, scores: HeadScores) -> Iterator[str]:
    from ser.corpora.ignored_items import format_quantity
    from ser.workflows.evaluation.results import ClassificationScores
    from ser.workflows.evaluation.summary import format_score, summarize_scores

    def iter_group_lines(title: str, groups: Mapping[str, GroupScore]) -> Iterator[str]:
        yield f"  {title}"
        for value, group in groups.items():
            text = format_score(
                group.score, group.interval, is_percentage=isinstance(scores, ClassificationScores)
            )
            yield f"    {value:<24} {text:<25} {format_quantity(group.clips, 'clip')}"

    yield f"{name}: {format_quantity(scores.clips, 'clip')} of {format_quantity(scores.speakers, 'named speaker')}"
    if scores.training_overlap:
        yield f"  {scores.training_overlap}"
    yield from (f"  {title:<26} {value}" for title, value in summarize_scores(scores).items())
    if isinstance(scores, ClassificationScores):
        yield from iter_group_lines("Recall", scores.recalls)
        yield "  Confusion (rows are labels, columns are predictions)"
        predictions = list(next(iter(scores.confusion.values())))
        width = max(6, *map(len, predictions))
        rows = [[label, *map(str, counts.values())] for label, counts in scores.confusion.items()]
        yield from (
            "    " + " ".join(cell.rjust(width) for cell in row) for row in [["", *predictions], *rows]
        )
    for column, groups in scores.by.items():
        yield from iter_group_lines(f"By {column}", groups)
    if listed := scores.mistakes[:_MAX_LISTED_MISTAKES]:
        yield f"  The worst {len(listed)} of {format_quantity(len(scores.mistakes), 'mistake')}"
        yield from (
            f"    {mistake.label}, predicted {mistake.prediction}: {mistake.file}" for mistake in listed
        )
