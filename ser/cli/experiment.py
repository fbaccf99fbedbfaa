"""The `earmark experiment` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ser.cli.runs import print_leaderboard
from ser.cli.terminal import OutputFormat, escape_unprintable, print_message
from ser.errors import EarmarkError


def _create_option(help_text: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, show_default=False)


def run_experiment_grid(
    data: Annotated[
        list[str] | None, typer.Argument(help="Corpora in the store, folders or zips.", show_default=False)
    ] = None,
    classifier: Annotated[
        list[str] | None,
        _create_option("Default: svm. Repeat it, or give all, to compare.", "--classifier", "-c"),
    ] = None,
    task: Annotated[str | None, _create_option("emotion (default), spoof, disguise or shift.")] = None,
    features: Annotated[str | None, _create_option("The feature set. Default: compact.")] = None,
    frames: Annotated[str | None, _create_option("What GMMs and HMMs read. Default: mfcc.")] = None,
    denoise: Annotated[
        list[str] | None, _create_option("none (default), subtraction, wiener or mmse; repeatable.")
    ] = None,
    remove_silence: Annotated[
        bool | None, _create_option("Default: on.", "--remove-silence/--keep-silence")
    ] = None,
    normalise: Annotated[bool | None, _create_option("Bring clips to one level. Default: on.")] = None,
    pre_emphasis: Annotated[bool | None, _create_option("Default: off.")] = None,
    z_scores: Annotated[bool | None, _create_option("Default: on.")] = None,
    reduction: Annotated[str | None, _create_option("none (default), pca or select.")] = None,
    split: Annotated[
        str | None, _create_option("speaker (default), corpus, group, own-voice or random.")
    ] = None,
    folds: Annotated[int | None, _create_option("Default: 5.")] = None,
    train: Annotated[
        str | None, _create_option("The group to train on. Default: all who are not tested.")
    ] = None,
    test: Annotated[str | None, _create_option("The group or the corpus to test on.")] = None,
    condition: Annotated[
        list[str] | None, _create_option("Test on clean (default), noisy or phone; repeatable.")
    ] = None,
    matched: Annotated[
        bool | None, _create_option("Train in the test condition, not on clean clips.")
    ] = None,
    shuffle_labels: Annotated[
        bool | None, _create_option("A control: the score should fall to chance.")
    ] = None,
    seed: Annotated[int | None, _create_option("Default: 0.")] = None,
    run_file: Annotated[
        Path | None, _create_option("Start from this run file; other options change it.", "--from")
    ] = None,
    save: Annotated[Path | None, _create_option("Write the run's file here.")] = None,
    output_format: Annotated[
        OutputFormat, typer.Option("--format", help="json prints one line per run.")
    ] = OutputFormat.TABLE,
    choices: Annotated[bool, _create_option("List the methods, features and splits.", "--choices")] = False,
    leaderboard: Annotated[bool, _create_option("List the saved runs.", "--leaderboard")] = False,
    clear_cache: Annotated[bool, _create_option("Delete the cached features.", "--clear-cache")] = False,
) -> None:
    """Score the papers' methods on equal terms. Each run joins the leaderboard on the Experiments page."""
    explicit_options = {name: value for name, value in locals().items() if value is not None}
    if leaderboard and not choices:
        return print_leaderboard()
    from ser.cli import experiment_output as output
    from ser.experiments.recipe import Recipe, build_recipe_grid
    from ser.workflows.experiments import run_file as run_files
    from ser.workflows.library import feature_cache

    if choices:
        return output.print_choices()
    if clear_cache:
        return feature_cache.clear_cache()
    saved_run = (
        run_files.parse_run_file(_read_run_file(run_file, run_files.MAX_RUN_FILE_BYTES), str(run_file))
        if run_file
        else None
    )
    settings = asdict(saved_run.recipe) if saved_run else {}
    settings |= {
        name: explicit_options[name] for name in Recipe.__dataclass_fields__ if name in explicit_options
    }
    settings |= _resolve_sources(data) if data else {}

    def get_setting_values(name: str) -> list[str]:
        value = settings.get(name, getattr(Recipe, name))
        return [value] if isinstance(value, str) else value

    if classifier == ["all"]:
        settings["classifier"] = _list_available_classifiers(settings.get("task", Recipe.task))
    grid_axes = (
        get_setting_values("classifier"),
        get_setting_values("condition"),
        get_setting_values("denoise"),
    )
    recipes = build_recipe_grid(settings, *grid_axes)
    if save and (save.exists() or not save.parent.is_dir()):
        raise EarmarkError(f"{save} exists already, or its folder does not. Choose another name for --save.")
    if save and max(map(len, grid_axes)) > 1:
        raise EarmarkError("--save writes one run. Choose one classifier, one condition and one denoiser.")

    has_failed = False
    for recipe in recipes:
        try:
            run_id, summary, details = output.run_with_progress_bar(recipe)
        except EarmarkError as error:
            print_message(str(error))
            has_failed = True
            continue
        if output_format is OutputFormat.JSON:
            print(output.format_run_json(run_id, recipe, summary, details), flush=True)
        else:
            output.print_run(run_id, recipe, summary, details, show_details=len(recipes) == 1)
        if saved_run and saved_run.matches_recipe(recipe):
            print_message(saved_run.compare_result(summary))
        if save and recipe is recipes[0]:
            save.write_text(run_files.serialize_run(recipe, summary), encoding="utf-8")
    raise typer.Exit(int(has_failed))


def _read_run_file(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise EarmarkError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error


def _resolve_sources(names: list[str]) -> dict[str, tuple[str, ...]]:
    """Split `names` into stored corpora and paths.

    A stored corpus takes precedence over a directory of the same name; ./name always denotes the directory.
    """
    from ser.workflows.experiments.dataset import list_corpus_names

    stored_names = list_corpus_names()
    for name in names:
        if name not in stored_names and not Path(name).exists():
            hint = (
                f"The store has {', '.join(stored_names)}."
                if stored_names
                else "Import one with `earmark corpus add`."
            )
            raise EarmarkError(
                escape_unprintable(f"{name} is neither a corpus in the store nor a folder. {hint}")
            )
    return {
        "corpora": tuple(dict.fromkeys(name for name in names if name in stored_names)),
        "folders": tuple(
            dict.fromkeys(str(Path(name).resolve()) for name in names if name not in stored_names)
        ),
    }


def _list_available_classifiers(task: str) -> list[str]:
    from ser.experiments.methods import METHODS

    return [
        name
        for name, method in METHODS.items()
        if not method.missing_dependency and method.supports_task(task)
    ]
