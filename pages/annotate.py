"""The page on which the admin and invited annotators segment and label recordings."""

import streamlit as st

from pages.components.access import get_browser_annotators, is_admin, require_admin
from pages.components.annotate import setup, team
from pages.components.annotate.editor import show_editor
from pages.components.text import escape_markdown
from ser.workflows.annotation import projects

annotators_by_study = {annotator.study.id: annotator for annotator in get_browser_annotators()}
if not annotators_by_study:
    require_admin("This page is for the admin and for invited annotators. Open the link that you were sent.")
if is_admin():
    studies = {study.id: study for study in projects.list_annotatable_studies()}
else:
    studies = {annotator.study.id: annotator.study for annotator in annotators_by_study.values()}
requested_id = st.query_params.get("project", "")
if requested_id == "new" and is_admin():
    selected_id = None
else:
    default_id = next(iter(studies), None)
    selected_id = next((study_id for study_id in studies if str(study_id) == requested_id), default_id)

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Annotate", anchor=False, width="content")
    if len(studies) > 1 or (studies and is_admin()):
        st.selectbox(
            "Project",
            list(studies),
            list(studies).index(selected_id) if selected_id else None,
            format_func=lambda study_id: f"{studies[study_id].design.title} (no. {study_id})",
            key=f"project-{selected_id}",
            on_change=lambda: st.query_params.update(
                project=st.session_state[f"project-{selected_id}"] or "new"
            ),
            label_visibility="collapsed",
            placeholder="Choose a project",
        )
    if selected_id and is_admin():
        st.button(
            "New project", icon=":material/add:", on_click=lambda: st.query_params.update(project="new")
        )

if selected_id is None:
    if created := setup.show_new_project_form():
        st.query_params["project"] = str(created.id)
        st.rerun()
    st.stop()

study = studies[selected_id]
if not is_admin():
    st.caption(
        f"{escape_markdown(study.design.title)}, as {escape_markdown(annotators_by_study[selected_id].name)}"
    )
    if study.design.instructions:
        st.text(study.design.instructions)
    show_editor(annotators_by_study[selected_id])
    st.stop()

views = {
    "Label": lambda study: show_editor(projects.invite_annotator(study, projects.ADMIN)),
    "Annotators": team.show_annotators,
    "Disagreements": team.show_disagreements,
    "Export": setup.show_export,
    "Add recordings": setup.show_add_recordings_form,
}
for tab, show_view in zip(
    st.tabs(list(views), key=f"view-{selected_id}", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            show_view(study)
