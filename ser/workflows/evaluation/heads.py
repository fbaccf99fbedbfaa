"""Pairs each head's label, from a clip's columns, with its prediction, from the clip's `Analysis`."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any, NamedTuple

from ser.analysis import Analysis
from ser.corpora.clip_metadata import casefold_text
from ser.experiments.demographics import parse_age_group
from ser.learning.labels import derive_metadata_labels
from ser.models.heads import VOICE_TYPES, Heads
from ser.models.question_head import CHOICE_PREFIX, SCALE_PREFIX, UNSURE

# The voice type head learnt from children up to this age, and from no teenagers.
_MAX_CHILD_AGE = 12
# A task's answer -> the verdict of `analyze` that is right for it, where the two differ.
_VERDICTS = {"replay": "replayed", "disguised": "shifted"}


class Prediction(NamedTuple):
    """`value` is a class, or a scale's number or None. `score` is a class's probability or a detector's score."""

    value: Any
    score: float | None = None
    is_unsure: bool = False


@dataclass(frozen=True)
class ScoredHead:
    """How to score one head.

    Attributes:
        name: Its key in the JSON of `analyze`, or under `answers` there if `is_question`.
        task: Its name in retraining.
        column: The label column that it is scored against.
        read_label: Returns a class, or a scale's number, from a clip's labels, or None if they give none.
        classes: The classes that it can predict, which is empty for a scale. A detector's negative class is first.
    """

    name: str
    task: str
    column: str
    read_label: Callable[[Mapping[str, str]], str | float | None]
    read_prediction: Callable[[Analysis], Prediction]
    classes: tuple[str, ...] = ()
    is_detector: bool = False
    is_question: bool = False


def list_scored_heads(heads: Heads, columns: Collection[str] | None = None) -> list[ScoredHead]:
    """Return the heads to score, restricted to those that read one of `columns` if it is given."""
    scored_heads = [
        ScoredHead(
            "emotion",
            "emotion",
            "emotion",
            partial(_read_task_label, "emotion"),
            _read_emotion,
            heads.emotion.classes,
        ),
        _define_detector(
            "spoof",
            "origin",
            "origin",
            ("natural", "synthetic"),
            lambda voice: (voice.spoof.verdict, voice.spoof.score),
        ),
        _define_detector(
            "replay",
            "replay",
            "origin",
            ("natural", "replayed"),
            lambda voice: (voice.spoof.verdict, voice.spoof.replay_score),
        ),
        _define_detector(
            "disguise",
            "disguise",
            "disguise",
            ("none", "shifted"),
            lambda voice: (voice.disguise.verdict, voice.disguise.score),
        ),
        ScoredHead("voice", "voice", "sex", _read_voice_label, _read_voice_type, VOICE_TYPES),
        *(
            ScoredHead(name, name, name, partial(_read_number, name), partial(_read_rating, name))
            for name in ("valence", "arousal")
        ),
        *(_define_question(head.name, head.classes) for head in heads.choices),
        *(_define_question(head.name, head.answers) for head in heads.questions),
    ]
    return [head for head in scored_heads if columns is None or head.column in columns]


def _define_detector(
    name: str,
    task: str,
    column: str,
    classes: tuple[str, str],
    read_verdict: Callable[[Analysis], tuple[str, float]],
) -> ScoredHead:
    def read_prediction(analysis: Analysis) -> Prediction:
        verdict, score = read_verdict(analysis)
        return Prediction(verdict, score, verdict == UNSURE)

    return ScoredHead(
        name, task, column, partial(_read_task_label, task), read_prediction, classes, is_detector=True
    )


def _define_question(name: str, classes: tuple[str, ...]) -> ScoredHead:
    def read_prediction(analysis: Analysis) -> Prediction:
        answer = analysis.answers[name]
        top_probability = max(answer.probabilities.values(), default=None)
        return Prediction(answer.label if classes else answer.value, top_probability, answer.label == UNSURE)

    column = casefold_text(name)
    task = (CHOICE_PREFIX if classes else SCALE_PREFIX) + name
    read_label = partial(_read_choice, column, classes) if classes else partial(_read_number, column)
    return ScoredHead(name, task, column, read_label, read_prediction, classes, is_question=True)


def _read_task_label(task: str, labels: Mapping[str, str]) -> str | None:
    answer = derive_metadata_labels(labels).get(task)
    return answer if answer is None or task == "emotion" else _VERDICTS.get(answer, answer)


def _read_choice(column: str, classes: tuple[str, ...], labels: Mapping[str, str]) -> str | None:
    answer = casefold_text(labels.get(column, ""))
    if answer in ("", UNSURE):
        return None
    return next((name for name in classes if casefold_text(name) == answer), answer)


def _read_number(column: str, labels: Mapping[str, str]) -> float | None:
    with suppress(ValueError):
        number = float(labels.get(column, "").replace(",", "."))
        return number if isfinite(number) else None
    return None


def _read_voice_label(labels: Mapping[str, str]) -> str | None:
    """Return "man", "woman" or "child". A speaker of unknown age is taken to be an adult."""
    age = labels.get("age", "")
    if parse_age_group(age) != "children":
        return {"m": "man", "f": "woman"}.get(labels.get("sex", ""))
    years = [int(number) for number in re.findall(r"\d+", age)]
    is_child = years[0] <= _MAX_CHILD_AGE if years else not re.search("teen|adolesc|minor", age.lower())
    return "child" if is_child else None


def _read_emotion(analysis: Analysis) -> Prediction:
    emotion = analysis.emotion
    return Prediction(emotion.label, emotion.probabilities[emotion.label], emotion.grade == UNSURE)


def _read_voice_type(analysis: Analysis) -> Prediction:
    return Prediction(analysis.voice.type, analysis.voice.probabilities[analysis.voice.type])


def _read_rating(name: str, analysis: Analysis) -> Prediction:
    return Prediction(getattr(analysis.emotion, name))
