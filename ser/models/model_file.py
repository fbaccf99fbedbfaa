"""A model version's file. It holds only the adapters from retraining, each with the key of its pretrained head."""

import hashlib
import os
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from ser.errors import ModelError
from ser.models.bundle import ModelBundle
from ser.models.heads import PRETRAINED_VERSION, Heads
from ser.models.previous_emotion_head import PREVIOUS_HEAD_DIGEST, RebasedAdapter
from ser.models.question_head import (
    CHOICE_PREFIX,
    SCALE_PREFIX,
    EvaluationRecord,
    QuestionHead,
    get_question_name,
)
from ser.models.scorers import Adapter
from ser.runtime import serialization
from ser.runtime.serialization import stored_as

# The values are also field names of `Detector` and `DetectorScores`.
ATTACK_TYPE_BY_TASK = {"origin": "synthetic", "replay": "replay", "disguise": "shifted"}
RATING_TASKS = ("valence", "arousal")
MAX_FILE_MB = 50
_MAX_LOGIT_SCALE = 100
_PARSE_ERRORS = (SafetensorError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


@dataclass(frozen=True, eq=False)
class TaskAdapter:
    """One task's adapter. `base` is the result of `compute_base_key` at the time when it was fitted.

    `scale_range` has a scale's minimum and maximum. `test_records` has one record, or none if the file has none.
    """

    task: str
    base: str
    adapter: Adapter = field(metadata=stored_as("correction"))
    new_classes: tuple[str, ...] = ()
    logit_scale: float = 1.0
    scale_range: tuple[float, ...] = field(default=(), metadata=stored_as("ends"))
    test_records: tuple[EvaluationRecord, ...] = field(default=(), metadata=stored_as("tested"))

    def is_outdated(self, pretrained: ModelBundle) -> bool:
        """Return whether it was fitted to another embedding version or a head that `pretrained` cannot stand for."""
        previous_key = f"{pretrained.layout.get_version('emotion')} {PREVIOUS_HEAD_DIGEST}"
        return self.base not in (compute_base_key(pretrained, self.task), previous_key)

    def apply_to(self, heads: Heads) -> Heads:
        adapter = self.adapter
        if self.base.endswith(PREVIOUS_HEAD_DIGEST):
            current_head = heads.emotion.logits if self.task == "emotion" else None
            adapter = RebasedAdapter(adapter.linear, adapter.emotion_weights, current_head)
        adapters: Any = (adapter,)
        if name := get_question_name(self.task):
            question = QuestionHead(
                name,
                adapter,
                self.new_classes,
                self.scale_range,
                self.logit_scale,
                next(iter(self.test_records), None),
            )
            return replace(heads, questions=(*heads.questions, question))
        if self.task in ATTACK_TYPE_BY_TASK:
            return replace(
                heads, detector=replace(heads.detector, **{ATTACK_TYPE_BY_TASK[self.task]: adapters})
            )
        if self.task in RATING_TASKS:
            return replace(heads, emotion=replace(heads.emotion, **{self.task: adapters}))
        head = heads.emotion.add_classes(self.new_classes)
        return replace(heads, emotion=replace(head, adapters=adapters, logit_scale=self.logit_scale))

    def __str__(self) -> str:
        name = get_question_name(self.task) or self.task
        if not self.test_records:
            return f"{name}: no record of its test."
        record = self.test_records[0]
        measure = "closeness" if self.scale_range or self.task in RATING_TASKS else "unweighted accuracy"
        speaker_noun = "speakers" if record.speakers > 1 else "speaker"
        merge_note = (
            f" Its {record.speaker_ids:,} speaker ids were merged where their clips are very similar."
            if record.speaker_ids > record.speakers
            else ""
        )
        return (
            f"{name}: {measure} {record.score:.1f} % on held-out {record.held_out}; "
            f"learnt from {record.clips:,} clips of {record.speakers:,} {speaker_noun} "
            f"in {', '.join(record.corpora)}.{merge_note}"
        )


def compute_base_key(pretrained: ModelBundle, task: str) -> str:
    """Return a key for what an adapter of `task` depends on: its columns' version and the pretrained scorer."""
    group = "spoof_adapter" if task in ATTACK_TYPE_BY_TASK else "emotion"
    return f"{pretrained.layout.get_version(group)} {_hash_base_scorer(pretrained.heads, task)}"


@lru_cache(maxsize=16)
def _hash_base_scorer(heads: Heads, task: str) -> str:
    scorer = heads.detector if task in ATTACK_TYPE_BY_TASK else heads.emotion.logits
    return hashlib.sha256(serialization.serialize(scorer)).hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class ModelFile:
    task_adapters: tuple[TaskAdapter, ...] = field(metadata=stored_as("learnt"))

    def find_outdated_tasks(self, pretrained: ModelBundle) -> list[str]:
        """Return the tasks whose adapters cannot be used with `pretrained`."""
        return [adapter.task for adapter in self.task_adapters if adapter.is_outdated(pretrained)]

    def merge_adapters(self, pretrained: ModelBundle, *new_adapters: TaskAdapter) -> ModelFile:
        """Return a copy in which `new_adapters` replace those of the same tasks, without outdated adapters."""
        by_task = {}
        for adapter in (*self.task_adapters, *new_adapters):
            if not adapter.is_outdated(pretrained):
                # The key omits a question's kind, since a column may have changed from a choice to a scale.
                question = get_question_name(adapter.task)
                by_task[bool(question), question or adapter.task] = adapter
        return ModelFile(tuple(by_task.values()))

    def apply_to(self, pretrained: ModelBundle, version_name: str) -> ModelBundle:
        """Return `pretrained` with each adapter that is not outdated, or unchanged if all of them are."""
        adapters = self.merge_adapters(pretrained).task_adapters
        if version_name == PRETRAINED_VERSION or (self.task_adapters and not adapters):
            return pretrained
        heads = replace(pretrained.heads, version=version_name)
        for adapter in adapters:
            heads = adapter.apply_to(heads)
        return replace(pretrained, heads=heads)

    def __str__(self) -> str:
        """Return each adapter's training data and test score, one line each."""
        return "\n".join(map(str, self.task_adapters))

    def save(self, file: str | os.PathLike[str]) -> None:
        try:
            Path(file).write_bytes(self.to_bytes())
        except OSError as error:
            raise ModelError(f"{file} cannot be written: {error.strerror}. Check the path.") from error

    @classmethod
    def read(cls, file: str | os.PathLike[str], pretrained: ModelBundle) -> ModelFile:
        try:
            with Path(file).open("rb") as stream:
                return cls.from_bytes(stream.read(MAX_FILE_MB * 2**20), pretrained)
        except OSError as error:
            raise ModelError(f"{file} cannot be opened: {error.strerror}. Check the path.") from error

    def to_bytes(self) -> bytes:
        return serialization.serialize(self)

    @classmethod
    def from_bytes(cls, data: bytes, pretrained: ModelBundle) -> ModelFile:
        """Parse `data`, and check its adapters against `pretrained`. Raises `ModelError` if it is damaged."""
        try:
            if serialization.has_field(data, "learnt"):
                model = serialization.deserialize(cls, data)
            else:
                model = serialization.deserialize(_LegacyModelFile, data).to_model_file()
            with np.errstate(all="raise", under="ignore"):
                model._validate(pretrained)
        except _PARSE_ERRORS as error:
            raise ModelError("This is not an Earmark model file, or it is damaged.") from error
        return model

    def _validate(self, pretrained: ModelBundle) -> None:
        emotion = self.apply_to(pretrained, "").heads.emotion
        tasks = [adapter.task for adapter in self.task_adapters]
        if len(set(tasks)) < len(tasks):
            raise ValueError(f"tasks must be unique, got {tasks}.")
        for adapter in self.task_adapters:
            kind = adapter.task.removesuffix(get_question_name(adapter.task))
            is_unnamed_question = adapter.task in (CHOICE_PREFIX, SCALE_PREFIX)
            if (
                kind not in ("emotion", *RATING_TASKS, *ATTACK_TYPE_BY_TASK, CHOICE_PREFIX, SCALE_PREFIX)
                or is_unnamed_question
            ):
                raise ValueError(f"task must be a built-in task or a named question, got {adapter.task!r}.")
            bound_count = 2 if kind == SCALE_PREFIX else 0
            if len(adapter.scale_range) != bound_count:
                raise ValueError(
                    f"scale_range of {adapter.task!r} must have {bound_count} values, got {adapter.scale_range}."
                )
            if kind != "emotion" and bool(adapter.new_classes) != (kind == CHOICE_PREFIX):
                raise ValueError(f"new_classes do not fit task {adapter.task!r}, got {adapter.new_classes}.")
            if not 0 < adapter.logit_scale < _MAX_LOGIT_SCALE:
                raise ValueError(
                    f"logit_scale must be between 0 and {_MAX_LOGIT_SCALE}, got {adapter.logit_scale}."
                )
        embedding = np.zeros((1, pretrained.layout.size), np.float32)
        for adapter in self.merge_adapters(pretrained).task_adapters:
            delta, in_domain_weight = adapter.adapter.compute_outputs(embedding, emotion.logits(embedding))
            output_count = len(emotion.classes) if adapter.task == "emotion" else 1 + len(adapter.new_classes)
            if delta.shape != (1, output_count) or not np.isfinite(delta + in_domain_weight).all():
                raise ValueError(f"{adapter.task!r} must have {output_count} finite outputs, got {delta}.")


def _make_adapters_field(path: str) -> Any:
    return field(default=(), metadata=stored_as(path))


@dataclass(frozen=True)
class _LegacyModelFile:
    """The file format of embedding `whisper-small-7/1`, which held the adapters inside a copy of every head."""

    vector_version: str
    emotion: tuple[Adapter, ...] = _make_adapters_field("emotion/corrections")
    valence: tuple[Adapter, ...] = _make_adapters_field("emotion/valence")
    arousal: tuple[Adapter, ...] = _make_adapters_field("emotion/arousal")
    origin: tuple[Adapter, ...] = _make_adapters_field("spoof/synthetic/corrections")
    replay: tuple[Adapter, ...] = _make_adapters_field("spoof/replay/corrections")
    disguise: tuple[Adapter, ...] = _make_adapters_field("disguise/shifted/corrections")

    def to_model_file(self) -> ModelFile:
        tasks = [task_field.name for task_field in fields(self)[1:]]
        return ModelFile(
            tuple(
                TaskAdapter(task, self.vector_version, adapter)
                for task in tasks
                for adapter in getattr(self, task)
            )
        )
