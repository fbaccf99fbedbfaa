"""The cues from a recording's words. A click plays one in the page's player."""

from collections.abc import Sequence

import streamlit as st

from pages.components.analysis.player_component import create_player_component
from ser.analysis import Analysis, report

_show_cues_html = create_player_component(
    "cues", css=report.TIMELINE_CSS, js=report.TRANSCRIPT_JS, connect_function="connectTranscript"
)


def show_cues(analyses: list[Analysis], names: Sequence[str]) -> None:
    # The container is drawn on every run, so that later elements keep their index when the transcript arrives.
    with st.container():
        if html := report.render_cues_html(analyses, names):
            _show_cues_html(f'<div class="timeline">{html}</div>')
