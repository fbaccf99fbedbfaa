"""Groups the calls of a batch that share a recording, a script or a voice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage
from scipy.optimize import linear_sum_assignment

from ser.analysis.call_profile import MATCH_KINDS, CallProfile, CallResult, GroupMembership
from ser.analysis.comparison import ClipSummary, build_speaker_profiles, explain_incomparable
from ser.analysis.results import Analysis
from ser.audio.spans import Span, intersect_sorted_spans, intersect_spans, sum_durations_s
from ser.features.fingerprint_search import AudioMatch, MemoryIndex, iter_audio_matches
from ser.models.bundle import ModelBundle
from ser.models.speaker_head import classify_pair
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.text.search_terms import score_shared_script

VOICE_CAVEAT = (
    "A shared voice is a lead, not proof: two people can sound alike, most of all over a telephone."
)
# A synthetic voice renders a stock phrase in the same way in different recordings.
_MIN_SHARED_AUDIO_S = 4.0
_MIN_SHARED_AUDIO_PROPORTION = 0.5
_MIN_COPIED_VOICE_IOU = 0.5

# A call's index and one of its speakers.
type _Member = tuple[int, int]


def is_same_recording(match: AudioMatch, first: CallResult, second: CallResult) -> bool:
    """Return whether `match` is long enough to link the two whole calls."""
    min_duration_s = min(first.analyses[0].duration_s, second.analyses[0].duration_s)
    return match.query_span.duration_s >= min(
        _MIN_SHARED_AUDIO_S, _MIN_SHARED_AUDIO_PROPORTION * min_duration_s
    )


def is_same_voice(
    llr: float, first: ClipSummary | Analysis, second: ClipSummary | Analysis, bundle: ModelBundle
) -> bool:
    """Return whether a comparison of two voices with this `llr` has the verdict "same"."""
    return classify_pair(llr) == "same" and not explain_incomparable(bundle.thresholds, first, second)


def group_calls(
    profiles: Sequence[CallProfile], bundle: ModelBundle, progress: ProgressCallback = ignore_progress
) -> list[CallResult]:
    """Return each call's result with its `groups`. A call that is not transcribed is in no script group."""
    if len(profiles) < 2:
        return [profile.result for profile in profiles]
    matches = list(_iter_recording_matches(profiles, progress))
    clusters_by_kind = {
        "recording": _connect_calls(profiles, ((index, match.reference_id) for index, match in matches)),
        "script": _connect_calls(profiles, _find_script_pairs(profiles)),
        "voice": _cluster_voices(profiles, matches, bundle),
    }
    memberships: list[list[GroupMembership]] = [[] for _ in profiles]
    for kind in MATCH_KINDS:
        clusters = [sorted(cluster) for cluster in clusters_by_kind[kind] if _count_calls(cluster) > 1]
        clusters.sort(key=lambda cluster: (-_count_calls(cluster), cluster))
        for number, cluster in enumerate(clusters, 1):
            for call_index, speaker in cluster:
                memberships[call_index].append(GroupMembership(speaker, kind, number))
    return [
        replace(profile.result, groups=tuple(groups))
        for profile, groups in zip(profiles, memberships, strict=True)
    ]


def _count_calls(members: Iterable[_Member]) -> int:
    return len({call_index for call_index, _ in members})


def _iter_recording_matches(
    profiles: Sequence[CallProfile], progress: ProgressCallback
) -> Iterator[tuple[int, AudioMatch]]:
    index = MemoryIndex([profile.fingerprint for profile in profiles])
    for query_index, profile in enumerate(profiles):
        progress(Progress(query_index, len(profiles)))
        for match in iter_audio_matches(profile.fingerprint, index):
            if is_same_recording(match, profile.result, profiles[match.reference_id].result):
                yield query_index, match


def _find_script_pairs(profiles: Sequence[CallProfile]) -> Iterable[tuple[int, int]]:
    shingles = [set(profile.result.hash_shingles()) for profile in profiles]
    pairs = combinations(range(len(profiles)), 2)
    return (
        (first, second) for first, second in pairs if score_shared_script(shingles[first], shingles[second])
    )


def _connect_calls(profiles: Sequence[CallProfile], pairs: Iterable[tuple[int, int]]) -> list[list[_Member]]:
    """Return the connected components: two parts of one message need not overlap each other."""
    components = DisjointSet(range(len(profiles)))
    for pair in pairs:
        components.merge(*pair)
    return [
        [(index, speaker) for index in component for speaker in range(len(profiles[index].speakers))]
        for component in components.subsets()
    ]


def _iter_copied_speakers(
    query: CallResult, reference: CallResult, match: AudioMatch
) -> Iterator[tuple[int, int]]:
    """Yield the pairs of speakers that are one person, because they speak the same part of the matched audio."""
    lag_s = match.reference_span.start_s - match.query_span.start_s
    query_turns = [
        [
            Span(turn.start_s + lag_s, turn.end_s + lag_s)
            for turn in intersect_spans(voice.turns, match.query_span)
        ]
        for voice in query.analyses
    ]
    reference_turns = [intersect_spans(voice.turns, match.reference_span) for voice in reference.analyses]
    ious = np.array([[_compute_iou(first, second) for second in reference_turns] for first in query_turns])
    for query_speaker, reference_speaker in zip(*linear_sum_assignment(ious, maximize=True), strict=True):
        if ious[query_speaker, reference_speaker] > _MIN_COPIED_VOICE_IOU:
            yield int(query_speaker), int(reference_speaker)


def _compute_iou(first: Sequence[Span], second: Sequence[Span]) -> float:
    shared_s = sum_durations_s(intersect_sorted_spans(first, second))
    return shared_s and shared_s / (sum_durations_s([*first, *second]) - shared_s)


def _cluster_voices(
    profiles: Sequence[CallProfile], matches: Iterable[tuple[int, AudioMatch]], bundle: ModelBundle
) -> list[list[_Member]]:
    """Return clusters in which every pair is a copy or one speaker. Chains of similar pairs would join many people."""
    members = [
        (index, speaker) for index, profile in enumerate(profiles) for speaker in range(len(profile.speakers))
    ]
    copies = DisjointSet(members)
    for index, match in matches:
        for first, second in _iter_copied_speakers(
            profiles[index].result, profiles[match.reference_id].result, match
        ):
            copies.merge((index, first), (match.reference_id, second))
    samples = [sample for profile in profiles for sample in profile.speakers]
    head = bundle.heads.speaker
    speaker_profiles = build_speaker_profiles(samples, head)
    llr = head.compute_llr(speaker_profiles[:, None], speaker_profiles)
    # Copies have a distance of 0, so they are merged before any other pair.
    llr_distances = 1 + llr.max() - llr
    max_distance = float(llr_distances.max())

    def compute_distance(first: int, second: int) -> float:
        if copies.connected(members[first], members[second]):
            return 0
        if is_same_voice(llr[first, second], samples[first].summary, samples[second].summary, bundle):
            return float(llr_distances[first, second])
        return max_distance + 1

    distances = [compute_distance(*pair) for pair in combinations(range(len(samples)), 2)]
    labels: NDArray[np.int32] = fcluster(linkage(distances, "complete"), max_distance + 0.5, "distance")
    return [[members[index] for index in np.flatnonzero(labels == label)] for label in np.unique(labels)]
