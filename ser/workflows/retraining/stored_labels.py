"""Reads the store's labels as a training set for each head that has at least two distinct labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from db import clips, models
from ser.crowd.questions import to_question_key
from ser.learning.labels import build_training_set, parse_column_labels
from ser.learning.tasks import LEARNING_TASKS
from ser.learning.training_set import Ids, TrainingSet
from ser.models.emotion_head import EMOTIONS
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.question_head import CHOICE_PREFIX, SCALE_PREFIX, get_question_name
from ser.workflows.labels.training_labels import compute_soft_labels, list_trainable_questions
from ser.workflows.store.transactions import read_transaction

_AGE_GROUPS = {"child": 12, "teenager": 17, "adult": 59, "senior": 130}


@dataclass(frozen=True, eq=False)
class StoredLabels:
    training_sets: dict[str, TrainingSet]
    speakers: dict[int, str | None]  # for every clip that has an embedding
    voted_ids: Ids
    metadata: pd.DataFrame  # indexed by clip id, with a column for each breakdown of the results
    custom_emotions: list[str]  # custom emotion labels, before synonyms are merged
    questions: list[str]  # every trainable question, including excluded ones


def read_stored_labels() -> StoredLabels:
    with read_transaction() as session:
        columns, rows = clips.read_clip_rows(session)
        encoded_ids = set(clips.list_clip_ids(session, PRETRAINED_LAYOUT.version))
        extras = [
            (clip_id, cells)
            for clip_id, cells in clips.read_extra_columns(session)
            if cells and clip_id in encoded_ids
        ]
        training = models.read_training_state(session)
        synonyms = training.meanings
        excluded_questions = training.left_out
    rows = [row for row in rows if row.id in encoded_ids]
    question_tasks = {
        key: (SCALE_PREFIX if question.is_scale else CHOICE_PREFIX) + key
        for key, question in list_trainable_questions().items()
        if key not in LEARNING_TASKS
    }
    labels = {
        question_tasks.get(key, key): task_labels
        for key, task_labels in compute_soft_labels(rows, [*LEARNING_TASKS, *question_tasks]).items()
    }
    # Where listeners answered a question, a column of its name is not mixed in: its scale may differ.
    labels |= {
        task: task_labels
        for task, task_labels in parse_column_labels(extras).items()
        if not labels.get(question_tasks.get(to_question_key(get_question_name(task)), ""))
    }
    custom_emotions = sorted(
        {word for label in labels["emotion"].values() for word in label.probabilities} - set(EMOTIONS)
    )
    if synonyms:
        labels["emotion"] = {
            clip_id: label.merge_synonyms(synonyms) for clip_id, label in labels["emotion"].items()
        }
    all_sets = {
        name: examples
        for name, task_labels in labels.items()
        if (examples := build_training_set(name, task_labels))
    }
    training_sets = {
        name: examples
        for name, examples in all_sets.items()
        if get_question_name(name) not in excluded_questions
    }
    voted_ids = {
        clip_id for task_labels in labels.values() for clip_id, label in task_labels.items() if label.voted
    }
    table = pd.DataFrame.from_records(rows, columns=columns).set_index("id")
    years = pd.to_numeric(table.age, errors="coerce")
    ages = pd.cut(years, [0, *_AGE_GROUPS.values()], labels=list(_AGE_GROUPS)).astype(object)
    metadata = pd.DataFrame(
        {"Sex": table.sex, "Age": ages.where(years.notna(), table.age), "Corpus": table.corpus}
    )
    speakers = {row.id: row.speaker for row in rows}
    questions = sorted(filter(None, map(get_question_name, all_sets)))
    return StoredLabels(
        training_sets, speakers, np.array(sorted(voted_ids), np.int64), metadata, custom_emotions, questions
    )
