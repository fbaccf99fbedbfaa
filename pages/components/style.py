"""Earmark's logo and stylesheet."""

import streamlit as st

from pages.components.scripts import read_assets

_LOGO = read_assets("mark.svg")
_CSS = read_assets("style.css")


def apply_style() -> None:
    st.set_page_config(page_icon=_LOGO)
    st.logo(_LOGO, size="large")
    st.html(f"<style>{_CSS}</style>")
