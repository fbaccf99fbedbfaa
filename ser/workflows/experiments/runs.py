"""Stored runs: the permissions to submit, view and cancel them, and the leaderboard."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from db import experiments
from db.experiments import UNFINISHED_STATES
from db.tables import ExperimentRun
from ser.experiments import ExperimentError, recipe_text
from ser.experiments.score_estimate import ScoreEstimate
from ser.experiments.settings import RecipeSettings
from ser.experiments.splits import SPLITS
from ser.workflows.experiments.results import ClipPrediction, ConfusionExample, Recall, RunDetails, RunSummary
from ser.workflows.store.transactions import read_transaction, write_transaction

if TYPE_CHECKING:
    from ser.experiments.recipe import Recipe

MAX_QUEUED_PER_STUDENT = 12
MAX_QUEUED_RUNS = 300


@dataclass(frozen=True)
class Viewer:
    """The admin, or a student with a browser identifier and the corpora that they may use."""

    student: str | None = None
    corpora: Collection[str] = ()

    def can_use(self, recipe: RecipeSettings) -> bool:
        return self.student is None or (not recipe.folders and set(recipe.corpora) <= set(self.corpora))


ADMIN_VIEWER = Viewer()


@dataclass(frozen=True)
class Run:
    id: int
    state: str
    recipe: RecipeSettings
    progress: float
    message: str
    summary: RunSummary | None
    editable: bool  # the viewer may cancel or delete it
    student: str | None  # the student who started it; None for the admin

    @property
    def title(self) -> str:
        return f"{self.recipe.method.title} ({recipe_text.format_inputs(self.recipe)})"

    @property
    def protocol(self) -> str:
        return recipe_text.format_protocol(self.recipe, self.summary.folds if self.summary else None)

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED_STATES


def submit_runs(recipes: Sequence[Recipe], viewer: Viewer) -> list[int]:
    """Queue `recipes` and return their run ids. A recipe that `viewer` has already queued is not added again."""
    if not all(map(viewer.can_use, recipes)):
        raise ExperimentError("A class can run experiments only on the corpora that its link opens.")
    settings = [RecipeSettings.from_dict(recipe.to_dict()) for recipe in recipes]
    with write_transaction() as session:
        queued_rows = experiments.list_runs(session, UNFINISHED_STATES)
        viewer_rows = {
            RecipeSettings.from_dict(row.recipe): row for row in queued_rows if row.student == viewer.student
        }
        new_rows = {
            recipe: ExperimentRun(state="waiting", recipe=recipe.to_dict(), student=viewer.student)
            for recipe in settings
            if recipe not in viewer_rows
        }
        if viewer.student and len(viewer_rows) + len(new_rows) > MAX_QUEUED_PER_STUDENT:
            raise ExperimentError(
                f"You can have {MAX_QUEUED_PER_STUDENT} runs in the queue. Choose fewer, or wait for some."
            )
        if viewer.student and len(queued_rows) + len(new_rows) > MAX_QUEUED_RUNS:
            raise ExperimentError("The queue is full. Try again when some runs have finished.")
        session.add_all(new_rows.values())
        session.flush()
        return [(viewer_rows | new_rows)[recipe].id for recipe in settings]


def build_result_columns(summary: RunSummary, details: RunDetails) -> dict[str, Any]:
    return {
        "state": "done",
        "progress": 1,
        "message": "",
        "summary": asdict(summary),
        "details": asdict(details),
    }


def save_run(recipe: Recipe, summary: RunSummary, details: RunDetails) -> int:
    """Store a run that was executed outside the queue, and return its id."""
    with write_transaction() as session:
        row = ExperimentRun(recipe=recipe.to_dict(), **build_result_columns(summary, details))
        session.add(row)
        session.flush()
        return row.id


def _to_visible_run(row: ExperimentRun | None, viewer: Viewer) -> Run | None:
    """Convert `row` to a `Run`, or return None if it is missing or `viewer` may not see it."""
    if row is None:
        return None
    recipe = RecipeSettings.from_dict(row.recipe)
    if not viewer.can_use(recipe):
        return None
    summary = None
    if row.summary:
        summary = RunSummary(**row.summary)
        summary = replace(summary, ua=ScoreEstimate(*summary.ua), accuracy=ScoreEstimate(*summary.accuracy))
    editable = viewer.student in (None, row.student)
    return Run(row.id, row.state, recipe, row.progress, row.message, summary, editable, row.student)


def find_run(run_id: int, viewer: Viewer) -> Run | None:
    with read_transaction() as session:
        return _to_visible_run(session.get(ExperimentRun, run_id), viewer)


def _list_runs(states: Collection[str], viewer: Viewer) -> list[Run]:
    with read_transaction() as session:
        return [
            run for row in experiments.list_runs(session, states) if (run := _to_visible_run(row, viewer))
        ]


def list_queued_runs(viewer: Viewer) -> list[Run]:
    return _list_runs(UNFINISHED_STATES, viewer)


def list_failed_runs(viewer: Viewer) -> list[Run]:
    """Return the failed and cancelled runs that `viewer` may delete."""
    return [run for run in _list_runs(["failed", "cancelled"], viewer) if run.editable]


def build_leaderboards(viewer: Viewer) -> dict[str, dict[str, list[tuple[Run, RunSummary]]]]:
    """Return comparable runs, best first, keyed by dataset (latest first) and protocol (optimistic ones last).

    For each recipe, the latest run of the admin, of `viewer` and of all other students together is listed. Runs
    whose fingerprint differs from the newest run's are listed under a separate protocol.
    """
    completed = [(run, run.summary) for run in reversed(_list_runs(["done"], viewer)) if run.summary]
    boards: dict[str, dict[str, list[tuple[Run, RunSummary]]]] = {
        recipe_text.format_dataset(run.recipe): {} for run, _ in completed
    }
    newest_fingerprints: dict[tuple[str, int | None], str] = {}
    latest: dict[tuple[str, str, str, str | None], tuple[Run, RunSummary]] = {}
    for run, summary in completed:
        dataset_name = recipe_text.format_dataset(run.recipe)
        protocol = run.protocol
        shuffle_seed = run.recipe.seed if run.recipe.shuffle_labels else None
        if (
            newest_fingerprints.setdefault((dataset_name, shuffle_seed), summary.fingerprint)
            != summary.fingerprint
        ):
            protocol += f", other clips or labels ({summary.fingerprint[:4]})"
        author = run.student if run.student in (None, viewer.student) else "another student"
        latest.setdefault((dataset_name, protocol, run.title, author), (run, summary))

    def get_sort_key(key: tuple[str, str, str, str | None]) -> tuple[bool, float]:
        run, summary = latest[key]
        return SPLITS[run.recipe.split].optimistic, -summary.ua.value

    for key in sorted(latest, key=get_sort_key):
        boards[key[0]].setdefault(key[1], []).append(latest[key])
    return boards


def load_details(run: Run) -> RunDetails:
    with read_transaction() as session:
        row = session.get(ExperimentRun, run.id)
        if not row or not row.details:
            raise ExperimentError(f"Run {run.id} has no results.")
        stored = row.details
    return replace(
        RunDetails(**stored),
        recalls=[Recall(*values) for values in stored["recalls"]],
        examples=[ConfusionExample(*values) for values in stored["examples"]],
        predictions=[ClipPrediction(*values) for values in stored.get("predictions", [])],
    )


def cancel_run(run_id: int, viewer: Viewer) -> None:
    with write_transaction() as session:
        run = _to_visible_run(session.get(ExperimentRun, run_id), viewer)
        if run and run.editable:
            experiments.update_run(session, run_id, UNFINISHED_STATES, state="cancelled", message="")


def delete_run(run_id: int, viewer: Viewer) -> None:
    with write_transaction() as session:
        row = session.get(ExperimentRun, run_id)
        run = _to_visible_run(row, viewer)
        if run and run.editable:
            session.delete(row)
