"""The page that visualizes feature extraction. The URL's query parameters store the view and its settings."""

import streamlit as st

from pages.components.audio_sources import LIVE_AUDIO_KEY
from pages.components.class_link import show_class_link_form, show_class_notice
from pages.components.explore import corpus, frame, pair, timeline_view, verdict, workshop
from pages.components.explore.clip import MeasuredClip, select_clip
from pages.components.page_state import restore_query_params, save_query_params
from pages.components.text import show_error
from ser import examples
from ser.errors import EarmarkError

VIEWS = {
    "Clip": timeline_view.show_timeline_view,
    "One frame": frame.show_frame_view,
    "Two clips": pair.show_pair_view,
    "Workshop": workshop.show_workshop_view,
    "Corpus": corpus.show_corpus_view,
    "Why this verdict": verdict.show_verdict_view,
}


@st.fragment
def show_view(view: str, clip: MeasuredClip) -> None:
    """Draw `view` for `clip`. This is a fragment, so a widget reruns only its view."""
    try:
        VIEWS[view](clip)
    except EarmarkError as error:
        show_error(error)
    save_query_params("explore")
    st.caption(
        "Copy this page's address to share the view and its settings. Your own sound is not stored or shared."
    )
    show_class_link_form("explore", **{name: st.query_params.get_all(name) for name in st.query_params})


# A recording from the Live page opens in the default view.
if LIVE_AUDIO_KEY not in st.session_state:
    restore_query_params("explore")
st.title("How a voice becomes numbers", anchor=False)
show_class_notice()
view = st.pills(
    "View",
    VIEWS,
    default="Clip",
    required=True,
    key="view",
    bind="query-params",
    label_visibility="collapsed",
    wrap=True,
)
save_query_params("explore")
show_view(view, select_clip("clip", "Clip", examples.NATURAL))
