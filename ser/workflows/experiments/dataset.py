"""The clips that a recipe names, with their labels and features."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from db import clips as stored
from ser.corpora.clip_metadata import labels_to_metadata
from ser.corpora.labelled_files import iter_labelled_clips, read_corpus
from ser.corpora.sources import CorpusError, open_corpus_files
from ser.errors import AudioError, EarmarkError
from ser.experiments import ExperimentError
from ser.experiments.demographics import build_speaker_id, parse_age_group
from ser.experiments.evaluate import build_records, plan_folds, select_labelled_clips
from ser.experiments.folds import Fold
from ser.experiments.recipe import Recipe
from ser.experiments.tasks import NATURAL
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.workflows.library.duplicates import find_duplicate_files
from ser.workflows.library.feature_cache import AudioFile, get_or_compute_features, to_audio_file
from ser.workflows.store.transactions import read_transaction

_NOT_DISGUISED = ("none", "no", "false", "0")
_MAX_NOTES = 5


@dataclass(frozen=True)
class Dataset:
    clips: pd.DataFrame
    folds: list[Fold]
    training: np.ndarray
    testing: np.ndarray
    notes: list[str]

    @property
    def fingerprint(self) -> str:
        """A hash of the audio, labels and speaker grouping, which is the same for stored clips and a directory."""
        speaker_codes = self.clips.speaker.factorize()[0].astype(str)
        lines = self.clips.sha256 + " " + self.clips.label + " " + speaker_codes
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def list_corpus_names() -> list[str]:
    """Return the names of the stored corpora, those with emotion labels first."""
    with read_transaction() as session:
        return [name for name, *_ in sorted(stored.summarize_corpora(session), key=lambda row: not row[2])]


def load_dataset(recipe: Recipe, progress: ProgressCallback = ignore_progress) -> Dataset:
    with _open_clips(recipe) as (all_clips, problems):
        clips, notes = select_labelled_clips(all_clips, recipe)
        # An impossible split is rejected before the slow feature extraction.
        plan_folds(clips, recipe)
        duplicate_hashes = _find_duplicate_hashes(clips, progress)
        training = _extract_features(clips, recipe, False, progress)
        if recipe.condition == "clean" or recipe.matched:
            testing = training
        else:
            testing = _extract_features(clips, recipe, True, progress)
    failures = [str(result) for result in training if isinstance(result, EarmarkError)]
    usable = [
        isinstance(train_result, list) and isinstance(test_result, list)
        for train_result, test_result in zip(training, testing, strict=True)
    ]
    if not any(usable):
        raise ExperimentError(f"None of the clips can be read. {' '.join(failures[:1])}")
    problems = list(dict.fromkeys(problems + failures))
    notes += [f"Left out: {problem}" for problem in problems[:_MAX_NOTES]]
    if len(problems) > _MAX_NOTES:
        notes.append(f"And {len(problems) - _MAX_NOTES:,} more like these.")
    clips = clips[usable].reset_index(drop=True)
    train_records = _build_usable_records(recipe, training, usable)
    test_records = train_records if testing is training else _build_usable_records(recipe, testing, usable)
    if duplicate_hashes:
        notes.append(
            f"Recordings with several copies: {len(duplicate_hashes):,}. No fold trains on a copy of a test clip."
        )
    rows_by_hash = clips.groupby("sha256").indices
    duplicate_rows = [
        [row for sha256 in hashes for row in rows_by_hash.get(sha256, ())] for hashes in duplicate_hashes
    ]
    return Dataset(clips, plan_folds(clips, recipe, duplicate_rows), train_records, test_records, notes)


def _find_duplicate_hashes(clips: pd.DataFrame, progress: ProgressCallback) -> list[list[str]]:
    """Return the hashes of each group of files that are copies of one recording."""
    sources = list(clips.drop_duplicates("sha256").source)
    groups = find_duplicate_files(sources, progress)
    return [[sources[index].sha256 for index in group.indices] for group in groups]


def _build_usable_records(recipe: Recipe, results: list[Any], usable: list[bool]) -> np.ndarray:
    usable_results = [views for views, is_usable in zip(results, usable, strict=True) if is_usable]
    return build_records(dict(zip(recipe.get_views(), zip(*usable_results, strict=True), strict=True)))


def _extract_features(
    clips: pd.DataFrame, recipe: Recipe, testing: bool, progress: ProgressCallback
) -> list[Any]:
    results: dict[int, Any] = {}

    def report_progress(group_size: int, group_progress: Progress) -> None:
        stage = "Measuring the test clips" if testing else "Measuring the clips"
        progress(Progress(len(results) + group_size * group_progress, len(clips), stage))

    for semitones, group in clips.groupby("semitones"):
        preprocessing = recipe.build_preprocessing(testing=testing, semitones=int(semitones))
        group_results = get_or_compute_features(
            list(group.source),
            list(recipe.get_views().values()),
            preprocessing,
            partial(report_progress, len(group)),
            allow_processes=True,
        )
        results.update(zip(group.index, group_results, strict=True))
    return [results[row] for row in clips.index]


@contextmanager
def _open_clips(recipe: Recipe) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Yield a table with one row for each distinct recording, and the error messages of unreadable files."""
    rows = _read_stored_rows(recipe)
    problems: list[str] = []
    with ExitStack() as stack:
        for directory, corpus in zip(recipe.folders, recipe.data_names[len(recipe.corpora) :], strict=True):
            files = stack.enter_context(open_corpus_files(Path(directory)))
            corpus_labels = read_corpus(files)
            problems += corpus_labels.failures
            for path, labels, file in iter_labelled_clips(files, corpus_labels):
                read = partial(_read_audio_bytes, file)
                metadata = labels_to_metadata(labels)
                try:
                    source = AudioFile(hashlib.sha256(read()).hexdigest(), path, read)
                except AudioError as error:
                    problems.append(str(error))
                else:
                    rows.append(_build_row(source, corpus, metadata) | {"folder": directory})
        if not rows:
            raise ExperimentError(f"None of the clips can be read. {problems[0]}")
        yield pd.DataFrame(rows).drop_duplicates("sha256"), problems


def _read_audio_bytes(read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except CorpusError as error:
        raise AudioError(str(error)) from error


def _read_stored_rows(recipe: Recipe) -> list[dict[str, Any]]:
    with read_transaction() as session:
        approved_clips = stored.list_approved_clips(session, recipe.corpora)
    if missing := set(recipe.corpora) - {clip.corpus for clip in approved_clips}:
        raise ExperimentError(
            f"The store has no corpus named {min(missing)}. Import it with `earmark corpus add`."
        )
    rows = [_build_row(to_audio_file(clip), clip.corpus, clip) for clip in approved_clips]
    if recipe.task == "emotion" and rows:
        from ser.workflows.labels.clip_labels import read_emotion_consensus, resolve_label

        consensus = read_emotion_consensus()
        for row in rows:
            row["emotion"] = resolve_label(row["emotion"], consensus.get(row["source"].clip_id)) or ""
    return rows


def _build_row(source: AudioFile, corpus: str, metadata: Any) -> dict[str, Any]:
    return {
        "source": source,
        "sha256": source.sha256,
        "corpus": corpus,
        "folder": "",
        "speaker": build_speaker_id(metadata.speaker, corpus),
        "sex": metadata.sex or "",
        "age_group": parse_age_group(metadata.age),
        "emotion": metadata.emotion or "",
        "origin": metadata.origin or "",
        "disguise": NATURAL if metadata.disguise in _NOT_DISGUISED else metadata.disguise or "",
    }
