"""The navigation menu. Hiding a page is not access control: each admin page checks access itself."""

from pathlib import Path
from typing import Literal

import streamlit as st

from pages.components.access import get_browser_annotators, get_browser_id, is_admin
from ser.workflows.library.contributions import has_contributed
from ser.workflows.sharing.shared_results import list_browser_links

_PAGES_DIRECTORY = Path(__file__).parent.parent
# Each entry is (script, title, icon). The first is the home page.
_PUBLIC_PAGES = [
    ("analyze", "Analyze", "graphic_eq"),
    ("live", "Live", "mic"),
    ("compare", "Compare", "compare_arrows"),
    ("explore", "Explore", "troubleshoot"),
    ("experiments", "Experiments", "science"),
    ("listen", "Listen", "headphones"),
]
_ADMIN_PAGES = [
    ("cases", "Cases", "folder_open"),
    ("studies", "Studies", "groups"),
    ("review", "Review", "fact_check"),
    ("library", "Library", "library_music"),
    ("models", "Models", "model_training"),
    ("sign_out", "Sign out", "logout"),
]
_ANNOTATOR_PAGES = [("annotate", "Annotate", "edit_note")]
_CONTRIBUTOR_PAGES = [("delete", "What you gave", "delete")]
_LINKED_PAGES = [("shared", "Shared result", "link")]
_WIDE_PAGE_TITLES = {"Analyze", "Live", "Compare", "Explore", "Annotate"}


def show_menu() -> st.Page:
    """Draw the menu and return the page to run. The menu is hidden from a study's listeners, to keep them in it."""
    is_admin_user = is_admin()
    has_stored_data = has_contributed(get_browser_id()) or bool(list_browser_links(get_browser_id()))
    sections = {
        "": _build_pages(_PUBLIC_PAGES, "visible")
        + _build_pages(_ANNOTATOR_PAGES, "visible" if is_admin_user or get_browser_annotators() else "hidden")
        + _build_pages(_CONTRIBUTOR_PAGES, "visible" if has_stored_data else "hidden")
        + _build_pages(_LINKED_PAGES, "hidden"),
        "Admin": _build_pages(_ADMIN_PAGES, "visible" if is_admin_user else "hidden"),
    }
    return st.navigation(
        sections, position="hidden" if "study" in st.query_params and not is_admin_user else "top"
    )


def set_page_layout(page: st.Page) -> None:
    """Set the width of `page`. Pages must not set it again: the browser can drop the second change in a run."""
    st.set_page_config(layout="wide" if page.title in _WIDE_PAGE_TITLES else "centered")


def _build_pages(
    entries: list[tuple[str, str, str]], visibility: Literal["visible", "hidden"]
) -> list[st.Page]:
    return [
        st.Page(
            _PAGES_DIRECTORY / f"{script}.py", title=title, icon=f":material/{icon}:", visibility=visibility
        )
        for script, title, icon in entries
    ]
