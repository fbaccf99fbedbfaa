"""The result of an evaluation. The fields are those of the JSON that `earmark evaluate` prints."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

# The 2.5th and 97.5th percentiles of a bootstrap over speakers, or None if there is one speaker.
type Interval = tuple[float, float] | None


@dataclass(frozen=True)
class Mistake:
    """A clip whose `prediction` is not its `label`. `clip_id` is None unless the clip is stored."""

    file: str
    label: str
    prediction: str
    confidence: float | None
    clip_id: int | None


@dataclass(frozen=True)
class GroupScore:
    """A head's result on some of the clips: unweighted accuracy, a class's recall or a scale's correlation."""

    clips: int
    score: float | None
    interval: Interval


@dataclass(frozen=True)
class CalibrationBin:
    """The mean confidence and the accuracy of `clips` predictions of similar confidence."""

    confidence: float
    accuracy: float
    clips: int


@dataclass(frozen=True)
class Detection:
    """A detector's errors. A rate is None, and `det` is empty, without clips of the classes that it needs.

    The two rates count the verdicts, of which "unsure" is neither. `equal_error_rate` and `det` vary a threshold
    on the score: `det` has (false positive rate, false negative rate) pairs.
    """

    false_positive_rate: float | None
    false_negative_rate: float | None
    equal_error_rate: float | None
    det: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class HeadScores:
    """What every head reports. `by` maps a column and a value to a score.

    `training_overlap` says how the head's training data overlaps the clips, and is empty if none was found.
    """

    clips: int
    speakers: int
    unsure_share: float
    training_overlap: str
    by: dict[str, dict[str, GroupScore]]
    mistakes: tuple[Mistake, ...] = field(repr=False)


@dataclass(frozen=True)
class ClassificationScores(HeadScores):
    """A classifier's scores, from 0 to 1. `confusion` maps a label and a prediction to a number of clips."""

    unweighted_accuracy: float
    unweighted_accuracy_interval: Interval
    accuracy: float
    accuracy_interval: Interval
    accuracy_when_sure: float | None
    recalls: dict[str, GroupScore]
    confusion: dict[str, dict[str, int]]
    calibration_error: float | None
    calibration: tuple[CalibrationBin, ...]
    detection: Detection | None


@dataclass(frozen=True)
class ScaleScores(HeadScores):
    """A scale's Spearman correlation with the labels, and its error where both have the same unit."""

    correlation: float | None
    correlation_interval: Interval
    mean_absolute_error: float | None


@dataclass(frozen=True)
class Evaluation:
    """One model's scores on one corpus. A head is None if no clip has a label for it.

    `clips` counts the clips that were scored, and `skipped` has a message for each one that could not be.
    """

    corpus: str
    model: str
    base: str
    clips: int
    skipped: tuple[str, ...]
    notes: tuple[str, ...]
    emotion: ClassificationScores | None = None
    spoof: ClassificationScores | None = None
    replay: ClassificationScores | None = None
    disguise: ClassificationScores | None = None
    voice: ClassificationScores | None = None
    valence: ScaleScores | None = None
    arousal: ScaleScores | None = None
    answers: dict[str, HeadScores] = field(default_factory=dict)

    def iter_heads(self) -> Iterator[tuple[str, HeadScores]]:
        """Yield the name and the scores of each head that was scored, the model's own questions last."""
        yield from ((name, value) for name, value in vars(self).items() if isinstance(value, HeadScores))
        yield from self.answers.items()

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object, which has no key for a head that was not scored."""
        return {name: value for name, value in asdict(self).items() if value is not None}
