"""The home page, which analyzes recordings and shows their verdicts and charts."""

import streamlit as st

from pages.components.access import get_visible_bundle
from pages.components.analysis.background_transcription import cancel_other_transcriptions
from pages.components.analysis.baseline import select_baseline
from pages.components.analysis.batch import show_batch
from pages.components.analysis.inputs import restore_input, select_analysis_inputs, show_back_button
from pages.components.analysis.recording import show_recording
from pages.components.analysis.verdict_charts import install_chart_tooltip
from pages.components.encoder_download import wait_for_encoder_download
from pages.components.output_delay import delay_output
from pages.components.scroll import scroll_to_top_on_change
from pages.components.text import escape_markdown, show_error
from ser import examples
from ser.errors import EarmarkError

delay_output()
restore_input()
bundle = get_visible_bundle()
page = st.container(key="analyze")

with page.container(key="inputs"):
    st.title("What is in this voice?", anchor=False)
    st.container(key="tagline").write(
        "Earmark hears the emotion, and whether a voice is synthetic, replayed or disguised. It shows you why."
    )
    download_placeholder = st.empty()
    audio_inputs = select_analysis_inputs()
    baseline = select_baseline(bundle)
    st.toggle("Upload a whole folder", key="whole-folder", persist_state="session")
    st.caption("Your clip is not stored unless you agree to that afterwards.")
    with st.popover("About the examples", type="tertiary"):
        st.write(examples.CREDIT)

install_chart_tooltip()
cancel_other_transcriptions(audio_inputs)
scroll_to_top_on_change("sounds", [audio.key for audio in audio_inputs])
if audio_inputs:
    with page.container(key="result"):
        show_back_button()
        try:
            wait_for_encoder_download(bundle, audio_inputs[0])
            selected_audio = (
                show_batch(audio_inputs, bundle, baseline) if len(audio_inputs) > 1 else audio_inputs[0]
            )
            if selected_audio:
                st.header(escape_markdown(selected_audio.name), anchor=False)
                show_recording(selected_audio, bundle, baseline)
        except EarmarkError as error:
            show_error(error)
else:
    with download_placeholder:
        wait_for_encoder_download(bundle)
