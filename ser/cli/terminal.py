"""Options and terminal output helpers that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ser.errors import EarmarkError
from ser.runtime.printable import is_control_character, is_printable
from ser.runtime.progress import Progress, ProgressCallback

if TYPE_CHECKING:
    from ser.corpora.corpus_scan import LabelMapping


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


# These are plain aliases, because Typer does not resolve a `type` statement.
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="A Dask scheduler whose workers do the work. Default: this machine's cores."
    ),
]
ReportOption = Annotated[
    Path | None,
    typer.Option("--report", metavar="DIR", help="Also write HTML reports there. No file is overwritten."),
]
StoredCorpusOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A stored corpus, in place of PATH.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="HEADING=MEANING", help="What a column or tier gives, such as Mood=emotion or id=ignore."
    ),
]
WordOption = Annotated[
    list[str] | None, typer.Option(metavar="WORD=EMOTION", help="What a word means, such as cross=angry.")
]


def parse_label_mapping(columns: list[str] | None, words: list[str] | None) -> LabelMapping:
    """Parse the values of the --column and --word options."""
    from ser.corpora.corpus_scan import MEANINGS, LabelMapping

    column_meanings = _parse_pairs(columns or [])
    word_emotions = _parse_pairs(words or [])
    for meaning in column_meanings.values():
        if meaning not in MEANINGS:
            raise EarmarkError(f"A column can mean: {', '.join(MEANINGS)}. --column gave {meaning!r}.")
    return LabelMapping(column_meanings, word_emotions)


def select_corpus_source(
    path: Path | None, corpus: str | None, columns: list[str] | None, words: list[str] | None
) -> Path | str:
    """Return PATH, or the stored corpus's name from --corpus. Raise unless exactly one is given."""
    if path and corpus is None:
        return path
    if corpus is not None and not (path or columns or words):
        return corpus
    raise EarmarkError("Give either PATH or --corpus NAME. --column and --word apply only to PATH.")


def _parse_pairs(pairs: list[str]) -> dict[str, str]:
    meanings = {}
    for pair in pairs:
        name, separator, meaning = pair.rpartition("=")
        if not separator:
            raise EarmarkError(
                f"Give --column and --word as NAME=MEANING, such as --word cross=angry; got {pair!r}."
            )
        meanings[name] = meaning
    return meanings


@contextmanager
def show_clip_progress(title: str = "") -> Iterator[ProgressCallback]:
    """Yield a progress callback that counts clips. The bar appears only in a terminal, after one second."""
    from tqdm import tqdm

    with tqdm(desc=title, unit=" clips", disable=None, leave=False, delay=1) as progress_bar:

        def update_progress(progress: Progress) -> None:
            progress_bar.total = progress.total
            progress_bar.update()

        yield update_progress


def print_message(message: str) -> None:
    """Print `message` to stderr, escaped, without corrupting a progress bar."""
    from tqdm import tqdm

    tqdm.write(escape_unprintable(message), sys.stderr)


def print_report_path(path: Path) -> None:
    print_message(f"Report: {path}")


def escape_unprintable(text: str) -> str:
    """Escape non-printable characters: a file name may contain terminal control codes or undecodable bytes."""
    return "".join(character if is_printable(character) else ascii(character)[1:-1] for character in text)


def escape_control_characters(text: str) -> str:
    """Like `escape_unprintable`, for output that programs read: direction marks are part of a file's name."""
    return "".join(
        ascii(character)[1:-1] if is_control_character(character) else character for character in text
    )
