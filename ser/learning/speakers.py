"""Groups the clips that must share a fold: the clips of one speaker, and duplicates of one recording."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ser.array_types import Float32Array
from ser.learning.training_set import Ids
from ser.models.scorers import l2_normalize

FOLD_COUNT = 6
_DUPLICATE_THRESHOLD = 0.85  # the cosine similarity of two fingerprints
_BUCKET_SIZE = 512
_HASH_ROUNDS = 6
_MAX_SEEDS = 1500


def group_by_speaker(
    speakers: Sequence[str | None],
    fingerprints: Float32Array,
    speaker_embeddings: Float32Array | None,
    similarity_threshold: float,
) -> Ids:
    """Return a group index for each clip.

    Clips with the same speaker name share a group, even across corpora. An unnamed clip joins the clips whose
    `speaker_embeddings` have a mean cosine similarity of at least `similarity_threshold` with its own.
    `speaker_embeddings` may be None if every clip is named.
    """
    first_row_by_name: dict[str, int] = {}
    rows = np.arange(len(speakers))
    first_rows = [
        first_row_by_name.setdefault(name.casefold(), row) if name else row
        for row, name in enumerate(speakers)
    ]
    links = [(rows, np.array(first_rows)), *_link_duplicates(fingerprints)]
    if speaker_embeddings is not None:
        links += _link_similar_voices(
            speaker_embeddings, np.array([bool(name) for name in speakers]), similarity_threshold
        )
    sources, targets = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(sources), bool), (sources, targets)), (len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def describe_merged_speakers(speakers: Sequence[str | None], groups: Ids) -> str | None:
    """Return a sentence on the speaker ids that `group_by_speaker` merged into `groups`, or None if it merged none."""
    group_by_name = {name.casefold(): group for name, group in zip(speakers, groups, strict=True) if name}
    group_count = len(set(group_by_name.values()))
    if group_count == len(group_by_name):
        return None
    return (
        f"{len(group_by_name):,} speaker ids count as {group_count:,}, "
        "because ids with very similar clips are held out together."
    )


def assign_folds(groups: Ids) -> Ids:
    """Return a fold index for each clip. Whole groups are assigned round-robin, largest first."""
    _, group_indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[group_indices] % FOLD_COUNT


def _link_duplicates(fingerprints: Float32Array) -> Iterator[tuple[Ids, Ids]]:
    """Yield paired arrays of the rows that are duplicates.

    In a small store, all pairs are compared. In a large one, only pairs in the same random-hyperplane bucket are.
    """
    points = l2_normalize(fingerprints)
    plane_count = int(np.log2(len(points) / _BUCKET_SIZE)) if len(points) > _BUCKET_SIZE * _HASH_ROUNDS else 0
    rng = np.random.default_rng(0)
    for _ in range(_HASH_ROUNDS if plane_count else 1):
        projections = points @ rng.standard_normal((points.shape[1], plane_count), np.float32)
        buckets = (projections > np.median(projections, axis=0)) @ 2 ** np.arange(plane_count)
        for bucket in np.unique(buckets):
            rows = np.flatnonzero(buckets == bucket)
            for part in np.array_split(rows, 1 + len(rows) // (_BUCKET_SIZE * _HASH_ROUNDS + 1)):
                candidates = points[part]
                yield part, part[(candidates @ candidates.T >= _DUPLICATE_THRESHOLD).argmax(axis=1)]


def _link_similar_voices(
    speaker_embeddings: Float32Array, is_named: np.ndarray, similarity_threshold: float
) -> Iterator[tuple[Ids, Ids]]:
    """Yield row pairs that link each unnamed clip to its cluster, and clusters to similar named clips."""
    unnamed = np.flatnonzero(~is_named)
    seeds = unnamed[:: 1 + len(unnamed) // _MAX_SEEDS]
    clusters = np.zeros(1, int)
    if len(seeds) > 1:
        distances = squareform(
            (1 - speaker_embeddings[seeds] @ speaker_embeddings[seeds].T).clip(0), checks=False
        )
        clusters = fcluster(linkage(distances, "average"), 1 - similarity_threshold, "distance") - 1
    members = clusters == np.arange(clusters.max() + 1)[:, None]
    centroids = (members / members.sum(axis=1, keepdims=True)).astype(np.float32) @ speaker_embeddings[seeds]
    representatives = seeds[members.argmax(axis=1)]
    yield seeds, representatives[clusters]
    for part in np.array_split(np.setdiff1d(unnamed, seeds), 1 + len(unnamed) // _MAX_SEEDS):
        yield part, representatives[(speaker_embeddings[part] @ centroids.T).argmax(axis=1)]
    named_rows = np.flatnonzero(is_named)[:: 1 + is_named.sum() // (4 * _MAX_SEEDS)]
    if len(named_rows):
        similarities = centroids @ speaker_embeddings[named_rows].T
        is_similar = similarities.max(axis=1) >= similarity_threshold
        yield representatives[is_similar], named_rows[similarities.argmax(axis=1)[is_similar]]
