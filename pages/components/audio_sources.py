"""Widgets that get audio from a visitor: an upload, the microphone or an example."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import streamlit as st

from pages.components.access import build_app_url, get_upload_limits, is_admin
from pages.components.input_guards import RECORDER_SAMPLE_RATE
from pages.components.retained_input import get_retained_input
from pages.components.text import escape_markdown
from ser import examples
from ser.audio.decode import Recording, decode
from ser.runtime.session_cache import CacheEntry
from ser.runtime.settings import read_settings
from ser.web.address import is_loopback_url
from ser.workflows.library.browsing import (
    list_published_examples,
    read_published_audio,
    resolve_example_title,
)

UPLOAD = "Upload"
RECORD = "Record"
EXAMPLE = "Example"
# The session-state key under which the Live page passes its last 30 seconds to Analyze or Explore.
LIVE_AUDIO_KEY = "from-live"
RECORDING_NAME = "Your recording"


@dataclass(frozen=True)
class NamedAudio:
    name: str
    data: bytes
    is_example: bool = False

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.name.encode() + self.data).hexdigest()

    def decode_recording(self) -> Recording:
        """Decode `data` within the current user's upload limits."""
        return decode(self.data, name=self.name, limits=get_upload_limits())


def select_audio_inputs(
    key: str, *, source_names: tuple[str, ...] = (UPLOAD, RECORD, EXAMPLE), allow_multiple: bool = False
) -> list[NamedAudio]:
    source_name = st.segmented_control(
        "Where the sound comes from",
        source_names,
        default=source_names[0],
        required=True,
        key=f"{key}-way",
        persist_state="session",
        label_visibility="collapsed",
    )
    if source_name == EXAMPLE:
        title = st.pills(
            "Pick an example",
            list_example_titles(),
            format_func=escape_markdown,
            help=examples.CREDIT,
            key=f"{key}-example",
            persist_state="session",
            wrap=True,
            required=True,
        )
        example = load_example_audio(title or "")
        return [example] if example else []
    if source_name == RECORD:
        return get_retained_input(f"{key}-microphone").select_audio(read_microphone_audio)
    return get_retained_input(f"{key}-files").select_audio(
        partial(select_audio_files, allow_multiple=allow_multiple), append=allow_multiple
    )


def list_example_titles() -> list[str]:
    return [*examples.TITLES, *list_published_examples()]


def load_example_audio(title: str) -> NamedAudio | None:
    """Return the bundled or published example named `title`, or None. An outdated title is resolved too."""
    if title in examples.TITLES:
        return NamedAudio(title, examples.get_example_path(title).read_bytes(), is_example=True)
    if not title:
        return None
    title = resolve_example_title(title)
    if title in list_published_examples():
        return NamedAudio(title, read_published_audio(title), is_example=True)
    return None


def is_microphone_blocked() -> bool:
    return build_app_url("").startswith("http:") and not is_loopback_url(build_app_url(""))


def read_microphone_audio(key: str, on_change: Callable[[], None] | None = None) -> list[NamedAudio]:
    with st.container():
        if is_microphone_blocked():
            st.warning("Browsers lend the microphone only over HTTPS. Upload a recording instead.")
        recording = st.audio_input(
            "Record a sentence or two", sample_rate=RECORDER_SAMPLE_RATE, key=key, on_change=on_change
        )
    return [NamedAudio(RECORDING_NAME, recording.getvalue())] if recording else []


def select_audio_files(
    key: str,
    on_change: Callable[[], None] | None = None,
    *,
    allow_multiple: bool = False,
    is_directory: bool = False,
) -> list[NamedAudio]:
    limits = get_upload_limits()
    quota_note = (
        ""
        if is_admin()
        else f" A visitor may upload {read_settings().visitor_upload_mb_per_hour} MB an hour."
    )
    if is_directory:
        subject = "a folder"
    elif allow_multiple:
        subject = "audio or video"
    else:
        subject = "an audio or video file"
    # File types are not restricted: iOS would disable its voice memos, and the decoder detects formats by content.
    uploads = st.file_uploader(
        f"Drop in {subject}, up to {limits.max_duration_s / 60:g} minutes",
        accept_multiple_files="directory" if is_directory else allow_multiple,
        max_upload_size=limits.max_bytes // 2**20,
        help=f"WAV, FLAC, MP3, M4A, Ogg, Opus, WebM, AMR, WMA, AIFF, SPHERE and the sound of videos.{quota_note}",
        key=f"{key}-{is_directory}",
        on_change=on_change,
    )
    files = uploads if isinstance(uploads, list) else filter(None, [uploads])
    return [NamedAudio(file.name, file.getvalue()) for file in files]


def get_or_compute_in_session[T](state_key: str, key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, cached in the session until `key` changes or the server evicts it to free memory.

    Each `state_key` holds one value.
    """
    if state_key in st.session_state and (cached := st.session_state[state_key].get(key)):
        return cast("T", cached[0])
    st.session_state.pop(state_key, None)
    value = compute()
    st.session_state[state_key] = CacheEntry(key, value)
    return value
