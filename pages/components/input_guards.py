"""Installs the script that preserves click targets, the focus and open dropdowns when the page rerenders.

The script also disables the browser's audio processing for Streamlit's recorder.
"""

import streamlit as st

from pages.components.scripts import read_assets

# For every `st.audio_input`. At 16 kHz, the browser's resampler would alias 8 to 10 kHz into the analysed band.
# A higher rate would put a recording of a visitor's maximum duration far over their maximum file size.
RECORDER_SAMPLE_RATE = 22_050
_SCRIPT = (
    f"<script>window.recorderSampleRate = {RECORDER_SAMPLE_RATE};\n{read_assets('input_guards.js')}</script>"
)


def install_input_guards() -> None:
    st.container(key="unseen-guards").html(_SCRIPT, unsafe_allow_javascript=True)
