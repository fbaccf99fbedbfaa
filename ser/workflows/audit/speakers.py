"""Finding one voice under two speaker ids."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched

import numpy as np

from ser.array_types import Float32Array
from ser.corpora.clip_metadata import casefold_text
from ser.models.scorers import l2_normalize, sigmoid
from ser.models.speaker_head import SpeakerHead, classify_pair
from ser.workflows.audit.measurements import MeasuredCorpus
from ser.workflows.audit.results import Finding

_BATCH_SIZE = 500
_TYPICAL_CLIP_S = 3
# The mean similarity of clips across two ids, divided by that within them. For one sitting, it is near 1.
_MIN_CROSS_TO_WITHIN_RATIO = 0.9
_MIN_CLIPS_FOR_RATIO = 3
# The cosine distance between two ids, divided by the distance from either to any third.
_MAX_DISTANCE_RATIO = 0.55


def iter_speaker_findings(corpus: MeasuredCorpus, head: SpeakerHead) -> Iterator[Finding]:
    # A copy that is filed under another id is a duplicate, and no evidence about the voices.
    copies = {index for group in corpus.duplicates for index in group.indices[1:]}
    indices_by_speaker = defaultdict(list)
    for index, clip in enumerate(corpus.clips):
        if speaker := casefold_text(clip.labels.get("speaker", "")):
            indices_by_speaker[speaker].append(index)
    if len(indices_by_speaker) < 2:
        return
    embeddings: dict[int, Float32Array] = {}
    for batch in batched(sorted(set(corpus.encoded_indices) - copies), _BATCH_SIZE, strict=False):
        embeddings.update(zip(batch, head.embed_speakers(corpus.read_embeddings(batch)), strict=True))
    groups = [indices for indices in indices_by_speaker.values() if not embeddings.keys().isdisjoint(indices)]
    encoded_groups = [[index for index in indices if index in embeddings] for indices in groups]
    voices = [np.array([embeddings[index] for index in indices]) for indices in encoded_groups]
    for pair in find_matching_voices(voices):
        means = [
            corpus.read_embeddings(encoded_groups[side][:_BATCH_SIZE]).mean(axis=0, dtype=np.float32)
            for side in pair
        ]
        speech_s = [_TYPICAL_CLIP_S * len(encoded_groups[side]) for side in pair]
        llr = float(head.compute_llr(*head.build_profiles(np.array(means), speech_s)))
        if classify_pair(llr) != "same":
            continue
        typical = [encoded_groups[side][(voices[side] @ voices[side].mean(axis=0)).argmax()] for side in pair]
        others = [index for side in pair for index in groups[side] if index not in typical]
        speakers = tuple(corpus.clips[index].labels["speaker"] for index in typical)
        yield Finding.from_clips(
            "speaker",
            [corpus.clips[index] for index in (*typical, *others)],
            float(sigmoid(llr)),
            f"The speakers {speakers[0]} and {speakers[1]} sound like one person.",
            speakers=speakers,
        )


def find_matching_voices(voices: list[Float32Array]) -> list[tuple[int, int]]:
    """Return the pairs of `voices` that may be one person's. A voice is its clips' speaker embeddings.

    The people of one corpus share a microphone, so the head's "same" is not enough. The pair must also be as
    similar as each id is to itself, or far more similar than to any other.
    """
    if len(voices) < 2:
        return []
    means = np.array([voice.mean(axis=0) for voice in voices])
    centroids = l2_normalize(means)
    nearest, distances = _find_two_nearest(centroids)
    counts = np.array([len(voice) for voice in voices])
    within = (counts * np.vecdot(means, means) - 1) / np.maximum(counts - 1, 1)
    matches = set()
    for first, second in enumerate(nearest.tolist()):
        pair = [first, second]
        is_consistent = counts[pair].min() >= _MIN_CLIPS_FOR_RATIO and (
            means[first] @ means[second] >= _MIN_CROSS_TO_WITHIN_RATIO * np.sqrt(np.abs(within[pair].prod()))
        )
        is_isolated = distances[first, 0] <= _MAX_DISTANCE_RATIO * distances[pair, 1].min()
        if is_consistent or is_isolated:
            matches.add((min(pair), max(pair)))
    return sorted(matches)


def _find_two_nearest(centroids: Float32Array) -> tuple[np.ndarray, Float32Array]:
    """Return each row's nearest other row, and its cosine distances to the nearest two, which are at most 1."""
    nearest = []
    distances = []
    for start in range(0, len(centroids), _BATCH_SIZE):
        similarities = centroids[start : start + _BATCH_SIZE] @ centroids.T
        np.fill_diagonal(similarities[:, start:], -np.inf)
        nearest.append(similarities.argmax(axis=1))
        distances.append(np.partition(1 - similarities.clip(0), 1)[:, :2].copy())
    return np.concatenate(nearest), np.concatenate(distances)
