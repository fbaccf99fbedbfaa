"""The input for a visitor's neutral baseline recording, which is retained only for the session."""

import streamlit as st

from pages.components.audio_sources import RECORD, UPLOAD, select_audio_inputs
from pages.components.queue import run_cached_job
from pages.components.text import show_error
from ser.analysis.baseline import make_baseline
from ser.array_types import Float32Array
from ser.errors import AudioError
from ser.models.bundle import ModelBundle

_WAS_OPENED = "baseline-was-opened"


def select_baseline(bundle: ModelBundle) -> Float32Array | None:
    title = "Read emotion against your own voice"
    with st.expander(title, icon=":material/tune:", key="baseline-expander", on_change="rerun") as expander:
        # The recorder is slow to render. Once drawn, it must stay, since it holds the recording.
        st.session_state[_WAS_OPENED] = expander.open or st.session_state.get(_WAS_OPENED)
        if not st.session_state[_WAS_OPENED]:
            return None
        st.write(
            "Voices differ even at rest. Read these lines in your everyday voice, and your clips are read against it."
        )
        st.markdown(
            "> The bus leaves at ten past nine. I keep the cups on the second shelf. "
            "There is a shop at the end of the road. It opens on weekdays."
        )
        if audio_inputs := select_audio_inputs("baseline", source_names=(RECORD, UPLOAD)):
            [audio] = audio_inputs
            try:
                baseline = run_cached_job(
                    "baseline",
                    audio.key,
                    lambda progress: make_baseline(audio.decode_recording(), bundle, progress=progress),
                )
            except AudioError as error:
                show_error(error)
            else:
                st.success(
                    "Baseline set, for this visit only. It is used for each voice that may be yours. "
                    "Remove the recording to stop using it."
                )
                return baseline
    return None
