"""Computes a speaker's baseline, the neutral voice that their emotion is relative to, and matches it to a voice."""

import numpy as np

from ser.analysis.encoding import EncodedVoice, encode_voices
from ser.array_types import Embedding, Float32Array
from ser.audio.decode import Recording
from ser.errors import AudioError, EarmarkError
from ser.models.bundle import ModelBundle
from ser.models.speaker_head import SpeakerHead, classify_pair
from ser.runtime.progress import ProgressCallback

MIN_BASELINE_S = 4.0


def make_baseline(
    recording: Recording, bundle: ModelBundle, progress: ProgressCallback | None = None
) -> Float32Array:
    """Return the mean embedding of one speaker's neutral sentences."""
    encoded, *other_voices = encode_voices(recording, bundle, progress, speakers=1)
    if other_voices or encoded.voice.speech_s < MIN_BASELINE_S:
        raise AudioError(
            f"A baseline needs one voice and at least {MIN_BASELINE_S:g} seconds of speech, "
            f"which {recording.name} does not have. Read three or four sentences."
        )
    return encoded.duration_weights @ encoded.restored_embeddings


def find_baseline_speaker(head: SpeakerHead, embeddings: Embedding, baseline: Embedding) -> int | None:
    """Return the index of the row that is most like `baseline`, or None if even that is a different speaker.

    An "unsure" match counts: strong emotion changes a voice, and whoever gives a baseline means it to be used.
    """
    profiles = head.build_profiles(np.vstack([embeddings, baseline]), MIN_BASELINE_S)
    llr = head.compute_llr(profiles[:-1], profiles[-1])
    return None if classify_pair(float(llr.max())) == "different" else int(llr.argmax())


def find_baseline_voice(
    voices: list[EncodedVoice], bundle: ModelBundle, baseline: Embedding
) -> EncodedVoice | None:
    """Return the voice that `baseline` applies to, if any."""
    if np.shape(baseline) != (bundle.layout.size,):
        raise EarmarkError(
            "This baseline is not from this release of Earmark. Make it again with ser.baseline."
        )
    embeddings = np.array([voice.duration_weights @ voice.restored_embeddings for voice in voices])
    index = find_baseline_speaker(bundle.heads.speaker, embeddings, baseline)
    return None if index is None else voices[index]
