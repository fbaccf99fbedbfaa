"""Classifies the emotion of a recording's first seconds of speech, with only the encoder that emotion needs."""

import numpy as np

from ser.analysis.results import Emotion
from ser.analysis.verdicts import classify_emotion
from ser.audio.channels import find_voices
from ser.audio.decode import Recording
from ser.audio.speech_windows import MAX_UNSPLIT_SPEECH_S
from ser.errors import NoSpeechError
from ser.models.bundle import ModelBundle
from ser.models.embedding import EMOTION_GROUPS, compute_embedding


def classify_opening_emotion(recording: Recording, bundle: ModelBundle) -> Emotion | None:
    """Return the emotion of one window at the start of the first channel's speech, or None if there is no speech."""
    try:
        window = find_voices(recording)[0].slice_speech(0, MAX_UNSPLIT_SPEECH_S)
    except NoSpeechError:
        return None
    embeddings = compute_embedding(window.extract_speech(), bundle, EMOTION_GROUPS)[None]
    if not bundle.detect_speech(embeddings)[0]:
        return None
    return classify_emotion(bundle.heads.emotion, bundle.thresholds, embeddings, np.ones(1, np.float32))
