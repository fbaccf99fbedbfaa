"""The admin's page for creating and running studies and exporting their results."""

import streamlit as st

from pages.components.access import build_app_url, build_public_url, make_admin_callback, require_admin
from pages.components.class_link import show_qr_code
from pages.components.confirm import confirm_action
from pages.components.corpus_upload import show_import_result
from pages.components.scroll import scroll_to_top_on_change
from pages.components.snapshot import invalidate_snapshot
from pages.components.studies.clips import show_clips
from pages.components.studies.create import show_new_study_form
from pages.components.studies.design_form import edit_design
from pages.components.studies.participants import show_participants
from pages.components.studies.payment import show_payment
from pages.components.studies.recordings import show_recordings
from pages.components.studies.recruiting import show_recruitment_details
from pages.components.studies.results_view import show_study_results
from pages.components.studies.wording import edit_wording
from pages.components.text import escape_markdown, rerun_with_notice
from ser.web.address import is_loopback_url
from ser.workflows.annotation.projects import list_annotators
from ser.workflows.labels.study import list_studies
from ser.workflows.studies import manage

require_admin()
st.title("Studies", anchor=False)

studies = {study.slug: study for study in list_studies()}
# The next study's slug is generated in advance, so that a double click cannot create two studies.
new_slug = st.session_state.setdefault("new-slug", manage.generate_slug())
if new_slug in studies:
    st.query_params["show"] = new_slug
    new_slug = st.session_state["new-slug"] = manage.generate_slug()
selected_slug = st.query_params.get("show", next(iter(studies), "new"))
scroll_to_top_on_change("study", selected_slug)
if studies:
    labels_by_slug = {slug: f"{study.design.title} (no. {study.id})" for slug, study in studies.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The browser identifies a selection by its label, so renaming a study requires a new widget key.
        selectbox_key = f"study-{selected_slug}-{hash(tuple(labels_by_slug.values()))}"
        st.selectbox(
            "Study",
            list(labels_by_slug),
            list(labels_by_slug).index(selected_slug) if selected_slug in labels_by_slug else None,
            format_func=labels_by_slug.__getitem__,
            placeholder="Choose a study",
            key=selectbox_key,
            on_change=lambda: st.query_params.update(show=st.session_state[selectbox_key] or "new"),
        )
        st.button("New study", icon=":material/add:", on_click=lambda: st.query_params.update(show="new"))

if selected_slug not in studies:
    st.subheader("New study", anchor=False)
    if created := show_new_study_form(new_slug):
        st.session_state["imported"] = created[1]
        st.rerun()
    st.stop()

study = studies[selected_slug]
with st.container():
    if import_result := st.session_state.pop("imported", None):
        show_import_result(import_result)

with st.container(border=True):
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(study.design.title)}**")
        st.badge(study.state.capitalize(), color="green" if study.state == "open" else "gray")
    if list_annotators(study):
        st.page_link(
            "pages/annotate.py",
            label="This is also a project: see its annotators on the Annotate page",
            icon=":material/edit_note:",
            query_params={"project": str(study.id)},
        )
    link = build_public_url("listen", study=study.slug)
    show_recruitment_details(study, link)
    with st.container(horizontal=True):
        if study.state == "open":
            st.button("Pause study", on_click=make_admin_callback(manage.set_state, study.slug, "paused"))
        else:
            st.button(
                "Open study",
                type="primary",
                on_click=make_admin_callback(manage.set_state, study.slug, "open"),
            )
        if study.state in ("open", "paused"):
            st.button("Close study", on_click=make_admin_callback(manage.set_state, study.slug, "closed"))
        st.link_button("Preview", build_app_url(f"listen?study={study.slug}&preview=1"))
        if not is_loopback_url(link):
            with st.popover("QR code"):
                show_qr_code(link)
        st.button("Refresh", icon=":material/refresh:", type="tertiary", on_click=invalidate_snapshot)

is_recording_study = bool(study.design.prompts)
tab_titles = ["Recordings", "Speakers"] if is_recording_study else ["Results", "Listeners", "Clips"]
results_tab, participants_tab, *clips_tabs, payment_tab, export_tab, wording_tab, settings_tab = st.tabs(
    [*tab_titles, "Payment", "Export", "Wording", "Settings"], key=f"tab-{selected_slug}", on_change="rerun"
)

with results_tab:
    if results_tab.open and not is_recording_study:
        show_study_results(study)
    elif results_tab.open and (validation := show_recordings(study, new_slug)):
        st.query_params["show"] = validation.slug
        st.rerun()
with participants_tab:
    if participants_tab.open:
        show_participants(study)
for tab in clips_tabs:
    with tab:
        if tab.open:
            show_clips(study)
with payment_tab:
    if payment_tab.open:
        show_payment(study)

with export_tab:
    export_url = build_app_url(f"admin/exports/{study.slug}")
    st.write("The zip holds the labelled audio and the three tables. People appear in them under pseudonyms.")
    with st.container(horizontal=True):
        st.link_button(
            "Everything as a zip", f"{export_url}/study.zip", type="primary", icon=":material/download:"
        )
        for table in ("votes", "consensus", "listeners"):
            st.link_button(f"{table}.csv", f"{export_url}/{table}.csv")

with wording_tab:
    if wording_tab.open:
        edit_wording(study)

with settings_tab:
    if settings_tab.open:
        # Saving a design changes the key, which resets the widgets to the saved values.
        design = edit_design(
            study.design,
            f"{selected_slug}-{hash(repr(study.design))}",
            is_recording_study=is_recording_study,
            has_answers=manage.has_answers(study),
        )
        with st.container(horizontal=True):
            is_save_clicked = st.button("Save changes", type="primary")
            deleted_data = (
                "its speakers' recordings, and every vote on them"
                if is_recording_study
                else "its listeners and their votes"
            )
            warning = f"This erases **{escape_markdown(study.design.title)}** (no. {study.id}), with {deleted_data}."
            is_delete_confirmed = confirm_action(
                "Delete this study", warning, "Delete for good", key=selected_slug, icon=":material/delete:"
            )
        if is_save_clicked:
            manage.update_design(study.slug, design)
            rerun_with_notice("Saved.")
        if is_delete_confirmed:
            manage.delete_study(study.slug)
            st.query_params.clear()
            st.rerun()
