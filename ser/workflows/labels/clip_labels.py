"""The one rule for a clip's label across studies, which the Library, Explore, experiments and the export share.

A ruling comes first, from the newest study that has one. Otherwise the study that gave the clip the most votes
decides, by `VoteAggregation.get_labels`. A clip with neither keeps its stored label. Votes are not pooled across
studies, which may offer different options.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from db.batches import BATCH_SIZE
from ser.workflows.labels.results import StudyVotes, load_clip_votes, load_study_results
from ser.workflows.labels.study import OPEN_SLUG, list_studies

# Anyone can vote on the open clips, so a single such vote decides nothing.
_MIN_ANONYMOUS_VOTE_COUNT = 2


@dataclass(frozen=True, slots=True)
class Consensus:
    """One study's answer to one question about one clip."""

    label: Any  # an option, or a scale's mean; None if the votes are ambiguous
    is_ruling: bool
    vote_count: int
    leading_vote_count: int
    study_title: str
    item_id: int


def compute_consensus(study_results: Iterable[StudyVotes]) -> dict[str, dict[int, Consensus]]:
    """Return the deciding consensus by question key and clip id, for the clips that have votes or a ruling."""
    deciding: dict[str, dict[int, Consensus]] = defaultdict(dict)
    for result in sorted(study_results, key=lambda result: result.study.id):
        if result.study.design.is_pairwise:
            continue
        min_vote_count = _MIN_ANONYMOUS_VOTE_COUNT if result.study.slug == OPEN_SLUG else 1
        for key, aggregation in result.aggregations.items():
            labels = aggregation.get_labels().astype(object)
            for item_id, clip_id, label, is_ruling, vote_count, leading_vote_count in zip(
                result.items.index,
                result.items.clip_id,
                labels.where(pd.notna(labels), None),
                aggregation.table.settled.notna(),
                aggregation.table.votes,
                aggregation.counts.max(axis=1).astype(int).tolist(),
                strict=True,
            ):
                previous = deciding[key].get(clip_id)
                has_most_votes = previous is None or (
                    not previous.is_ruling and vote_count > previous.vote_count
                )
                if is_ruling or (has_most_votes and vote_count >= min_vote_count):
                    deciding[key][clip_id] = Consensus(
                        label, is_ruling, vote_count, leading_vote_count, result.study.design.title, item_id
                    )
    return dict(deciding)


def read_emotion_consensus(clip_ids: Sequence[int] | None = None) -> dict[int, Consensus]:
    """Return the consensus on each clip's emotion over every study in the store, by clip id.

    With `clip_ids`, other clips may be omitted. The time for one batch does not depend on the studies' sizes.
    """
    emotion_studies = [
        study
        for study in list_studies()
        if "emotion" in study.design.questions and not study.design.is_pairwise
    ]
    study_votes: Iterable[StudyVotes]
    if clip_ids is None or len(clip_ids) > BATCH_SIZE:
        study_votes = map(load_study_results, emotion_studies)
    else:
        study_votes = load_clip_votes(emotion_studies, clip_ids)
    return compute_consensus(study_votes).get("emotion", {})


def resolve_label(stored_label: str | None, consensus: Consensus | None) -> str | None:
    """Return a clip's label: that of its `consensus`, even if None, and `stored_label` only without one."""
    return consensus.label if consensus else stored_label
