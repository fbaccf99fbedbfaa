"""Computes everything that a case stores about a call, before any transaction begins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ser.analysis.call_profile import CallProfile, build_call_profile
from ser.analysis.encoded_recording import encode_recording
from ser.audio.batch import process_files
from ser.audio.decode import Recording, read_file
from ser.audio.encode import compress_audio, mix_channels
from ser.errors import AudioError
from ser.models.bundle import ModelBundle
from ser.text.transcriber import Transcriber

_PLAYBACK_BIT_RATE = 40_000


@dataclass(frozen=True)
class PreparedCall:
    """A transcribed call. `playback` is an MP3 file, since a browser cannot play every `original`."""

    profile: CallProfile
    original: bytes
    playback: bytes


def prepare_call(profile: CallProfile, recording: Recording, original: bytes) -> PreparedCall:
    """Encode a transcribed call for playback. `recording` is `original` decoded."""
    waveform = mix_channels(profile.extract_voices(recording))
    playback = compress_audio(waveform, codec="libmp3lame", container="mp3", bit_rate=_PLAYBACK_BIT_RATE)
    return PreparedCall(profile, original, playback)


def prepare_files(
    files: Sequence[Path], bundle: ModelBundle, transcriber: Transcriber
) -> Iterator[PreparedCall | AudioError]:
    """Analyze and transcribe `files` on every core, and yield each one's result or error in order."""
    return process_files(partial(_prepare_recording, bundle, transcriber), files)


def _prepare_recording(bundle: ModelBundle, transcriber: Transcriber, recording: Recording) -> PreparedCall:
    encoded = encode_recording(recording, bundle)
    profile = build_call_profile(encoded, encoded.build_analyses())
    words = transcriber.transcribe(profile.extract_voices(recording))
    return prepare_call(profile.with_words(words), recording, read_file(Path(recording.name)))
