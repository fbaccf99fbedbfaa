"""The folds of each split, from a clip table with the columns label, speaker, corpus, sex and age_group."""

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

from ser.experiments import ExperimentError
from ser.experiments.demographics import GROUPS, strip_corpus


class Fold(NamedTuple):
    """The row indices of the training and test clips."""

    train: np.ndarray
    test: np.ndarray


class SplitSettings(NamedTuple):
    folds: int
    seed: int
    train: str = ""
    test: str = ""


def _split_by_group(clips: pd.DataFrame, groups: pd.Series, plan: SplitSettings) -> Iterator[Fold]:
    if groups.nunique() <= plan.folds:
        splitter = LeaveOneGroupOut()
    elif clips.label.value_counts().max() < plan.folds:
        raise ExperimentError(f"No class has enough clips for {plan.folds} folds. Choose fewer folds.")
    else:
        splitter = StratifiedGroupKFold(plan.folds, shuffle=True, random_state=plan.seed)
    with warnings.catch_warnings(action="ignore"):
        folds = list(splitter.split(clips, clips.label.factorize()[0], groups.factorize()[0]))
    yield from (Fold(*fold) for fold in folds if len(fold[1]))


def _split_by_speaker(clips: pd.DataFrame, plan: SplitSettings) -> Iterator[Fold]:
    if (names := strip_corpus(clips.speaker)).nunique() < 2:
        raise ExperimentError(
            "A split by speaker needs clips of at least two named speakers. "
            "Add a speaker column to labels.csv, or choose the random split."
        )
    return _split_by_group(clips, names, plan)


def _assign_stratified_folds(
    clips: pd.DataFrame, strata: list[str], fold_count: int, seed: int
) -> np.ndarray:
    """Return a fold index for each row, assigned round-robin within each stratum. Duplicates share a fold."""
    shuffled = (
        clips.drop_duplicates("sha256").sample(frac=1, random_state=seed).sort_values(strata, kind="stable")
    )
    return np.asarray(clips.sha256.map(pd.Series(np.arange(len(shuffled)) % fold_count, shuffled.sha256)))


def _split_at_random(clips: pd.DataFrame, plan: SplitSettings) -> Iterator[Fold]:
    fold_indices = _assign_stratified_folds(clips, ["label"], plan.folds, plan.seed)
    for fold_index in np.unique(fold_indices):
        yield Fold(np.flatnonzero(fold_indices != fold_index), np.flatnonzero(fold_indices == fold_index))


def _split_speaker_dependent(clips: pd.DataFrame, plan: SplitSettings) -> Iterator[Fold]:
    halves = _assign_stratified_folds(clips, ["speaker", "label"], 2, plan.seed)
    for train, test in _split_by_speaker(clips, plan):
        for half in np.unique(halves[test]):
            yield Fold(np.union1d(train, test[halves[test] != half]), test[halves[test] == half])


def _build_transfer_fold(clips: pd.DataFrame, source: pd.Series, target: pd.Series, name: str) -> Fold:
    """Return a fold from `source` to `target` on their shared classes, with no test speaker in training."""
    if not target.any():
        raise ExperimentError(f"No labelled clip belongs to {name}, so there is nothing to test on.")
    source = source & ~target & ~clips.speaker.isin(set(clips.speaker[target]) - {""})
    shared = clips.label.isin(set(clips.label[source]) & set(clips.label[target]))
    if clips.label[shared].nunique() < 2:
        raise ExperimentError(
            f"To test on {name}, other speakers must be left to train on, with at least two of the same classes."
        )
    return Fold(np.flatnonzero(source & shared), np.flatnonzero(target & shared))


def _split_across_corpora(clips: pd.DataFrame, plan: SplitSettings) -> Iterator[Fold]:
    if clips.corpus.nunique() < 2:
        raise ExperimentError("A split across corpora needs at least two corpora with labels.")
    for corpus in [plan.test] if plan.test else sorted(clips.corpus.unique()):
        yield _build_transfer_fold(clips, clips.corpus != corpus, clips.corpus == corpus, corpus)


def _split_across_groups(clips: pd.DataFrame, plan: SplitSettings) -> Iterator[Fold]:
    def select_members(group: str) -> pd.Series:
        column, values = GROUPS[group]
        is_member = clips[column].isin(values)
        if not is_member.any():
            raise ExperimentError(
                f"No labelled clip is known to be in the group {group}. "
                f"Import a corpus that has some, with their {column.removesuffix('_group')} in labels.csv."
            )
        return is_member

    target = select_members(plan.test)
    yield _build_transfer_fold(
        clips, select_members(plan.train) if plan.train else ~target, target, f"the group {plan.test}"
    )


FOLD_GENERATORS: dict[str, Callable[[pd.DataFrame, SplitSettings], Iterator[Fold]]] = {
    "speaker": _split_by_speaker,
    "corpus": _split_across_corpora,
    "group": _split_across_groups,
    "own-voice": _split_speaker_dependent,
    "random": _split_at_random,
}
