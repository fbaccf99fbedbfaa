"""The popover that adds stored clips to a listening study."""

from collections.abc import Callable, Sequence

import streamlit as st

from pages.components.text import escape_markdown, format_count
from ser.workflows.labels.study import OPEN_SLUG, find_study, list_studies
from ser.workflows.studies import manage


def format_added_notice(added_count: int, slug: str) -> str:
    """Return a notice of how many clips were added to study `slug`, and whether it is open to listeners."""
    study = find_study(slug)
    if study is None or study.state == "open":
        return f"{format_count(added_count, 'clip')} added, and open to listeners."
    state = "a draft" if study.state == "draft" else study.state
    return (
        f"{format_count(added_count, 'clip')} added to “{escape_markdown(study.design.title)}”, which is {state}. "
        "Listeners hear nothing until you open it on the Studies page."
    )


def show_add_to_study(
    label: str,
    clip_ids: Sequence[int] | Callable[[], Sequence[int]],
    key: str,
    *,
    required_question: str | None = None,
) -> None:
    """Draw the popover. A callable `clip_ids` is called only while it is open."""
    with st.popover(label, icon=":material/headphones:", key=f"send-{key}", on_change="rerun") as popover:
        if not popover.open:
            return
        clip_ids = clip_ids() if callable(clip_ids) else clip_ids
        titles = {
            study.slug: study.design.title
            for study in list_studies()
            if not study.design.prompts
            and study.state != "closed"
            and required_question in (None, *study.design.questions)
        } | {OPEN_SLUG: "Open clips: anyone on the Listen page"}
        slug = st.radio(
            "Study", titles, format_func=lambda slug: escape_markdown(titles[slug]), key=f"study-{key}"
        )
        if st.button(f"Add {format_count(len(clip_ids), 'clip')}", type="primary", key=f"add-{key}"):
            is_open = slug == OPEN_SLUG
            added_count = manage.add_to_open_study(clip_ids) if is_open else manage.add_clips(slug, clip_ids)
            notice = format_added_notice(added_count, slug)
            if added_count < len(clip_ids):
                notice += " The rest are there already, or wait for approval."
            st.success(notice)
