"""The current user's identity and permissions, and the URLs of this server."""

from collections.abc import Callable
from urllib.parse import urlencode, urlsplit

import streamlit as st

from ser.audio.decode import DEFAULT_LIMITS, DecodeLimits
from ser.audio.visitor_limits import get_visitor_limits
from ser.models.bundle import ModelBundle
from ser.runtime.quotas import Visitor
from ser.runtime.settings import read_settings
from ser.web.address import build_base_url, is_loopback_url
from ser.web.cookies import (
    ADMIN_COOKIE,
    ANNOTATOR_COOKIE,
    BROWSER_COOKIE,
    identify_visitor,
    read_class_tokens,
    read_cookie_tokens,
)
from ser.workflows.access import class_access, credentials
from ser.workflows.annotation import projects
from ser.workflows.library.corpora import list_corpus_names
from ser.workflows.models.loading import load_active_bundle


def is_admin() -> bool:
    return credentials.is_admin(st.context.cookies.get(ADMIN_COOKIE))


def require_admin(
    message: str = "This page is for the admin. For a sign-in link, run `earmark sign-in` on the server.",
) -> None:
    """Stop the page unless the admin is signed in. Call it first, in fragments and dialogs too."""
    if not is_admin():
        st.info(message, icon=":material/lock:")
        st.stop()


def get_browser_id() -> str:
    """Return the value of the browser's identity cookie, or "" if the browser stores no cookies."""
    return st.context.cookies.get(BROWSER_COOKIE, "")


def get_browser_annotators() -> list[projects.Annotator]:
    """Return this browser's annotator in each project whose invitation link it has opened."""
    keys = read_cookie_tokens(st.context.cookies, ANNOTATOR_COOKIE)
    return projects.find_annotators_by_keys(keys) if keys else []


def make_admin_callback(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """Return a widget callback that calls `action(*arguments)` only if the admin is signed in.

    Callbacks run before their page's script, and therefore before its access check.
    """

    def run_if_admin() -> None:
        if is_admin():
            action(*arguments)

    return run_if_admin


def has_class_access() -> bool:
    """Return whether the user is the admin or has opened a class link that is still valid."""
    return is_admin() or bool(class_access.list_valid_links(read_class_tokens(st.context.cookies)))


def list_accessible_corpora() -> list[str]:
    """Return the names of the stored corpora that this browser may use and play."""
    if is_admin():
        return list_corpus_names()
    return class_access.list_accessible_corpora(read_class_tokens(st.context.cookies))


def get_current_visitor() -> Visitor | None:
    """Return the visitor whose quotas this page consumes, or None for the admin, who has no quotas."""
    return None if is_admin() else identify_visitor(st.context.cookies, st.context.ip_address)


def get_upload_limits() -> DecodeLimits:
    return DEFAULT_LIMITS if is_admin() else get_visitor_limits()


def get_visible_bundle() -> ModelBundle:
    """Return the active heads: with every question for the admin, and only the public ones for anyone else."""
    return load_active_bundle(public_only=not is_admin())


def get_base_path() -> str:
    """Return the sub-path that the app is served under, such as "/earmark", or "" at the root."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def get_server_url() -> str:
    """Return the app's URL according to the server's configuration."""
    host = st.get_option("server.address")
    port = st.get_option("server.port")
    return build_base_url(host, port, get_base_path(), tls=bool(st.get_option("server.sslCertFile")))


def build_app_url(path: str) -> str:
    """Return the URL of `path` on this server, with the scheme and host that this browser uses."""
    page_url = urlsplit(st.context.url or "")
    return f"{page_url.scheme}://{page_url.netloc}{get_base_path()}/{path}"


def build_public_url(page: str, /, **query: str | list[str]) -> str:
    """Return a shareable URL of `page`. It avoids localhost if the server is reachable from other hosts."""
    link = build_app_url(page)
    if read_settings().public_url or (is_loopback_url(link) and not is_loopback_url(get_server_url())):
        link = f"{get_server_url()}/{page}"
    return f"{link}?{urlencode(query, doseq=True)}".rstrip("?")


def warn_if_local(link: str) -> None:
    if is_loopback_url(link):
        st.caption(
            "This link works on this computer only. To hand it out, run `earmark serve --host 0.0.0.0`, "
            "or serve Earmark at a public address and set `EARMARK_PUBLIC_URL`."
        )


def build_clip_url(clip_id: int) -> str:
    """Return the URL of a stored clip's audio. Its route checks access on each request."""
    return build_app_url(f"clips/{clip_id}.wav")
