"""The table of a batch's results, with its headline, groups and downloads. A saved batch has the same one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import pandas as pd
import streamlit as st

from pages.components.text import escape_markdown, format_count
from ser.analysis import report, to_row, wording
from ser.analysis.call_grouping import VOICE_CAVEAT
from ser.analysis.call_profile import MATCH_KINDS, CallResult, MatchKind
from ser.analysis.conditions import join_phrases
from ser.analysis.report.batch_summary import BatchEntry
from ser.workflows.studies.export import escape_table_formulas, to_csv

_MAX_NAME_LENGTH = 34
_TOOLBAR_CLEARANCE_PX = 26
_MAX_VISIBLE_ROWS = 6.5  # A partly visible row indicates that more follow.
_GROUP_COLUMNS = {f"{kind}_group": f"Same {kind}" for kind in MATCH_KINDS}
# The verdicts come first, since a phone shows little more.
_COLUMNS: dict[str, Any] = {
    "name": "File",
    "speaker": st.column_config.NumberColumn("Speaker", width=70),
    "speaker_name": "Name",
    "headline": "Emotion",
    "spoof": "Natural or synthetic",
    "spoof_score": st.column_config.NumberColumn("Synthetic score", format="%.2f"),
    # An automatic width would stay too narrow once the transcripts add "script".
    "saved_matches": st.column_config.TextColumn("Saved cases share", width=165),
    **{
        name: st.column_config.NumberColumn(title, help="Calls with one number here form a group.")
        for name, title in _GROUP_COLUMNS.items()
    },
    "cue_count": "Cues",
    "disguise": "Pitch shift",
    "disguise_score": st.column_config.NumberColumn("Shift score", format="%.2f"),
    "replay_score": st.column_config.NumberColumn("Replay score", format="%.2f"),
    "synthetic_spans": "Synthetic (seconds)",
    "shifted_spans": "Shifted (seconds)",
    "arousal_level": "Arousal",
    "conditions": "Recording",
    "baseline": "Baseline",
    "channel": "Channel",
    "emotion_probability": st.column_config.NumberColumn("Probability", format="%.2f"),
    "voice": "Voice",
    "duration_s": st.column_config.NumberColumn("Seconds", format="%.1f"),
    "note": "Why unsure, or failed",
    "file": "Whole name",
}
# These are hidden while every row's value is empty or 0. A call's first `speaker` is 0.
_OPTIONAL_COLUMNS = {"speaker", "speaker_name", "saved_matches", "cue_count", "baseline", *_GROUP_COLUMNS}
_PAGE_ONLY_COLUMNS = {"note", "headline", "saved_matches", "cue_count"}


@dataclass(frozen=True)
class BatchFile:
    """One file's `result`, or its `error`. `saved_matches` is what it shares with saved cases."""

    key: str
    name: str
    result: CallResult | None = None
    error: str = ""
    saved_matches: Sequence[MatchKind] = ()


def _get_score_order(result: CallResult) -> tuple[float, ...]:
    scores = (
        score
        for voice in result.analyses
        for score in (voice.spoof.score, voice.spoof.replay_score, voice.disguise.score)
    )
    return (-max(scores),)


def _get_cue_order(result: CallResult) -> tuple[float, ...]:
    return -sum(len(voice.cues or ()) for voice in result.analyses), *_get_score_order(result)


def _get_group_order(result: CallResult) -> tuple[float, ...]:
    # Scripts come first, since a recording has one script.
    return tuple(
        min((group.number for group in result.groups if group.kind == kind), default=float("inf"))
        for kind in ("script", "recording", "voice")
    )


_SORT_KEYS: dict[str, Callable[[CallResult], tuple[float, ...]]] = {
    "Score": _get_score_order,
    "Cues": _get_cue_order,
    "Group": _get_group_order,
    "File order": lambda _: (),
}


def sort_files(files: Sequence[BatchFile], order: str) -> list[BatchFile]:
    """Return `files` in the order that a key of `_SORT_KEYS` names, with the failures last."""
    return sorted(files, key=lambda file: (0, *_SORT_KEYS[order](file.result)) if file.result else (1,))


def format_headline(results: Sequence[CallResult], *, has_baseline: bool = False) -> str:
    """Return Markdown that counts the voices and their verdicts."""
    voices = [analysis for result in results for analysis in result.analyses]
    parts = [format_count(len(voices), "voice")]
    if has_baseline:
        parts.append(f"{sum(voice.emotion.baseline for voice in voices):,} read against your baseline")
    counts = Counter(verdict for voice in voices for verdict in {voice.spoof.verdict, voice.disguise.verdict})
    parts += [f"**{counts[name]:,} {name}**" for name in ("synthetic", "replayed", "shifted") if counts[name]]
    if counts["unsure"]:
        parts.append(f"**{counts['unsure']:,} unsure** of origin or pitch")
    if cue_count := sum(bool(voice.cues) for voice in voices):
        parts.append(f"**{cue_count:,} with cues** in the words")
    return f"{', '.join(parts)}."


def show_batch_table(
    files: Sequence[BatchFile], on_select: Callable[[str, int | None], None], *, has_baseline: bool = False
) -> None:
    """Draw the table. A click on a row calls `on_select` with its file's key and its speaker."""
    st.write(format_headline([file.result for file in files if file.result], has_baseline=has_baseline))
    short_names = shorten_names([file.name for file in files])
    # The container is drawn on every run, so that later elements keep their index.
    with st.container():
        _show_groups(files, short_names)
        if match_count := sum(bool(file.saved_matches) for file in files):
            st.info(f"Saved cases match {match_count:,} of these calls.", icon=":material/link:")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Click a row to hear it and see why. Sort by a heading, or by:", width="content")
        order = st.segmented_control(
            "Sort by", list(_SORT_KEYS), default="Score", required=True, key="batch-order",
            persist_state="session", label_visibility="collapsed",
        )  # fmt: skip
    # A touch screen always shows the table's toolbar, which would cover the last sort button.
    st.space(_TOOLBAR_CLEARANCE_PX)
    keyed_rows = [(file.key, row) for file in sort_files(files, order) for row in _build_rows(file)]
    widget_key = f"batch-{hash(tuple(key for key, _ in keyed_rows))}"

    def save_selection() -> None:
        if cells := st.session_state[widget_key]["selection"]["cells"]:
            key, row = keyed_rows[cells[0][0]]
            on_select(key, row.get("speaker"))

    table = _build_table([row for _, row in keyed_rows], _list_questions(files), short_names)
    st.dataframe(
        escape_table_formulas(table),
        height=38 + round(35 * min(len(table), _MAX_VISIBLE_ROWS)),
        hide_index=True,
        column_config=_COLUMNS,
        placeholder="",
        key=widget_key,
        on_select=save_selection,
        selection_mode="single-cell",
    )
    _show_download_buttons(files)


def build_csv(files: Sequence[BatchFile]) -> bytes:
    rows = [row for file in files for row in _build_rows(file)]
    columns = [name for name in max(rows, key=len) if name not in _PAGE_ONLY_COLUMNS]
    return to_csv(pd.DataFrame(rows, columns=columns).convert_dtypes())


def _list_questions(files: Sequence[BatchFile]) -> list[str]:
    return list(next(file.result for file in files if file.result).analyses[0].answers)


def _build_rows(file: BatchFile) -> list[dict[str, Any]]:
    if not file.result:
        return [{"file": file.name, "error": file.error, "headline": "Failed", "note": file.error}]
    numbers = {(group.speaker, group.kind): group.number for group in file.result.groups}
    return [
        to_row(analysis)
        | {"error": "", "speaker_name": name, "headline": wording.format_emotion_headline(analysis.emotion)}
        | {"note": " ".join(dict.fromkeys(filter(None, [analysis.spoof.reason, analysis.disguise.reason])))}
        | {"cue_count": len(analysis.cues or ()) if analysis.cues or analysis.cues_searched else None}
        | {"saved_matches": ", ".join(file.saved_matches)}
        | {f"{kind}_group": numbers.get((analysis.speaker, kind)) for kind in MATCH_KINDS}
        for analysis, name in zip(file.result.analyses, file.result.custom_names, strict=True)
    ]


def _build_table(
    rows: list[dict[str, Any]], questions: list[str], short_names: dict[str, str]
) -> pd.DataFrame:
    table = pd.DataFrame(rows).convert_dtypes()
    table[["channel", "speaker"]] += 1
    table["name"] = table.file.map(short_names)
    table["disguise"] = table.disguise.replace("none", "not shifted")
    columns = [
        name for name in _COLUMNS if name not in _OPTIONAL_COLUMNS or any(row.get(name) for row in rows)
    ]
    columns += [f"{name} (answer)" if f"{name} (answer)" in table else name for name in questions]
    return table[list(dict.fromkeys(columns))]


def _show_groups(files: Sequence[BatchFile], short_names: dict[str, str]) -> None:
    names_by_group: dict[tuple[MatchKind, int], list[str]] = defaultdict(list)
    for file in files:
        for group in {(group.kind, group.number) for group in file.result.groups} if file.result else ():
            names_by_group[group].append(short_names[file.name])
    if not names_by_group:
        return
    counts = Counter(kind for kind, _ in names_by_group)
    summary = join_phrases([format_count(counts[kind], kind) for kind in MATCH_KINDS if counts[kind]])
    with st.expander(f"These calls share {summary}", icon=":material/workspaces:", key="batch-groups"):
        for kind in MATCH_KINDS:
            for number in range(1, counts[kind] + 1):
                names = names_by_group[kind, number]
                st.markdown(
                    f"**{kind.capitalize()} {number}**, {len(names):,} calls: {escape_markdown(', '.join(names))}"
                )
        if counts["voice"]:
            st.caption(VOICE_CAVEAT)


def _render_report(files: Sequence[BatchFile]) -> str:
    entries = [
        BatchEntry(
            file.name, result.analyses, wording.get_speaker_names(result.analyses, result.custom_names)
        )
        if (result := file.result)
        else BatchEntry(file.name, error=file.error)
        for file in files
    ]
    return report.render_batch_html(entries)


def _show_download_buttons(files: Sequence[BatchFile]) -> None:
    downloads: list[tuple[str, Callable[[], bytes | str], str, str]] = [
        ("Download CSV", lambda: build_csv(files), "earmark.csv", "text/csv"),
        ("Download the batch report", lambda: _render_report(files), "earmark-batch.html", "text/html"),
    ]
    with st.container(horizontal=True):
        for download in downloads:
            st.download_button(*download, icon=":material/download:", on_click="ignore")


def _count_common_prefix(first: str, second: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first, second, strict=False))))


def shorten_names(names: Sequence[str]) -> dict[str, str]:
    """Map each name to a unique abbreviation, centred on the first character that distinguishes it.

    Long names tend to differ only at their end or at one position.
    """
    sorted_names = sorted(set(names))
    shortened = {}
    for index, name in enumerate(sorted_names):
        neighbours = (other for other in sorted_names[max(index - 1, 0) : index + 2] if other != name)
        prefix_length = max((_count_common_prefix(name, other) for other in neighbours), default=0)
        start = max(0, min(prefix_length - _MAX_NAME_LENGTH // 2, len(name) - _MAX_NAME_LENGTH))
        end = start + _MAX_NAME_LENGTH
        prefix = "…" if start > 0 else ""
        suffix = "…" if end < len(name) else ""
        shortened[name] = f"{prefix}{name[start:end]}{suffix}"
    counts = Counter(shortened.values())
    return {name: short_name if counts[short_name] == 1 else name for name, short_name in shortened.items()}
