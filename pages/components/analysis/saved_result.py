"""A stored result, as a case or a shared link shows it. No model runs."""

import streamlit as st

from pages.components.analysis.recording import show_numbers, show_summary
from pages.components.analysis.speaker_edits import disambiguate_names
from pages.components.analysis.transcript import show_transcript
from pages.components.analysis.waveform import show_player
from pages.components.text import escape_markdown
from ser.analysis import wording
from ser.analysis.call_profile import CallResult


def show_saved_result(
    result: CallResult, playable: tuple[str, str], peak_heights: list[float], start_s: int = 0
) -> None:
    """Draw the player, the verdicts and any transcript. `playable` is the audio's URL and its media type."""
    analyses = list(result.analyses)
    names = disambiguate_names(wording.get_speaker_names(analyses, result.custom_names))
    show_player(analyses, playable, peak_heights, start_s)
    show_summary(analyses, names)
    if analyses[0].transcript is not None:
        st.subheader("What was said", anchor=False)
        with st.container(key="transcript"):
            show_transcript(analyses, names)
    show_numbers(analyses, expanded_depth=2)


def show_provenance(result: CallResult) -> None:
    """Name the model that gave `result`, and the user's corrections."""
    analysis = result.analyses[0]
    corrections = f" Corrections: {'; '.join(result.corrections)}." if result.corrections else ""
    st.caption(
        escape_markdown(
            f"As saved, by model version {analysis.model} on weights {analysis.base}.{corrections}"
        )
    )
