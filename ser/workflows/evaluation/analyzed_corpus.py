"""Runs `analyze`'s pipeline on labelled clips, and scores the results against the labels."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import pandas as pd

from ser.analysis import Analysis, analyze_recording
from ser.audio.batch import process_sources
from ser.corpora.clip_metadata import Labels, casefold_text
from ser.corpora.sources import CorpusError
from ser.corpora.vocabulary import find_standard_column
from ser.errors import AudioError
from ser.experiments.demographics import build_speaker_id
from ser.models.bundle import ModelBundle
from ser.runtime.progress import Progress, ProgressCallback
from ser.workflows.evaluation.heads import ScoredHead, list_scored_heads
from ser.workflows.evaluation.metrics import score_head
from ser.workflows.evaluation.results import Evaluation
from ser.workflows.evaluation.training_overlap import TrainingData, describe_training_overlap

_UNKNOWN_VALUE = "unknown"


@dataclass(eq=False)
class LabelledClip:
    """A clip to score. The keys of `labels` are case-folded. `sha256` may be set once its file has been read."""

    name: str
    labels: Labels
    sha256: str = ""
    clip_id: int | None = None


@dataclass(frozen=True)
class AnalyzedCorpus:
    """The analyses of a corpus's clips, which can be scored again with other breakdowns."""

    name: str
    clips: list[LabelledClip]
    analyses: list[Analysis]
    heads: list[ScoredHead]
    training_data: TrainingData
    skipped: tuple[str, ...]
    notes: tuple[str, ...]

    def score(self, by: Collection[str] = ()) -> Evaluation:
        """Return every head's scores, with a breakdown by each column in `by`."""
        columns = {name: resolve_column(name, self.clips) for name in by}
        scores: dict[str, Any] = {"answers": {}}
        notes = list(self.notes)
        for head in self.heads:
            table = self._build_table(head)
            if table.empty:
                continue
            clips = [self.clips[index] for index in table.index]
            breakdowns = {
                name: pd.Series([clip.labels.get(column) or _UNKNOWN_VALUE for clip in clips], table.index)
                for name, column in columns.items()
            }
            overlap = describe_training_overlap(
                head,
                self.training_data,
                self.name,
                # An export numbers its files, and has their names in this column.
                [clip.labels.get("original_name", clip.name) for clip in clips],
                [clip.sha256 for clip in clips],
                set(table.speaker) - {""},
            )
            target = scores["answers"] if head.is_question else scores
            target[head.name] = score_head(head, table, breakdowns, overlap)
            if head.classes and (unknown_labels := sorted(set(table.label) - set(head.classes))):
                notes.append(
                    f"The {head.name} head has no class {', '.join(unknown_labels)}, so those clips count as wrong."
                )
        first = self.analyses[0]
        return Evaluation(
            self.name, first.model, first.base, len(self.clips), self.skipped, tuple(notes), **scores
        )

    def _build_table(self, head: ScoredHead) -> pd.DataFrame:
        """Return the table that `score_head` takes, indexed by position in `clips`."""
        rows = {
            index: (
                clip.name,
                clip.clip_id,
                build_speaker_id(clip.labels.get("speaker"), self.name),
                label,
                *head.read_prediction(analysis),
            )
            for index, (clip, analysis) in enumerate(zip(self.clips, self.analyses, strict=True))
            if (label := head.read_label(clip.labels)) is not None
        }
        columns = ["file", "clip_id", "speaker", "label", "prediction", "score", "is_unsure"]
        return pd.DataFrame(list(rows.values()), list(rows), columns)


def casefold_columns(labels: Labels) -> Labels:
    return {casefold_text(column): value for column, value in labels.items()}


def list_columns(clips: Iterable[LabelledClip]) -> list[str]:
    return sorted({column for clip in clips for column in clip.labels})


def resolve_column(name: str, clips: Iterable[LabelledClip]) -> str:
    """Return the label column that `name` refers to, such as "sex" for "Gender". Raises `CorpusError` if none."""
    columns = list_columns(clips)
    for candidate in (casefold_text(name), find_standard_column(name)):
        if candidate and candidate in columns:
            return candidate
    raise CorpusError(f"The labels have no column {name}. They have: {', '.join(columns) or 'none'}.")


def to_column_list(columns: Collection[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def resolve_columns(names: Collection[str] | None, clips: Sequence[LabelledClip]) -> list[str] | None:
    """Return `resolve_column` of each of `names`, or None, which stands for the default columns."""
    return None if names is None else [resolve_column(name, clips) for name in to_column_list(names)]


def analyze_clips(
    name: str,
    clips: Sequence[LabelledClip],
    iter_sources: Callable[[Sequence[LabelledClip]], Iterable[tuple[str, bytes] | AudioError]],
    bundle: ModelBundle,
    training_data: TrainingData,
    progress: ProgressCallback,
    columns: Collection[str] | None = None,
) -> AnalyzedCorpus:
    """Analyze those of `clips` that have a label for a head of `bundle`, or for one that reads one of `columns`.

    `iter_sources` yields the name and the file, or an error, for each clip that it is given.
    """
    heads = [head for head in list_scored_heads(bundle.heads, columns) if _has_labels(head, clips)]
    labelled_clips = [
        clip for clip in clips if any(head.read_label(clip.labels) is not None for head in heads)
    ]
    if not labelled_clips:
        scored_columns = dict.fromkeys(head.column for head in list_scored_heads(bundle.heads))
        raise CorpusError(
            f"No clip of {name} has a label to score. This model is scored against: {', '.join(scored_columns)}."
        )
    voices_by_clip = {}
    skipped = []
    results = process_sources(partial(analyze_recording, bundle=bundle), iter_sources(labelled_clips))
    for completed_count, (clip, result) in enumerate(zip(labelled_clips, results, strict=True), 1):
        if isinstance(result, AudioError):
            skipped.append(str(result))
        else:
            voices_by_clip[clip] = result
        progress(Progress(completed_count, len(labelled_clips)))
    if not voices_by_clip:
        raise CorpusError(f"None of the labelled clips of {name} can be analyzed. {skipped[0]}")
    counts_by_note = {
        "Left out for having no label to score": len(clips) - len(labelled_clips),
        "Left out because they cannot be analyzed": len(skipped),
        "With several voices, of which the one that speaks most is scored": sum(
            len(voices) > 1 for voices in voices_by_clip.values()
        ),
        "Without a speaker, which can make the intervals too narrow": sum(
            "speaker" not in clip.labels for clip in voices_by_clip
        ),
    }
    notes = tuple(
        f"{note}: {count:,} of {len(clips):,} clips." for note, count in counts_by_note.items() if count
    )
    analyses = [max(voices, key=attrgetter("speech_s")) for voices in voices_by_clip.values()]
    return AnalyzedCorpus(name, list(voices_by_clip), analyses, heads, training_data, tuple(skipped), notes)


def _has_labels(head: ScoredHead, clips: Iterable[LabelledClip]) -> bool:
    labels = {head.read_label(clip.labels) for clip in clips} - {None}
    # Natural clips alone are scored by the spoof head, whose confusion matrix shows any taken for replays.
    return head.classes[1] in labels if head.name == "replay" else bool(labels)
