"""The `earmark train`, `earmark retrain` and `earmark models` commands."""

from pathlib import Path
from typing import Annotated

import typer

from ser.cli.terminal import (
    ColumnOption,
    WordOption,
    escape_unprintable,
    parse_label_mapping,
    print_message,
    show_clip_progress,
)
from ser.errors import EarmarkError

app = typer.Typer(rich_markup_mode=None)


def train(
    path: Annotated[Path, typer.Argument(help="A folder or zip of labelled clips.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the model.")],
    learn: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Repeatable. Default: each that can be learnt.")
    ] = None,
    column: ColumnOption = None,
    word: WordOption = None,
) -> None:
    """Fit a model from a corpus, with no store. Use it with `earmark analyze --model FILE`."""

    from ser.workflows.analysis.train import train
    from ser.workflows.models.loading import read_model_file

    if not out.parent.is_dir():
        raise EarmarkError(escape_unprintable(f"There is no folder {out.parent} to write the model in."))
    if out.is_dir() or (out.exists() and out.stat().st_size):
        try:
            read_model_file(out)
        except EarmarkError as error:
            raise EarmarkError(
                escape_unprintable(f"{out} exists, and is no model to replace. Choose another --out.")
            ) from error
    with show_clip_progress() as progress:
        model = train(
            path,
            learn=learn or None,
            matching=parse_label_mapping(column, word),
            report=print_message,
            progress=progress,
        )
    model.save(out)
    print(*(escape_unprintable(str(head_summary)) for head_summary in model.task_adapters), sep="\n")


def retrain(
    upgrade_only: Annotated[
        bool,
        typer.Option("--upgrade-only", help="Finish what an upgrade left to do, and learn no new labels."),
    ] = False,
) -> None:
    """Fit a new model version from the store's labels. If it passes its checks, a running app uses it at once."""
    from ser.workflows.retraining.retrain import retrain

    with show_clip_progress("Encoding the clips again") as progress:
        outcome = retrain(upgrade_only=upgrade_only, progress=progress)
    print(escape_unprintable(outcome))


@app.callback(invoke_without_command=True)
def _print_versions(context: typer.Context) -> None:
    """List the model versions, newest first; * marks the one in use."""
    if context.invoked_subcommand:
        return
    from ser.workflows.models.versions import list_versions

    for version in list_versions():
        timestamp = f"{version.created_at:%Y-%m-%d %H:%M} UTC  " if version.created_at else ""
        print(
            escape_unprintable(
                f"{'*' if version.active else ' '} {version.name}  {timestamp}{version.reason}"
            )
        )
        if version.warning:
            print(f"    {version.warning}")


@app.command("describe")
def describe_model(file: Path) -> None:
    """Say what a model file learnt from, and how it scored."""
    from ser.workflows.models.loading import read_model_file

    print(
        *(
            escape_unprintable(str(head_summary))
            for head_summary in read_model_file(file).task_adapters or ["It has learnt nothing."]
        ),
        sep="\n",
    )


@app.command("activate")
def switch_version(version: str) -> None:
    """Put a version in use."""
    from ser.workflows.models.versions import activate_version

    activate_version(version)
    _print_active_version()


@app.command("rollback")
def restore_previous_version() -> None:
    """Return to the version that was in use before."""
    from ser.workflows.models.versions import roll_back_version

    roll_back_version()
    _print_active_version()


def _print_active_version() -> None:
    from ser.workflows.models.versions import get_active_version

    version = get_active_version()
    print(version.warning or f"Version {version.name} is now in use.")
