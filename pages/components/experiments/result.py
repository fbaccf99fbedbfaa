"""The results of one run: scores, errors, downloads and comparison with another run."""

import streamlit as st

from pages.components.access import build_clip_url
from pages.components.confirm import confirm_action
from pages.components.experiments import charts
from pages.components.experiments.viewer import get_current_viewer, set_selected_run_id
from pages.components.figures import show_figure
from pages.components.text import escape_markdown, format_count
from ser.experiments import ExperimentError, recipe_text
from ser.experiments.score_estimate import ScoreEstimate
from ser.experiments.splits import SPLITS
from ser.workflows.experiments import run_file, runs, tables
from ser.workflows.experiments.comparison import compare_runs
from ser.workflows.experiments.example_audio import load_confusion_example_audio
from ser.workflows.experiments.results import RunDetails, RunSummary


def show_run(run_id: int, viewer: runs.Viewer) -> None:
    if not (run := runs.find_run(run_id, viewer)):
        st.info(
            f"There is no run {run_id} here. It may have been deleted, or be on a corpus that is not open to you."
        )
        return
    st.subheader(f"Run {run.id}: {escape_markdown(run.title)}", anchor=False)
    st.caption(escape_markdown(f"{recipe_text.format_dataset(run.recipe)}. {run.protocol}."))
    if run.state == "failed":
        st.error(escape_markdown(run.message), icon=":material/error:")
    elif run.state == "cancelled":
        st.info("This run was cancelled.")
    elif not run.finished:
        st.write("Its results will appear here.")
    if not run.summary:
        _show_delete_button(run)
        return
    details = runs.load_details(run)
    _show_scores(run, run.summary, details)
    if run.recipe.classifier == "earmark":
        st.caption(recipe_text.format_fitted_model(run.recipe))
    confusion_tab, recall_tab, features_tab = st.tabs(["Confusion", "Recall", "Features"])
    with confusion_tab:
        show_figure(
            charts.plot_confusion_matrix(details.classes, details.confusion),
            key="confusion",
            height=160 + 36 * len(details.classes),
        )
        _show_cell_examples(run, details)
    with recall_tab:
        _show_recalls(details, run.summary.chance)
    with features_tab:
        st.caption(
            "The test clips were judged again with one family of features hidden at a time. "
            "A family can seem useless only because another tells the same."
        )
        show_figure(
            charts.plot_importance(details.importance),
            key="importance",
            height=charts.compute_chart_height(details.importance),
        )
    with st.container(horizontal=True):
        st.download_button(
            "Run file",
            run_file.serialize_run(run.recipe, run.summary),
            f"run-{run.id}.json",
            icon=":material/download:",
            help="Run it again on this page, or with `earmark experiment --from FILE`.",
        )
        st.download_button(
            "Tables",
            lambda: tables.export_run_tables(run),
            f"run-{run.id}.zip",
            icon=":material/download:",
            on_click="ignore",
            help="Each clip's prediction, the matrix, recalls and intervals as CSV, and the scores as LaTeX.",
        )
        _show_delete_button(run)
    _show_run_comparison(run, viewer)


def _show_delete_button(run: runs.Run) -> None:
    warning = f"This deletes run {run.id}, {escape_markdown(run.title)}."
    if (
        run.editable
        and run.finished
        and confirm_action(
            "Delete", warning, "Delete this run", key=f"run-{run.id}", icon=":material/delete:"
        )
    ):
        runs.delete_run(run.id, get_current_viewer())
        set_selected_run_id(None)
        st.rerun()


def _show_run_comparison(run: runs.Run, viewer: runs.Viewer) -> None:
    boards = runs.build_leaderboards(viewer).get(recipe_text.format_dataset(run.recipe), {})
    other_runs = {other.id: other for ranked in boards.values() for other, _ in ranked if other.id != run.id}
    if not other_runs:
        return
    selected_id = st.selectbox(
        "Test it against another run",
        other_runs,
        None,
        lambda other_id: f"Run {other_id}: {other_runs[other_id].title}. {other_runs[other_id].protocol}",
        key=f"against-{run.id}",
        placeholder="Choose a run",
    )
    if selected_id:
        try:
            st.write(str(compare_runs(run, other_runs[selected_id])))
        except ExperimentError as error:
            st.info(str(error))


def _show_scores(run: runs.Run, summary: RunSummary, details: RunDetails) -> None:
    split = SPLITS[run.recipe.split]
    if split.optimistic:
        st.warning(
            f"This score is optimistic. {split.description} Run it by speaker to compare.",
            icon=":material/warning:",
        )
    with st.container(horizontal=True):
        for label, score, help_text in [
            (
                "Unweighted accuracy (UA)",
                summary.ua,
                "The mean of the classes' recalls: a rare class counts in full.",
            ),
            ("Accuracy", summary.accuracy, "The share of clips that were guessed right."),
        ]:
            interval = (
                "one speaker: no interval" if score.low is None else f"{score.low:.1f} to {score.high:.1f}"
            )
            st.metric(
                label,
                f"{score.value:.1f} %",
                interval,
                "off",
                delta_arrow="off",
                help=help_text,
                width="content",
            )
        if summary.eer is not None:
            st.metric("Equal error rate", f"{summary.eer:.1f} %", width="content")
    st.write(
        f"Guessing would score {summary.chance:.1f} %. Tested on {format_count(summary.clips, 'clip')} of "
        f"{format_count(summary.speakers, 'named speaker')} in {format_count(summary.folds, 'fold')}; "
        f"the 95 % intervals come from "
        f"resampling the {'speakers' if summary.speakers else 'clips'}. Features took {summary.features_s:.1f} s, "
        f"fitting and testing {summary.fitting_s:.1f} s."
    )
    for note in details.notes:
        st.caption(escape_markdown(note))


def _show_cell_examples(run: runs.Run, details: RunDetails) -> None:
    clip_counts = {
        (label, prediction): clip_count
        for label, row in zip(details.classes, details.confusion, strict=True)
        for prediction, clip_count in zip(details.classes, row, strict=True)
        if clip_count
    }
    cell = st.selectbox(
        "Hear clips from the matrix",
        sorted(clip_counts, key=lambda cell: (cell[0] == cell[1], -clip_counts[cell])),
        format_func=lambda cell: (
            f"Labelled {cell[0]}, guessed {cell[1]} ({format_count(clip_counts[cell], 'clip')})"
        ),
        key=f"cell-{run.id}",
    )
    examples = [example for example in details.examples if (example.label, example.guess) == cell]
    audio_by_example = load_confusion_example_audio(examples)
    columns = st.columns(2)
    for index, (example, audio) in enumerate(audio_by_example.items()):
        with columns[index % 2]:
            st.audio(audio if isinstance(audio, bytes) else build_clip_url(audio))
            if example.semitones:
                st.caption(f"The model heard it shifted by {example.semitones:+} semitones.")
    if len(audio_by_example) < len(examples):
        st.caption("Some of these clips have been deleted or moved since the run.")
    if run.recipe.condition != "clean":
        st.caption("These are the clips as they were recorded, before the test condition.")


def _show_recalls(details: RunDetails, chance: float) -> None:
    for grouping in dict.fromkeys(["class", "sex", "age group", *(recall.by for recall in details.recalls)]):
        rows = [
            (
                f"{recall.group} · {format_count(recall.clips, 'clip')}",
                ScoreEstimate(recall.value, recall.low, recall.high),
            )
            for recall in details.recalls
            if recall.by == grouping
        ]
        st.markdown(f"**By {grouping}**")
        if rows:
            x_title = "Recall (%)" if grouping == "class" else "UA (%)"
            show_figure(
                charts.plot_intervals(rows, chance=chance, x_title=x_title),
                key=f"recall-{grouping}",
                height=charts.compute_chart_height(rows),
            )
        else:
            st.caption(f"The labels give no {grouping}.")
