"""The form that rewords or translates the texts that a study's participants read."""

import streamlit as st

from pages.components.text import escape_markdown, rerun_with_notice
from ser.workflows.labels.study import Study, list_studies
from ser.workflows.studies import manage


def edit_wording(study: Study) -> None:
    st.write("Write your own words under any text, or leave it as it is. Keep the parts in {braces}.")
    st.caption("The title, the consent text and the instructions are in Settings.")
    other_studies = {
        other_study.id: other_study
        for other_study in list_studies()
        if other_study.design.wording and other_study.id != study.id
    }
    source_id = None
    if other_studies:
        titles = {
            study_id: f"{other_study.design.title} (no. {study_id})"
            for study_id, other_study in other_studies.items()
        }
        source_id = st.selectbox("Start from another study's wording", titles, None, titles.__getitem__)
    source_study = other_studies[source_id] if source_id else study
    initial_wording = source_study.design.wording
    edited_wording = {}
    with st.form(f"wording-{study.slug}-{source_id}", border=False):
        for heading, phrases in study.design.get_default_texts().items():
            with st.expander(heading):
                for name, default_text in phrases.items():
                    key = f"wording-{study.slug}-{source_id}-{name}"
                    edited_wording[name] = st.text_input(
                        escape_markdown(default_text), initial_wording.get(name, ""), max_chars=1000, key=key
                    )
        if st.form_submit_button("Save the wording", type="primary"):
            manage.update_wording(study.slug, edited_wording)
            rerun_with_notice("Saved. Preview shows it.")
