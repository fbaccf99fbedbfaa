"""The stored result of a run: counts and scores, without speaker names or features."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ser.experiments.score_estimate import ScoreEstimate


@dataclass(frozen=True)
class RunSummary:
    """Scores are in percent."""

    ua: ScoreEstimate
    accuracy: ScoreEstimate
    eer: float | None
    chance: float
    clips: int
    speakers: int
    folds: int
    features_s: float
    fitting_s: float
    fingerprint: str

    @property
    def seconds(self) -> float:
        return self.features_s + self.fitting_s


class Recall(NamedTuple):
    """The recall of one class, or the mean recall over the classes of one group of clips."""

    by: str
    group: str
    clips: int
    value: float
    low: float | None
    high: float | None


class ConfusionExample(NamedTuple):
    """A clip from one cell of the confusion matrix, which is either stored or a file in a directory."""

    label: str
    guess: str
    semitones: int
    clip_id: int | None
    folder: str
    path: str


class ClipPrediction(NamedTuple):
    """`row` is the clip's index among those that the run's fingerprint covers. `speaker` is an anonymous number."""

    row: int
    clip_id: int | None
    path: str
    semitones: int
    speaker: int
    fold: int
    label: str
    guess: str


@dataclass(frozen=True)
class RunDetails:
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class
    recalls: list[Recall]
    importance: list[tuple[str, float]]
    examples: list[ConfusionExample]
    notes: list[str]
    predictions: list[ClipPrediction] = field(default_factory=list)
