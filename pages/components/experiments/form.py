"""The form that configures an experiment, from widgets or from a run file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from pages.components.class_link import list_linked_corpora
from pages.components.experiments.viewer import set_selected_run_id
from pages.components.model_download import add_download_size
from pages.components.text import escape_markdown, show_error
from ser.errors import EarmarkError
from ser.experiments import ExperimentError
from ser.experiments.conditions import CONDITION_TITLES
from ser.experiments.demographics import GROUPS
from ser.experiments.methods import METHODS, REDUCTIONS
from ser.experiments.recipe import MAX_FOLDS, Recipe, build_recipe_grid
from ser.experiments.splits import SPLITS
from ser.experiments.tasks import EXPERIMENT_TASKS
from ser.experiments.views import FEATURE_DESCRIPTIONS, FEATURE_VIEWS, FRAME_DESCRIPTIONS
from ser.workflows.experiments import run_file, runs
from ser.workflows.experiments.dataset import list_corpus_names

_DENOISERS = {"none": "None", "subtraction": "Spectral subtraction", "wiener": "Wiener", "mmse": "MMSE"}
_Choices = dict[str, Any]


def _build_widget_options(name: str) -> dict[str, Any]:
    """Return widget options that preserve the value while a result hides the form."""
    return {"key": f"experiment-{name}", "persist_state": "session"}


def show_experiment_form(viewer: runs.Viewer, *, allow_directories: bool) -> None:
    corpora = list_corpus_names() if viewer.student is None else list(list_linked_corpora())
    if not corpora and not allow_directories:
        st.info("Your class link opens no corpus. Ask your teacher for one that does.")
        return
    with st.container(border=True):
        data = _select_data(corpora, allow_directories)
        task = st.selectbox(
            "What to tell apart",
            EXPERIMENT_TASKS,
            format_func=lambda name: EXPERIMENT_TASKS[name].title,
            **_build_widget_options("task"),
        )
        classifiers = _select_methods(task)
        steps, denoisers = _select_preprocessing(classifiers)
        split = _select_split(data["corpora"])
        conditions = st.pills(
            "Test conditions",
            CONDITION_TITLES,
            selection_mode="multi",
            default=["clean"],
            format_func=lambda name: CONDITION_TITLES[name],
            help="Each condition is a run of its own.",
            **_build_widget_options("conditions"),
        )
        if set(conditions) - {"clean"}:
            split["matched"] = st.checkbox(
                "Train in the same condition, not on clean clips", **_build_widget_options("matched")
            )
        split["shuffle_labels"] = st.checkbox(
            "Shuffle the labels",
            help="A control: any honest method must then fall to chance.",
            **_build_widget_options("shuffle"),
        )
        needs_words = "words" in FEATURE_VIEWS.get(steps.get("features", ""), {})
        label = add_download_size("Run") if needs_words else "Run"
        if st.button(label, key="experiment-run", type="primary", disabled=not classifiers):
            choices = data | steps | split | {"task": task}
            _submit_runs(
                lambda: build_recipe_grid(
                    choices, classifiers, conditions or ["clean"], denoisers or ["none"]
                ),
                viewer,
            )
    with st.expander("Run again from a run file", icon=":material/upload_file:"):
        file = st.file_uploader("A run file", ["json"], max_upload_size=1)
        override_corpora = st.checkbox("Use the corpora chosen above, not the file's")
        if st.button("Run this file", disabled=not file) and file:
            overrides = data if override_corpora else {}
            _submit_runs(
                lambda: [replace(run_file.parse_run_file(file.getvalue(), file.name).recipe, **overrides)],
                viewer,
            )


def _submit_runs(build_recipes: Callable[[], list[Recipe]], viewer: runs.Viewer) -> None:
    try:
        recipes = build_recipes()
        directories = recipes[0].folders if viewer.can_use(recipes[0]) else ()
        for directory in directories:
            if not Path(directory).is_absolute():
                raise ExperimentError(
                    f"Give the whole path of {directory}, from the root of the server's disk."
                )
        set_selected_run_id(runs.submit_runs(recipes, viewer)[0])
    except EarmarkError as error:
        show_error(error)
    else:
        st.rerun()


def _select_data(corpora: list[str], allow_directories: bool) -> _Choices:
    selected = (
        st.multiselect("Corpora", corpora, corpora[:1], **_build_widget_options("corpora")) if corpora else []
    )
    if not corpora:
        st.caption("The store has no corpus yet. Import one in the Library, or name a folder here.")
    directory = ""
    if allow_directories:
        directory = st.text_input(
            "A folder or zip on the server",
            placeholder="Optional: its whole path" if corpora else "Its whole path",
            help="Labels come from its labels.csv, its folder names or a known corpus's file names.",
            **_build_widget_options("folder"),
        )
    directory = directory.strip().strip('"')
    return {"corpora": tuple(selected), "folders": (directory,) if directory else ()}


def _select_methods(task: str) -> list[str]:
    supported_methods = [name for name, method in METHODS.items() if method.supports_task(task)]
    available_methods = [name for name in supported_methods if not METHODS[name].missing_dependency]
    selected = st.multiselect(
        "Methods",
        available_methods,
        ["svm"],
        format_func=lambda name: METHODS[name].title,
        **_build_widget_options("methods"),
    )
    for dependency in dict.fromkeys(
        filter(None, (METHODS[name].missing_dependency for name in supported_methods))
    ):
        titles = "; ".join(
            METHODS[name].title
            for name in supported_methods
            if METHODS[name].missing_dependency == dependency
        )
        st.caption(escape_markdown(f"Not offered: {titles}. For those, the server needs {dependency}"))
    return selected


def _select_feature_view(label: str, name: str, descriptions: Mapping[str, str]) -> str:
    selected = st.selectbox(label, descriptions, **_build_widget_options(name))
    st.caption(escape_markdown(descriptions[selected]))
    return str(selected)


def _select_preprocessing(classifiers: Sequence[str]) -> tuple[_Choices, list[str]]:
    """Return the pipeline options and the denoisers. Show only options that one of `classifiers` uses."""

    def is_configurable(choice: str, input_kind: str) -> bool:
        return any(
            input_kind in METHODS[name].view_names and choice not in METHODS[name].fixed_settings
            for name in classifiers
        )

    steps: _Choices = {}
    if is_configurable("features", "vector"):
        steps["features"] = _select_feature_view(
            "Features of the whole clip", "features", FEATURE_DESCRIPTIONS
        )
    if is_configurable("frames", "frames"):
        steps["frames"] = _select_feature_view("Features of each frame", "frames", FRAME_DESCRIPTIONS)
    with st.expander("Clean-up, z-scores and PCA"):
        denoisers = st.pills(
            "Denoising",
            _DENOISERS,
            selection_mode="multi",
            default=["none"],
            format_func=_DENOISERS.__getitem__,
            help="Choose several to compare them.",
            **_build_widget_options("denoisers"),
        )
        toggles = {
            "remove_silence": "Remove silence",
            "normalise": "Normalise the level",
            "pre_emphasis": "Pre-emphasis",
        }
        if is_configurable("z_scores", "vector"):
            toggles["z_scores"] = "Z-scores"
        with st.container(horizontal=True):
            steps |= {
                name: st.checkbox(text, getattr(Recipe, name), **_build_widget_options(name))
                for name, text in toggles.items()
            }
        if is_configurable("reduction", "vector"):
            steps["reduction"] = st.selectbox(
                "Fewer features",
                REDUCTIONS,
                format_func=lambda name: REDUCTIONS[name],
                **_build_widget_options("reduction"),
            )
    return steps, denoisers


def _select_split(corpora: Sequence[str]) -> _Choices:
    left, right = st.columns([2, 1])
    name = left.selectbox(
        "Split", SPLITS, format_func=lambda name: SPLITS[name].title, **_build_widget_options("split")
    )
    split: _Choices = {"split": name}
    if name == "group":
        train = right.selectbox("Train on", ["everyone else", *GROUPS], **_build_widget_options("train"))
        split |= {
            "train": train if train in GROUPS else "",
            "test": right.selectbox("Test on", GROUPS, **_build_widget_options("test")),
        }
    elif name == "corpus":
        split["test"] = (
            right.selectbox(
                "Test on", corpora, None, placeholder="Each in turn", **_build_widget_options("target")
            )
            or ""
        )
    else:
        split["folds"] = right.number_input(
            "Folds", 2, MAX_FOLDS, Recipe.folds, **_build_widget_options("folds")
        )
    left.caption(SPLITS[name].description)
    return split
