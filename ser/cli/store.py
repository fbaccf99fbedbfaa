"""The `earmark backup`, `earmark restore` and `earmark move` commands."""

from pathlib import Path
from typing import Annotated

import typer

from ser.errors import EarmarkError
from ser.runtime.settings import read_settings


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE if it exists.")] = False,
) -> None:
    """Save every clip, vote and model version in one file. The app can keep running."""
    from ser.workflows.recovery.backups import create_backup

    contents = create_backup(file, replace=replace)
    print(f"Backed up to {file}. {contents}")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `earmark backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a store that holds data, after backing it up.")
    ] = False,
) -> None:
    """Bring back the store from a backup, into SQLite or PostgreSQL."""
    from ser.workflows.recovery.backups import restore_backup

    contents, safety_backup = restore_backup(file, replace=replace)
    print(f"Restored from {file}. {contents}")
    if safety_backup:
        print(
            f"What the store held before is in {safety_backup}. Withdrawals and deletions also apply to that file "
            "while it stays there. Delete it once you no longer need it."
        )


def move(
    url: Annotated[
        str | None,
        typer.Argument(metavar="[URL]", help="An empty PostgreSQL database. Default: EARMARK_DATABASE_URL."),
    ] = None,
) -> None:
    """Move the SQLite store to PostgreSQL. Stop the app first."""
    from ser.workflows.recovery.backups import move_store

    url = url or read_settings().database_url
    if not url:
        raise EarmarkError("Name the database: earmark move postgresql://user:password@host/earmark")
    print(f"Moved to PostgreSQL. {move_store(url)}")
    print(
        "Start each server with EARMARK_DATABASE_URL set to that database. "
        f"Once they work, delete the old copy, {read_settings().database_file}."
    )
