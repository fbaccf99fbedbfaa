"""The form on which a visitor consents to sharing a result by link, and the display of such a link."""

import streamlit as st

from pages.components.access import build_public_url, get_browser_id, get_current_visitor, warn_if_local
from pages.components.confirm import confirm_action
from pages.components.text import format_utc_time, rerun_with_notice, show_error
from ser.analysis.call_profile import CallResult
from ser.errors import EarmarkError
from ser.runtime.settings import read_settings
from ser.runtime.tokens import derive_token, generate_token
from ser.workflows.sharing import shared_results
from ser.workflows.sharing.shared_results import ResultLink

_LIFETIMES_S = {
    "An hour": 3600,
    "A day": 24 * 3600,
    "A week": 7 * 24 * 3600,
    "30 days": shared_results.MAX_LIFETIME_S,
}


@st.fragment
def show_share_form(
    audio_key: str, result: CallResult, playable: tuple[bytes, str], peak_heights: list[float]
) -> None:
    """Draw "Share this result". A change of speakers or verdicts makes a new result, which needs a new consent."""
    if not read_settings().sharing:
        return
    emotions = [(analysis.model, analysis.emotion.baseline) for analysis in result.analyses]
    key = f"share-{audio_key}-{hash((result.custom_names, result.corrections, *emotions))}"
    with st.expander("Share this result", icon=":material/link:", key=key, on_change="rerun") as expander:
        if not expander.open:
            return
        # The token exists before the result is stored, so a second click or a rerun cannot store it twice.
        deletion_token = st.session_state.setdefault(f"{key}-token", generate_token())
        if link := shared_results.find_link(derive_token(deletion_token)):
            st.session_state[f"{key}-was-stored"] = True
            _show_new_link(link, deletion_token)
            return
        if st.session_state.pop(f"{key}-was-stored", False):
            # A link that was deleted or has expired must never work again.
            deletion_token = st.session_state[f"{key}-token"] = generate_token()
        if (lifetime_s := _ask_consent(result, key=f"share-{derive_token(deletion_token)}")) is None:
            return
        try:
            shared_results.share_result(
                result,
                playable,
                peak_heights,
                deletion_token=deletion_token,
                lifetime_s=lifetime_s,
                browser=get_browser_id(),
                visitor=get_current_visitor(),
            )
        except EarmarkError as error:
            show_error(error)
            return
        st.session_state[f"{key}-was-stored"] = True
        # The whole page reruns, so that the menu lists "What you gave".
        st.rerun()


def show_result_url(link: ResultLink) -> None:
    url = build_public_url("shared", token=link.token)
    st.code(url, language=None, wrap_lines=True)
    warn_if_local(url)


def show_delete_button(link: ResultLink) -> None:
    """Draw the button that erases the result. The caller must check that the user made it or is the admin."""
    warning = (
        f"This erases the result shared on {format_utc_time(link.created_at)}, with its {link.duration_s:.1f} s of "
        "sound. Its link stops working."
    )
    if confirm_action("Delete", warning, "Delete for good", key=f"shared-{link.token}"):
        shared_results.erase_result(link.token)
        rerun_with_notice("The shared result is deleted.")


def _ask_consent(result: CallResult, *, key: str) -> int | None:
    """Draw the form, and return the chosen lifetime in seconds once the visitor has consented and submitted it."""
    contents = ["the whole recording's sound", "its verdicts"]
    if result.analyses[0].transcript is not None:
        contents.append("the transcript")
    if result.corrections:
        contents.append("your names and corrections")
    st.write(
        f"A link stores **{', '.join(contents[:-1])} and {contents[-1]}** on this server, but not the file or its "
        "name. Anyone with the link can see and hear them. No model learns from them, and no backup holds them."
    )
    lifetime = st.segmented_control(
        "They are erased after", _LIFETIMES_S, default="A week", required=True, key=f"{key}-lifetime"
    )
    has_consent = st.checkbox(
        "I agree to this. Each voice is mine or its owner agrees; for anyone under 18, a parent or guardian agrees.",
        # A transcript that arrives after the consent is not covered by it.
        key=f"{key}-consent-{len(contents)}",
    )
    is_clicked = st.button("Make a link", type="primary", disabled=not has_consent, key=f"{key}-submit")
    return _LIFETIMES_S[lifetime] if is_clicked and has_consent else None


def _show_new_link(link: ResultLink, deletion_token: str) -> None:
    st.write(
        f"Send this link. It works until **{format_utc_time(link.expires_at)}**, when the result is erased."
    )
    show_result_url(link)
    st.caption("Keep this second link to yourself. It deletes the result sooner, in any browser.")
    st.code(build_public_url("delete", result=deletion_token), language=None, wrap_lines=True)
    st.page_link("pages/delete.py", label="It is also under “What you gave”", icon=":material/delete:")
