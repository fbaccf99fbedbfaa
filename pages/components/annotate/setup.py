"""The forms that create an annotation project, add recordings to it and export its labels."""

import streamlit as st

from pages.components.access import build_app_url
from pages.components.studies.create import select_corpora
from pages.components.studies.question_form import edit_questions
from pages.components.text import rerun_with_notice, show_error
from ser.errors import EarmarkError
from ser.workflows.annotation import projects
from ser.workflows.labels.study import Study
from ser.workflows.library.corpora import list_corpus_names
from ser.workflows.studies.manage import generate_slug

_EXPORT_FORMATS = {
    "TextGrid": "Praat TextGrids",
    "eaf": "ELAN files",
    "txt": "Audacity labels",
    "rttm": "RTTM",
}


def show_new_project_form() -> Study | None:
    if not list_corpus_names():
        st.info(
            "Import recordings in the Library first. Long ones are cut into spans there, for you to label here."
        )
        st.page_link("pages/library.py", label="Go to the Library", icon=":material/library_music:")
        return None
    # The slug is generated in advance, so that a double click cannot create two projects.
    slug = st.session_state.setdefault("project-slug", generate_slug())
    corpora = select_corpora(f"corpora-{slug}")
    title = st.text_input("Title", max_chars=100, placeholder=", ".join(corpora), key=f"title-{slug}")
    design = edit_questions(
        projects.make_project_design(title.strip() or ", ".join(corpora)), slug, for_annotators=True
    )
    if st.button("Create project", type="primary", disabled=not corpora):
        try:
            study = projects.create_project(design, corpora, slug)
        except EarmarkError as error:
            show_error(error)
        else:
            del st.session_state["project-slug"]
            return study
    return None


def show_export(study: Study) -> None:
    export_url = build_app_url(f"admin/exports/{study.slug}")
    st.write(
        "The corpus has a file for each span, and metadata.csv with its labels, its source and its times."
    )
    st.link_button(
        "The corpus as a zip", f"{export_url}/study.zip", type="primary", icon=":material/download:"
    )
    if not projects.has_recordings(study):
        return
    st.write("Or take the agreed labels as one file for each recording.")
    with st.container(horizontal=True):
        for suffix, title in _EXPORT_FORMATS.items():
            st.link_button(title, f"{export_url}/{suffix}.zip")
        st.link_button("A table of spans", f"{export_url}/spans.csv")


def show_add_recordings_form(study: Study) -> None:
    corpora = select_corpora(f"more-{study.slug}")
    if st.button("Add to the project", disabled=not corpora):
        projects.add_corpora(study.slug, corpora)
        rerun_with_notice("Added. Annotators see them when they reload.")
    st.caption("A project is a study: change its questions or delete it on the Studies page.")
