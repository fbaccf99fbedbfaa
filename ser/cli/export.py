"""The `earmark export` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ser.errors import EarmarkError


class AnnotationFormat(StrEnum):
    TEXTGRID = "TextGrid"
    ELAN = "eaf"
    AUDACITY = "txt"
    RTTM = "rttm"
    TABLE = "csv"


def export(
    output_directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    study: Annotated[
        str | None, typer.Option(help="One study, by its title or the code in its link.")
    ] = None,
    corpus: Annotated[
        str | None, typer.Option(metavar="NAME", help="One corpus, with the votes on it.")
    ] = None,
    splits: Annotated[
        str | None,
        typer.Option(
            metavar="80,10,10", help="Percentages for train, validation and test, divided by speaker."
        ),
    ] = None,
    terms: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The terms of use, for the data card.")
    ] = None,
    payments: Annotated[
        bool, typer.Option(help="Add payments.csv and outcomes.csv, which hold worker ids.")
    ] = False,
    annotations: Annotated[
        AnnotationFormat | None,
        typer.Option(case_sensitive=False, help="Add each long recording's spans in this format."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Add means and comparisons by a column, such as generator."),
    ] = None,
) -> None:
    """Write the labelled audio, its votes and a data card. Default: every study and approved clip."""
    from ser.corpora.splits import parse_split_proportions
    from ser.workflows.labels.study import list_studies
    from ser.workflows.studies.export import export_to_directory

    studies = list_studies()
    selected_studies = [
        candidate for candidate in studies if study in (None, candidate.slug, candidate.design.title)
    ]
    if study is not None and len(selected_studies) != 1:
        choices = (
            ", ".join(
                f"{candidate.slug} ({candidate.design.title})" for candidate in selected_studies or studies
            )
            or "none yet"
        )
        raise EarmarkError(
            f"{len(selected_studies) or 'No'} studies are called {study}. The studies are: {choices}."
        )
    summary = export_to_directory(
        output_directory,
        selected_studies,
        whole_store=study is None,
        corpus=corpus,
        splits=None if splits is None else parse_split_proportions(splits),
        terms=terms,
        payments=payments,
        annotations=annotations,
        by=by,
    )
    print(f"Exported to {output_directory}. Studies: {summary.study_count}. Clips: {summary.clip_count}.")
    for split, clip_count in summary.clip_counts_by_split.items():
        print(f"  {split}: {clip_count}")
