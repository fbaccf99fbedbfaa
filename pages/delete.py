"""The page that lists and deletes a browser's contributions, and the target of deletion links.

Opening a link deletes nothing, because chat apps fetch links too.
"""

import streamlit as st

from pages.components.access import build_app_url, get_browser_id
from pages.components.confirm import confirm_action
from pages.components.sharing import show_delete_button, show_result_url
from pages.components.text import escape_markdown, format_utc_time
from ser.runtime.tokens import derive_token, extract_token
from ser.workflows.erasure import withdrawals
from ser.workflows.library import contributions
from ser.workflows.sharing import shared_results
from ser.workflows.studies import listeners

DELETED_MESSAGE = "Your clip is deleted, with your label and every vote on it."
IMPORTED_MESSAGE = (
    "Your label and your consent are deleted. The very same sound is still stored, since it is also in a corpus "
    "that the admin imported. Ask them to remove it."
)
PROMPTS_BY_STATE = {
    "stored": "This removes the clip that this link is for, your label and every listener's vote on it, for good.",
    "archived": "Your clip is no longer in use, but a backup could bring it back. Delete it to prevent that.",
}

st.title("What you gave", anchor=False)

if (token := st.query_params.get("token")) is not None:
    whole_token = extract_token(token)
    token = whole_token or token
    state = contributions.get_link_state(token)
    if state in PROMPTS_BY_STATE:
        st.write(PROMPTS_BY_STATE[state])
        st.button("Delete my clip", type="primary", on_click=contributions.withdraw_by_token, args=[token])
    elif state == "deleted":
        st.success(DELETED_MESSAGE, icon=":material/check:")
    elif state == "imported":
        st.warning(IMPORTED_MESSAGE)
    else:
        cause = "This link is not one that we know." if whole_token else "This link is cut off."
        st.error(
            f"{cause} **Nothing has been deleted.** Copy all of it, or use the browser that gave the clip."
        )

if (result_token := st.query_params.get("result")) is not None:
    if not (deletion_token := extract_token(result_token)):
        st.error("This link is cut off. **Nothing has been deleted.** Copy all of it.")
    elif link := shared_results.find_link(derive_token(deletion_token)):
        st.write(f"This removes a shared result and its {link.duration_s:.1f} s of sound, for good.")
        st.button(
            "Delete my shared result", type="primary", on_click=shared_results.erase_result, args=[link.token]
        )
    else:
        st.success(
            "No result is stored for this link. It was deleted, or has expired.", icon=":material/check:"
        )

is_audio_deleted = st.session_state.pop("taken-back", None)
if is_audio_deleted:
    st.success(DELETED_MESSAGE)
elif is_audio_deleted is not None:
    st.warning(IMPORTED_MESSAGE)

browser_id = get_browser_id()
clips = contributions.list_contributed_clips(browser_id)
studies = listeners.list_browser_participations(browser_id)
if clips:
    st.subheader("Clips from this browser", anchor=False)
for clip in clips:
    timestamp = format_utc_time(clip.contributed_at)
    description = (
        f"clip of {clip.duration_s:.1f} s, labelled **{escape_markdown(clip.emotion or '')}** on {timestamp}"
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"A {description}", width="stretch")
        if confirm_action(
            "Delete", f"This erases the {description}.", "Delete for good", key=f"given-{clip.id}"
        ):
            st.session_state["taken-back"] = contributions.withdraw_by_browser(browser_id, clip.id)
            st.rerun()
links = shared_results.list_browser_links(browser_id)
if links:
    st.subheader("Results shared from this browser", anchor=False)
for link in links:
    with st.container(border=True):
        st.markdown(
            f"A result with {link.duration_s:.1f} s of sound, shared on {format_utc_time(link.created_at)}. "
            f"It is erased on **{format_utc_time(link.expires_at)}**."
        )
        show_result_url(link)
        show_delete_button(link)
if studies:
    st.subheader("Studies joined in this browser", anchor=False)
for study, listener in studies:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(study.design.title)}**, as {listener.pseudonym}", width="stretch")
        st.link_button(
            "Open, to carry on or withdraw",
            build_app_url(f"listen?study={study.slug}&who={listener.pseudonym}"),
        )
has_archived = bool(withdrawals.find_archived_digests(browser_id))
if has_archived:
    st.subheader("In a backup", anchor=False)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            "A backup holds clips or answers from this browser that are no longer in use.", width="stretch"
        )
        warning = "This erases those clips and answers, and any record that you would be paid from for them."
        if confirm_action("Delete", warning, "Delete for good", key="archived"):
            withdrawals.withdraw_archived(browser_id)
            st.rerun()
if not (clips or links or studies or has_archived or token is not None or result_token is not None):
    st.info("Nothing from this browser is stored. For a clip given in another, open its deletion link.")
