"""The listener's pages for each stage of a study, also used by the admin's preview."""

from collections.abc import Callable

import streamlit as st

from pages.components.player import show_trial_player
from pages.components.text import escape_markdown
from ser.crowd.design import Design
from ser.crowd.headphones import MIN_CORRECT_COUNT, TRIALS
from ser.crowd.platforms import CompletionLink, Worker
from ser.workflows.labels.study import Study
from ser.workflows.studies.listeners import Listener
from ser.workflows.studies.trials import count_stage_trials


def format_study_text(design: Design, name: str, **values: object) -> str:
    """Return the study's text `name`, formatted with `values` and escaped for Markdown."""
    return escape_markdown(design.format_text(name, **values))


def show_consent_form(study: Study) -> bool | None:
    """Show the consent text, and return whether the participant agreed, or None before they answer."""
    design = study.design
    with st.container(border=True):
        st.text(design.consent)
    if design.prompts:
        st.caption(format_study_text(design, "sentences", count=len(design.prompts)))
    elif clip_count := count_stage_trials(study, "clips"):
        headphone_note = format_study_text(design, "needs_headphones") if design.headphone_test else ""
        st.caption(f"{format_study_text(design, 'length', count=clip_count)} {headphone_note}")
    with st.container(horizontal=True):
        agreed = st.button(format_study_text(design, "agree"), type="primary", key="agree")
        declined = st.button(format_study_text(design, "decline"), key="decline")
    return agreed if agreed or declined else None


def show_stage(
    study: Study, stage: str, on_done: Callable[[], None], *, pseudonym: str | None = None, attempt: int = 0
) -> None:
    design = study.design
    if stage == "headphones":
        if attempt:
            st.warning(format_study_text(design, "test_again"))
        st.write(format_study_text(design, "test_intro", needed=MIN_CORRECT_COUNT, total=len(TRIALS)))
    else:
        if stage == "practice":
            st.write(format_study_text(design, "practice_intro"))
        if design.instructions:
            st.text(design.instructions)
    show_trial_player(
        study, stage, pseudonym=pseudonym, key=f"{study.slug}-{pseudonym}-{stage}-{attempt}", on_done=on_done
    )


def show_exit(
    design: Design, outcome: str, participant: Listener | Worker | None, *, text_key: str | None = None
) -> None:
    """Show the completion code and return link for `outcome`. `text_key` overrides the default message."""
    if outcome == "finished":
        st.success(format_study_text(design, outcome), icon=":material/check:")
    else:
        st.info(format_study_text(design, text_key or outcome))
    study_exit = design.exits.get(outcome, CompletionLink())
    personal_code = participant.code if isinstance(participant, Listener) else None
    if code := study_exit.code or personal_code:
        st.write(format_study_text(design, "code" if outcome == "finished" else "other_code"))
        st.code(code, language=None, wrap_lines=True)
    if link := study_exit.build_return_url(
        (participant.platform if participant else None) or design.platform
    ):
        st.link_button(format_study_text(design, "return"), link, type="primary")
    if study_exit.code and personal_code:
        st.caption(format_study_text(design, "own_code", code=personal_code))
