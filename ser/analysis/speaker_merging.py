"""Merges diarized speakers whom a comparison calls the same. Diarization can split one person's joined recordings."""

import numpy as np

from ser.analysis.windows import EncodedWindow, stack_embeddings
from ser.models.bundle import ModelBundle
from ser.models.embedding import compute_duration_weights
from ser.models.speaker_head import classify_pair, compute_session_similarities


def merge_same_speakers(groups: list[list[EncodedWindow]], bundle: ModelBundle) -> list[list[EncodedWindow]]:
    """Return `groups`, each one speaker's windows in time order, with the most similar merged while they are "same"."""
    head = bundle.heads.speaker
    groups = list(groups)
    while len(groups) > 1:
        speech = [[window.voice for window in group] for group in groups]
        means = [
            compute_duration_weights(windows) @ stack_embeddings(group)
            for windows, group in zip(speech, groups, strict=True)
        ]
        profiles = head.build_profiles(
            np.array(means), [sum(window.speech_s for window in windows) for windows in speech]
        )
        first_indices, second_indices = np.triu_indices(len(groups), 1)
        pairs = profiles[first_indices], profiles[second_indices]
        is_candidate = compute_session_similarities(*pairs) >= bundle.thresholds.merge_min_session_similarity
        llr = np.where(is_candidate, head.compute_llr(*pairs), -np.inf)
        best = llr.argmax()
        if classify_pair(float(llr[best])) != "same":
            break
        merged = groups.pop(second_indices[best]) + groups[first_indices[best]]
        groups[first_indices[best]] = sorted(merged, key=lambda window: window.voice.start_s)
    return groups
