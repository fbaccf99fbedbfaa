"""The five kinds of study question, their presets, and validation of answers."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from zlib import crc32

from ser.corpora.clip_metadata import casefold_text
from ser.crowd.texts import TEXTS
from ser.errors import EarmarkError

type QuestionKind = Literal["choice", "choices", "scale", "text", "preference"]

CANT_TELL = "cant_tell"
# An extra key in a vote's answers if its pair was played in reverse. The answers refer to the stored order.
SWAPPED = "swapped"
SEPARATOR = "; "  # joins the options of a multiple-choice answer
MAX_TEXT_LENGTH = 500
MAX_OPTIONS = 20
MAX_SCALE_STEPS = 11
PREFERENCES = {"first": "The first", "second": "The second", "neither": "No preference"}


class StudyError(EarmarkError):
    """A study's design is invalid, or a listener requests something that the study does not allow."""


@dataclass(frozen=True)
class Question:
    """One question of a study. The field names are stored as JSON keys and sent to the browser."""

    key: str
    title: str
    text: str
    options: Mapping[str, str]  # stored answer -> displayed label
    kind: QuestionKind = "choice"
    moot_after: tuple[str, ...] = ()  # answers to the previous question that skip this one

    @property
    def is_scale(self) -> bool:
        return self.kind == "scale"

    @property
    def is_pairwise(self) -> bool:
        return self.kind == "preference" or self.key == "same_speaker"

    @property
    def is_single_label(self) -> bool:
        """Whether the answer is one option for one clip, as annotation and training require."""
        return self.kind in ("choice", "scale") and not self.is_pairwise

    def parse_answer(self, answer: str | None) -> str | None:
        """Return the stored form of `answer`, which may be a key or a label, or None if it is not an option."""
        if answer is None or answer in self.options:
            return answer
        keys = {casefold_text(label): key for key, label in self.options.items()} | {
            key: key for key in self.options
        }
        if self.is_scale:
            # Spreadsheets write the rating 3 as "3.0" or "3,0".
            return keys.get(re.sub(r"(?<=\d)[.,]0+$", "", casefold_text(answer)))
        if self.kind != "choices":
            return keys.get(casefold_text(answer))
        selected = {keys.get(casefold_text(part)) for part in answer.split(SEPARATOR.strip())}
        return None if None in selected else SEPARATOR.join(key for key in self.options if key in selected)

    def check_validity(self) -> None:
        """Raise `StudyError` if the title, text or options are invalid."""
        min_options, max_options = {"scale": (3, MAX_SCALE_STEPS), "text": (0, 0)}.get(
            self.kind, (2, MAX_OPTIONS)
        )
        problems = {
            "Give each question of your own a short name, and its text.": not (self.title and self.text),
            f"“{self.title}” needs {min_options} to {max_options} different answers, one to a line.": (
                not min_options <= len(self.options) <= max_options
            ),
            f"An answer to “{self.title}” cannot be “{CANT_TELL}”, nor hold a semicolon.": any(
                key == CANT_TELL or SEPARATOR.strip() in key for key in self.options
            ),
        }
        for message, is_violated in problems.items():
            if is_violated:
                raise StudyError(message)


@lru_cache(maxsize=1024)
def to_question_key(name: str) -> str:
    """Convert a question or column name to a key that is safe in SQL: ASCII letters, digits and underscores."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[a-z0-9]+", letters))[:40]


def _number_anchors(*anchors: str) -> dict[str, str]:
    return {str(step): label for step, label in enumerate(anchors, 1)}


def create_question(title: str, text: str, kind: QuestionKind, answers: Sequence[str] = ()) -> Question:
    """Create a custom question. A scale's `answers` are its anchors in ascending order, stored as 1, 2, 3…"""
    lines = [" ".join(line.split()) for line in answers if line.strip()]
    options_by_kind: dict[QuestionKind, dict[str, str]] = {
        "scale": _number_anchors(*lines),
        "text": {},
        "preference": PREFERENCES,
    }
    options = options_by_kind.get(kind, {casefold_text(line): line for line in lines})
    key = to_question_key(title) or f"question_{crc32(casefold_text(title).encode()):08x}"
    return Question(key, " ".join(title.split()), " ".join(text.split()), options, kind)


PRESETS = {
    question.key: question
    for question in (
        Question("emotion", "Emotion", "Which emotion do you hear?", {}),
        Question(
            "intensity",
            "Intensity",
            "How strong is it?",
            _number_anchors("Weak", "Medium", "Strong"),
            "scale",
            moot_after=("neutral", CANT_TELL),
        ),
        Question(
            "valence",
            "Valence",
            "How negative or positive does the speaker feel?",
            _number_anchors("Very negative", "Negative", "Neither", "Positive", "Very positive"),
            "scale",
        ),
        Question(
            "arousal",
            "Arousal",
            "How calm or excited is the speaker?",
            _number_anchors("Very calm", "Calm", "In between", "Excited", "Very excited"),
            "scale",
        ),
        Question(
            "origin",
            "Real or synthetic",
            "Is this a real voice or a synthetic one?",
            {"natural": "Real", "synthetic": "Synthetic"},
        ),
        Question(
            "disguise",
            "Disguised or not",
            "Is the voice disguised?",
            {"none": "Not disguised", "disguised": "Disguised"},
        ),
        Question(
            "mos",
            "Naturalness (MOS)",
            "How natural does this voice sound?",
            _number_anchors("Bad", "Poor", "Fair", "Good", "Excellent"),
            "scale",
        ),
        Question(
            "same_speaker",
            "Same speaker or not",
            "Is it the same speaker in both clips?",
            {"same": "Same speaker", "different": "Different speakers"},
        ),
        Question("preference", "Preference (A/B)", "Which clip do you prefer?", PREFERENCES, "preference"),
    )
}


def validate_answers(questions: Sequence[Question], answers: Mapping[str, object]) -> dict[str, str]:
    """Return the normalised `answers`. Raise `StudyError` unless they answer exactly the applicable questions."""
    normalized: dict[str, str] = {}
    previous = None
    for question in questions:
        if previous in question.moot_after:
            continue
        previous = _normalize_answer(question, answers.get(question.key))
        if previous is None:
            raise StudyError(f"Choose an answer to “{question.text}”")
        normalized[question.key] = previous
    if answers.keys() != normalized.keys():
        raise StudyError(TEXTS["changed"])
    return normalized


def _normalize_answer(question: Question, answer: object) -> str | None:
    """Return the stored form of `answer`, or None if it is invalid."""
    if not isinstance(answer, str):
        return None
    if question.kind == "text":
        # PostgreSQL can store neither a NUL nor half of a surrogate pair.
        return re.sub(r"[\x00-\x1f\ud800-\udfff]+", " ", answer).strip()[:MAX_TEXT_LENGTH]
    return answer if answer == CANT_TELL and question.kind != "preference" else question.parse_answer(answer)


def swap_preferences(questions: Sequence[Question], answers: Mapping[str, str]) -> dict[str, str]:
    """Return the equivalent `answers` for the pair in reverse order."""
    preference_keys = {question.key for question in questions if question.kind == "preference"}
    opposite = {"first": "second", "second": "first"}
    return {
        key: opposite.get(answer, answer) if key in preference_keys else answer
        for key, answer in answers.items()
    }
