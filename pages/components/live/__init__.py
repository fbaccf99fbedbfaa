"""The Live page's charts. They run in the browser, which streams the microphone to the server's WebSocket."""

import base64
from collections.abc import Collection
from functools import cache

import numpy as np
import streamlit as st

from pages.components.access import build_app_url, get_current_visitor
from pages.components.audio_sources import LIVE_AUDIO_KEY, NamedAudio
from pages.components.explore.track_plots import PALETTE
from pages.components.scripts import build_import, read_assets
from ser import examples
from ser.analysis.wording import get_emotion_colour
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.errors import AudioError
from ser.features.tracks import Tracks
from ser.features.vowels import VOWELS
from ser.runtime.quotas import consume_upload_quota
from ser.workflows.models.loading import load_active_bundle

_MAX_DURATION_S = 30
_PAUSE_FRAME_COUNT = 120
_mount_component = st.components.v2.component(
    "live",
    html=read_assets("live/live.html"),
    css=read_assets("live/live.css"),
    js=build_import("live/targets.mjs", "TargetTracker", "showOutcomes")
    + read_assets("live/microphone.js", "live/charts.js", "live/live.js"),
)


@cache
def _compute_pitch_contour(title: str) -> list[float]:
    """Return an example's F0 divided by its median, 0 where unvoiced, after a leading pause for breathing."""
    f0_hz = Tracks(decode(examples.get_example_path(title)).channels[0])["f0_hz"].astype(float)
    return [0.0] * _PAUSE_FRAME_COUNT + list(np.nan_to_num(f0_hz / np.nanmedian(f0_hz)).round(3).tolist())


def show_live_charts(*, voice_type: str, melody: str | None, target_vowels: Collection[str]) -> None:
    data = {
        "url": build_app_url("live/stream"),
        "voice": voice_type,
        "contour": _compute_pitch_contour(melody) if melody else [],
        "targets": [
            {"word": word, "hz": formants_hz[voice_type], "aim": word in target_vowels}
            for word, formants_hz in VOWELS.items()
        ],
        "emotions": [(name, get_emotion_colour(name)) for name in load_active_bundle().heads.emotion.classes],
        "palette": PALETTE.tolist(),
    }
    match _mount_component(data=data, key="live", on_handed_change=lambda: None).handed:
        case {"page": "analyze" | "explore" as page, "sound": str(encoded)}:
            st.session_state[LIVE_AUDIO_KEY] = _decode_live_audio(encoded)
            st.switch_page(f"pages/{page}.py")


def _decode_live_audio(encoded: str) -> NamedAudio:
    if current_visitor := get_current_visitor():
        consume_upload_quota(current_visitor, len(encoded))
    try:
        samples = np.frombuffer(base64.b64decode(encoded), "<i2")[-_MAX_DURATION_S * SAMPLE_RATE :]
    except ValueError as error:
        raise AudioError("The sound did not arrive whole. Try again.") from error
    return NamedAudio("Your live recording", to_wav(samples / np.float32(2**15)))
