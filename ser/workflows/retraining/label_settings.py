"""The admin's settings for custom labels and questions, and uncertainty sampling of the clips to label next."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from db import clips, models
from ser.errors import EarmarkError
from ser.models.emotion_head import EMOTIONS
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library.clips import iter_stored_embeddings
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.retraining.stored_labels import read_stored_labels
from ser.workflows.store.transactions import read_transaction, write_transaction


@dataclass(frozen=True)
class LabelSettings:
    synonyms: dict[str, str | None]  # each custom label, with the pretrained emotion that it maps to
    questions: dict[str, bool]  # whether each is learnt and reported
    public_questions: frozenset[str]  # those whose answers visitors may see


def read_label_settings() -> LabelSettings:
    stored = read_stored_labels()
    with read_transaction() as session:
        row = models.read_training_state(session)
        trained_questions = (head.name for head in load_active_bundle().heads.questions)
        names = sorted({*stored.questions, *row.left_out, *row.public_questions, *trained_questions})
        return LabelSettings(
            {word: row.meanings.get(word) for word in stored.custom_emotions},
            {name: name not in row.left_out for name in names},
            frozenset(row.public_questions),
        )


def save_label_settings(synonyms: Mapping[str, str], excluded_questions: Collection[str]) -> None:
    """Store the emotion synonyms and the excluded questions.

    No stored label changes. An excluded question stops being reported immediately.
    """
    if unknown := set(synonyms.values()) - set(EMOTIONS):
        raise EarmarkError(f"A word can mean {', '.join(EMOTIONS)}, but not {min(unknown)}.")
    with write_transaction() as session:
        row = models.edit_training_state(session)
        changed = set(synonyms.items()) ^ set(row.meanings.items())
        clips.mark_relabelled(session, emotions={word for word, _ in changed})
        row.meanings, row.left_out = dict(synonyms), sorted(set(excluded_questions) - {""})


def set_question_public(name: str, *, public: bool) -> None:
    """Show or hide the answers to the question `name` for visitors and API clients, with immediate effect."""
    with write_transaction() as session:
        row = models.edit_training_state(session)
        others = set(row.public_questions) - {name}
        row.public_questions = sorted(others | {name} if public else others)


def find_uncertain_clips(count: int) -> list[int]:
    """Return `count` approved clips without an emotion label, by smallest margin between the top two classes."""
    labelled = read_soft_labels("emotion")
    head = load_active_bundle().heads.emotion
    with read_transaction() as session:
        unlabelled_ids = [
            row.id for row in clips.read_clip_rows(session)[1] if row.approved and row.id not in labelled
        ]
    margins: dict[int, float] = {}
    for ids, embeddings in iter_stored_embeddings(unlabelled_ids):
        top_two = np.sort(head.predict_probabilities(embeddings))[:, -2:]
        margins |= zip(ids, np.diff(top_two)[:, 0].tolist(), strict=True)
    return sorted(margins, key=margins.__getitem__)[:count]
