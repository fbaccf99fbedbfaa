"""Creation of a study's items from stored clips: single clips or pairs, with the role clip, gold or practice."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any, Literal

from sqlalchemy.orm import Session

from db import clips, studies
from db.tables import Item
from ser.crowd import pairing
from ser.crowd.design import Design
from ser.crowd.questions import StudyError
from ser.workflows.labels.intended_labels import (
    derive_intended_answers,
    filter_offered_answers,
    get_grouping_labels,
    read_intended_answers,
)
from ser.workflows.labels.study import Study, get_study_by_id
from ser.workflows.labels.vote_counts import count_votes_needed, recount_votes
from ser.workflows.library.clips import iter_stored_embeddings
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.store.transactions import read_transaction, write_transaction

type PlannedItem = dict[str, Any]  # an item's columns

_PROBABILITY_DECIMALS = 4


def plan_items(
    design: Design, clip_ids: Sequence[int], *, gold: int = 0, practice: int = 0
) -> list[PlannedItem]:
    """Return the items for the approved clips. Gold and practice items are chosen among those with known answers."""
    with read_transaction() as session:
        approved_clips = {
            clip.id: clip
            for clip in clips.iter_clips(session, list(dict.fromkeys(clip_ids)))
            if clip.approved
        }
    labels = {clip_id: get_grouping_labels(design, clip) for clip_id, clip in approved_clips.items()}
    predictions = _predict_emotions(list(approved_clips)) if "emotion" in design.questions else {}
    item_clip_ids = list(_select_item_clips(design, labels))
    items = [
        {
            "role": "clip",
            "clip_id": ids[0],
            "other_clip_id": ids[1] if design.is_pairwise else None,
            "duration_s": sum(approved_clips[clip_id].duration_s for clip_id in ids),
            "known": {},
            "model": predictions.get(ids[0], {}),
        }
        for ids in item_clip_ids
    ]
    roles = ["gold"] * gold + ["practice"] * practice
    if roles:
        correct_answers = [
            filter_offered_answers(
                design, derive_intended_answers(design, *(labels[clip_id] for clip_id in ids))
            )
            for ids in item_clip_ids
        ]
        _assign_roles(items, correct_answers, roles)
    return items


def _select_item_clips(design: Design, labels: pairing.LabelsByClip) -> Iterable[tuple[int, ...]]:
    """Return the clip ids that each item plays: one id, or two in a pairwise study."""
    if design.has_preference_question and labels:
        system = pairing.find_system_column(labels, design.compare_by)
        return pairing.build_preference_pairs(
            labels, system, pairing.find_content_column(labels, system, design.match_by)
        )
    return pairing.iter_speaker_pairs(labels) if design.is_pairwise else zip(labels)


def add_items(session: Session, study: Study, items: list[PlannedItem]) -> None:
    needed = count_votes_needed(study, [], {}, {})
    rows = [
        item
        | {
            "study_id": study.id,
            "needed": needed if item["role"] == "clip" else 1,
            "shuffle": _compute_sort_key(study, item),
        }
        for item in items
    ]
    studies.add_items(session, rows)


def _compute_sort_key(study: Study, item: PlannedItem) -> float:
    """Return the item's initial sort key. First votes go to the clips with the lowest model confidence.

    Later votes are in random order. Model-assisted stopping fits its prior to the first clips that finish, so with
    it the initial order is random too.
    """
    probabilities = item["model"].get("emotion")
    if probabilities and item["role"] == "clip" and study.design.stopping != "model":
        # A retrained model gives many clips a probability of 1. The jitter stops them from playing in import order.
        return max(probabilities.values()) + random.random() * 10.0 ** -(_PROBABILITY_DECIMALS + 1)
    return random.random()


def _assign_roles(items: list[PlannedItem], correct_answers: list[dict[str, str]], roles: list[str]) -> None:
    """Assign `roles` to the items whose label has the highest model probability, rotating through the answers.

    Acted emotions are often unclear, so a random choice would give poor gold clips.
    """
    by_answer = defaultdict(list)
    for item, answers in random.sample(list(zip(items, correct_answers, strict=True)), len(items)):
        if answers:
            confidence = item["model"].get("emotion", {}).get(answers.get("emotion"), 0)
            by_answer[tuple(answers.values())].append((confidence, item))
    groups = (sorted(group, key=lambda entry: -entry[0]) for group in by_answer.values())
    candidates = [entry[1] for entry in chain.from_iterable(zip_longest(*groups)) if entry]
    if len(roles) > len(candidates):
        raise StudyError(
            f"Gold and practice clips need a known answer, and only {len(candidates)} of these clips have one. "
            "Ask for fewer, give the answers in a labels.csv, or choose them later in the Clips tab."
        )
    for item, role in zip(candidates, roles, strict=False):
        item["role"] = role


def set_role(
    item_id: int, role: Literal["clip", "gold", "practice"], answers: Mapping[str, str | None]
) -> None:
    """Set an item's role. The correct `answers` of a gold or practice item do not change the clip's labels."""
    with write_transaction() as session:
        item, study = _get_item_and_study(session, item_id)
        intended = filter_offered_answers(study.design, read_intended_answers(session, study.design, item))
        previous = {} if item.role == "clip" else item.known
        correct_answers = (
            {} if role == "clip" else filter_offered_answers(study.design, {**previous, **answers})
        )
        if role != "clip" and not (correct_answers or intended):
            raise StudyError("A gold or practice clip needs a right answer. Choose one.")
        item.role = role
        item.known = dict(correct_answers.items() - intended.items())
        recount_votes(session, study, [item_id])


def set_ruling(item_id: int, question: str, answer: str | None) -> None:
    """Store the admin's ruling on an item. With `answer=None`, remove the ruling so that the votes decide."""
    with write_transaction() as session:
        item, study = _get_item_and_study(session, item_id)
        ruling = filter_offered_answers(study.design, {question: answer}).get(question)
        if answer is not None and ruling is None:
            raise StudyError(f"{answer} is not an answer that this study offers.")
        if ruling != item.settled.get(question):
            clips.mark_relabelled(session, clip_id=item.clip_id)
        item.settled = {key: value for key, value in (item.settled | {question: ruling}).items() if value}
        recount_votes(session, study, [item_id])


def _get_item_and_study(session: Session, item_id: int) -> tuple[Item, Study]:
    item = session.get(Item, item_id)
    if item is None:
        raise StudyError("This clip has been deleted.")
    return item, get_study_by_id(session, item.study_id)


def _predict_emotions(clip_ids: list[int]) -> dict[int, dict[str, dict[str, float]]]:
    head = load_active_bundle().heads.emotion
    return {
        clip_id: {
            "emotion": {
                name: round(float(probability), _PROBABILITY_DECIMALS)
                for name, probability in zip(head.classes, row, strict=True)
            }
        }
        for ids, embeddings in iter_stored_embeddings(clip_ids)
        for clip_id, row in zip(ids, head.predict_probabilities(embeddings), strict=True)
    }
