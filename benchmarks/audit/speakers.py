"""How often an audit joins the two ids of a speaker who was split, and how often it joins two people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.report import Figure
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.audit.measurements import MeasuredCorpus
from ser.workflows.audit.speakers import iter_speaker_findings

_NEW_ID = "second id"


def measure_split_speakers(corpora: Sequence[MeasuredCorpus]) -> Iterator[Figure]:
    """Move some clips of one speaker at a time to a new id."""
    head = load_pretrained_bundle().heads.speaker
    rng = np.random.default_rng(0)
    outcomes = defaultdict(list)
    false_count = 0
    for corpus in corpora:
        false_count += len(list(iter_speaker_findings(corpus, head)))
        speakers, emotions = (
            np.array([clip.labels[column] for clip in corpus.clips]) for column in ("speaker", "emotion")
        )
        for speaker in np.unique(speakers):
            indices = rng.permutation(np.flatnonzero(speakers == speaker))
            selections = {
                "half of the clips": indices[::2],
                "5 clips": indices[:5],
                "half of the emotions": indices[
                    np.isin(emotions[indices], rng.permutation(np.unique(emotions))[::2])
                ],
            }
            for title, moved_indices in selections.items():
                clips = list(corpus.clips)
                for index in moved_indices:
                    clips[index] = replace(clips[index], labels=clips[index].labels | {"speaker": _NEW_ID})
                findings = iter_speaker_findings(replace(corpus, clips=clips), head)
                outcomes[title].append(
                    any(set(finding.speakers) == {speaker, _NEW_ID} for finding in findings)
                )
    for title, is_joined in outcomes.items():
        yield Figure(
            f"speakers found with {title} under a second id, of {len(is_joined)}",
            100 * np.mean(is_joined),
            "%",
        )
    yield Figure("pairs of different speakers reported as one", false_count)
