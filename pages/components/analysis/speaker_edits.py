"""Widgets that correct the diarization: the speaker count, names, merges and swaps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import streamlit as st

from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown
from ser.analysis import Analysis
from ser.analysis.diarization import MAX_SPEAKERS
from ser.analysis.encoded_recording import EncodedRecording
from ser.audio.spans import Span

_AUTOMATIC = "Automatic"
_MAX_NAME_LENGTH = 40
_COUNT_CAVEAT_THRESHOLD_S = 15


@dataclass(frozen=True)
class SpeakerEdit:
    """A call of an `EncodedRecording` method, with its description for the report."""

    method: Callable[..., EncodedRecording]
    arguments: tuple[Any, ...]
    description: str


def _get_edit_history(key: str) -> list[tuple[SpeakerEdit, ...]]:
    """Return the edits in effect after each change, oldest first."""
    return list(st.session_state.get(f"edits-{key}", [()]))


def get_edits(key: str) -> tuple[SpeakerEdit, ...]:
    return _get_edit_history(key)[-1]


def apply_edits(recording: EncodedRecording, key: str) -> EncodedRecording:
    def apply_all(_progress: object) -> EncodedRecording:
        return reduce(lambda edited, edit: edit.method(edited, *edit.arguments), get_edits(key), recording)

    with st.container():
        if not get_edits(key):
            return recording
        return run_cached_job("corrected", (key, recording.bundle, get_edits(key)), apply_all)


def _push_edits(key: str, *edits: SpeakerEdit) -> None:
    _store_edit_history(key, [*_get_edit_history(key), edits])


def _store_edit_history(key: str, history: list[tuple[SpeakerEdit, ...]]) -> None:
    st.session_state[f"edits-{key}"] = history
    # New keys reset the widgets, so that a second click cannot repeat an edit on the speaker who now has that index.
    st.session_state["edit-round"] = st.session_state.get("edit-round", 0) + 1


def disambiguate_names(names: list[str]) -> list[str]:
    """Return unique labels: Streamlit identifies a widget's option by its label."""
    if len(set(names)) == len(names):
        return names
    return [f"{name} (speaker {number})" for number, name in enumerate(names, 1)]


def _find_speaker_index(
    analyses: list[Analysis], previous_analyses: list[Analysis], previous_index: int
) -> int:
    """Return the index in `analyses` of the speaker who had `previous_index` before an edit."""
    if len(analyses) == len(previous_analyses):
        return previous_index
    previous = previous_analyses[previous_index]

    def compute_overlap_s(analysis: Analysis) -> float:
        return sum(turn.compute_overlap_s(other) for turn in analysis.turns for other in previous.turns)

    candidates = (analysis for analysis in analyses if analysis.channel == previous.channel)
    return max(candidates, key=compute_overlap_s, default=analyses[0]).speaker


def request_speaker(key: str, index: int) -> None:
    """Make the next `select_speaker` call for `key` select speaker `index`."""
    st.session_state[f"requested-speaker-{key}"] = index


def select_speaker(analyses: list[Analysis], names: list[str], key: str) -> int:
    """Draw "Details of" and return the speaker's index. The selection outlasts edits and page switches."""
    state_key = f"selected-speaker-{key}"
    index = _find_speaker_index(analyses, *st.session_state.get(state_key, (analyses, 0)))
    requested_index = st.session_state.pop(f"requested-speaker-{key}", None)
    if len(analyses) > 1:
        widget_key = f"details-{key}-{hash(get_edits(key))}"
        if requested_index is None:
            st.session_state.setdefault(widget_key, index)
        else:
            st.session_state[widget_key] = requested_index
        st.segmented_control(
            "Details of",
            range(len(analyses)),
            required=True,
            format_func=lambda option: escape_markdown(names[option]),
            key=widget_key,
        )
        index = st.session_state[widget_key]
        st.session_state[state_key] = analyses, index
    return index


def show_edit_form(recording: EncodedRecording, analyses: list[Analysis], names: list[str], key: str) -> None:
    edits = get_edits(key)
    widget_key = f"{key}-{st.session_state.get('edit-round', 0)}"
    # The container is drawn on every run, so that later elements keep their index after the first edit.
    caveat_container = st.container()
    if not edits and analyses[0].duration_s >= _COUNT_CAVEAT_THRESHOLD_S:
        has_pitch_shift = len(analyses) > 1 and any(
            analysis.disguise.verdict == "shifted" for analysis in analyses
        )
        caveat = (
            "A pitch shift can make one person count as two"
            if has_pitch_shift
            else "Like voices can pass for one"
        )
        caveat_container.caption(
            f"The number of speakers is an estimate. {caveat}, so set it below if you know it."
        )
    with st.expander("Name or correct the speakers", icon=":material/group:", key=f"correct-{key}"):
        _show_count_selector(analyses, key, widget_key)
        with st.form(f"names-{widget_key}", border=False):
            with st.container(horizontal=True):
                for index, custom_name in enumerate(recording.custom_names):
                    st.text_input(
                        f"Name of speaker {index + 1}",
                        custom_name,
                        _MAX_NAME_LENGTH,
                        f"name-{index}-{widget_key}",
                    )

            def save_names() -> None:
                entered_names = tuple(
                    st.session_state[f"name-{index}-{widget_key}"] for index in range(len(analyses))
                )
                _push_edits(
                    key, *edits, SpeakerEdit(EncodedRecording.rename_speakers, entered_names, "names given")
                )

            st.form_submit_button("Save names", on_click=save_names)
        pairs = [
            (first.speaker, second.speaker)
            for first in analyses
            for second in analyses[first.speaker + 1 :]
            if first.channel == second.channel
        ]
        if pairs:
            _show_merge_swap_form(analyses, names, pairs, key, widget_key)
        if previous_history := _get_edit_history(key)[:-1]:
            st.button(
                "Undo the last change",
                icon=":material/undo:",
                on_click=_store_edit_history,
                args=(key, previous_history),
            )


def _show_count_selector(analyses: list[Analysis], key: str, widget_key: str) -> None:
    edits = get_edits(key)
    min_count = len({analysis.channel for analysis in analyses})
    counts = [edit.arguments[0] for edit in edits if edit.method is EncodedRecording.with_speaker_count]

    def save_count() -> None:
        selected_count = st.session_state[f"count-{widget_key}"]
        if selected_count == _AUTOMATIC:
            _push_edits(key)
        else:
            _push_edits(
                key,
                SpeakerEdit(
                    EncodedRecording.with_speaker_count,
                    (selected_count,),
                    f"the count set to {selected_count}",
                ),
            )

    options: list[int | str] = [_AUTOMATIC, *range(min_count, MAX_SPEAKERS + 1)]
    st.pills(
        "How many people speak? Changing this starts the corrections again.",
        options,
        default=counts[0] if counts else _AUTOMATIC,
        required=True,
        key=f"count-{widget_key}",
        on_change=save_count,
        wrap=True,
    )
    if len(edits) == len(counts) == 1 and len(analyses) < counts[0]:
        st.caption(f"There is too little speech to tell {counts[0]} people apart.")


def _show_merge_swap_form(
    analyses: list[Analysis], names: list[str], pairs: list[tuple[int, int]], key: str, widget_key: str
) -> None:
    def format_pair(pair: tuple[int, int]) -> str:
        return " and ".join(names[index] for index in pair)

    with st.container(horizontal=True):
        pair = st.selectbox(
            "Merge or swap",
            pairs,
            None,
            format_pair,
            key=f"pair-{widget_key}",
            placeholder="Choose two speakers",
        )
        span_labels = {Span(0, analyses[0].duration_s): "The whole recording"}
        pair_turns = sorted(
            ((turn, index) for index in pair or () for turn in analyses[index].turns),
            key=lambda item: item[0].start_s,
        )
        span_labels |= {turn: f"{turn.timestamp_range}, now {names[index]}" for turn, index in pair_turns}
        swap_span = st.selectbox(
            "Where to swap",
            span_labels,
            0,
            span_labels.__getitem__,
            key=f"where-{widget_key}-{pair}",
            disabled=not pair,
        )
    with st.container(horizontal=True):
        merge = st.button("Merge into one", disabled=not pair, key=f"Merge into one-{widget_key}")
        swap = st.button("Swap", disabled=not pair, key=f"Swap-{widget_key}")
    if pair and (merge or swap):
        merge_edit = SpeakerEdit(EncodedRecording.merge_speakers, pair, f"{format_pair(pair)} merged")
        swap_edit = SpeakerEdit(
            EncodedRecording.swap_speakers,
            (*pair, swap_span),
            f"{format_pair(pair)} swapped in {swap_span.timestamp_range}",
        )
        _push_edits(key, *get_edits(key), merge_edit if merge else swap_edit)
        st.rerun()
