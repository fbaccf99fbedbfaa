"""Selection of the clip pairs of a study, from labels by clip id. A clip is the first of at most one pair."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise

from ser.corpora.clip_metadata import Labels, casefold_text
from ser.corpora.vocabulary import find_standard_column
from ser.crowd.questions import StudyError

DIRECTORY_COLUMN = "folder"
FILE_NAME_COLUMN = "file name"
# Candidate columns for a clip's system and for its spoken content, in order of preference.
SYSTEM_COLUMNS = ("generator", "system", "condition", DIRECTORY_COLUMN, "corpus", "origin")
_CONTENT_COLUMNS = ("sentence", "utterance", "transcript", FILE_NAME_COLUMN)

LabelsByClip = Mapping[int, Labels]


def iter_speaker_pairs(clips: LabelsByClip) -> Iterator[tuple[int, int]]:
    """Yield a pair for each clip. Every second pair has one speaker, where the speaker labels allow that."""
    if len(clips) == 1:
        raise StudyError("A pair needs two clips. Add more.")
    by_speaker = _group_clip_ids(clips, "corpus", "speaker")
    by_corpus = _group_clip_ids(clips, "corpus")
    clip_ids = list(clips)
    used_pairs = set()
    for index, clip_id in enumerate(random.sample(clip_ids, len(clip_ids))):
        corpus = clips[clip_id]["corpus"]
        speaker = clips[clip_id].get("speaker")
        # Other speakers come from the same corpus if possible, or the recording channel would reveal the answer.
        same_speaker, same_corpus, any_corpus = (
            random.sample(pool, min(len(pool), 20))
            for pool in (by_speaker[corpus, speaker], by_corpus[corpus,], clip_ids)
        )
        other_speakers = [other_id for other_id in same_corpus if clips[other_id].get("speaker") != speaker]
        for other_id in chain(same_speaker if index % 2 else other_speakers, same_corpus, any_corpus):
            if other_id != clip_id and (other_id, clip_id) not in used_pairs:
                used_pairs.add((clip_id, other_id))
                yield clip_id, other_id
                break


def resolve_column_name(clips: LabelsByClip, name: str) -> str:
    """Return the stored name of the column `name`. Importing renames columns such as `gender` and `sentence`."""
    if any(casefold_text(name) in labels for labels in clips.values()):
        return casefold_text(name)
    return find_standard_column(name) or casefold_text(name)


def find_system_column(clips: LabelsByClip, requested: str = "") -> str:
    """Return the column `requested`, or else the first of `SYSTEM_COLUMNS` in which the clips differ."""
    for column in [resolve_column_name(clips, requested)] if requested else SYSTEM_COLUMNS:
        if len({labels.get(column) for labels in clips.values()} - {None}) > 1:
            return column
    raise StudyError(
        "A preference is between clips that differ in a column, "
        f"and these do not differ in {requested or 'generator'}. "
        "Name the column, give it in a labels.csv, or put each system's clips in a folder of its own."
    )


def index_systems(
    clips: LabelsByClip, pairs: Iterable[tuple[int, int]], requested: str = ""
) -> list[tuple[int, int]]:
    """Return the index of each clip's system, for each of `pairs`."""
    try:
        column = find_system_column(clips, requested)
    except StudyError:
        # The clips were relabelled or deleted after they were paired.
        return [(0, 1) for _ in pairs]
    indices = {value: index for index, (value,) in enumerate(_group_clip_ids(clips, column))}
    return [
        (indices[clips[first].get(column)], indices[clips[second].get(column)]) for first, second in pairs
    ]


def find_content_column(clips: LabelsByClip, system: str, requested: str = "") -> str | None:
    """Return the column `requested`, or else the first in which most clips match a clip of another system."""
    if requested:
        return resolve_column_name(clips, requested)
    for column in (candidate for candidate in _CONTENT_COLUMNS if candidate != system):
        groups = (ids for (value,), ids in _group_clip_ids(clips, column).items() if value)
        matched_count = sum(
            len(ids) for ids in groups if len({clips[clip_id].get(system) for clip_id in ids}) > 1
        )
        if matched_count > len(clips) / 2:
            return column
    return None


def build_preference_pairs(clips: LabelsByClip, system: str, content: str | None) -> list[tuple[int, int]]:
    """Pair the systems in a random cycle for each content. With up to three systems, that gives every pair."""
    pairs: list[tuple[int, int]] = []
    for (value,), ids in _group_clip_ids(clips, content or "").items():
        if value or not content:
            shuffled = {
                clip_id: clips[clip_id]
                for clip_id in random.sample(ids, len(ids))
                if system in clips[clip_id]
            }
            pairs += _iter_cycle_pairs(_group_clip_ids(shuffled, system).values())
    if not pairs:
        raise StudyError(f"No two clips have the same {content} and another {system}. Check those columns.")
    return pairs


def _iter_cycle_pairs(systems: Iterable[list[int]]) -> Iterator[tuple[int, int]]:
    """Yield the edges of random cycles with one clip per system, consuming the lists of clip ids in `systems`."""
    remaining = [ids for ids in systems if ids]
    while len(remaining) > 1:
        cycle = random.sample([ids.pop() for ids in remaining], len(remaining))
        if len(cycle) > 2:
            cycle.append(cycle[0])
        yield from pairwise(cycle)
        remaining = [ids for ids in remaining if ids]


def _group_clip_ids(clips: LabelsByClip, *columns: str) -> dict[tuple[str | None, ...], list[int]]:
    groups = defaultdict(list)
    for clip_id, labels in clips.items():
        groups[tuple(map(labels.get, columns))].append(clip_id)
    return groups
