"""Converts per-clip labels to a training set for each head that has at least two distinct labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ser.corpora.clip_metadata import casefold_text
from ser.learning.tasks import DetectionTask, RatingTask, ScaleTask, get_task
from ser.learning.training_set import TrainingSet
from ser.models.emotion_head import EMOTIONS
from ser.models.question_head import CHOICE_PREFIX, SCALE_PREFIX, UNSURE

# An unknown label with fewer clips than this is more likely a typing error than a class.
MIN_CLIPS_OF_NEW_CLASS = 5
MAX_ANSWER_COUNT = 30
MAX_QUESTION_COUNT = 20
_RATING_RANGE = (1.0, 5.0)
_NUMBER = re.compile(r"[+-]?\d{1,9}([.,]\d+)?")
# Columns that describe a file or its labelling, and not the voice.
_METADATA_COLUMN = re.compile(
    r"(.*_)?(id|name|path|url|hash|sha256|date|time|s|ms|votes|count)|transcript|note|source|corpus|split|fold|set|take|"
    r"repetition|session|statement|sentence|duration|length|channel|licen[cs]e|assisted|.*_as_given|"
    r"(emotion|intensity|valence|arousal|origin|disguise)_.*"
)


@dataclass(frozen=True, slots=True)
class SoftLabel:
    probabilities: dict[str, float]
    weight: float  # 1 for a ground-truth or settled label, or for three reliable votes; less for fewer
    ground_truth: str | None  # from the corpus or the admin
    voted: bool

    @classmethod
    def from_ground_truth(cls, answer: str) -> SoftLabel:
        return cls({answer: 1}, 1, answer, False)

    def merge_synonyms(self, synonyms: Mapping[str, str]) -> SoftLabel:
        """Return this label with each answer in `synonyms` replaced by the answer that it maps to."""
        probabilities: dict[str, float] = defaultdict(float)
        for answer, probability in self.probabilities.items():
            probabilities[synonyms.get(answer, answer)] += probability
        return SoftLabel(
            dict(probabilities),
            self.weight,
            self.ground_truth and synonyms.get(self.ground_truth, self.ground_truth),
            self.voted,
        )


def derive_metadata_labels(metadata: Mapping[str, str | None]) -> dict[str, str]:
    """Return the answers that a clip's emotion, origin and disguise imply, keyed by task name."""
    emotion, origin, disguise = map(metadata.get, ("emotion", "origin", "disguise"))
    answers = {
        "emotion": emotion,
        "origin": origin and {"natural": "natural", "replay": None}.get(origin, "synthetic"),
        "replay": origin if origin in ("natural", "replay") else None,
        "disguise": disguise and ("none" if disguise in ("none", "no", "false", "0") else "disguised"),
    }
    return {task: answer for task, answer in answers.items() if answer}


def parse_column_labels(
    cells: Iterable[tuple[int, Mapping[str, str]]], column_names: Iterable[str] | None = None
) -> dict[str, dict[int, SoftLabel]]:
    """Return the labels in the columns `column_names`, keyed by task name and clip id.

    By default, every column that may describe a voice is used. A column with three or more distinct numbers is a
    scale.
    """
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for clip_id, clip_cells in cells:
        for heading, cell in clip_cells.items():
            if (answer := casefold_text(cell)) not in ("", UNSURE):
                columns[casefold_text(heading)][clip_id] = answer
    if column_names is None:
        column_names = [
            name for name in columns if not _METADATA_COLUMN.fullmatch(re.sub(r"\W+", "_", name).strip("_"))
        ]
    labels = {}
    for name in sorted(column_names, key=lambda name: (-len(columns[name]), name))[:MAX_QUESTION_COUNT]:
        numbers = {
            clip_id: str(float(cell.replace(",", ".")))
            for clip_id, cell in columns[name].items()
            if _NUMBER.fullmatch(cell)
        }
        is_scale = len(set(numbers.values())) > 2 and len(numbers) >= 0.9 * len(columns[name])
        answers = numbers if is_scale else columns[name]
        labels[(SCALE_PREFIX if is_scale else CHOICE_PREFIX) + name] = {
            clip_id: SoftLabel.from_ground_truth(answer) for clip_id, answer in answers.items()
        }
    return labels


def build_training_set(name: str, labels: Mapping[int, SoftLabel]) -> TrainingSet | None:
    """Return the training set of the task `name`, or None if `labels` has fewer than two distinct answers."""
    task = get_task(name)
    clip_ids = np.array(list(labels), np.int64)
    top_answer_counts = Counter(
        max(label.probabilities, key=label.probabilities.__getitem__) for label in labels.values()
    )
    weights = np.array([label.weight for label in labels.values()], np.float32)
    if isinstance(task, ScaleTask):
        if len(top_answer_counts) < 2:
            return None
        values = [float(value) for label in labels.values() for value in label.probabilities]
        value_range = _RATING_RANGE if isinstance(task, RatingTask) else (min(values), max(values))
        means = [
            sum(float(value) * probability for value, probability in label.probabilities.items())
            for label in labels.values()
        ]
        ratings = np.interp(means, value_range, (-1, 1)).astype(np.float32)[:, None]
        return TrainingSet(
            name,
            (name,),
            clip_ids,
            ratings,
            weights,
            np.full(len(labels), -1),
            () if isinstance(task, RatingTask) else value_range,
        )
    if isinstance(task, DetectionTask):
        answers: tuple[str, ...] = task.answers
    else:
        pretrained_classes = EMOTIONS if name == "emotion" else ()
        answers = tuple(
            sorted(
                answer
                for answer, count in top_answer_counts.items()
                if answer in pretrained_classes or count >= MIN_CLIPS_OF_NEW_CLASS
            )
        )
    if len(top_answer_counts.keys() & set(answers)) < 2 or (
        name != "emotion" and len(answers) > MAX_ANSWER_COUNT
    ):
        return None
    probabilities = np.array(
        [[label.probabilities.get(answer, 0) for answer in answers] for label in labels.values()], np.float32
    )
    total = probabilities.sum(axis=1)
    ground_truth = np.array(
        [
            answers.index(label.ground_truth) if label.ground_truth in answers else -1
            for label in labels.values()
        ]
    )
    targets = np.asarray(probabilities / np.maximum(total, 1e-9)[:, None], np.float32)
    return TrainingSet(name, answers, clip_ids, targets, total * weights, ground_truth)[total >= 0.5]
