"""Describes a recipe in words, for tables and headings."""

from ser.experiments.conditions import CONDITION_TITLES
from ser.experiments.settings import RecipeSettings
from ser.experiments.splits import SPLITS


def format_dataset(recipe: RecipeSettings) -> str:
    return f"{' + '.join(sorted(recipe.data_names))}: {recipe.task}"


def format_fitted_model(recipe: RecipeSettings) -> str:
    """Say that a run scores a classifier of its own, since its score can be taken for that of the model in use."""
    subject = "linear head on Earmark's encoder" if recipe.classifier == "earmark" else "classifier"
    return (
        f"Fitted a new {subject} to each fold's training clips. This is not the score of the model in use, "
        "which `earmark evaluate` and the Models page give."
    )


def format_inputs(recipe: RecipeSettings) -> str:
    """Return the names of the features and of each step before the classifier that differs from the default."""
    view_names = recipe.method.view_names
    parts = []
    if "vector" in view_names:
        parts.append(recipe.features)
    if "frames" in view_names:
        parts.append(f"{recipe.frames} frames")
    non_default = {
        "waveform": "waveform" in view_names,
        f"{recipe.denoise} denoising": recipe.denoise != "none",
        "silence kept": not recipe.remove_silence,
        "level kept": not recipe.normalise,
        "pre-emphasis": recipe.pre_emphasis,
        "no z-scores": "vector" in view_names and not recipe.z_scores,
        "PCA": "vector" in view_names and recipe.reduction == "pca",
        "selected": "vector" in view_names and recipe.reduction == "select",
    }
    return ", ".join(parts + [name for name, applies in non_default.items() if applies])


def format_protocol(recipe: RecipeSettings, folds: int | None = None) -> str:
    """Describe the test protocol, with the actual number of `folds`.

    Runs with equal clips and protocol are comparable.
    """
    split = SPLITS[recipe.split]
    parts = [split.title if split.transfer else f"{split.title}, {folds or recipe.folds} folds"]
    if recipe.test:
        parts = [f"From {recipe.train or 'the rest'} to {recipe.test}"]
    if recipe.condition != "clean":
        title = CONDITION_TITLES[recipe.condition]
        suffix = " in training too" if recipe.matched else ""
        parts.append(title[0].lower() + title[1:] + suffix)
    if recipe.shuffle_labels:
        parts.append("labels shuffled")
    if recipe.seed != 0:
        parts.append(f"seed {recipe.seed}")
    return ", ".join(parts)
