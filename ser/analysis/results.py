"""The results of an analysis. The fields are those of the JSON that `earmark analyze` prints."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any, Literal

from ser.analysis.conditions import WHISPER_CONDITION
from ser.audio.spans import LabelledSpan, Span
from ser.corpora.annotation_writers import format_rttm
from ser.models.question_head import EvaluationRecord
from ser.text.cues import Cue
from ser.text.transcript import TranscriptSegment


@dataclass(frozen=True)
class Emotion:
    """`confident` is true only for the `grade` "clear". `valence` and `arousal` range from -1 to 1.

    `reliability` is that grade's accuracy on held-out speakers, or None if retraining has changed the head.
    `runner_up` is a second emotion of similar probability, or empty. `baseline` is whether a baseline was applied.
    """

    label: str
    confident: bool
    probabilities: dict[str, float]
    valence: float
    arousal: float
    grade: str
    reliability: float | None
    runner_up: str
    arousal_level: Literal["calm", "animated", "agitated"]
    baseline: bool


@dataclass(frozen=True)
class SuspectSpan(Span):
    """A span that is synthetic or pitch-shifted."""

    score: float


@dataclass(frozen=True)
class Spoof:
    """The verdict on origin. `reason` explains an "unsure" verdict, and is empty otherwise.

    `spans` are the synthetic spans. If `partial`, they cover only part of the voice, and `score` is their maximum.
    """

    verdict: Literal["natural", "synthetic", "replayed", "unsure"]
    score: float
    replay_score: float
    reason: str = ""
    spans: tuple[SuspectSpan, ...] = ()
    partial: bool = False


@dataclass(frozen=True)
class Disguise:
    """`semitones` is how far the voice was raised (or, below zero, lowered); 0 unless it is shifted.

    `reason`, `spans` and `partial` are as in `Spoof`.
    """

    verdict: Literal["none", "shifted", "unsure"]
    score: float
    semitones: float
    reason: str = ""
    spans: tuple[SuspectSpan, ...] = ()
    partial: bool = False


@dataclass(frozen=True)
class VoiceType:
    """How the voice sounds, which need not be who the speaker is. A whisper's `type` is "unsure"."""

    type: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Answer:
    """The answer to an additional question. A choice has `probabilities`, and a scale has a `value`.

    `tested` is a retrained head's evaluation record, and `reason` explains the `label` "unsure".
    """

    label: str
    probabilities: dict[str, float]
    value: float | None = None
    reason: str = ""
    tested: EvaluationRecord | None = None


@dataclass(frozen=True)
class Segment(Span):
    """The results for one window of a voice."""

    emotion: str
    confident: bool
    arousal: float
    spoof_score: float
    disguise_score: float
    grade: str


@dataclass(frozen=True)
class EmotionEvent(Span):
    """A sustained shift from this speaker's initial emotion. It is a cue to listen, never a verdict of fraud."""

    state: str


@dataclass(frozen=True)
class Analysis:
    """One voice of one recording. `model` names the model version, and `base` its pretrained weights and thresholds.

    `speaker` is the voice's index in the recording, `turns` are the spans in which it speaks, and `overlaps` those
    in which someone else speaks too.
    `language`, an ISO 639 code, and `transcript` are None unless the voice was transcribed. A transcribed voice
    without words has an empty `transcript` and no `language`. `cues` is None without a transcript, and
    `cues_searched` is true if `language` is one that cues cover.
    """

    file: str
    channel: int
    duration_s: float
    speech_s: float
    emotion: Emotion
    spoof: Spoof
    disguise: Disguise
    voice: VoiceType
    timeline: tuple[Segment, ...]
    moments: tuple[EmotionEvent, ...]
    model: str
    base: str
    answers: dict[str, Answer]
    conditions: tuple[str, ...]
    speaker: int
    turns: tuple[Span, ...]
    overlaps: tuple[Span, ...] = ()
    language: str | None = None
    transcript: tuple[TranscriptSegment, ...] | None = None
    cues: tuple[Cue, ...] | None = None
    cues_searched: bool = False

    @property
    def is_whispered(self) -> bool:
        """Whether the voice is whispered. Its scores for origin and disguise are then placeholders."""
        return WHISPER_CONDITION in self.conditions


def to_dict(analysis: Analysis) -> dict[str, Any]:
    return asdict(analysis)


def _format_span_times(spans: tuple[SuspectSpan, ...]) -> str:
    return "; ".join(f"{span.start_s:.1f} to {span.end_s:.1f}" for span in spans)


def to_row(analysis: Analysis) -> dict[str, object]:
    """Return the verdicts as one flat row, for tables and CSV. Each additional question adds a column at the end."""
    row: dict[str, object] = {
        "file": analysis.file,
        "channel": analysis.channel,
        "duration_s": analysis.duration_s,
        "speech_s": analysis.speech_s,
        "emotion": analysis.emotion.label,
        "confident": analysis.emotion.confident,
        "emotion_probability": analysis.emotion.probabilities[analysis.emotion.label],
        "valence": analysis.emotion.valence,
        "arousal": analysis.emotion.arousal,
        "spoof": analysis.spoof.verdict,
        "spoof_score": analysis.spoof.score,
        "replay_score": analysis.spoof.replay_score,
        "disguise": analysis.disguise.verdict,
        "disguise_score": analysis.disguise.score,
        "semitones": analysis.disguise.semitones,
        "voice": analysis.voice.type,
        "moments": len(analysis.moments),
        "model": analysis.model,
        "base": analysis.base,
        "grade": analysis.emotion.grade,
        "runner_up": analysis.emotion.runner_up,
        "arousal_level": analysis.emotion.arousal_level,
        "baseline": analysis.emotion.baseline,
        "conditions": "; ".join(analysis.conditions),
        "speaker": analysis.speaker,
        "synthetic_spans": _format_span_times(analysis.spoof.spans),
        "shifted_spans": _format_span_times(analysis.disguise.spans),
    }
    if analysis.transcript is not None:
        row["language"] = analysis.language or ""
        row["transcript"] = " ".join(segment.text for segment in analysis.transcript)
    reserved_columns = {*row, "error", "name", "note", "headline", "speaker_name"}
    return row | {
        f"{question} (answer)" if question in reserved_columns else question: answer.label
        for question, answer in analysis.answers.items()
    }


def to_rttm(analyses: Sequence[Analysis], names: Sequence[str] = ()) -> str:
    """Return one recording's turns in NIST's RTTM format. A speaker without a name is labelled by index."""
    turns = (
        LabelledSpan(turn.start_s, turn.end_s, voice.channel, name or f"speaker_{voice.speaker}")
        for voice, name in zip_longest(analyses, names)
        for turn in voice.turns
    )
    return format_rttm(analyses[0].file, turns)
