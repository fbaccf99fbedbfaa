"""Searches an index of audio fingerprints for the recordings that share audio with a query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.audio.spans import Span
from ser.features.fingerprint import (
    FRAME_SHIFT_S,
    LOUD_FRAME_NORM,
    REFERENCE_FRAME_STEP,
    Fingerprint,
    Hashes,
)

# A frame counts towards a match by how far its similarity exceeds this.
_FRAME_SIMILARITY_THRESHOLD = 0.3
# Evidence is that excess, summed over time. One second of loud, identical audio gives 0.7.
_MIN_EVIDENCE_S = 0.1
_MIN_SCORE = 0.52
# Two takes of a word or two can reach that score, so a match with less evidence than this needs a higher one.
_SHORT_MATCH_EVIDENCE_S = 0.25
_MIN_SHORT_MATCH_SCORE = 0.7
# Two takes can agree for a syllable, so the score includes this much audio on each side of the best span.
_CONTEXT_S = 0.5
# Silence or noise at the edge of a query hides the match there, so a span extends to an edge that is this near.
_MAX_EDGE_GAP_S = 3.0
# Candidates are checked in the order of their hash hits. The limit keeps the time independent of the index's size.
_MAX_CONSECUTIVE_REJECTIONS = 12
_MIN_REPEAT_LAG_S = 1.0
_MIN_REPEAT_VOTES = 4
_MAX_REPEAT_LAGS = 30


class FingerprintIndex(Protocol):
    """Holds `select_index_hashes()` and `reference_detail` of recordings that have integer ids."""

    def find_postings(self, hash_values: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return a row of hash, recording id and frame for each occurrence of the distinct `hash_values`."""

    def read_detail(self, reference_id: int) -> NDArray[np.int8]: ...


@dataclass(frozen=True)
class AudioMatch:
    """Audio that a query shares with the indexed recording `reference_id`.

    `score` is the spectrograms' similarity: near 1 for a clean copy, and at least 0.52.
    """

    reference_id: int
    score: float
    reference_span: Span
    query_span: Span


class MemoryIndex:
    """A `FingerprintIndex` in which a recording's id is its position in `fingerprints`."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        self._details = [fingerprint.reference_detail for fingerprint in fingerprints]
        postings = [np.zeros((0, 3), np.int64)]
        for reference_id, fingerprint in enumerate(fingerprints):
            hashes = fingerprint.select_index_hashes()
            ids = np.full(len(hashes.values), reference_id)
            postings.append(np.column_stack([hashes.values, ids, hashes.frames]))
        rows = np.concatenate(postings)
        self._postings = rows[rows[:, 0].argsort()]
        self._sorted_hashes = self._postings[:, 0].copy()

    def find_postings(self, hash_values: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._postings[join_sorted(hash_values, self._sorted_hashes)[1]]

    def read_detail(self, reference_id: int) -> NDArray[np.int8]:
        return self._details[reference_id]


def iter_audio_matches(query: Fingerprint, index: FingerprintIndex) -> Iterator[AudioMatch]:
    """Yield one match for each recording in `index` that shares audio with `query`, most hash hits first."""
    hashes = query.build_query_hashes()
    rejection_count = 0
    for reference_id, offset in rank_candidates(hashes, index.find_postings(np.unique(hashes.values))):
        detail = index.read_detail(reference_id)
        matches = [_verify_offset(query, reference_id, detail, offset + shift) for shift in (-1, 0, 1)]
        if match := max(filter(None, matches), key=lambda match: match.score, default=None):
            rejection_count = 0
            yield match
        elif (rejection_count := rejection_count + 1) == _MAX_CONSECUTIVE_REJECTIONS:
            return


def iter_repeats(fingerprint: Fingerprint) -> Iterator[AudioMatch]:
    """Yield the spans of a recording that are copies. `query_span` is the copy, and `reference_span` is earlier."""
    hashes = fingerprint.build_query_hashes()
    postings = MemoryIndex([fingerprint]).find_postings(np.unique(hashes.values))
    # A loop that plays a thousand times would give a million pairs, so each hash points only to its first occurrence.
    postings = postings[np.lexsort((postings[:, 2], postings[:, 0]))]
    postings = postings[np.unique(postings[:, 0], return_index=True)[1]]
    query_indices, posting_indices = join_sorted(hashes.values, postings[:, 0])
    lags = hashes.frames[query_indices] - postings[posting_indices, 2]
    votes = np.bincount(lags[lags * FRAME_SHIFT_S >= _MIN_REPEAT_LAG_S], minlength=1)
    neighbours = sliding_window_view(np.pad(votes, 2), 5).max(axis=1)
    peaks = np.flatnonzero((votes == neighbours) & (votes >= _MIN_REPEAT_VOTES))
    for lag in peaks[np.argsort(-votes[peaks])][:_MAX_REPEAT_LAGS]:
        if match := _verify_offset(fingerprint, 0, fingerprint.reference_detail, -int(lag)):
            yield match


def join_sorted(
    values: NDArray[np.int64], sorted_values: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indices into `values` and into `sorted_values` of every pair of equal elements."""
    starts = np.searchsorted(sorted_values, values)
    counts = np.searchsorted(sorted_values, values, "right") - starts
    indices = np.repeat(np.arange(len(values)), counts)
    return indices, np.arange(len(indices)) + (starts + counts - counts.cumsum())[indices]


def rank_candidates(hashes: Hashes, postings: NDArray[np.int64]) -> list[list[int]]:
    """Return each recording's id and the frame offset of the query in it that has most hits, in that order."""
    postings = postings[postings[:, 0].argsort()]
    query_indices, posting_indices = join_sorted(hashes.values, postings[:, 0])
    _, ids, frames = postings[posting_indices].T
    offset_bias = 2**31
    keys, counts = np.unique(
        (ids << 32) + frames - hashes.frames[query_indices] + offset_bias, return_counts=True
    )
    # A cut between two frames divides the hits between two offsets.
    is_adjacent = np.diff(keys) == 1
    votes = counts.copy()
    votes[1:] += is_adjacent * counts[:-1]
    votes[:-1] += is_adjacent * counts[1:]
    ranked_keys = keys[np.lexsort((-counts, -votes))]
    _, first_indices = np.unique(ranked_keys >> 32, return_index=True)
    ids, offsets = np.divmod(ranked_keys[np.sort(first_indices)], 2**32)
    return list(np.column_stack([ids, offsets - offset_bias]).tolist())


def compare_frames(
    query: Fingerprint, reference_detail: NDArray[np.int8], offset: int
) -> tuple[NDArray[np.intp], Float32Array, Float32Array]:
    """Compare the spectrograms with the query's first frame at the reference's frame `offset`.

    Return the rows of `reference_detail` that the query overlaps, each one's similarity, and its weight from 0 to 1.
    """
    query_frames = np.arange(len(reference_detail)) * REFERENCE_FRAME_STEP - offset
    rows = np.flatnonzero((query_frames >= 0) & (query_frames < len(query.detail)))
    first = query.detail[query_frames[rows]].astype(np.float32)
    second = reference_detail[rows].astype(np.float32)
    norms = np.sqrt([np.vecdot(first, first), np.vecdot(second, second)])
    similarities = np.vecdot(first, second) / np.maximum(norms.prod(axis=0), 1)
    return rows, similarities, np.asarray(norms.min(axis=0) / LOUD_FRAME_NORM)


def _verify_offset(
    query: Fingerprint, reference_id: int, reference_detail: NDArray[np.int8], offset: int
) -> AudioMatch | None:
    rows, similarities, weights = compare_frames(query, reference_detail, offset)

    # The span with the largest sum of evidence.
    row_s = FRAME_SHIFT_S * REFERENCE_FRAME_STEP
    evidence_s = np.cumsum(np.append(0, row_s * weights * (similarities - _FRAME_SIMILARITY_THRESHOLD)))
    end = int((evidence_s - np.minimum.accumulate(evidence_s)).argmax())
    start = int(evidence_s[: end + 1].argmin())
    total_evidence_s = evidence_s[end] - evidence_s[start]
    if total_evidence_s < _MIN_EVIDENCE_S:
        return None
    context_rows = round(_CONTEXT_S / row_s)
    scored = slice(max(start - context_rows, 0), end + context_rows)
    score = float(np.average(similarities[scored], weights=weights[scored]))
    if score < (_MIN_SHORT_MATCH_SCORE if total_evidence_s < _SHORT_MATCH_EVIDENCE_S else _MIN_SCORE):
        return None
    start = 0 if start * row_s <= _MAX_EDGE_GAP_S else start
    end = len(rows) if (len(rows) - end) * row_s <= _MAX_EDGE_GAP_S else end
    start_s, end_s = (float((rows[0] + row) * row_s) for row in (start, end))
    offset_s = offset * FRAME_SHIFT_S
    return AudioMatch(
        reference_id, score, Span(start_s, end_s), Span(max(start_s - offset_s, 0), end_s - offset_s)
    )
