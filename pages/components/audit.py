"""The Library's audit view, in which each finding can be heard, fixed and restored."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from pages.components.access import build_clip_url
from pages.components.page_state import restore_query_params, save_query_params
from pages.components.queue import enter_job_queue
from pages.components.snapshot import invalidate_snapshot
from pages.components.text import escape_markdown, format_count, show_error
from ser.errors import EarmarkError
from ser.workflows.audit import fixes
from ser.workflows.audit.results import Audit, Finding
from ser.workflows.audit.stored import audit_stored_corpus

AUDIT_VIEW = "Audit"
_STATE_KEY = "audit-state"
_FINDINGS_PER_PAGE = 10
_MAX_PLAYERS = 6
_KIND_TITLES = {"label": "Label", "duplicate": "Duplicate", "speaker": "Speaker", "no_speech": "No speech"}


@dataclass
class _AuditState:
    """An audit, with the outcome and the undo function of each applied fix, by the finding's index."""

    audit: Audit
    applied_fixes: dict[int, tuple[str, fixes.Undo]] = field(default_factory=dict)

    def apply_fix(self, index: int, fix: Callable[[], fixes.Undo], outcome: str) -> None:
        # A second click must not replace the function that restores the original state.
        if index not in self.applied_fixes:
            self.applied_fixes[index] = outcome, fix()
            invalidate_snapshot()

    def undo_fix(self, index: int) -> None:
        if applied_fix := self.applied_fixes.pop(index, None):
            applied_fix[1]()
            invalidate_snapshot()


def select_view() -> str:
    restore_query_params("library")
    view = st.segmented_control(
        "View",
        ["Clips", AUDIT_VIEW],
        default="Clips",
        required=True,
        key="view",
        bind="query-params",
        label_visibility="collapsed",
    )
    save_query_params("library")
    return view


def show_audit(corpus_names: Sequence[str]) -> None:
    state: _AuditState | None = st.session_state.get(_STATE_KEY)
    with st.form("audit"):
        st.caption(
            "Finds likely wrong labels, duplicates, one voice under two ids, and clips without speech."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            corpus_name = st.selectbox(
                "Corpus to audit", corpus_names, key="audited-corpus", persist_state="session"
            )
            is_submitted = st.form_submit_button("Run the audit", icon=":material/rule:")
    # The container is drawn on every run, so that later elements keep their index and audio keeps playing.
    with st.container():
        if is_submitted:
            try:
                with enter_job_queue("Auditing the clips…") as progress:
                    state = _AuditState(audit_stored_corpus(corpus_name, progress=progress))
                st.session_state[_STATE_KEY] = state
            except EarmarkError as error:
                show_error(error)
    if state and state.audit.corpus in corpus_names:
        _show_findings(state)


def _show_findings(state: _AuditState) -> None:
    audit = state.audit
    st.markdown(
        f"**{format_count(len(audit), 'finding')}** in {format_count(audit.clips, 'clip')} "
        f"of {escape_markdown(audit.corpus)}{', likeliest first' if len(audit) > 1 else ''}"
    )
    for note in audit.notes:
        st.caption(escape_markdown(note))
    if audit.skipped:
        with st.expander(f"{format_count(len(audit.skipped), 'clip')} left out"):
            st.text("\n".join(audit.skipped))
    counts = Counter[str](finding.kind for finding in audit)
    kind = None
    if len(counts) > 1:
        kind = st.pills(
            "Show only",
            [kind for kind in _KIND_TITLES if kind in counts],
            format_func=lambda kind: f"{_KIND_TITLES[kind]} ({counts[kind]:,})",
            key=f"audit-kind-{id(state)}",
            wrap=True,
        )
    indices = [index for index, finding in enumerate(audit) if kind in (None, finding.kind)]
    card_container = st.container()
    page_count = math.ceil(len(indices) / _FINDINGS_PER_PAGE)
    page = st.pagination(page_count, key=f"audit-page-{id(state)}-{kind}") if page_count > 1 else 1
    for index in indices[(page - 1) * _FINDINGS_PER_PAGE : page * _FINDINGS_PER_PAGE]:
        with card_container.container(border=True, key=f"finding-{index}"):
            _show_finding(state, index)


def _show_finding(state: _AuditState, index: int) -> None:
    finding = state.audit[index]
    applied_fix = state.applied_fixes.get(index)
    st.markdown(
        f":gray-badge[{_KIND_TITLES[finding.kind]} · {finding.score:.2f}] {escape_markdown(finding.description)}"
    )
    player_count = len(finding.speakers) or _MAX_PLAYERS
    for position, name in enumerate(finding.files[:player_count]):
        clip_id = finding.clip_ids[position]
        st.caption(escape_markdown(f"{finding.speakers[position]}: {name}" if finding.speakers else name))
        st.audio(build_clip_url(clip_id), alt=name)
        title, fix, outcome = _define_fix(finding, position)
        st.button(
            escape_markdown(title),
            key=f"fix-{id(state)}-{index}-{position}",
            disabled=bool(applied_fix),
            on_click=state.apply_fix,
            args=(index, fix, outcome),
        )
    if not finding.speakers and len(finding.files) > player_count:
        st.caption(f"And {len(finding.files) - player_count:,} more.")
    if applied_fix:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":green[:material/check:] {escape_markdown(applied_fix[0])}", width="stretch")
            st.button("Undo", key=f"undo-{id(state)}-{index}", on_click=state.undo_fix, args=(index,))


def _define_fix(finding: Finding, position: int) -> tuple[str, Callable[[], fixes.Undo], str]:
    """Return the button's title, the fix and its outcome, for the clip at `position` in the finding."""
    clip_id = finding.clip_ids[position]
    if finding.column and finding.suggestion:
        fix = partial(fixes.relabel_clip, clip_id, finding.column, finding.suggestion)
        return f"Change to {finding.suggestion}", fix, f"Its {finding.column} is now {finding.suggestion}."
    if finding.kind == "speaker":
        speaker = finding.speakers[position]
        fix = partial(fixes.merge_speakers, finding.clip_ids, speaker)
        return (
            f"Name both {speaker}",
            fix,
            f"All {len(finding.clip_ids):,} clips now have the speaker {speaker}.",
        )
    if finding.kind == "duplicate":
        fix = partial(fixes.exclude_clips, [other_id for other_id in finding.clip_ids if other_id != clip_id])
        outcome = f"All but {finding.files[position]} are excluded, and wait on the Review page."
        return "Keep only this one", fix, outcome
    return (
        "Exclude it",
        partial(fixes.exclude_clips, [clip_id]),
        "It is excluded, and waits on the Review page.",
    )
