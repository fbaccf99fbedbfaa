"""The “Beat the model” quiz, which the Listen page shows when no clips need a listener."""

import random

import streamlit as st

from pages.components.access import get_visible_bundle
from pages.components.queue import run_cached_job
from ser.audio.encode import to_wav
from ser.workflows.analysis.quiz import ANSWERS, ROUNDS, predict_answer, synthesize_round_audio


def show_quiz() -> None:
    state = st.session_state
    order = state.setdefault("quiz-order", random.sample(range(len(ROUNDS)), len(ROUNDS)))
    # Maps a round index to (the visitor's answer, the model's answer).
    answers_by_round: dict[int, tuple[str, str | None]] = state.setdefault("quiz-given", {})
    round_index = state.setdefault("quiz-place", 0)
    quiz_round = ROUNDS[order[round_index]]

    st.subheader("Beat the model", anchor=False)
    st.write("Who hears better how a clip was made, you or Earmark? Nothing is stored.")
    score_container = st.container(horizontal=True)
    with st.container(border=True):
        st.markdown(f"**Clip {round_index + 1} of {len(ROUNDS)}.** What is this?")
        st.audio(
            to_wav(synthesize_round_audio(quiz_round)),
            alt=f"Clip {round_index + 1}",
            autoplay=round_index > 0 and round_index not in answers_by_round,
        )
        model_answer = run_cached_job(
            "quiz-answer", quiz_round, lambda _: predict_answer(quiz_round, get_visible_bundle())
        )
        with st.container(horizontal=True):
            for answer in ANSWERS:
                icons = {}
                if round_index in answers_by_round:
                    icons = {
                        answers_by_round[round_index][0]: ":material/close:",
                        quiz_round.answer: ":material/check:",
                    }
                if st.button(
                    answer, f"quiz-{round_index}-{answer}", icon=icons.get(answer), disabled=bool(icons)
                ):
                    answers_by_round.setdefault(round_index, (answer, model_answer))
                    st.rerun()
        if round_index in answers_by_round:
            _show_round_result(quiz_round.answer, quiz_round.description, *answers_by_round[round_index])
    user_score = sum(answer == ROUNDS[order[index]].answer for index, (answer, _) in answers_by_round.items())
    model_score = sum(
        answer == ROUNDS[order[index]].answer for index, (_, answer) in answers_by_round.items()
    )
    score_container.metric("You", user_score)
    score_container.metric("Earmark", model_score)
    if len(answers_by_round) == len(ROUNDS):
        if user_score > model_score:
            outcome = "You win!"
        elif user_score == model_score:
            outcome = "A draw."
        else:
            outcome = "Earmark wins."
        st.subheader(outcome, anchor=False)
        st.button("Play again", type="primary", on_click=_reset_quiz)
    elif round_index in answers_by_round:
        st.button("Next clip", type="primary", on_click=state.update, args=[{"quiz-place": round_index + 1}])


def _show_round_result(
    correct_answer: str, explanation: str, user_answer: str, model_answer: str | None
) -> None:
    if model_answer is None:
        model_outcome = "was unsure, which earns no point"
    elif model_answer == correct_answer:
        model_outcome = "was right"
    else:
        model_outcome = f"was wrong, and heard {model_answer.lower()}"
    if user_answer == correct_answer:
        st.success(f"**Right.** {explanation} Earmark {model_outcome}.", icon=":material/check:")
    else:
        st.error(f"**Not so.** {explanation} Earmark {model_outcome}.", icon=":material/close:")


def _reset_quiz() -> None:
    for name in ("order", "given", "place"):
        st.session_state.pop(f"quiz-{name}", None)
