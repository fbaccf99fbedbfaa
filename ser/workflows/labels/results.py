"""A study's results, as tables that the dashboard, the export and retraining share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd
from sqlalchemy.orm import Session

from db import listeners, studies, votes
from db.study_revision import read_study_revision
from ser.corpora.clip_metadata import Labels
from ser.crowd import pairing
from ser.crowd.questions import SWAPPED
from ser.workflows.labels import intended_labels
from ser.workflows.labels.outcomes import ANNOTATING, derive_outcomes, derive_participant_code
from ser.workflows.labels.quality import compute_listener_quality
from ser.workflows.labels.study import Study
from ser.workflows.labels.vote_aggregation import VoteAggregation, aggregate_votes, count_occurrences
from ser.workflows.store.transactions import read_transaction

PROFILE_COLUMNS = ["age_group", "sex", "language", "guardian_consents"]
_MAX_CACHED_STUDIES = 4


@dataclass(frozen=True)
class StudyProgress:
    clip_count: int
    complete_clip_count: int
    vote_count: int
    votes_needed: int  # a lower bound
    listener_count: int
    finished_listener_count: int


@dataclass(frozen=True, eq=False)
class StudyVotes:
    """A study's items and their aggregated votes. Threads share these tables, so they must not be modified."""

    study: Study
    items: pd.DataFrame  # indexed by item id
    votes: pd.DataFrame
    aggregations: dict[str, VoteAggregation]  # by question key, without free-text questions
    clips: dict[int, Labels]  # by clip id


@dataclass(frozen=True, eq=False)
class StudyResults(StudyVotes):
    _listener_rows: pd.DataFrame

    @cached_property
    def listeners(self) -> pd.DataFrame:
        """One row per listener, indexed by pseudonym. It includes worker ids and participant codes."""
        rows = self._listener_rows
        profiles = pd.DataFrame(list(rows.profile), rows.index, PROFILE_COLUMNS)
        profiles["recordings"] = [len(profile.get("recorded", [])) for profile in rows.profile]
        quality = compute_listener_quality(self.items, self.votes, rows.index, self.aggregations)
        table = rows.drop(columns=["profile", "key"]).join(profiles).join(quality)
        weights = ["reliability", *(f"weight_{key}" for key in self.aggregations)]
        table[weights] = table[weights].mask(table.excluded.astype(bool), 0.0, axis=0)
        # Annotators can change their answers, so only their current answers are counted.
        answer_counts = count_occurrences(self.votes.listener[self.votes.status == "counted"], rows.index)
        table["answered"] = table.answered.where(table.stage != ANNOTATING, answer_counts)
        outcome = table.pop("outcome")
        # A listener can be finished without pressing Finish.
        lacks_time = (outcome == "finished") & table.finished_at.isna()
        table["finished_at"] = table.finished_at.mask(lacks_time, table.active_at)
        return table.assign(outcome=outcome, code=list(map(derive_participant_code, rows.key)))


def read_study_progress(study: Study) -> StudyProgress:
    with read_transaction() as session:
        finished_count = list(derive_outcomes(session, study.id).values()).count("finished")
        admitted_count = listeners.count_admitted_listeners(session, study.id)
        return StudyProgress(*studies.read_progress_counts(session, study.id), admitted_count, finished_count)


def load_study_results(study: Study) -> StudyResults:
    """Return the current results. The votes are aggregated again only if the study revision or design has changed."""
    cache = _get_votes_cache(study.id)
    with read_transaction() as session:
        # Outcomes depend on the time, so they are never cached.
        listener_rows = _to_data_frame(*listeners.read_listener_rows(session, study.id)).set_index("listener")
        listener_rows["outcome"] = listener_rows.index.map(derive_outcomes(session, study.id))
        key = read_study_revision(session), repr(study.design)
        if (cached := cache.get(key)) is None:
            cache.clear()
            cached = cache[key] = _read_study_votes(session, study, listener_index=listener_rows.index)
    return StudyResults(study, cached.items, cached.votes, cached.aggregations, cached.clips, listener_rows)


def load_clip_votes(candidates: Iterable[Study], clip_ids: Sequence[int]) -> list[StudyVotes]:
    """Return the votes on one batch of clips, for each study of `candidates` that has any of those clips."""
    with read_transaction() as session:
        study_ids = studies.read_study_ids(session, clip_ids)
        return [_read_study_votes(session, study, clip_ids) for study in candidates if study.id in study_ids]


@lru_cache(maxsize=_MAX_CACHED_STUDIES)
def _get_votes_cache(_study_id: int) -> dict[tuple[str, str], StudyVotes]:
    """Return the study's cache, whose keys are a study revision and a design."""
    return {}


def _read_study_votes(
    session: Session,
    study: Study,
    clip_ids: Sequence[int] | None = None,
    *,
    listener_index: pd.Index | None = None,
) -> StudyVotes:
    """Aggregate the votes on `clip_ids` (default: all clips) by `listener_index` (default: those who cast them)."""
    design = study.design
    keys = [question.key for question in design.list_questions()]
    if design.has_preference_question:
        keys.append(SWAPPED)
    items = _to_data_frame(*studies.read_item_rows(session, study.id, clip_ids)).set_index("item")
    clips = {
        row.id: intended_labels.get_grouping_labels(design, row)
        for row in studies.read_clip_rows(session, study.id, intended_labels.CLIP_COLUMNS, clip_ids)
    }
    item_ids = None if clip_ids is None else items.index.tolist()
    vote_rows = _to_data_frame(*votes.read_vote_rows(session, study.id, keys, item_ids))
    if listener_index is None:
        listener_index = pd.Index(vote_rows.listener.unique())
    vote_rows = vote_rows.astype({"excluded": bool, "assisted": bool})
    if design.has_preference_question:
        vote_rows[SWAPPED] = vote_rows[SWAPPED].notna()
        items["systems"] = pairing.index_systems(
            clips, zip(items.clip_id, items.other_clip_id, strict=True), design.compare_by
        )
    items["intended"] = [
        intended_labels.derive_intended_answers(design, clips[first], clips.get(second))
        for first, second in zip(items.clip_id, items.other_clip_id, strict=True)
    ]
    items["right"] = [
        {} if role == "clip" else intended_labels.filter_offered_answers(design, intended | overrides)
        for role, intended, overrides in zip(items.role, items.intended, items.pop("known"), strict=True)
    ]
    items["reports"] = count_occurrences(
        vote_rows["item"][(vote_rows.status == "broken") & ~vote_rows.excluded], items.index
    )
    counted_votes = vote_rows[(vote_rows.status == "counted") & (vote_rows.role != "practice")]
    questions = [question for question in design.list_questions() if question.options]
    aggregations = {
        question.key: aggregate_votes(question, counted_votes, items, listener_index, len(questions))
        for question in questions
    }
    return StudyVotes(study, items, vote_rows, aggregations, clips)


def _to_data_frame(columns: list[str], rows: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns)
