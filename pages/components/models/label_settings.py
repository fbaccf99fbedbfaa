"""The forms that map custom labels to emotions, select the questions to learn, and suggest clips to label."""

from functools import partial

import streamlit as st

from pages.components.access import make_admin_callback
from pages.components.add_to_study import show_add_to_study
from pages.components.text import escape_markdown, format_count, rerun_with_notice
from ser.models.emotion_head import EMOTIONS
from ser.workflows.retraining.label_settings import (
    LabelSettings,
    find_uncertain_clips,
    read_label_settings,
    save_label_settings,
    set_question_public,
)

_SEPARATE_EMOTION = "an emotion of its own"
_SUGGESTION_COUNT = 50


def show_label_settings() -> None:
    with st.expander("Your own words and questions", key="teaching", on_change="rerun") as expander:
        if not expander.open:
            return
        label_settings = read_label_settings()
        if not (label_settings.synonyms or label_settings.questions):
            st.write("None yet. They come from a corpus's emotions and further columns, and from studies.")
            return
        with st.form("own-words", border=False):
            options = [_SEPARATE_EMOTION, *EMOTIONS]
            with st.container(horizontal=True):
                emotions_by_word = {
                    word: st.selectbox(
                        f"“{escape_markdown(word)}” means",
                        options,
                        options.index(emotion or _SEPARATE_EMOTION),
                        width=220,
                    )
                    for word, emotion in label_settings.synonyms.items()
                }
            if label_settings.questions:
                st.write("Learn these questions:")
            excluded_questions = [
                name
                for name, is_enabled in label_settings.questions.items()
                if not st.checkbox(escape_markdown(name), is_enabled)
            ]
            if st.form_submit_button("Save words and questions"):
                save_label_settings(
                    {
                        word: emotion
                        for word, emotion in emotions_by_word.items()
                        if emotion != _SEPARATE_EMOTION
                    },
                    excluded_questions,
                )
                rerun_with_notice("Saved. The next retraining learns them so.")
        _show_visibility_toggles(label_settings)


def _show_visibility_toggles(label_settings: LabelSettings) -> None:
    if not label_settings.questions:
        return
    st.write("**Visitors and API clients see only the answers that you turn on.** You always see all.")
    for name in label_settings.questions:
        is_public = name in label_settings.public_questions
        # The key includes the stored value, so that a change from another tab replaces this widget's state.
        st.toggle(
            f"Show “{escape_markdown(name)}” to visitors",
            is_public,
            key=f"public-question-{is_public}-{name}",
            on_change=make_admin_callback(partial(set_question_public, name, public=not is_public)),
        )
    visible_names = [
        escape_markdown(name)
        for name in sorted(label_settings.public_questions)
        if label_settings.questions[name]
    ]
    st.caption(
        f"Visitors see: {', '.join(visible_names)}." if visible_names else "Visitors see none of these."
    )


def show_uncertain_clips() -> None:
    with st.expander("What to label next", key="label-next", on_change="rerun") as expander:
        if not expander.open:
            return
        if clip_ids := find_uncertain_clips(_SUGGESTION_COUNT):
            st.write(
                f"The model is most torn on these **{format_count(len(clip_ids), 'clip')}**, which have no emotion yet."
            )
            show_add_to_study(
                "Send them to listeners or annotators", clip_ids, "least-sure", required_question="emotion"
            )
        else:
            st.write(
                "Every clip in the store has an emotion. Each version below says what more would help it."
            )
