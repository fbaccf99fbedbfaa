"""Progress and result output for `earmark experiment`."""

import json
from dataclasses import asdict

from tqdm import tqdm

from ser.cli.terminal import escape_unprintable, print_message
from ser.experiments import recipe_text
from ser.experiments.demographics import GROUPS
from ser.experiments.methods import METHODS
from ser.experiments.recipe import Recipe
from ser.experiments.score_estimate import ScoreEstimate
from ser.experiments.splits import SPLITS
from ser.experiments.views import FEATURE_DESCRIPTIONS, FRAME_DESCRIPTIONS
from ser.runtime.progress import Progress
from ser.workflows.experiments import runs
from ser.workflows.experiments.execution import run_experiment
from ser.workflows.experiments.results import RunDetails, RunSummary


def run_with_progress_bar(recipe: Recipe) -> tuple[int, RunSummary, RunDetails]:
    with tqdm(
        total=1, disable=None, leave=False, miniters=0, bar_format="{l_bar}{bar}| {elapsed}"
    ) as progress_bar:

        def update_progress(progress: Progress) -> None:
            progress_bar.set_description(f"{recipe.classifier}: {progress.stage}", refresh=False)
            progress_bar.update(progress - progress_bar.n)

        summary, details = run_experiment(recipe, update_progress)
    return runs.save_run(recipe, summary, details), summary, details


def format_run_json(run_id: int, recipe: Recipe, summary: RunSummary, details: RunDetails) -> str:
    return json.dumps(
        {"run": run_id, "recipe": asdict(recipe), "optimistic": SPLITS[recipe.split].optimistic}
        | {"fitted": recipe_text.format_fitted_model(recipe)}
        | asdict(summary)
        | {"ua": summary.ua._asdict(), "accuracy": summary.accuracy._asdict()}
        | {name: getattr(details, name) for name in ("classes", "confusion", "notes")}
        | {
            "recalls": [recall._asdict() for recall in details.recalls],
            "importance": dict(details.importance),
        }
    )


def print_run(
    run_id: int, recipe: Recipe, summary: RunSummary, details: RunDetails, *, show_details: bool
) -> None:
    eer_text = "" if summary.eer is None else f", EER {summary.eer:.1f}"
    score_text = f"UA {summary.ua}, accuracy {summary.accuracy}{eer_text}"
    lines = [
        f"Run {run_id}: {recipe.method.title} on {recipe_text.format_inputs(recipe)}. "
        f"{recipe_text.format_protocol(recipe, summary.folds)}.",
        f"  {score_text}; chance {summary.chance:.1f}; {summary.seconds:.1f} s",
    ]
    if show_details or recipe.classifier == "earmark":
        lines.append(f"  {recipe_text.format_fitted_model(recipe)}")
    if show_details:
        width = max(5, *map(len, details.classes))
        lines += [
            f"  {summary.clips:,} test clips of {summary.speakers:,} named speakers; "
            f"{recipe_text.format_dataset(recipe)}"
        ]
        lines += ["", "Confusion (rows are labels, columns are guesses)"]
        rows = [[name, *map(str, row)] for name, row in zip(details.classes, details.confusion, strict=True)]
        lines += [
            "  " + " ".join(cell.rjust(width) for cell in row) for row in [["", *details.classes], *rows]
        ]
        lines += ["", "Recall"]
        for recall in details.recalls:
            title = f"{recall.by}: {recall.group}"
            score = ScoreEstimate(recall.value, recall.low, recall.high)
            lines.append(f"  {title:<26} {score!s:<24} {recall.clips:,} clips")
        lines += ["", "Points of UA lost without"]
        lines += [f"  {name:<26} {loss:.1f}" for name, loss in details.importance[:8]]
    print("\n".join(map(escape_unprintable, lines)), flush=True)
    for note in details.notes:
        print_message(note)


def print_choices() -> None:
    options = {
        "classifier": {
            name: method.title
            + (f" (needs {method.missing_dependency})" if method.missing_dependency else "")
            for name, method in METHODS.items()
        },
        "features": FEATURE_DESCRIPTIONS,
        "frames": FRAME_DESCRIPTIONS,
        "split": {name: split.description for name, split in SPLITS.items()},
    }
    for option, descriptions in options.items():
        print(
            f"--{option}",
            *(f"  {name:<14} {description}" for name, description in descriptions.items()),
            sep="\n",
        )
    print(f"--train and --test, with --split group\n  {', '.join(GROUPS)}")
