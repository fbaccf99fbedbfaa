"""The admin's page for importing corpora and for searching, playing, editing and auditing stored clips."""

import math

import streamlit as st

from pages.components.access import require_admin
from pages.components.audit import AUDIT_VIEW, select_view, show_audit
from pages.components.clip_card import show_clip
from pages.components.corpus_upload import (
    import_download,
    import_upload,
    select_corpus_upload,
    show_import_result,
)
from pages.components.library_actions import show_bulk_actions, show_corpora
from pages.components.snapshot import invalidate_snapshot, load_snapshot
from pages.components.text import escape_markdown, format_count, show_error
from ser.corpora.downloads import DOWNLOADS
from ser.errors import EarmarkError
from ser.workflows.library.browsing import SORT_ORDERS, ClipMatches, find_clips
from ser.workflows.library.corpora import list_corpus_names
from ser.workflows.models.loading import load_active_bundle

CLIPS_PER_PAGE = 10
LARGE_LIBRARY_THRESHOLD = 1000

require_admin()
st.title("Library", anchor=False)

corpora = list_corpus_names()
with st.expander("Import a corpus", expanded=st.session_state.setdefault("began-empty", not corpora)):
    upload_tab, download_tab = st.tabs(["Your files", "From its publisher"])
    try:
        with upload_tab:
            name = st.text_input("Corpus name", max_chars=100)
            # A new key clears the uploader, so that one corpus's files are not imported as the next one's.
            upload = select_corpus_upload(f"corpus-{st.session_state.setdefault('imports', 0)}", name)
            if st.button("Import", type="primary", disabled=not upload) and upload:
                st.session_state["last-import"] = import_upload(upload, name)
                st.session_state["imports"] += 1
                invalidate_snapshot()
                st.rerun()
            if import_result := st.session_state.pop("last-import", None):
                show_import_result(import_result)
                if import_result.clip_ids or import_result.recording_count:
                    st.page_link(
                        "pages/annotate.py",
                        label="Label them on the Annotate page",
                        query_params={"project": "new"},
                    )
        with download_tab:
            download_name = st.radio(
                "Corpus", DOWNLOADS, format_func=lambda key: DOWNLOADS[key].title, horizontal=True
            )
            st.write(escape_markdown(DOWNLOADS[download_name].notice))
            accepted = st.checkbox("I accept this licence", key=f"accept-{download_name}")
            if st.button("Download and import", disabled=not accepted):
                show_import_result(import_download(download_name))
                corpora = list_corpus_names()
    except EarmarkError as error:
        show_error(error)
        corpora = list_corpus_names()

if corpora:
    with st.expander("Corpora in the store", key="corpora", on_change="rerun") as expander:
        if expander.open:
            show_corpora()

if corpora and select_view() == AUDIT_VIEW:
    show_audit(corpora)
    st.stop()

bundle = load_active_bundle()
left, right = st.columns(2)
search = left.text_input(
    "Search clips", placeholder="File, speaker, language, words spoken…", icon=":material/search:"
)
order = right.selectbox("Order", SORT_ORDERS)
left, right = st.columns(2)
selected_corpora = left.multiselect("Corpora", corpora, placeholder="All")
emotions = right.multiselect(
    "Labels", bundle.heads.emotion.classes, placeholder="All", accept_new_options=True
)
all_clips = find_clips()
matches = load_snapshot(
    (
        search,
        tuple(selected_corpora),
        tuple(emotions),
        order,
        tuple(corpora),
        all_clips.digest,
        bundle.heads.version,
    ),
    lambda: find_clips(search, selected_corpora, emotions, order),
    use_cache=all_clips.count >= LARGE_LIBRARY_THRESHOLD,
)

if not matches.count:
    st.info(
        "No clip matches. Clear the search or a filter."
        if search or selected_corpora or emotions
        else "The store is empty. Import a corpus above, or run `earmark corpus add FOLDER`."
    )
    st.stop()

page_count = math.ceil(matches.count / CLIPS_PER_PAGE)
with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(
        f"**{format_count(matches.count, 'clip')}**, judged by version {escape_markdown(bundle.heads.version)}",
        width="stretch",
    )
    selected_ids = []
    if ticked_ids := st.session_state.get("ticked"):
        selected_ids = [clip_id for clip_id in matches.read_all_ids() if clip_id in ticked_ids]
    show_bulk_actions(
        ClipMatches.from_ids(selected_ids) if selected_ids else matches, is_selection=bool(selected_ids)
    )
clip_container = st.container()
page = (
    st.pagination(page_count, key=f"page-{search}-{order}-{selected_corpora}-{emotions}")
    if page_count > 1
    else 1
)
with clip_container:
    for clip in matches.read_table(slice((page - 1) * CLIPS_PER_PAGE, page * CLIPS_PER_PAGE)).itertuples():
        show_clip(clip)
