"""The `earmark corpus` commands."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ser.cli.terminal import (
    ColumnOption,
    SchedulerOption,
    WordOption,
    escape_unprintable,
    parse_label_mapping,
    show_clip_progress,
)

app = typer.Typer(
    help="Import, list, rename and remove corpora.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("add")
def import_corpus(
    path: Annotated[
        Path, typer.Argument(help="A folder or zip of clips; or emodb or ravdess, to download it.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the folder's name.")] = None,
    accept_licence: Annotated[
        bool, typer.Option("--accept-licence", help="Download without asking.")
    ] = False,
    split: Annotated[
        bool, typer.Option("--split", help="Cut long recordings at pauses and changes of speaker.")
    ] = False,
    speakers: Annotated[
        int | None,
        typer.Option(
            min=1, max=8, help="With --split: how many people speak in each recording. Default: find out."
        ),
    ] = None,
    recut: Annotated[
        bool,
        typer.Option("--recut", help="Replace stored recordings' spans, deleting their labels and votes."),
    ] = False,
    column: ColumnOption = None,
    word: WordOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how it would be read, and store nothing.")
    ] = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Import a corpus. Clips that the store already holds are skipped, so a second run resumes."""
    from ser.corpora.downloads import DOWNLOADS, download_corpus
    from ser.corpora.sources import open_corpus_files
    from ser.workflows.library.import_preview import preview_corpus
    from ser.workflows.library.importing import add_corpus
    from ser.workflows.library.splitting import SplitOptions

    options = SplitOptions(split, speakers, recut)
    download_name = str(path).lower()
    if download_name in DOWNLOADS and not path.exists():
        print(DOWNLOADS[download_name].notice, file=sys.stderr)
        if not accept_licence:
            typer.confirm("Accept the licence and download?", abort=True, err=True)
        path = download_corpus(download_name, progress_bar=sys.stderr.isatty())
    with open_corpus_files(path) as files, show_clip_progress() as progress:
        name = name or escape_unprintable(path.resolve().name if path.is_dir() else path.stem)
        if dry_run:
            result = preview_corpus(
                files, name, parse_label_mapping(column, word), options=options, progress=progress
            )
        else:
            result = add_corpus(
                files,
                name,
                matching=parse_label_mapping(column, word),
                split=split,
                speakers=speakers,
                recut=recut,
                scheduler=scheduler,
                progress=progress,
            )
    problems = [*result.notes, *result.failures, *filter(None, [result.parsed_corpus.rejection_reason])]
    if result.parsed_corpus.describe_ambiguous_words():
        problems.append("Match a word with --word WORD=EMOTION.")
    for line in [*(f"{topic}: {text}" for topic, text in result.describe_import().items()), *problems]:
        print(escape_unprintable(line), file=sys.stdout if dry_run else sys.stderr)
    print("Nothing was stored." if dry_run else result.format_summary())
    raise typer.Exit(1 if result.failures or result.parsed_corpus.rejection_reason else 0)


@app.command("list")
def print_corpora() -> None:
    """List the corpora in the store."""
    from ser.workflows.library.corpora import list_corpora

    format_row = "{:>7} {:>9} {:>9} {:>8}  {}".format
    print(format_row("clips", "labelled", "speakers", "minutes", "corpus"))
    for corpus in list_corpora():
        print(
            format_row(
                corpus.clips,
                corpus.labelled,
                corpus.speakers,
                f"{corpus.duration_s / 60:.1f}",
                escape_unprintable(corpus.name),
            )
        )


@app.command("rename")
def change_corpus_name(old: str, new: str) -> None:
    """Rename a corpus. Its class links and experiments follow it."""
    from ser.workflows.library.corpora import rename_corpus

    rename_corpus(old, new)
    print(escape_unprintable(f"{old} is now called {new}."))


@app.command("remove")
def remove_corpus(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Erase a corpus, the votes on it, and every model version that learnt from it."""
    from ser.workflows.library.corpora import delete_corpus, list_corpora

    for corpus in list_corpora():
        if corpus.name == name and not yes:
            typer.confirm(
                escape_unprintable(f"Erase {name}, with {corpus.clips:,} clips and their votes?"),
                abort=True,
                err=True,
            )
    delete_corpus(name)
    print(escape_unprintable(f"{name} is erased."))
