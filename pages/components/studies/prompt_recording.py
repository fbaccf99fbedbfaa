"""The speaker's pages: a profile form, then one recording prompt at a time."""

from functools import partial

import streamlit as st

from pages.components.input_guards import RECORDER_SAMPLE_RATE
from pages.components.studies.stages import format_study_text
from pages.components.text import escape_markdown
from ser.crowd.design import Design
from ser.crowd.texts import AGE_GROUPS, MINOR_AGE_GROUPS, SEXES
from ser.workflows.studies.speakers import Profile


def show_profile_form(design: Design) -> Profile | None:
    format_text = partial(format_study_text, design)
    age_group = st.pills(
        format_text("age"), AGE_GROUPS, format_func=lambda group: format_text(f"age:{group}"), wrap=True
    )
    sex = st.pills(
        format_text("sex"), list(SEXES), format_func=lambda key: format_text(f"sex:{key}"), wrap=True
    )
    language = st.text_input(format_text("language"), max_chars=40)
    has_guardian_consent = age_group in MINOR_AGE_GROUPS and st.checkbox(format_text("guardian"))
    if st.button(format_text("continue"), type="primary", disabled=age_group is None or sex is None):
        return Profile(age_group or "", sex or "", language, has_guardian_consent)
    return None


def show_prompt_recorder(design: Design, prompt_index: int) -> bytes | None:
    """Return the recorded audio for `prompt_index` once the speaker accepts it, otherwise None."""
    prompt = design.prompts[prompt_index]
    format_text = partial(format_study_text, design)
    st.progress(
        prompt_index / len(design.prompts),
        format_text("sentence_place", number=prompt_index + 1, total=len(design.prompts)),
    )
    if design.instructions:
        st.text(design.instructions)
    with st.container(border=True):
        speaking_style = prompt.disguise or prompt.emotion
        if prompt.disguise:
            instruction_key = "say_disguised"
        elif prompt.emotion:
            instruction_key = "say_acted"
        else:
            instruction_key = "say"
        st.write(
            f"**{format_text(instruction_key, manner=design.wording.get(f'manner:{speaking_style}', speaking_style))}**"
        )
        st.subheader(escape_markdown(prompt.sentence), anchor=False)
    # Each prompt needs a separate key, or the widget would retain the previous recording.
    recording = st.audio_input(
        format_text("record"), sample_rate=RECORDER_SAMPLE_RATE, key=f"take-{prompt_index}"
    )
    is_accepted = st.button(
        format_text("keep"), type="primary", disabled=recording is None, key=f"keep-{prompt_index}"
    )
    return recording.getvalue() if is_accepted and recording else None
