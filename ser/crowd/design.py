"""The design of a study: all the settings that the researcher chooses."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlsplit

from ser.corpora.clip_metadata import METADATA_COLUMNS
from ser.corpora.vocabulary import normalize_emotion
from ser.crowd import headphones, texts
from ser.crowd.platforms import OUTCOMES, PLATFORMS, CompletionLink
from ser.crowd.questions import CANT_TELL, MAX_OPTIONS, PRESETS, Question, StudyError
from ser.models.emotion_head import EMOTIONS

type StoppingRule = Literal["fixed", "lead", "model"]

MAX_CUSTOM_QUESTIONS = 12
# A question's key names its column in exported tables, so it must differ from these columns.
_RESERVED_COLUMNS = """assisted channel corpus created_at elapsed_s end_s excluded file_name intended_emotion item
listener name original_name replay role sentence source start_s status study study_id swapped value variable"""
_RESERVED_KEYS = {*PRESETS, *METADATA_COLUMNS, headphones.QUESTION.key, *_RESERVED_COLUMNS.split()}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
LISTENER_CONSENT = (
    "You will hear short recordings of voices and say what you hear. We store your answers and how long they "
    "took. They may be published under a pseudonym and used to train models. Taking part is voluntary: you can "
    "stop at any time, and withdrawing erases your answers."
)
SPEAKER_CONSENT = (
    "You will record yourself reading short sentences. We store the recordings with your age group, sex and "
    "language. Strangers may hear them, they may be published under a pseudonym, and models may learn from "
    "them. Taking part is voluntary: you can stop at any time, and withdrawing erases your recordings."
)


@dataclass(frozen=True)
class Prompt:
    """A sentence for speakers to record, in an emotion or a disguise."""

    sentence: str
    emotion: str | None = None
    disguise: str | None = None


@dataclass(frozen=True)
class Design:
    """The settings of a recording study if `prompts` is not empty, and of a listening study otherwise.

    `questions` holds keys of `PRESETS`. A preference compares clips that differ in the column `compare_by` and are
    equal in `match_by`; an empty column name is inferred from the clips. The field names are stored as JSON keys.
    """

    title: str
    consent: str = LISTENER_CONSENT
    instructions: str = ""
    questions: tuple[str, ...] = ("emotion",)
    own_questions: tuple[Question, ...] = ()
    emotions: tuple[str, ...] = tuple(EMOTIONS)
    compare_by: str = ""
    match_by: str = ""
    votes_wanted: int = 9
    clips_per_listener: int | None = 40
    stopping: StoppingRule = "lead"
    gold_every: int = 8
    replace_flagged: bool = True
    headphone_test: bool = False
    platform: str = ""
    exits: Mapping[str, CompletionLink] = field(default_factory=dict)  # by outcome
    wording: Mapping[str, str] = field(default_factory=dict)  # by the keys of `get_default_texts`
    prompts: tuple[Prompt, ...] = ()
    # The uploaded path by clip id, for clips that the store holds under a different path.
    paths: Mapping[str, str] = field(default_factory=dict)
    validates: int | None = None  # the id of the study whose recordings it plays

    @property
    def is_pairwise(self) -> bool:
        return any(question.is_pairwise for question in self.list_questions())

    @property
    def has_preference_question(self) -> bool:
        return any(question.kind == "preference" for question in self.list_questions())

    def list_questions(self) -> list[Question]:
        return list(self._all_questions)

    @cached_property
    def _all_questions(self) -> list[Question]:
        emotions = {normalize_emotion(word): word[:1].upper() + word[1:] for word in self.emotions}
        presets = [
            replace(question, options=emotions) if key == "emotion" else question
            for key, question in PRESETS.items()
            if key in self.questions
        ]
        return [*presets, *self.own_questions]

    def get_default_texts(self) -> dict[str, dict[str, str]]:
        """Return the default texts that this study's participants see, by heading and text key."""
        if self.prompts:
            manners = filter(None, (prompt.disguise or prompt.emotion for prompt in self.prompts))
            task_texts = {"Recording": texts.RECORDING_TEXTS | {f"manner:{word}": word for word in manners}}
        else:
            task_texts = {
                "Questions": _get_question_texts(*self.list_questions()),
                "Listening": texts.LISTENING_TEXTS,
            }
            if self.headphone_test:
                task_texts["Headphone test"] = texts.HEADPHONE_TEXTS | _get_question_texts(
                    headphones.QUESTION
                )
        return {"Arriving": texts.ENTRY_TEXTS, **task_texts, "Leaving": texts.EXIT_TEXTS}

    def format_text(self, name: str, **values: object) -> str:
        """Return the study's wording of the text `name`, with `values` in its placeholders."""
        text = self.wording.get(name) or texts.TEXTS[name]
        return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)

    def get_wording_overrides(self) -> dict[str, str]:
        """Return the custom wording by default text, for translating the messages of exceptions."""
        return {default: self.wording[name] for name, default in texts.TEXTS.items() if name in self.wording}

    def apply_wording(self, question: Question) -> Question:
        """Return `question` with the study's custom wording of its text and options."""
        text, *labels = (
            self.wording.get(name, default) for name, default in _get_question_texts(question).items()
        )
        return replace(question, text=text, options=dict(zip(question.options, labels, strict=True)))

    def check_wording(self) -> None:
        """Raise `StudyError` for a custom text with an unknown placeholder, or two options with one label."""
        defaults = {
            name: text
            for texts_by_key in self.get_default_texts().values()
            for name, text in texts_by_key.items()
        }
        for name, text in self.wording.items():
            if name not in defaults:
                continue
            unknown = set(_PLACEHOLDER.findall(text)) - set(_PLACEHOLDER.findall(defaults[name]))
            if unknown:
                raise StudyError(
                    f"“{text}” has {{{min(unknown)}}}, which “{defaults[name]}” does not fill in."
                )
        for question in self.list_questions():
            if len(set(self.apply_wording(question).options.values())) < len(set(question.options.values())):
                raise StudyError(f"Two answers to “{question.title}” would read the same.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Design:
        values: dict[str, Any] = {
            "questions": tuple(stored["questions"]),
            "own_questions": tuple(
                Question(**fields | {"moot_after": ()}) for fields in stored.get("own_questions", ())
            ),
            "emotions": tuple(stored["emotions"]),
            "exits": {outcome: CompletionLink(**fields) for outcome, fields in stored["exits"].items()},
            "prompts": tuple(Prompt(**prompt) for prompt in stored["prompts"]),
        }
        return cls(**stored | values)

    def check_validity(self) -> None:
        """Raise `StudyError` for the first invalid setting."""
        for question in self.own_questions:
            question.check_validity()
        names = {normalize_emotion(word) for word in self.emotions}
        if len(names - {"", CANT_TELL}) != len(self.emotions):
            raise StudyError("Two of the emotions mean the same, or one is blank. Remove it.")
        questions = self.list_questions()
        keys = [question.key for question in self.own_questions]
        conflicting_titles = [
            question.title
            for question in self.own_questions
            if question.key in _RESERVED_KEYS or keys.count(question.key) > 1
        ]
        conflict = min(conflicting_titles, default="")
        codes = [exit_.code for exit_ in self.exits.values() if exit_.code]
        links = [urlsplit(re.sub(r"[][]", "", exit_.url)) for exit_ in self.exits.values() if exit_.url]
        problems = {
            "Give the study a title.": not self.title.strip(),
            "Write a consent text.": not self.consent.strip(),
            f"The presets are {', '.join(PRESETS)}.": set(self.questions) - PRESETS.keys(),
            "Choose a question, or a sentence to record.": not questions and not self.prompts,
            "A study either asks questions or records speakers.": questions and self.prompts,
            f"Write at most {MAX_CUSTOM_QUESTIONS} questions.": len(keys) > MAX_CUSTOM_QUESTIONS,
            f"The name “{conflict}” is in use for another question or column. Choose another.": conflicting_titles,
            "Intensity follows the emotion question. Choose that too.": (
                "intensity" in self.questions and "emotion" not in self.questions
            ),
            "A question about pairs of clips needs a study of its own. Remove the others, but for free text.": (
                self.is_pairwise
                and len(
                    {
                        (question.kind, question.is_pairwise)
                        for question in questions
                        if question.kind != "text"
                    }
                )
                > 1
            ),
            f"List between 2 and {MAX_OPTIONS} emotions.": (
                "emotion" in self.questions and not 2 <= len(self.emotions) <= MAX_OPTIONS
            ),
            "The model can help to stop only the emotion question. Choose that, or another rule.": (
                self.stopping == "model" and "emotion" not in self.questions
            ),
            "Ask for at least one vote a clip.": self.votes_wanted < 1,
            "Give each listener at least one clip.": self.clips_per_listener is not None
            and self.clips_per_listener < 1,
            "At most every second clip can be gold.": self.gold_every < 2,
            f"The platforms are {', '.join(PLATFORMS)}.": self.platform not in ("", *PLATFORMS),
            f"The outcomes are {', '.join(OUTCOMES)}.": self.exits.keys() - OUTCOMES.keys(),
            "Two outcomes have the same code, so you could not tell them apart.": len(set(codes))
            < len(codes),
            "A return link must start with https:// or http://.": (
                not all(link.scheme in ("http", "https") and link.netloc for link in links)
            ),
        }
        for message, is_violated in problems.items():
            if is_violated:
                raise StudyError(message)


def _get_question_texts(*questions: Question) -> dict[str, str]:
    return {
        f"question:{question.key}:{answer}": label
        for question in questions
        for answer, label in {"": question.text, **question.options}.items()
    }
