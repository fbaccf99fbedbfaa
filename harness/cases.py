"""Saved cases for tests, made from the app's example voices and given texts."""

import lzma

from harness.fake_transcriber import FakeTranscriber
from harness.stores import FIRST_SCHEMA_BACKUP
from ser.analysis.call_profile import build_call_profile
from ser.analysis.encoded_recording import encode_recording
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.cases.preparation import prepare_call


def make_call(waveform, text, name="call.wav", speaker_name=""):
    """Return a `PreparedCall` of one speaker whose transcript is `text`."""
    original = to_wav(waveform)
    recording = decode(original, name=name)
    encoded = encode_recording(recording, load_pretrained_bundle(), speakers=1).rename_speakers(speaker_name)
    profile = build_call_profile(encoded, encoded.build_analyses(), ["names given"] if speaker_name else [])
    words = FakeTranscriber(text).transcribe(profile.extract_voices(recording))
    return prepare_call(profile.with_words(words), recording, original)


def write_first_cases_backup(file):
    """Write a backup from the first version that had cases. It is never regenerated: later versions must open it.

    It has the case "Reading", of the example `NATURAL` as reading.wav. Its speaker is named Ann, and the transcript is
    "Your account will be suspended today unless you pay $500 in gift cards, so press one now."
    """
    file.write_bytes(lzma.decompress(FIRST_SCHEMA_BACKUP.with_name("first-cases.backup.xz").read_bytes()))
    return file
