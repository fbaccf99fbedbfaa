"""The page that a shared result's link opens."""

import streamlit as st

from pages.components.access import build_app_url, get_browser_id, get_visible_bundle, is_admin
from pages.components.analysis.saved_result import show_provenance, show_saved_result
from pages.components.sharing import show_delete_button
from pages.components.text import format_utc_time
from ser.runtime.tokens import extract_token
from ser.workflows.sharing import shared_results

st.title("A shared result", anchor=False)
token = extract_token(st.query_params.get("token", "")) or ""
try:
    link, result, peak_heights, media_type = shared_results.load_result(token, get_visible_bundle())
except shared_results.MissingResultError as error:
    st.info(str(error), icon=":material/link_off:")
else:
    st.caption(
        "Someone analysed this recording and chose to share it. Its sound and this result are stored on this server "
        f"until {format_utc_time(link.expires_at)}, for anyone with the link, and then erased."
        + (" That person named the speakers." if any(result.custom_names) else "")
    )
    show_saved_result(result, (build_app_url(f"shared-audio/{token}"), media_type), peak_heights)
    show_provenance(result)
    if is_admin() or link in shared_results.list_browser_links(get_browser_id()):
        show_delete_button(link)
st.page_link("pages/analyze.py", label="Analyze a voice of your own", icon=":material/graphic_eq:")
