"""Recruitment details: the study link, completion codes, and estimated participant count and duration."""

import streamlit as st

from pages.components.access import warn_if_local
from pages.components.text import format_count
from ser.crowd.platforms import OUTCOMES, add_platform_placeholders
from ser.workflows.labels.study import Study
from ser.workflows.studies import manage

# The action to configure on Prolific for each outcome's completion code.
_PROLIFIC_ACTIONS = {
    "finished": "Review manually, and approve the Payment tab's list.",
    "screened_out": "Pay the screen-out reward: turn on custom screening, with this as its code.",
    "turned_away": "Request a return.",
    "left": "Request a return. You can pay for part of the work with a bonus.",
    "careless": "Review manually. Clear low effort justifies a rejection, but statistics alone do not.",
}


def show_recruitment_details(study: Study, link: str) -> None:
    design = study.design
    if design.platform == "prolific":
        st.caption(
            "Paste this as your Prolific study's URL. Choose to record ids by URL parameters, "
            "and allow one submission per participant."
        )
    st.code(add_platform_placeholders(link, design.platform), language=None, wrap_lines=True)
    warn_if_local(link)
    if design.platform == "prolific":
        with st.expander("Completion codes to enter on Prolific", study.state == "draft"):
            for outcome, study_exit in design.exits.items():
                if outcome != "screened_out" or design.headphone_test:
                    action_column, code_column = st.columns([3, 1], vertical_alignment="center")
                    action_column.markdown(f"**{OUTCOMES[outcome]}.** {_PROLIFIC_ACTIONS[outcome]}")
                    code_column.code(study_exit.code or "(a link)", language=None)
    if design.clips_per_listener is not None:
        st.write(_format_effort(study))


def _format_effort(study: Study) -> str:
    effort = manage.estimate_study_effort(study)
    duration_text = f"**{format_count(effort.minutes, 'minute')}**"
    if not effort.max_participants:
        return f"It takes each person about {duration_text}."
    participants_text = (
        f"**{effort.typical_participants:,} {'person' if effort.typical_participants == 1 else 'people'}**"
    )
    if effort.min_participants == effort.max_participants:
        return (
            f"It needs {participants_text} for about {duration_text} each, and more if any are careless. "
            "Later ones are turned away."
        )
    return (
        f"It needs about {participants_text} for up to {duration_text} each: "
        f"{effort.min_participants:,} if all agree, and {effort.max_participants:,} at most. "
        f"Once it has its answers, people are turned away, "
        f"so start with {format_count(effort.min_participants, 'place')} and add more."
    )
