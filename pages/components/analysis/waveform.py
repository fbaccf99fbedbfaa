"""The audio player and its waveform, which is coloured by speaker and underlines suspect spans in red."""

import numpy as np
import streamlit as st

from pages.components.scripts import read_assets
from ser.analysis import Analysis, wording
from ser.array_types import Waveform

_BAR_COUNT = 160
_mount_component = st.components.v2.component(
    "waveform",
    html='<div class="waveform"></div>',
    css=f".waveform {{ --suspect: {wording.SUSPECT_COLOUR} }}"
    + """
.waveform { position: relative; height: 4rem; cursor: pointer }
b { position: absolute; inset-block: 0; background: color-mix(in srgb, var(--suspect) 13%, transparent);
  border-bottom: 4px solid var(--suspect) }
svg { width: 100%; height: 100% }
i { position: absolute; inset: 0 auto 0 0; background: #80808038; box-shadow: 1px 0 currentColor }""",
    js=read_assets("analysis/bars.js", "analysis/waveform.js"),
)


def compute_peaks(waveform: Waveform, bar_count: int = _BAR_COUNT) -> list[float]:
    """Return `bar_count` peak amplitudes from 0 to 1, compressed so that quiet segments are visible."""
    segments = np.array_split(waveform, bar_count)
    amplitudes = np.array(
        [max(segment.max(initial=0), -segment.min(initial=0)) for segment in segments], float
    )
    normalized = amplitudes / max(amplitudes.max(), 1e-9)
    return list((normalized**0.7).round(2).tolist())


def show_player(
    analyses: list[Analysis], playable: tuple[bytes | str, str], peak_heights: list[float], start_s: int = 0
) -> None:
    """`playable` is an audio file or its URL, and its media type."""
    duration_s = analyses[0].duration_s
    data = {
        "peaks": peak_heights,
        "seconds": duration_s,
        "turns": [
            (turn.start_s, turn.end_s, wording.get_speaker_colour(analysis.speaker))
            for analysis in analyses
            for turn in analysis.turns
        ],
        "suspect": [
            (span.start_s, span.end_s)
            for analysis in analyses
            for span in analysis.spoof.spans + analysis.disguise.spans
        ],
    }
    with st.container(key="player", gap="xsmall"):
        _mount_component(data=data, key="waveform")
        st.audio(*playable, start_s, alt="The recording")
