"""The admin's form for sharing a page and selected corpora with a class, and the notice that the class sees."""

import time

import segno
import streamlit as st

from pages.components.access import (
    build_public_url,
    is_admin,
    list_accessible_corpora,
    make_admin_callback,
    warn_if_local,
)
from pages.components.confirm import confirm_action
from pages.components.text import escape_markdown, format_count, format_utc_time
from ser.runtime.tokens import generate_token
from ser.web.cookies import read_class_tokens
from ser.workflows.access import class_access

_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
_LIFETIMES_S = {"3 hours": 3 * _HOUR_S, "A week": 7 * _DAY_S, "6 months": 183 * _DAY_S}


def show_class_link_form(page: str, /, **query: str | list[str]) -> None:
    """Draw the form, for the admin only. Each class link redirects to `page` with `query`."""
    if not is_admin():
        return
    with st.expander(
        "Share with a class", icon=":material/qr_code_2:", key="class-link", on_change="rerun"
    ) as expander:
        if expander.open:
            _show_new_link_form()
            if links := class_access.list_valid_links():
                _show_links({link.token: link for link in links}, page, query)


def list_linked_corpora() -> dict[str, float]:
    """Return each corpus that this browser's class links open, with its expiry. The last opened link's come first."""
    tokens = read_class_tokens(st.context.cookies)
    if not tokens or is_admin():
        return {}
    accessible_corpora = set(list_accessible_corpora())
    expiry_times: dict[str, float] = {}
    for link in sorted(class_access.list_valid_links(tokens), key=lambda link: tokens.index(link.token)):
        for corpus in sorted(accessible_corpora.intersection(link.corpora)):
            expiry_times[corpus] = max(link.expires_at, expiry_times.get(corpus, 0))
    return expiry_times


def show_class_notice() -> None:
    """Tell a pupil which corpora their class links open, for how long, and where to use them."""
    with st.container():
        if not (expiry_times := list_linked_corpora()):
            return
        names_by_expiry: dict[float, list[str]] = {}
        for corpus, expires_at in expiry_times.items():
            names_by_expiry.setdefault(expires_at, []).append(f"**{escape_markdown(corpus)}**")
        grants = "; ".join(
            f"{', '.join(names)}, until {format_utc_time(expires_at)}"
            for expires_at, names in names_by_expiry.items()
        )
        st.info(
            f"Your teacher shared with your class: {grants}. Use it in Explore's Corpus view and in Experiments.",
            icon=":material/school:",
        )


def show_qr_code(url: str) -> None:
    code = segno.make(url, micro=False).svg_data_uri(scale=8, light="white", omitsize=True)
    st.image(code, width=320, alt="QR code of the link")


def _show_new_link_form() -> None:
    st.write(
        "Anyone with the link can use this page and hear the corpora that you choose. It opens on what you "
        "see now, or on the first corpus if you have chosen nothing. "
        "Clips that visitors or a study's speakers gave are never opened."
    )
    name = st.text_input("The class's name", max_chars=60, placeholder="4B, Mondays")
    shareable_corpora = class_access.list_shareable_corpora()
    corpora = st.multiselect("Corpora to open", shareable_corpora, placeholder="Choose corpora")
    lifetime = st.segmented_control("The link works for", _LIFETIMES_S, default="A week", required=True)
    # The token is generated in advance, so that a double click cannot create two links.
    token = st.session_state.setdefault("class-token", generate_token())
    create_link = make_admin_callback(_create_link, corpora, _LIFETIMES_S[lifetime], token, name)
    st.button("Make a class link", on_click=create_link, disabled=not corpora)
    if not shareable_corpora:
        st.caption(
            "Import a corpus in the Library first. Without one, this page's own address is all that they need."
        )


def _create_link(corpora: list[str], lifetime_s: float, token: str, name: str) -> None:
    st.session_state["class-shown"] = class_access.create_link(corpora, lifetime_s, token, name)
    st.session_state["class-token"] = generate_token()


def _show_links(
    links: dict[str, class_access.ClassLink], page: str, query: dict[str, str | list[str]]
) -> None:
    token = st.radio(
        "Links that work now", links, format_func=lambda key: _format_link(links[key]), key="class-shown"
    )
    url = build_public_url(f"class/{token}/{page}", **query)
    show_qr_code(url)
    st.code(url, language=None, wrap_lines=True)
    warn_if_local(url)
    warning = f"This link stops working, for good: {_format_link(links[token])}."
    if confirm_action("Revoke this link", warning, "Revoke it", key=token):
        class_access.revoke_link(token)
        st.rerun()


def _format_link(link: class_access.ClassLink) -> str:
    remaining_s = link.expires_at - time.time()
    if remaining_s > _DAY_S:
        remaining_time = format_count(round(remaining_s / _DAY_S), "day")
    else:
        remaining_time = format_count(round(remaining_s / _HOUR_S) or 1, "hour")
    # The token's prefix, which is visible in the URL, distinguishes otherwise identical links.
    name = f"**{escape_markdown(link.name or 'Link')}** ({link.token[:4]})"
    return f"{name} · {escape_markdown(', '.join(link.corpora)) or 'no corpora'} · {remaining_time} left"
