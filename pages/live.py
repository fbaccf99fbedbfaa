"""The page that analyzes the microphone in real time. The URL's query parameters store a teacher's targets."""

import streamlit as st

from pages.components.access import build_app_url, build_public_url, warn_if_local
from pages.components.audio_sources import is_microphone_blocked
from pages.components.class_link import show_qr_code
from pages.components.explore.clip import URL_BINDING
from pages.components.live import show_live_charts
from pages.components.page_state import restore_query_params, save_query_params
from ser import examples
from ser.features.vowels import CEILINGS_HZ, VOWELS

_MELODY_TITLES = (examples.NATURAL, examples.HAPPY, examples.ANGRY, examples.SAD, examples.SYNTHETIC)

restore_query_params("live")
st.title("Your voice, live", anchor=False)
if is_microphone_blocked():
    st.warning("Browsers lend the microphone only over HTTPS, so Live cannot start at this address.")
chart_container = st.container()

st.subheader("Targets to match", anchor=False)
left, middle, right = st.columns([2, 3, 3], gap="medium")
voice_type = left.segmented_control(
    "Whose vowels",
    CEILINGS_HZ,
    default="woman",
    required=True,
    format_func=lambda name: f"A {name}'s",
    help="Shorter throats have higher formants. The words are American speakers' means (Peterson and Barney, 1952).",
    key="voice",
    **URL_BINDING,
)
target_vowels = middle.pills(
    "Vowels, as in", VOWELS, selection_mode="multi", wrap=True, key="vowels", **URL_BINDING
)
melody = right.selectbox(
    "The melody of",
    _MELODY_TITLES,
    None,
    placeholder="Choose an example",
    help="It passes again and again, moved into your own range.",
    key="melody",
    **URL_BINDING,
)
save_query_params("live")
if melody:
    right.audio(build_app_url(f"examples/{examples.TITLES.index(melody)}.wav"), alt=melody)
with st.expander(
    "Hand these targets to a class", icon=":material/qr_code_2:", key="share", on_change="rerun"
) as expander:
    if expander.open:
        link = build_public_url("live", **{name: st.query_params.get_all(name) for name in st.query_params})
        show_qr_code(link)
        st.code(link, language=None, wrap_lines=True)
        warn_if_local(link)

with chart_container:
    show_live_charts(voice_type=voice_type, melody=melody, target_vowels=target_vowels)
