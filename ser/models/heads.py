"""The heads that turn an embedding into scores, with their fitted thresholds."""

from dataclasses import dataclass, field

from ser.models.detector import Detector
from ser.models.diarization_head import DiarizationHead
from ser.models.emotion_head import EmotionHead
from ser.models.question_head import QuestionHead
from ser.models.scorers import Scorer
from ser.models.speaker_head import SpeakerHead
from ser.runtime.serialization import stored_as

VOICE_TYPES = ("man", "woman", "child")
PRETRAINED_VERSION = "shipped"


@dataclass(frozen=True, eq=False)
class ChoiceHead:
    """An additional classifier. It answers "unsure" unless a class's probability reaches `sure_from`."""

    name: str
    classes: tuple[str, ...]
    logits: Scorer
    sure_from: float


@dataclass(frozen=True, eq=False)
class Heads:
    """Every head of one model version. Results cite `version` as `model`.

    `speech` returns the log-odds that a window is speech.
    """

    version: str
    emotion: EmotionHead
    voice_type: Scorer
    speech: Scorer
    detector: Detector
    speaker: SpeakerHead
    diarization: DiarizationHead
    embedding_version: str = field(metadata=stored_as("vector_version"))
    choices: tuple[ChoiceHead, ...] = ()
    questions: tuple[QuestionHead, ...] = ()
