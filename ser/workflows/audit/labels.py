"""Finding the labels that the rest of their corpus contradicts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ser.array_types import Float32Array
from ser.corpora.clip_metadata import casefold_text, select_extra_labels
from ser.learning import label_errors
from ser.learning.labels import MAX_ANSWER_COUNT, parse_column_labels
from ser.learning.training_set import Ids
from ser.models.bundle import ModelBundle
from ser.models.layout import EmbeddingLayout
from ser.models.question_head import CHOICE_PREFIX, UNSURE
from ser.workflows.audit.measurements import MeasuredCorpus
from ser.workflows.audit.results import Finding
from ser.workflows.evaluation.analyzed_corpus import LabelledClip, resolve_columns

_DEFAULT_COLUMNS = ("emotion", "origin", "disguise")
# These are learnt from the encoder that keeps the artifacts of synthesis, and all others from that of emotion.
_SYNTHESIS_COLUMNS = ("origin", "disguise", "generator")
_MAX_LISTED_PROBABILITY = 0.5


def select_label_columns(clips: Sequence[LabelledClip], learn: Collection[str] | None) -> list[str]:
    """Return the columns that `learn` names, or by default those of categories that `train` learns."""
    if (columns := resolve_columns(learn, clips)) is not None:
        return list(dict.fromkeys(columns))
    tasks = parse_column_labels(enumerate(select_extra_labels(clip.labels) for clip in clips))
    questions = [task.removeprefix(CHOICE_PREFIX) for task in tasks if task.startswith(CHOICE_PREFIX)]
    return [
        column
        for column in (*_DEFAULT_COLUMNS, *questions)
        if len({_get_class(clip, column) for clip in clips} - {""}) > 1
    ]


def get_embedding_group(column: str) -> str:
    """Return the layout's group from whose encoder the labels in `column` are learnt."""
    return "synthesis" if column in _SYNTHESIS_COLUMNS else "emotion"


def _get_class(clip: LabelledClip, column: str) -> str:
    value = casefold_text(clip.labels.get(column, ""))
    return "" if value == UNSURE else value


def find_label_errors(
    corpus: MeasuredCorpus, columns: Sequence[str], bundle: ModelBundle
) -> tuple[list[Finding], list[str]]:
    """Return the findings in `columns`, and a note on each column with labels that cannot be checked."""
    findings: list[Finding] = []
    notes = []
    for column in columns:
        indices = np.array(
            [index for index in corpus.encoded_indices if _get_class(corpus.clips[index], column)]
        )
        class_count = len({_get_class(corpus.clips[index], column) for index in indices})
        if not 2 <= class_count <= MAX_ANSWER_COUNT:
            notes.append(
                f"The column {column} is not checked: it needs 2 to {MAX_ANSWER_COUNT} different labels "
                f"on clips with speech, and has {class_count:,}."
            )
            continue
        speaker_ids = [casefold_text(corpus.clips[index].labels.get("speaker", "")) for index in indices]
        speakers = pd.factorize(np.array(speaker_ids, object))[0]
        unchecked_count = 0
        for rows in label_errors.split_into_blocks(speakers):
            block = indices[rows].tolist()
            labels, _ = pd.factorize(
                np.array([_get_class(corpus.clips[index], column) for index in block], object)
            )
            embeddings = corpus.read_embeddings(block)
            logits = None if column in _SYNTHESIS_COLUMNS else bundle.heads.emotion.logits(embeddings)
            kernels = label_errors.compute_kernels(
                embeddings, _select_encoder_columns(bundle.layout, column), speakers[rows], logits
            )
            probabilities = label_errors.predict_held_out(
                kernels, labels, _find_duplicate_rows(corpus, block)
            )
            if probabilities is None:
                unchecked_count += len(block)
            else:
                findings += _iter_findings(
                    [corpus.clips[index] for index in block], column, labels, probabilities
                )
        if unchecked_count:
            notes.append(
                f"The column {column} is not checked in {unchecked_count:,} clips: "
                "their audio predicts it no better than chance, or there are too few of them."
            )
    return findings, notes


def _select_encoder_columns(layout: EmbeddingLayout, column: str) -> np.ndarray:
    """Return the indices of all pooled layers of the encoder for the label column `column`."""
    encoder_ids = dict(layout.get_layers(get_embedding_group(column)))
    return layout.select_columns(
        *(layers for layers in layout.pooled_layers if layers.encoder_id in encoder_ids)
    )


def _find_duplicate_rows(corpus: MeasuredCorpus, block: Sequence[int]) -> list[Ids]:
    """Return the positions in `block` of each group of duplicates that has several clips there."""
    row_by_index = {index: row for row, index in enumerate(block)}
    groups = (
        [row_by_index[index] for index in group.indices if index in row_by_index]
        for group in corpus.duplicates
    )
    return [np.array(rows) for rows in groups if len(rows) > 1]


def _iter_findings(
    clips: Sequence[LabelledClip], column: str, labels: Ids, probabilities: Float32Array
) -> Iterator[Finding]:
    spellings: Mapping[int, Counter[str]] = defaultdict(Counter)
    for clip, label in zip(clips, labels.tolist(), strict=True):
        spellings[label][clip.labels[column]] += 1
    is_label = labels[:, None] == np.arange(probabilities.shape[1])
    label_probabilities = probabilities[is_label]
    scores = label_errors.compute_error_probabilities(label_probabilities, probabilities.shape[1])
    alternatives = np.where(is_label, -1, probabilities).argmax(axis=1)
    for row in np.flatnonzero(label_probabilities < _MAX_LISTED_PROBABILITY).tolist():
        value = clips[row].labels[column]
        [(suggestion, _)] = spellings[alternatives[row]].most_common(1)
        description = f"Its {column} is {value}, and it sounds more like {suggestion}."
        if probabilities[row].argmax() == labels[row]:
            description = f"Its {column} is {value}, and it could be {suggestion}."
        yield Finding.from_clips(
            "label", [clips[row]], scores[row], description, column=column, label=value, suggestion=suggestion
        )
