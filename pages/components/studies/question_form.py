"""The form fields that select preset questions and define custom ones."""

from dataclasses import replace

import streamlit as st

from ser.crowd.design import MAX_CUSTOM_QUESTIONS, Design
from ser.crowd.questions import PRESETS, Question, QuestionKind, create_question

_KIND_LABELS: dict[QuestionKind, str] = {
    "choice": "One choice",
    "scale": "A scale",
    "choices": "Several choices",
    "text": "Free text",
    "preference": "A preference between two clips",
}


def split_comma_list(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.replace(";", ",").split(",") if word.strip())


def edit_questions(design: Design, key: str, *, for_annotators: bool = False) -> Design:
    selected_presets = st.pills(
        "Questions",
        [name for name, question in PRESETS.items() if question.is_single_label or not for_annotators],
        selection_mode="multi",
        default=design.questions,
        format_func=lambda name: PRESETS[name].title,
        key=f"{key}-questions",
        on_change=_enforce_exclusive_pair_preset,
        args=[f"{key}-questions"],
        wrap=True,
    )
    if "emotion" in selected_presets:
        text = st.text_input(
            "Emotions, separated by commas", ", ".join(design.emotions), key=f"{key}-emotions"
        )
        design = replace(design, emotions=split_comma_list(text))

    # Stable ids preserve each question's widget state when another question is removed.
    question_ids = st.session_state.setdefault(f"{key}-own", list(range(len(design.own_questions))))
    custom_questions = []
    kinds = list(_KIND_LABELS)[: 2 if for_annotators else None]
    for question_id in question_ids:
        initial_question = (
            design.own_questions[question_id] if 0 <= question_id < len(design.own_questions) else None
        )
        with st.container(border=True):
            custom_questions.append(
                _edit_custom_question(initial_question, kinds, f"{key}-own-{question_id}")
            )
            st.button(
                "Remove this question",
                f"{key}-remove-{question_id}",
                type="tertiary",
                on_click=question_ids.remove,
                args=[question_id],
            )
    st.button(
        "Write your own question",
        icon=":material/add:",
        key=f"{key}-add",
        disabled=len(question_ids) >= MAX_CUSTOM_QUESTIONS,
        on_click=question_ids.append,
        args=[min([0, *question_ids]) - 1],
    )
    return replace(design, questions=tuple(selected_presets), own_questions=tuple(custom_questions))


def _enforce_exclusive_pair_preset(key: str) -> None:
    """Keep only the latest selection if a pairwise preset is selected together with another preset."""
    selected_presets = st.session_state[key]
    if len(selected_presets) > 1 and any(PRESETS[name].is_pairwise for name in selected_presets):
        st.session_state[key] = selected_presets[-1:]


def _edit_custom_question(initial_question: Question | None, kinds: list[QuestionKind], key: str) -> Question:
    initial_question = initial_question or Question("", "", "", {})
    left, right = st.columns(2)
    title = left.text_input(
        "Short name",
        initial_question.title,
        max_chars=40,
        key=f"{key}-title",
        help="It heads the column of answers.",
    )
    kind = right.selectbox(
        "Kind", kinds, kinds.index(initial_question.kind), _KIND_LABELS.__getitem__, key=f"{key}-kind"
    )
    text = st.text_input("What listeners are asked", initial_question.text, max_chars=300, key=f"{key}-text")
    lines = ""
    if kind not in ("text", "preference"):
        label = "Steps, one per line, from the lowest" if kind == "scale" else "Answers, one per line"
        lines = st.text_area(
            label, "\n".join(initial_question.options.values()), max_chars=3000, key=f"{key}-answers"
        )
    return create_question(title, text, kind, lines.splitlines())


def edit_pairing(design: Design, key: str) -> Design:
    left, right = st.columns(2)
    compare_by = left.text_input(
        "Pair clips that differ in the column",
        design.compare_by,
        placeholder="generator, or else the folder",
        key=f"{key}-compare",
    )
    match_by = right.text_input(
        "and have the same", design.match_by, placeholder="sentence, or else file name", key=f"{key}-match"
    )
    return replace(design, compare_by=compare_by.strip(), match_by=match_by.strip())
