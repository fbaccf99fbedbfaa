"""The queue of pending runs, the leaderboard of finished runs, and the list of failed runs."""

import streamlit as st

from pages.components.experiments import charts
from pages.components.experiments.viewer import get_current_viewer, set_selected_run_id
from pages.components.figures import show_figure
from pages.components.text import escape_markdown, format_count
from ser.experiments import recipe_text
from ser.experiments.splits import SPLITS
from ser.workflows.experiments import runs, tables, worker

_POLL_INTERVAL_S = 1
_MAX_QUEUE_ROWS = 8
_MAX_LISTED_RUNS = 30


def show_queue(run_id: int | None) -> None:
    if pending_ids := [run.id for run in _list_pending_runs(run_id)]:
        st.fragment(_poll_queue, run_every=_POLL_INTERVAL_S)(run_id, pending_ids)


def _list_pending_runs(run_id: int | None) -> list[runs.Run]:
    return [run for run in runs.list_queued_runs(get_current_viewer()) if run.editable or run.id == run_id]


def _cancel_runs(*run_ids: int) -> None:
    for run_id in run_ids:
        runs.cancel_run(run_id, get_current_viewer())


def _poll_queue(run_id: int | None, pending_ids: list[int]) -> None:
    queue = _list_pending_runs(run_id)
    if [run.id for run in queue] != pending_ids:
        st.rerun()
    worker.ensure_worker()
    with st.container(border=True):
        for run in sorted(queue, key=lambda run: run.state)[:_MAX_QUEUE_ROWS]:
            with st.container(horizontal=True, vertical_alignment="center"):
                status = run.message if run.state == "running" else "Waiting for its turn"
                st.progress(min(run.progress, 1.0), escape_markdown(f"Run {run.id}, {run.title}: {status}"))
                if run.editable:
                    st.button("Cancel", key=f"cancel-{run.id}", on_click=_cancel_runs, args=[run.id])
        overflow_note = (
            f"{format_count(len(queue) - _MAX_QUEUE_ROWS, 'more run')} will follow. "
            if len(queue) > _MAX_QUEUE_ROWS
            else ""
        )
        st.caption(f"{overflow_note}Runs take turns in the background, and go on if you leave this page.")
        cancellable_ids = [run.id for run in queue if run.editable]
        if len(cancellable_ids) > 1:
            st.button("Cancel all", on_click=_cancel_runs, args=cancellable_ids)


def show_leaderboard(viewer: runs.Viewer, run_id: int | None) -> None:
    if not (boards := runs.build_leaderboards(viewer)):
        return
    st.subheader("Leaderboard", anchor=False)
    open_run = runs.find_run(run_id, viewer) if run_id else None
    dataset_names = list(boards)
    default_index = 0
    if open_run and recipe_text.format_dataset(open_run.recipe) in boards:
        default_index = dataset_names.index(recipe_text.format_dataset(open_run.recipe))
    dataset_name = (
        st.selectbox("Data", dataset_names, default_index) if len(dataset_names) > 1 else dataset_names[0]
    )
    st.caption(
        f"{escape_markdown(dataset_name)}. Runs under one heading met the same test. Lines are 95 % intervals."
    )
    for index, (terms, ranked) in enumerate(boards[dataset_name].items()):
        optimistic = SPLITS[ranked[0][0].recipe.split].optimistic
        icon = ":orange[:material/warning:] " if optimistic else ""
        st.markdown(f"{icon}**{escape_markdown(terms)}**")
        rows = [
            (
                f"{run.recipe.method.title}\n"
                f"{recipe_text.format_inputs(run.recipe)} · run {run.id} · {summary.seconds:.1f} s",
                summary.ua,
            )
            for run, summary in ranked[:_MAX_LISTED_RUNS]
        ]
        figure = charts.plot_intervals(
            rows, chance=ranked[0][1].chance, x_title="UA (%)", optimistic=optimistic
        )
        show_figure(figure, key=f"board-{index}", height=charts.compute_chart_height(rows))
    runs_by_id = {run.id: (run, terms) for terms, ranked in boards[dataset_name].items() for run, _ in ranked}
    ranking = [run for run, _ in runs_by_id.values()]
    with st.container(horizontal=True):
        for title, file_name, build_file in (
            ("Table as CSV", "runs.csv", lambda: tables.to_score_csv(ranking)),
            ("Table as LaTeX", "runs.tex", lambda: tables.to_latex(ranking)),
        ):
            st.download_button(title, build_file, file_name, icon=":material/download:", on_click="ignore")
    key = f"open-run-{run_id}"
    st.selectbox(
        "Open a run",
        runs_by_id,
        None,
        format_func=lambda option: f"Run {option}: {runs_by_id[option][0].title}. {runs_by_id[option][1]}",
        placeholder="Choose a run",
        key=key,
        on_change=lambda: set_selected_run_id(st.session_state[key]),
    )


def show_failed_runs(viewer: runs.Viewer) -> None:
    if failed := runs.list_failed_runs(viewer):
        with st.expander(f"{format_count(len(failed), 'run')} without a result"):
            for run in failed[::-1][:_MAX_LISTED_RUNS]:
                st.button(
                    escape_markdown(f"Run {run.id}, {run.state}: {run.title}"),
                    type="tertiary",
                    on_click=set_selected_run_id,
                    args=[run.id],
                )
