"""The inputs of the Analyze page: the microphone, files and examples. The most recently used one is shown."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import streamlit as st

from pages.components.access import build_app_url
from pages.components.analysis.batch import filter_audio_files
from pages.components.analysis.waveform import compute_peaks
from pages.components.audio_sources import (
    LIVE_AUDIO_KEY,
    NamedAudio,
    list_example_titles,
    load_example_audio,
    read_microphone_audio,
    select_audio_files,
)
from pages.components.page_state import restore_query_params, save_query_params
from pages.components.retained_input import format_audio_inputs, get_retained_input
from pages.components.scripts import read_assets
from pages.components.text import escape_markdown
from ser import examples
from ser.analysis.wording import get_emotion_colour
from ser.audio.decode import decode

_EXAMPLE_CARDS = {
    examples.ANGRY: ("A guard, from a game", get_emotion_colour("angry")),
    examples.SAD: ("An archer, from a game", get_emotion_colour("sad")),
    examples.HAPPY: ("A merchant, from a game", get_emotion_colour("happy")),
    examples.SYNTHETIC: ("Made by a program", "#8856c7"),
    examples.DISGUISED: ("The guard, with his pitch raised", "#c2478f"),
    examples.CALL: ("A synthetic caller, and a man", "#14929f"),
}
_ACTIVE_SOURCE = "analyze-source"
_LIVE_AUDIO_INPUTS = "analyze-live-sounds"
_PILLS_GENERATION = "example-pills-generation"
_CSS = read_assets("analysis/inputs.css")
_mount_component = st.components.v2.component(
    "examples",
    html='<div class="holder"><div class="examples"></div></div>',
    css=read_assets("analysis/examples.css"),
    js=read_assets("analysis/bars.js", "analysis/examples.js"),
)


@cache
def _compute_example_peaks(title: str) -> list[float]:
    return compute_peaks(decode(examples.get_example_path(title)).channels[0], 32)


def _set_active_source(source_name: str | None) -> None:
    """Show "microphone", "files", "live" or nothing. An example in the URL takes precedence, so it is removed."""
    st.session_state[_ACTIVE_SOURCE] = source_name
    _reset_example_pills()
    st.query_params.pop("example", None)


def _reset_example_pills() -> None:
    # A new key makes the browser mount the pills again, which is slow.
    if st.session_state.get(_get_pills_key()):
        st.session_state[_PILLS_GENERATION] = st.session_state.get(_PILLS_GENERATION, 0) + 1


def _get_pills_key() -> str:
    return f"more-{st.session_state.get(_PILLS_GENERATION, 0)}"


def _on_example_card_click() -> None:
    cards: Any = st.session_state["cards"]
    _reset_example_pills()
    if cards.pick:
        st.query_params["example"] = cards.pick


def _on_example_pill_change(key: str) -> None:
    if title := st.session_state[key]:
        st.query_params["example"] = title
    else:
        st.query_params.pop("example", None)


def _close_result() -> None:
    files = get_retained_input("files")
    # The next upload would otherwise form a batch with the file that was just closed.
    if len(files.audio_inputs) == 1:
        files.clear()
    _set_active_source(None)


def show_back_button() -> None:
    """Draw "Try another clip". It is visible only on narrow screens, where the inputs are far below the result."""
    st.button(
        "Try another clip", "another", icon=":material/arrow_back:", type="tertiary", on_click=_close_result
    )


def restore_input() -> None:
    """Select the audio that the Live page passed, or else the input that was shown before the last page switch."""
    if live_audio := st.session_state.pop(LIVE_AUDIO_KEY, None):
        st.session_state[_LIVE_AUDIO_INPUTS] = [live_audio]
        _set_active_source("live")
    else:
        restore_query_params("analyze")


def _select_uploads(key: str, on_change: Callable[[], None]) -> list[NamedAudio]:
    is_directory = st.session_state.get("whole-folder", False)
    files = select_audio_files(key, on_change, allow_multiple=True, is_directory=is_directory)
    if is_directory and files:
        files = filter_audio_files(files)
        if not files:
            st.warning("That folder holds no audio files. Choose another.")
    return files


def _select_user_audio() -> dict[str, list[NamedAudio]]:
    """Draw the recorder and the uploader, and return the user's audio inputs by source name."""
    with st.container(key="give"):
        return {
            "microphone": get_retained_input("microphone").select_audio(
                read_microphone_audio, on_change=partial(_set_active_source, "microphone")
            ),
            "files": get_retained_input("files").select_audio(
                _select_uploads, append=True, on_change=partial(_set_active_source, "files")
            ),
            "live": st.session_state.get(_LIVE_AUDIO_INPUTS, []),
        }


def select_analysis_inputs() -> list[NamedAudio]:
    st.html(f"<style>{_CSS}</style>")
    save_query_params("analyze")
    audio_by_source = _select_user_audio()
    example = load_example_audio(st.query_params.get("example", ""))
    active_source = None if example else st.session_state.get(_ACTIVE_SOURCE)
    with st.container(horizontal=True):
        for source_name, audio_inputs in audio_by_source.items():
            if audio_inputs and source_name != active_source:
                st.button(
                    f"Show again: {format_audio_inputs(audio_inputs)}",
                    f"show-{source_name}",
                    icon=":material/history:",
                    on_click=_set_active_source,
                    args=[source_name],
                )

    st.markdown("**Or try an example**")
    cards = [
        {"title": title, "about": description, "ink": card_colour, "peaks": _compute_example_peaks(title)}
        | {"url": build_app_url(f"examples/{examples.TITLES.index(title)}.wav")}
        for title, (description, card_colour) in _EXAMPLE_CARDS.items()
    ]
    data = {"cards": cards, "chosen": example and example.name}
    _mount_component(data=data, key="cards", on_pick_change=_on_example_card_click)
    pills_key = _get_pills_key()
    st.pills(
        "More examples",
        [title for title in list_example_titles() if title not in _EXAMPLE_CARDS],
        format_func=escape_markdown,
        key=pills_key,
        on_change=partial(_on_example_pill_change, pills_key),
        wrap=True,
        label_visibility="collapsed",
    )
    return [example] if example else audio_by_source.get(active_source or "", [])
