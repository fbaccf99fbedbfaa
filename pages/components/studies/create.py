"""The form that creates a study."""

from dataclasses import replace

import streamlit as st

from pages.components.corpus_upload import import_upload, select_corpus_upload
from pages.components.studies.design_form import edit_design
from pages.components.text import format_count, show_error
from ser.crowd.design import SPEAKER_CONSENT, Design
from ser.errors import EarmarkError
from ser.workflows.labels.study import Study
from ser.workflows.library.corpora import list_corpora
from ser.workflows.library.importing import ImportResult
from ser.workflows.studies import manage


def select_corpora(key: str) -> list[str]:
    clip_counts = {corpus.name: corpus.clips for corpus in list_corpora()}
    return st.multiselect(
        "Clips from the store",
        list(clip_counts),
        format_func=lambda name: f"{name} ({format_count(clip_counts.get(name, 0), 'clip')})",
        placeholder="Choose corpora" if clip_counts else "The store is empty",
        key=key,
    )


def show_new_study_form(slug: str) -> tuple[Study, ImportResult | None] | None:
    """Show the form, and return the new study and its upload's import result once it is submitted.

    `slug` identifies the study, so a double click creates only one.
    """
    is_recording_study = (
        st.radio("People will", ["Listen and label", "Record their voice"], horizontal=True)
        != "Listen and label"
    )
    initial_design = Design("", consent=SPEAKER_CONSENT) if is_recording_study else Design("")
    design = edit_design(
        initial_design, f"new-{slug}-{is_recording_study}", is_recording_study=is_recording_study
    )
    corpora = []
    upload = None
    gold_count = 0
    practice_count = 0
    if not is_recording_study:
        with st.container(border=True):
            st.markdown("**Clips**")
            if "emotion" not in design.questions:
                st.caption("To compare systems, put each in a folder, with one file name for each sentence.")
            upload = select_corpus_upload(f"files-{slug}", design.title, split=False)
            corpora = select_corpora(f"corpora-{slug}")
            left, right = st.columns(2)
            gold_count = left.number_input(
                "Gold clips", 0, 1000, help="Mixed in unseen, one in eight, to score listeners."
            )
            practice_count = right.number_input(
                "Practice clips", 0, 20, help="Played first, with the expected answer."
            )
            st.caption(
                "Gold and practice clips are taken from the clearest labelled ones. You can change them later."
            )
    if not st.button("Create study", type="primary"):
        return None
    try:
        design.check_validity()
        imported = import_upload(upload, design.title) if upload else None
        clip_ids = manage.list_approved_clip_ids(corpora) + (imported.clip_ids if imported else [])
        design = replace(
            design, paths={str(clip_id): path for clip_id, path in imported.paths.items()} if imported else {}
        )
        return manage.create_study(
            design, clip_ids, gold=gold_count, practice=practice_count, slug=slug
        ), imported
    except EarmarkError as error:
        show_error(error)
        return None
