"""The `earmark runs` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ser.cli.terminal import escape_unprintable
from ser.errors import EarmarkError

if TYPE_CHECKING:
    from ser.workflows.experiments.runs import Run

app = typer.Typer(
    help="Take experiments' saved runs into a paper.", no_args_is_help=True, rich_markup_mode=None
)


def _require_run(run_id: int) -> Run:
    from ser.workflows.experiments import runs

    # A larger id would overflow the database's integer type.
    run = runs.find_run(run_id, runs.ADMIN_VIEWER) if 0 < run_id < 2**31 else None
    if not run:
        raise EarmarkError(f"There is no run {run_id}. `earmark experiment --leaderboard` lists them.")
    return run


@app.command("table")
def print_score_table(
    run_ids: Annotated[list[int], typer.Argument(metavar="RUN...")],
    latex: Annotated[bool, typer.Option("--latex", help="Default: CSV.")] = False,
) -> None:
    """Print these runs' scores and intervals."""
    from ser.workflows.experiments import tables

    selected_runs = list(map(_require_run, run_ids))
    if ids_without_results := [run.id for run in selected_runs if not run.summary]:
        raise EarmarkError(f"Run {ids_without_results[0]} has no results.")
    print(
        tables.to_latex(selected_runs)
        if latex
        else tables.to_score_csv(selected_runs, for_excel=False).decode(),
        end="",
    )


@app.command("download")
def write_run_archive(run: int, out: Annotated[Path, typer.Argument(help="A new zip file.")]) -> None:
    """Write a run's predictions, confusion matrix, recalls and scores."""
    from ser.workflows.experiments.tables import export_run_tables

    data = export_run_tables(_require_run(run))
    with out.open("xb") as file:
        file.write(data)


@app.command("compare")
def print_paired_test(first: int, second: int) -> None:
    """A paired test of two runs on the same clips."""
    from ser.workflows.experiments.comparison import compare_runs

    print(compare_runs(_require_run(first), _require_run(second)))


@app.command("delete")
def remove_run(run: int) -> None:
    """Delete a run."""
    from ser.workflows.experiments import runs

    runs.delete_run(_require_run(run).id, runs.ADMIN_VIEWER)
    print(f"Run {run} is deleted.")


def print_leaderboard() -> None:
    from ser.workflows.experiments import runs

    leaderboards = runs.build_leaderboards(runs.ADMIN_VIEWER)
    for data, runs_by_protocol in leaderboards.items():
        for protocol, ranked_runs in runs_by_protocol.items():
            print(escape_unprintable(f"{data}. {protocol}."))
            for run, summary in ranked_runs:
                print(f"  {run.id:>5}  UA {summary.ua!s:<22} {run.title}")
    if not leaderboards:
        print("No run has been saved yet.")
