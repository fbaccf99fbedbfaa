"""Finds a recording's conditions, such as noise or a codec, and formats them for users."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Embedding, Float32Array
from ser.features.prosody import VOICED_PROPORTION_INDEX
from ser.models.bundle import ModelBundle
from ser.models.detector import CONDITIONS, SHORT_SPEECH_CONDITION, SHORT_SPEECH_THRESHOLD_S
from ser.models.thresholds import DecisionThresholds

NON_SPEECH_CONDITION = "other sounds"
WHISPER_CONDITION = "whispered"
WHISPER_REASON = "The speech is whispered, and this verdict needs a voice."
# More speech than this hardly changes a score.
_AMPLE_SPEECH_S = 15

_CONDITION_PHRASES = {
    "telephone band": "a telephone's narrow band",
    "codec damage": "damage from heavy compression",
    "noise suppression": "traces of noise suppression",
    "clipping": "clipped peaks",
    "music": "music behind the voice",
    "noise": "background noise",
    "echo": "a room's echo",
    SHORT_SPEECH_CONDITION: "under two seconds of speech",
}


def detect_whispers(embeddings: Embedding, bundle: ModelBundle) -> NDArray[np.bool_]:
    """Return whether each row of `embeddings` is whispered speech."""
    voiced_proportions = embeddings[:, bundle.layout.select_columns("prosody")[VOICED_PROPORTION_INDEX]]
    return voiced_proportions < bundle.thresholds.whisper_max_voiced_proportion


def find_conditions(
    probabilities: Float32Array,
    thresholds: DecisionThresholds,
    *,
    speech_s: float,
    other_sounds: bool = False,
    is_whispered: bool = False,
) -> tuple[str, ...]:
    is_probable = probabilities[: len(CONDITIONS)] >= thresholds.min_condition_probability
    presence = dict(zip(CONDITIONS, is_probable, strict=True))
    # The detector scores one window at a time, so it does not know the total duration.
    presence |= {
        SHORT_SPEECH_CONDITION: speech_s < SHORT_SPEECH_THRESHOLD_S,
        NON_SPEECH_CONDITION: other_sounds,
        WHISPER_CONDITION: is_whispered,
    }
    return tuple(name for name, is_present in presence.items() if is_present)


def join_phrases(phrases: Sequence[str]) -> str:
    """Join `phrases` as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def format_conditions(conditions: Sequence[str]) -> str:
    phrases = [phrase for name, phrase in _CONDITION_PHRASES.items() if name in conditions]
    text = f"The recording has {join_phrases(phrases)}." if phrases else "The recording is clean."
    if NON_SPEECH_CONDITION in conditions:
        text += " Music or other sounds between the speech were left out."
    if WHISPER_CONDITION in conditions:
        text += " The speech is whispered."
    return text


def format_lean(log_odds: Float32Array | float, labels: tuple[str, str]) -> str:
    """Return a clause that names the second of `labels` if `log_odds` is positive, and otherwise the first."""
    return f"The score leans {labels[int(log_odds > 0)]}"


def format_unsure_reason(lean: str, conditions: Sequence[str], *, speech_s: float) -> str:
    """Return why a verdict is "unsure". `lean` is from `format_lean`.

    The only advice is to get more speech, because nobody can choose a caller's line or surroundings.
    """
    causes = [
        _CONDITION_PHRASES[name]
        for name in CONDITIONS
        if name in conditions and name != SHORT_SPEECH_CONDITION
    ]
    cause = f", given {join_phrases(causes[:2])}" if causes else ""
    advice = " More speech may settle it." if speech_s < _AMPLE_SPEECH_S else ""
    return f"{lean}, but not enough for a verdict{cause}.{advice}"
