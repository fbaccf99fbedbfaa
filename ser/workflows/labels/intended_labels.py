"""The intended answers of a study's items. They are read from the clips each time, so edits reach every study."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from db.tables import Clip, Item
from ser.corpora.clip_metadata import METADATA_COLUMNS, Labels, casefold_text
from ser.crowd.design import Design
from ser.crowd.pairing import DIRECTORY_COLUMN, FILE_NAME_COLUMN
from ser.crowd.questions import to_question_key
from ser.learning.labels import derive_metadata_labels

CLIP_COLUMNS = ("name", "corpus", "extra", *METADATA_COLUMNS)


def get_grouping_labels(design: Design, clip: Any) -> Labels:
    """Return the non-empty labels by which `clip` can be grouped. `clip` may be a row with `CLIP_COLUMNS`."""
    directory, _, name = design.paths.get(str(clip.id), clip.name).rpartition("/")
    labels = {DIRECTORY_COLUMN: directory.rpartition("/")[2], FILE_NAME_COLUMN: name.rsplit(".", 1)[0]}
    labels |= {casefold_text(column): value for column, value in clip.extra.items()}
    labels |= {column: getattr(clip, column) for column in ("corpus", *METADATA_COLUMNS)}
    return {column: value for column, value in labels.items() if value}


def derive_intended_answers(design: Design, clip: Labels, other: Labels | None = None) -> dict[str, str]:
    """Return the answers that the labels imply, by question key. The study need not offer them as options."""
    if other is not None:
        # Two corpora may each have a speaker "01".
        if "speaker" not in clip or "speaker" not in other or clip["corpus"] != other["corpus"]:
            return {}
        return {"same_speaker": "same" if clip["speaker"] == other["speaker"] else "different"}
    if not design.own_questions:
        return derive_metadata_labels(clip)
    cells = {to_question_key(column): value for column, value in clip.items()}
    custom_answers = {
        question.key: question.parse_answer(cells.get(question.key)) for question in design.own_questions
    }
    return derive_metadata_labels(clip) | {key: answer for key, answer in custom_answers.items() if answer}


def filter_offered_answers(design: Design, answers: Mapping[str, str | None]) -> dict[str, str]:
    """Return the stored form of those `answers` that are among the study's options."""
    parsed = {
        question.key: question.parse_answer(answers.get(question.key)) for question in design.list_questions()
    }
    return {key: answer for key, answer in parsed.items() if answer}


def read_intended_answers(session: Session, design: Design, item: Item) -> dict[str, str]:
    clips = (session.get_one(Clip, clip_id) for clip_id in (item.clip_id, item.other_clip_id) if clip_id)
    return (
        derive_intended_answers(design, *(get_grouping_labels(design, clip) for clip in clips))
        if item.clip_id
        else {}
    )


def read_correct_answers(session: Session, design: Design, item: Item) -> dict[str, str]:
    """Return the correct answers of a gold or practice item: the admin's, or else the intended ones."""
    return filter_offered_answers(design, read_intended_answers(session, design, item) | item.known)
