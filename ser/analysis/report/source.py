"""The analysed file, as a report identifies and embeds it."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass

from ser.audio.decode import Recording


@dataclass(frozen=True)
class ReportSource:
    """`audio_url` is a data URL that a browser plays."""

    name: str
    duration_s: float
    format: str
    byte_count: int
    sha256: str
    audio_url: str


def build_report_source(recording: Recording, original: bytes, playable: tuple[bytes, str]) -> ReportSource:
    """`recording` is decoded from `original`, and `playable` is a result of `to_playable`."""
    audio, media_type = playable
    return ReportSource(
        recording.name,
        recording.duration_s,
        recording.format,
        len(original),
        hashlib.sha256(original).hexdigest(),
        f"data:{media_type};base64,{b64encode(audio).decode()}",
    )
