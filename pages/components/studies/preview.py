"""The admin's preview of a study's participant pages. It stores no responses."""

import streamlit as st

from pages.components.studies.prompt_recording import show_profile_form, show_prompt_recorder
from pages.components.studies.stages import show_consent_form, show_exit, show_stage
from ser.crowd.platforms import OUTCOMES
from ser.runtime.tokens import generate_token
from ser.workflows.labels.study import Study
from ser.workflows.studies.listeners import Listener
from ser.workflows.studies.trials import count_stage_trials


def show_preview(study: Study) -> None:
    design = study.design
    stage_conditions = {
        "consent": True,
        "profile": design.prompts,
        "record": design.prompts,
        "headphones": design.headphone_test and not design.prompts,
        "practice": count_stage_trials(study, "practice"),
        "clips": not design.prompts,
        "end": True,
    }
    stages = [stage for stage, is_included in stage_conditions.items() if is_included]
    key = f"preview-{study.slug}"
    if next_stage := st.session_state.pop(f"{key}-next", None):
        st.session_state[key] = next_stage
    st.session_state.setdefault(key, stages[0])
    stage = st.pills(
        "Preview: nothing is saved", stages, format_func=str.capitalize, required=True, key=key, wrap=True
    )

    def advance_stage() -> None:
        st.session_state[f"{key}-next"] = stages[stages.index(stage or "consent") + 1]

    finished: object = False
    if stage == "consent":
        finished = show_consent_form(study)
    elif stage == "profile":
        finished = show_profile_form(design)
    elif stage == "record":
        finished = show_prompt_recorder(design, st.number_input("Prompt", 1, len(design.prompts)) - 1)
    elif stage == "end":
        outcome = st.selectbox("For someone who is", list(OUTCOMES), format_func=OUTCOMES.__getitem__)
        show_exit(design, outcome, Listener("", generate_token(), outcome, 0, None, None, False, outcome))
    elif stage:
        show_stage(study, stage, advance_stage)
    if finished:
        advance_stage()
        st.rerun()
