"""The `earmark` command. To add a command, register its function below.

Every command's module is imported at each start. So a command imports its workflows inside its function.
"""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from ser.cli import (
    analyze,
    audit,
    cases,
    compare,
    corpus,
    evaluate,
    experiment,
    export,
    features,
    models,
    runs,
    serve,
    speakers,
    store,
)
from ser.errors import EarmarkError
from ser.runtime.memory import translate_memory_errors

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(requested: bool) -> None:
    if requested:
        from ser.runtime.version import get_version

        print(f"earmark {get_version()}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _serve_by_default(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Hear a voice's emotion, and whether it is synthetic or disguised. With no command, start the web app."""
    if context.invoked_subcommand is None:
        serve.serve()


app.command()(serve.serve)
app.command()(serve.sign_in)
app.command()(serve.sign_out)
app.add_typer(serve.tokens_app, name="tokens")
app.command()(analyze.analyze)
app.command()(compare.compare)
app.add_typer(speakers.app, name="speakers")
app.command("features")(features.print_features)
app.command("experiment")(experiment.run_experiment_grid)
app.add_typer(cases.app, name="cases")
app.add_typer(runs.app, name="runs")
app.add_typer(corpus.app, name="corpus")
app.command()(evaluate.evaluate)
app.command()(audit.audit)
app.command()(models.train)
app.command()(models.retrain)
app.add_typer(models.app, name="models")
app.command()(export.export)
app.command()(store.backup)
app.command()(store.restore)
app.command()(store.move)


def main() -> None:
    # Collecting the imported libraries' objects at exit would take a fifth of a short command's time.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The encoding of a pipe may be unable to represent every character of a file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with translate_memory_errors():
            app()
    except (EarmarkError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(1)
