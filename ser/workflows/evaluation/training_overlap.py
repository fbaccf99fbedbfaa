"""Finds out whether a head has learnt from the clips that it is scored on."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ser.models.model_file import ModelFile
from ser.workflows.evaluation.heads import ScoredHead
from ser.workflows.evaluation.pretrained_corpora import find_pretrained_corpora

_CONSEQUENCE = "Expect lower scores on new speakers."


@dataclass(frozen=True)
class TrainingData:
    """What is known of the data behind a model's adapters. Only a store records `hashes` and `speakers`, by task."""

    model_file: ModelFile
    hashes: Mapping[str, Collection[str]] = field(default_factory=dict)
    speakers: Mapping[str, Collection[str]] = field(default_factory=dict)


def describe_training_overlap(
    head: ScoredHead,
    training_data: TrainingData,
    corpus: str,
    files: Sequence[str],
    hashes: Sequence[str],
    speakers: Collection[str],
) -> str:
    """Return how the training data of `head` overlaps the clips of `corpus`, or "" if no overlap is found."""
    sentences = []
    adapter_corpora = [
        name
        for adapter in training_data.model_file.task_adapters
        if adapter.task == head.task
        for record in adapter.test_records
        for name in record.corpora
    ]
    training_hashes = training_data.hashes.get(head.task, ())
    if clip_count := sum(sha256 in training_hashes for sha256 in hashes):
        sentences.append(f"This model has learnt from {clip_count:,} of these {len(hashes):,} clips.")
    elif _normalize_name(corpus) in map(_normalize_name, adapter_corpora):
        sentences.append(f"This model has learnt from a corpus of the same name, {corpus}.")
    elif speaker_count := len(set(speakers).intersection(training_data.speakers.get(head.task, ()))):
        sentences.append(f"This model has learnt from other clips of {speaker_count:,} of these speakers.")
    if shared_names := find_pretrained_corpora(head.task, corpus, files, speakers):
        sentences.append(
            f"The shipped weights have learnt from {', '.join(shared_names)}, which this corpus matches by name."
        )
    return " ".join([*sentences, _CONSEQUENCE]) if sentences else ""


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold().removesuffix(".zip"))
