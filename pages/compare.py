"""The page that compares two voices, or one voice with the enrolled speakers."""

import streamlit as st

from pages.components.access import get_visible_bundle, is_admin
from pages.components.comparison.enrolled_speakers import show_enrolled_speakers
from pages.components.comparison.pair import show_disguise_test, show_speaker_verification
from pages.components.encoder_download import wait_for_encoder_download
from pages.components.page_state import is_page_entry

st.title("Whose voice is it?", anchor=False)
st.write("Earmark compares voices, undoing any pitch shift first. Its answer is a lead, not forensic proof.")

wait_for_encoder_download(get_visible_bundle())

views = {"Two clips": show_speaker_verification, "Try a disguise": show_disguise_test}
if is_admin():
    views["Known speakers"] = show_enrolled_speakers
# Tabs have no `persist_state`.
last_view = st.session_state.get("compare-last-view")
if is_page_entry() and last_view in views:
    st.session_state["compare-view"] = last_view
tabs = st.tabs(list(views), on_change="rerun", key="compare-view")
for tab, (title, show_view) in zip(tabs, views.items(), strict=True):
    if tab.open:
        st.session_state["compare-last-view"] = title
        with tab:
            show_view(get_visible_bundle())
