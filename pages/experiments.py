"""The page that runs published methods on identical splits and compares their results."""

import streamlit as st

from pages.components.access import has_class_access, is_admin
from pages.components.class_link import show_class_link_form, show_class_notice
from pages.components.experiments.board import show_failed_runs, show_leaderboard, show_queue
from pages.components.experiments.form import show_experiment_form
from pages.components.experiments.published import show_published_scores
from pages.components.experiments.result import show_run
from pages.components.experiments.viewer import get_current_viewer, get_selected_run_id, set_selected_run_id
from pages.components.scroll import scroll_to_top_on_change

st.title("Experiments", anchor=False)
st.write(
    "Papers quote accuracies from different splits, so their figures cannot be compared. "
    "Here every method learns from the same clips and is tested on the same voices."
)
if not has_class_access():
    show_published_scores()
    st.caption("To run your own, open the class link that your teacher gave you, or sign in as the admin.")
    st.stop()

show_class_notice()
viewer = get_current_viewer()
if (run_id := get_selected_run_id()) is None:
    show_queue(None)
    show_experiment_form(viewer, allow_directories=is_admin())
else:
    st.button("New experiment", icon=":material/arrow_back:", on_click=set_selected_run_id, args=[None])
    show_queue(run_id)
    show_run(run_id, viewer)
show_leaderboard(viewer, run_id)
show_failed_runs(viewer)
with st.expander("The published results", key="published-results", on_change="rerun") as expander:
    if expander.open:
        show_published_scores()
show_class_link_form("experiments", run=[] if run_id is None else [str(run_id)])
scroll_to_top_on_change("run", run_id)
