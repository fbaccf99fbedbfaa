"""The form fields that create or edit a study's design."""

from dataclasses import replace

import streamlit as st

from pages.components.studies.question_form import edit_pairing, edit_questions, split_comma_list
from pages.components.text import escape_markdown
from ser.corpora.vocabulary import normalize_emotion
from ser.crowd.design import Design, Prompt, StoppingRule
from ser.crowd.platforms import OUTCOMES, PLATFORMS, CompletionLink

_STOPPING_LABELS: dict[StoppingRule, str] = {
    "lead": "Stop once one answer leads by two votes, or a mean rating is firm",
    "model": "Stop sooner where the model has proved a good guide (for thousands of clips)",
    "fixed": "Always collect every vote",
}
_DISGUISES = ("hand over mouth", "pinched nose", "raised pitch", "lowered pitch", "whisper")


def edit_design(
    initial_design: Design, key: str, *, is_recording_study: bool, has_answers: bool = False
) -> Design:
    """Show the fields with the values of `initial_design`, and return the edited design."""
    design = replace(
        initial_design,
        title=st.text_input("Title", initial_design.title, max_chars=100, key=f"{key}-title").strip(),
        consent=st.text_area("Consent text", initial_design.consent, height="content", key=f"{key}-consent"),
        instructions=st.text_area("Instructions", initial_design.instructions, key=f"{key}-instructions"),
    )
    if is_recording_study:
        return _edit_platform(_edit_prompts(design, key), key)
    if has_answers:
        titles = ", ".join(question.title for question in design.list_questions())
        st.caption(f"People have answered, so the questions stay: {escape_markdown(titles)}.")
    else:
        design = edit_questions(design, key)
    if design.has_preference_question:
        design = edit_pairing(design, key)
    design = _edit_vote_settings(design, key)
    return _edit_platform(design, key)


def _edit_platform(design: Design, key: str) -> Design:
    platforms = {"": "Nowhere: I send the link"} | PLATFORMS
    platform = st.radio(
        "People come from",
        list(platforms),
        list(platforms).index(design.platform),
        format_func=platforms.__getitem__,
        horizontal=True,
        help="With a platform, anyone whose link has no id is asked for it.",
        key=f"{key}-platform",
    )
    exits = {}
    with st.expander("Codes and return links"):
        st.caption(
            "Enter the codes of your Prolific study, or leave them blank to get new ones. Each becomes a return link."
            if platform == "prolific"
            else "Where you give no code, each person gets one of their own, by which you can find them."
        )
        for outcome, title in OUTCOMES.items():
            initial_exit = design.exits.get(outcome, CompletionLink())
            left, right = st.columns([1, 2])
            code = left.text_input(
                f"{title}: code", initial_exit.code, max_chars=100, key=f"{key}-{outcome}-code"
            )
            url = right.text_input(
                f"{title}: return link", initial_exit.url, placeholder="https://", key=f"{key}-{outcome}"
            )
            exits[outcome] = CompletionLink(code.strip(), url.strip())
    return replace(design, platform=platform, exits=exits)


def _edit_vote_settings(design: Design, key: str) -> Design:
    left, right = st.columns(2)
    target_votes = left.number_input(
        "Votes wanted per clip", 1, 1000, design.votes_wanted, key=f"{key}-votes"
    )
    clips_per_listener = design.clips_per_listener
    if clips_per_listener is not None:
        clips_per_listener = right.number_input(
            "Clips per listener", 1, 10_000, clips_per_listener, key=f"{key}-clips"
        )
    stopping = st.radio(
        "When a clip is clear",
        list(_STOPPING_LABELS),
        list(_STOPPING_LABELS).index(design.stopping),
        format_func=_STOPPING_LABELS.__getitem__,
        help="Stopping early needs about 4 votes a clip to match a panel of 9. Collect every vote if you need "
        "each clip's full spread of answers, or an alpha to compare with other corpora.",
        key=f"{key}-stopping",
    )
    design = replace(
        design,
        replace_flagged=st.checkbox(
            "Replace careless listeners' votes",
            design.replace_flagged,
            help="Flagged listeners are excluded when they finish, or when the study has all its votes, and their "
            "clips ask for votes again. You can undo each exclusion.",
            key=f"{key}-replace",
        ),
    )
    headphones = st.checkbox("Test for headphones first", design.headphone_test, key=f"{key}-headphones")
    return replace(
        design,
        votes_wanted=target_votes,
        clips_per_listener=clips_per_listener,
        stopping=stopping,
        headphone_test=headphones,
    )


def _edit_prompts(design: Design, key: str) -> Design:
    sentences, emotions, disguises = (
        list(dict.fromkeys(filter(None, (getattr(prompt, name) for prompt in design.prompts))))
        for name in ("sentence", "emotion", "disguise")
    )
    lines = st.text_area("Sentences, one per line", "\n".join(sentences), key=f"{key}-sentences")
    emotions_text = st.text_input(
        "Emotions to act, separated by commas",
        ", ".join(emotions),
        placeholder="neutral, happy, sad",
        key=f"{key}-acted",
    )
    disguises_text = st.text_input(
        "Disguises, separated by commas",
        ", ".join(disguises),
        placeholder=", ".join(_DISGUISES),
        key=f"{key}-disguises",
    )
    speaking_styles = [
        *((normalize_emotion(word), None) for word in split_comma_list(emotions_text)),
        *((None, word.lower()) for word in split_comma_list(disguises_text)),
    ]
    prompts = dict.fromkeys(
        Prompt(line.strip(), emotion, disguise)
        for emotion, disguise in speaking_styles or [(None, None)]
        for line in lines.splitlines()
        if line.strip()
    )
    st.caption(f"Each speaker records every sentence in every manner: {len(prompts)} in all.")
    return replace(design, questions=(), prompts=tuple(prompts))
