"""Finding, editing and publishing stored clips."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from db import clips
from db.tables import Clip
from ser.analysis.proposals import OVERLAP_COLUMN
from ser.corpora.clip_metadata import METADATA_COLUMNS, metadata_to_labels
from ser.corpora.sources import CorpusError
from ser.corpora.vocabulary import describe_ambiguity, parse_metadata
from ser.errors import AudioError, EarmarkError
from ser.models.bundle import ModelBundle
from ser.models.scorers import sigmoid
from ser.workflows.labels.clip_labels import Consensus, read_emotion_consensus, resolve_label
from ser.workflows.library.clips import iter_stored_embeddings, read_playback_wav
from ser.workflows.library.relabelling import get_clip_labels, set_labels
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.store.transactions import read_transaction, write_transaction

SORT_ORDERS = ("Newest first", "Model least sure", "Name")
MAX_PUBLISHED = 24
_SEARCH_COLUMNS = ("name", "corpus", "speaker", "language", "origin", "generator", "disguise")
_TABLE_COLUMNS = (
    "id",
    "name",
    "corpus",
    "contributed",
    "approved",
    "published",
    "duration_s",
    *METADATA_COLUMNS,
)
_DERIVED_COLUMNS = (
    "label",
    "consensus",
    "transcript",
    "overlap",
    "guess",
    "confidence",
    "synthetic",
    "shifted",
)
_OVERLAP_TEXT = "overlapped"
_confidence_lock = threading.Lock()


@dataclass(frozen=True)
class ClipMatches:
    """The clips that match a search, in order. `digest` differs for any other set of clips."""

    count: int
    digest: int
    read_ids: Callable[[slice], Sequence[int]]

    @classmethod
    def from_ids(cls, clip_ids: Sequence[int]) -> ClipMatches:
        return cls(len(clip_ids), hash(tuple(clip_ids)), clip_ids.__getitem__)

    def read_all_ids(self) -> Sequence[int]:
        return self.read_ids(slice(None))

    def read_table(self, rows: slice = slice(None)) -> pd.DataFrame:
        """Return the columns, labels and predictions of the clips at `rows`. Unknown values are None."""
        clip_ids = self.read_ids(rows)
        consensus = read_emotion_consensus(clip_ids)
        predictions = _predict_clips(load_active_bundle(), clip_ids)
        with read_transaction() as session:
            records = {
                clip.id: (
                    *(getattr(clip, name) for name in _TABLE_COLUMNS),
                    _resolve_clip_label(clip, consensus),
                    consensus.get(clip.id),
                    clip.extra.get("transcript") or None,
                    _OVERLAP_TEXT if clip.extra.get(OVERLAP_COLUMN) == "yes" else None,
                    *predictions.get(clip.id, [None] * 4),
                )
                for clip in clips.iter_clips(session, clip_ids)
            }
        return pd.DataFrame(
            [records[clip_id] for clip_id in clip_ids if clip_id in records],
            columns=[*_TABLE_COLUMNS, *_DERIVED_COLUMNS],
            dtype=object,
        )


def find_clips(
    search: str = "", corpora: Sequence[str] = (), emotions: Sequence[str] = (), order: str = "Newest first"
) -> ClipMatches:
    """Return the clips that have every word of `search`. Only the columns that the arguments need are read."""
    words = search.casefold().split()
    if not words and not emotions and order == "Newest first":
        return _find_newest_clips(corpora)
    names = ["id"]
    if words:
        names += _SEARCH_COLUMNS
    elif order == "Name":
        names.append("name")
    if words or emotions:
        names += ["emotion", "approved"]
    if order == "Model least sure":
        names.append("sha256")
    with read_transaction() as session:
        rows = clips.read_clip_columns(session, names, corpora)
        transcripts = clips.read_extra_column(session, "transcript") if words else {}
        overlaps = clips.read_extra_column(session, OVERLAP_COLUMN) if words else {}
    consensus = read_emotion_consensus() if words or emotions else {}

    def has_words(row: Any) -> bool:
        values = (
            *row[1 : 1 + len(_SEARCH_COLUMNS)],
            _resolve_clip_label(row, consensus),
            transcripts.get(row.id),
            _OVERLAP_TEXT if overlaps.get(row.id) == "yes" else None,
        )
        text = " ".join(filter(None, values)).casefold()
        return all(word in text for word in words)

    if emotions:
        rows = [row for row in rows if _resolve_clip_label(row, consensus) in emotions]
    if words:
        rows = list(filter(has_words, rows))
    if order == "Newest first":
        rows = rows[::-1]
    elif order == "Name":
        rows = sorted(rows, key=attrgetter("name"))
    else:
        confidences = _predict_confidences(load_active_bundle(), {row.id: row.sha256 for row in rows})
        rows = sorted(rows, key=lambda row: confidences.get(row.sha256, np.inf))
    return ClipMatches.from_ids([row[0] for row in rows])


def _find_newest_clips(corpora: Sequence[str]) -> ClipMatches:
    """Return the clips that `corpora` hold now, newest first. Their ids are read on demand."""
    with read_transaction() as session:
        count = clips.count_clips(session, corpora)
        max_id = max(clips.list_newest_clip_ids(session, corpora, range(1)), default=0)

    def read_ids(rows: slice) -> Sequence[int]:
        with read_transaction() as session:
            return clips.list_newest_clip_ids(session, corpora, range(count)[rows], max_id)

    # Ids are never reused, so an added clip raises `max_id`, and a deletion alone lowers `count`.
    return ClipMatches(count, hash((tuple(corpora), count, max_id)), read_ids)


def _resolve_clip_label(clip: Any, consensus: Mapping[int, Consensus]) -> str | None:
    return resolve_label(clip.emotion, consensus.get(clip.id)) if clip.approved else None


def _predict_clips(
    bundle: ModelBundle, clip_ids: Sequence[int]
) -> dict[int, tuple[str, float, float, float]]:
    """Return the likeliest emotion, its probability, and the synthetic and pitch shift scores, by clip id.

    Clips without an embedding are omitted.
    """
    predictions: dict[int, tuple[str, float, float, float]] = {}
    for batch_ids, embeddings in iter_stored_embeddings(clip_ids):
        probabilities = bundle.heads.emotion.predict_probabilities(embeddings)
        detector_scores = bundle.heads.detector(embeddings)
        values = zip(
            [bundle.heads.emotion.classes[index] for index in probabilities.argmax(axis=1)],
            probabilities.max(axis=1).tolist(),
            sigmoid(detector_scores.synthetic).tolist(),
            sigmoid(detector_scores.shifted).tolist(),
            strict=True,
        )
        predictions.update(zip(batch_ids, values, strict=True))
    return predictions


@lru_cache(maxsize=1)
def _get_confidence_cache(_bundle: ModelBundle) -> dict[str, float]:
    """Return the bundle's cache. Its keys are clip hashes, which identify the audio in any store."""
    return {}


def _predict_confidences(bundle: ModelBundle, hashes: Mapping[int, str]) -> Mapping[str, float]:
    """Return the probability of the likeliest emotion by hash, for at least those of `hashes` with an embedding."""
    with _confidence_lock:
        confidences = _get_confidence_cache(bundle)
        for clip_ids, embeddings in iter_stored_embeddings(
            [clip_id for clip_id, sha256 in hashes.items() if sha256 not in confidences]
        ):
            values = bundle.heads.emotion.predict_probabilities(embeddings).max(axis=1).tolist()
            confidences.update(zip(map(hashes.__getitem__, clip_ids), values, strict=True))
    return confidences


def edit_clip(clip_id: int, values: Mapping[str, str], *, published: bool = False) -> None:
    """Replace a clip's metadata with `values`. A blank or omitted field becomes unknown."""
    metadata = parse_metadata(values, "This clip")
    with write_transaction() as session:
        clip = session.get(Clip, clip_id)
        if clip is None:
            raise AudioError("This clip has been deleted.")
        if published and clip.contributed:
            raise EarmarkError("Only imported clips can be examples. This one was given for labelling.")
        if published and not clip.published and len(clips.list_published_clips(session)) >= MAX_PUBLISHED:
            raise EarmarkError(f"There are {MAX_PUBLISHED} examples already. Withdraw one first.")
        set_labels(clip, clip.extra | metadata_to_labels(metadata))
        clip.published = published


def set_metadata_column(clip_ids: Sequence[int], column: str, value: str) -> None:
    """Set the metadata `column` to `value` in each clip. A blank `value` means unknown."""
    if column == "emotion" and value.strip() and (problem := describe_ambiguity(value.strip())):
        raise CorpusError(
            f"“{value.strip()}” is {problem}, so nothing was changed. To keep such a word, edit each clip."
        )
    new_labels = metadata_to_labels(parse_metadata({column: value}, "This"))
    with write_transaction() as session:
        for clip in clips.iter_clips(session, clip_ids):
            other_labels = {name: label for name, label in get_clip_labels(clip).items() if name != column}
            set_labels(clip, other_labels | new_labels)


def find_overridden_emotions(clip_ids: Sequence[int]) -> list[Consensus]:
    """Return the consensus of each of these clips whose label is not its own emotion."""
    consensus = read_emotion_consensus(clip_ids)
    with read_transaction() as session:
        decided = clips.iter_clips(session, [clip_id for clip_id in clip_ids if clip_id in consensus])
        return [consensus[clip.id] for clip in decided if consensus[clip.id].label != clip.emotion]


def list_published_examples() -> dict[str, int]:
    """Return the id of each published clip, by title."""
    with read_transaction() as session:
        return {
            f"{(clip.emotion or 'A clip').capitalize()}, from {clip.corpus} ({clip.id})": clip.id
            for clip in clips.list_published_clips(session)
        }


def resolve_example_title(title: str) -> str:
    """Return the current title of the example that a link calls `title`.

    Only the id at the end of a title survives a change of label or corpus name.
    """
    id_suffix = f"({title.rpartition('(')[2]}"
    return next(
        (candidate for candidate in list_published_examples() if candidate.endswith(id_suffix)), title
    )


def read_published_audio(title: str) -> bytes:
    if (clip_id := list_published_examples().get(title)) is None:
        raise AudioError("This example has been withdrawn. Pick another.")
    return read_playback_wav(clip_id)
