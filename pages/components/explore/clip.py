"""Selection, measurement and playback of the clip that the Explore views display."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import streamlit as st

from pages.components.audio_sources import (
    LIVE_AUDIO_KEY,
    RECORDING_NAME,
    NamedAudio,
    list_example_titles,
    load_example_audio,
    read_microphone_audio,
    select_audio_files,
)
from pages.components.explore.track_plots import is_mobile_browser
from pages.components.queue import run_cached_job
from pages.components.text import escape_markdown
from ser import examples
from ser.analysis.feature_tables import select_distinct_channels
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.features.sets import SETS
from ser.features.statistics import Statistics
from ser.features.tracks import Tracks
from ser.runtime.progress import ProgressCallback

# These widget options store the widget's value in the URL's query parameters.
URL_BINDING: dict[str, Any] = {"bind": "query-params", "persist_state": "page"}
MAX_PLAYBACK_S = 30
_MAX_UNUSED_INPUTS = 3  # Uploads and recordings that stay in the session without being selected.


@dataclass(frozen=True, eq=False)
class MeasuredClip:
    """One channel of a recording with its `compact` feature set. Clips compare by identity."""

    name: str
    channel: int
    tracks: Tracks
    statistics: Statistics

    @property
    def waveform(self) -> Waveform:
        return self.tracks.waveform

    @property
    def duration_s(self) -> float:
        """The duration, rounded down to whole 10 ms frames."""
        return len(self.tracks) / 100


def measure_clip(
    name: str, channel: int, waveform: Waveform, progress: ProgressCallback | None = None
) -> MeasuredClip:
    tracks = Tracks(waveform)
    return MeasuredClip(name, channel, tracks, SETS["compact"].statistics(tracks, progress))


def _get_session_inputs() -> dict[str, NamedAudio]:
    """Return this session's recent uploads and recordings by name. All views share them."""
    return cast("dict[str, NamedAudio]", st.session_state.setdefault("own-sounds", {}))


def _store_input(key: str, audio_input: NamedAudio) -> None:
    """Store `audio_input` under a unique name, select it for `key`, and evict old unused inputs."""
    session_inputs = _get_session_inputs()
    name = next((name for name, stored in session_inputs.items() if stored.data == audio_input.data), None)
    if name is None:
        number = st.session_state.get("own-count", 0) + 1
        st.session_state["own-count"] = number
        is_name_used = (
            audio_input.name in (*session_inputs, *list_example_titles())
            or audio_input.name == RECORDING_NAME
        )
        name = f"{audio_input.name} {number}" if is_name_used else audio_input.name
        session_inputs[name] = replace(audio_input, name=name)
    st.session_state[f"{key}-chosen"] = name
    selected_names = {st.session_state.get(f"{clip_key}-chosen") for clip_key in ("clip", "second")}
    unused_names = [stored_name for stored_name in session_inputs if stored_name not in selected_names]
    for unused_name in unused_names[:-_MAX_UNUSED_INPUTS]:
        del session_inputs[unused_name]


def swap_clips() -> None:
    state = st.session_state
    state["clip-chosen"], state["second-chosen"] = state["second-chosen"], state["clip-chosen"]


def _show_input_widgets(key: str) -> None:
    state = st.session_state
    widget_version = st.session_state.get(f"{key}-turn", 0)
    with st.container(horizontal=True):
        audio_inputs = read_microphone_audio(f"{key}-microphone-{widget_version}") + select_audio_files(
            f"{key}-files-{widget_version}"
        )
    if audio_inputs:
        _store_input(key, audio_inputs[0])
        # New keys clear the widgets for the next input.
        state[f"{key}-turn"] = widget_version + 1
        st.rerun()
    titles = [*_get_session_inputs(), *list_example_titles()]
    selected_name = state[f"{key}-chosen"]
    pills_key = f"{key}-pick-{selected_name}-{widget_version}"
    st.pills(
        "Or pick one",
        titles,
        default=selected_name,
        format_func=escape_markdown,
        help=examples.CREDIT,
        key=pills_key,
        on_change=lambda: state.update({f"{key}-chosen": state[pills_key]}),
        required=True,
        wrap=True,
    )


def select_clip(key: str, title: str, default: str) -> MeasuredClip:
    """Show a collapsed clip selector and return the selected clip.

    If the clip is an example, the query parameter `key` stores its name.
    """
    state = st.session_state
    if key == "clip" and (live_audio := state.pop(LIVE_AUDIO_KEY, None)):
        _store_input(key, live_audio)
    linked_name = st.query_params.get(key, default)
    name = state.get(f"{key}-chosen", linked_name)
    audio_input = _get_session_inputs().get(name) or load_example_audio(name) or load_example_audio(default)
    assert audio_input
    state[f"{key}-chosen"] = audio_input.name
    if audio_input.name == default or not audio_input.is_example:
        st.query_params.pop(key, None)
    elif linked_name != audio_input.name:
        st.query_params[key] = audio_input.name
    # A new key collapses the expander after each recording or upload, so that the figure is visible.
    expander_key = f"{key}-chooser-{state.get(f'{key}-turn', 0)}"
    with st.expander(
        f"{title}: **{escape_markdown(audio_input.name)}** · record, upload or pick another", key=expander_key
    ):
        _show_input_widgets(key)

    clips = run_cached_job(
        f"{key}-channels", audio_input.key, partial(_measure_channels, audio_input), "Measuring…"
    )
    clip = next(iter(clips.values()))
    if len(clips) > 1:
        channel_label = st.radio(
            "This recording has several voices", clips, horizontal=True, key=f"{key}-voice"
        )
        clip = clips[channel_label]
    if key == "clip":
        state["clip-seen"] = audio_input.key
        state.setdefault("first-clip-seen", audio_input.key)
    return clip


def build_slider_key(name: str) -> str:
    return f"{name}-{st.session_state['clip-seen']}"


def select_time[Position: (float, tuple[float, float])](
    label: str, name: str, latest_s: float, default: Position, *, digits: int = 2
) -> Position:
    """Show a slider for a time or a span in the clip, and return its value in seconds.

    The query parameter `name` stores the value, and selecting another clip resets it to `default`.
    Streamlit's `bind` option would apply the URL's value to the next clip's slider.
    """
    state = st.session_state
    key = build_slider_key(name)
    if f"{key}-start" not in state:
        state[f"{key}-start"] = default
        query_values = st.query_params.get_all(name) if state["clip-seen"] == state["first-clip-seen"] else []
        with suppress(ValueError):
            times = tuple(sorted(map(float, query_values)))
            if len(times) == np.size(default) and all(0 <= time_s <= latest_s for time_s in times):
                state[f"{key}-start"] = times if len(times) > 1 else times[0]
    value: Position = st.slider(
        label,
        0.0,
        latest_s,
        state[f"{key}-start"],
        10**-digits,
        f"%.{digits}f s",
        key=key,
        persist_state="session",
    )
    new_query_values = [] if value == default else [f"{time_s:g}" for time_s in np.atleast_1d(value)]
    if not new_query_values:
        st.query_params.pop(name, None)
    elif new_query_values != st.query_params.get_all(name):
        st.query_params[name] = new_query_values
    return value


def show_introduction(text: str) -> None:
    """Show `text`, collapsed on a phone so that a figure fits on the first screen."""
    (st.expander("What to look for", type="compact") if is_mobile_browser() else st.container()).write(text)


def _measure_channels(audio_input: NamedAudio, progress: ProgressCallback) -> dict[str, MeasuredClip]:
    return {
        f"Channel {channel + 1}": measure_clip(audio_input.name, channel, samples, progress)
        for channel, samples in select_distinct_channels(audio_input.decode_recording()).items()
    }


def show_audio_player(waveform: Waveform, title: str, *, autoplay: bool = False) -> None:
    is_truncated = len(waveform) > MAX_PLAYBACK_S * SAMPLE_RATE
    st.caption(f"{title}, its first {MAX_PLAYBACK_S} s" if is_truncated else title)
    st.audio(to_wav(waveform[: MAX_PLAYBACK_S * SAMPLE_RATE]), alt=title, autoplay=autoplay)
