"""Groups the clips of a corpus that are copies of one recording, by their audio fingerprints."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from ser.array_types import Waveform
from ser.features.fingerprint import Fingerprint, compute_fingerprint
from ser.features.fingerprint_search import compare_frames, join_sorted, rank_candidates
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress

# A compressed `Fingerprint`, of about 2 kB a second.
type PackedFingerprint = NDArray[np.uint8]
# Cached fingerprints belong to one version: increment it when their values or their packing change.
PACKED_FINGERPRINT_VERSION = 1
_FRAME_DTYPE = np.dtype([("detail", "i1", 160), ("peaks", "u1", 2), ("peak_margins", "<f2")])

# Other takes of a sentence stay below this mean similarity.
_MIN_SIMILARITY = 0.58
# The overlap's share of the shorter clip's sound. A jingle or a word that two clips share makes no duplicate.
_MIN_COVERAGE = 0.5
# These two limits keep the time for each clip independent of the clip count, even if all clips share a hum.
_MAX_POSTINGS_PER_HASH = 8
_MAX_REJECTIONS = 4


@dataclass(frozen=True)
class DuplicateGroup:
    """The ascending `indices` of copies of one recording, and the lowest `similarity` that links them."""

    indices: tuple[int, ...]
    similarity: float


def compute_packed_fingerprint(waveform: Waveform) -> PackedFingerprint:
    fingerprint = compute_fingerprint([waveform])
    frames = np.empty(len(fingerprint.peaks), _FRAME_DTYPE)
    for name, values in vars(fingerprint).items():
        frames[name] = values
    return np.frombuffer(zlib.compress(frames.tobytes(), 1), np.uint8)


def _unpack_fingerprint(packed: PackedFingerprint) -> Fingerprint:
    frames = np.frombuffer(zlib.decompress(packed.tobytes()), _FRAME_DTYPE)
    return Fingerprint(frames["detail"], frames["peaks"], frames["peak_margins"].astype(np.float32))


def find_duplicate_groups(
    fingerprints: Sequence[PackedFingerprint | None], progress: ProgressCallback = ignore_progress
) -> list[DuplicateGroup]:
    """Return the groups of two or more copies. None stands for an unreadable clip, which is in no group."""
    packed_by_index = {index: packed for index, packed in enumerate(fingerprints) if packed is not None}
    groups = DisjointSet(packed_by_index)
    links = []
    # Equal fingerprints need no hashes, which a clip of under 0.6 s lacks.
    first_indices: dict[bytes, int] = {}
    for index, packed in packed_by_index.items():
        first_index = first_indices.setdefault(packed.tobytes(), index)
        if first_index != index and _unpack_fingerprint(packed).detail.any():
            groups.merge(first_index, index)
    distinct = {index: packed_by_index[index] for index in first_indices.values()}
    postings = _build_postings(distinct)
    sorted_hashes = postings[:, 0].copy()
    for completed_count, (index, packed) in enumerate(distinct.items(), 1):
        query = _unpack_fingerprint(packed)
        hashes = query.build_query_hashes()
        hits = postings[join_sorted(np.unique(hashes.values), sorted_hashes)[1]]
        rejection_count = 0
        for other_index, offset in rank_candidates(hashes, hits[hits[:, 1] != index]):
            if groups.connected(index, other_index):
                continue
            similarity = _compute_similarity(query, _unpack_fingerprint(distinct[other_index]), offset)
            if similarity >= _MIN_SIMILARITY:
                groups.merge(index, other_index)
                links.append((index, similarity))
            elif (rejection_count := rejection_count + 1) == _MAX_REJECTIONS:
                break
        progress(Progress(completed_count, len(distinct)))
    lowest = {groups[index]: similarity for index, similarity in sorted(links, key=lambda link: -link[1])}
    subsets = sorted(tuple(sorted(subset)) for subset in groups.subsets() if len(subset) > 1)
    return [DuplicateGroup(indices, lowest.get(groups[indices[0]], 1.0)) for indices in subsets]


def _build_postings(packed_by_index: dict[int, PackedFingerprint]) -> NDArray[np.int64]:
    """Return rows of hash, clip index and frame, sorted by hash. A frequent hash keeps only its first rows."""
    blocks = [np.zeros((0, 3), np.int64)]
    for index, packed in packed_by_index.items():
        hashes = _unpack_fingerprint(packed).select_index_hashes()
        blocks.append(np.column_stack([hashes.values, np.full(len(hashes.values), index), hashes.frames]))
    rows = np.concatenate(blocks)
    rows = rows[rows[:, 0].argsort(kind="stable")]
    ranks = np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
    return rows[ranks < _MAX_POSTINGS_PER_HASH]


def _compute_similarity(query: Fingerprint, reference: Fingerprint, offset: int) -> float:
    """Return the mean similarity over the whole overlap near `offset`, or 0 if it is below `_MIN_COVERAGE`."""
    levels = [np.linalg.norm(side.detail.astype(np.float32), axis=1) for side in (query, reference)]
    overlaps = slice(max(-offset, 0), len(levels[1]) - offset), slice(max(offset, 0), len(levels[0]) + offset)
    if not any(
        level[overlap].sum() > _MIN_COVERAGE * level.sum()
        for level, overlap in zip(levels, overlaps, strict=True)
    ):
        return 0.0
    comparisons = (compare_frames(query, reference.reference_detail, offset + shift) for shift in (-1, 0, 1))
    return max(
        float(similarities @ weights / weights.sum().clip(1)) for _, similarities, weights in comparisons
    )
