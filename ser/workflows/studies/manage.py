"""Creating studies, changing them, and opening, pausing and closing them."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from sqlalchemy.orm import Session

from db import clips, listeners, studies, votes
from db.tables import Study as StudyRow
from ser.crowd import headphones
from ser.crowd.design import Design
from ser.crowd.effort import EffortEstimate, estimate_effort
from ser.crowd.platforms import OUTCOMES, CompletionLink
from ser.crowd.questions import StudyError
from ser.workflows.erasure.cascade import cascade_erasure
from ser.workflows.labels.outcomes import preserve_outcomes
from ser.workflows.labels.study import OPEN_SLUG, Study, find_study, get_study_row, to_study
from ser.workflows.labels.vote_counts import recount_votes
from ser.workflows.store.transactions import (
    erase_from_safety_copies,
    erase_transaction,
    read_transaction,
    write_transaction,
)
from ser.workflows.studies.items import add_items, plan_items

_OPEN_DESIGN = Design("Open clips", clips_per_listener=None)


def generate_slug() -> str:
    """Return a random slug. It must be unguessable, because a study's link is its only access control."""
    return secrets.token_hex(8)


def list_approved_clip_ids(corpora: Sequence[str]) -> list[int]:
    with read_transaction() as session:
        return [clip.id for clip in clips.list_approved_clips(session, corpora)]


def create_study(
    design: Design, clip_ids: Sequence[int] = (), *, gold: int = 0, practice: int = 0, slug: str | None = None
) -> Study:
    """Create a draft study, or return the existing study with `slug`.

    `gold` and `practice` are numbers of items to choose among the clips with known answers.
    """
    design.check_validity()
    items = plan_items(design, clip_ids, gold=gold, practice=practice)
    if not design.prompts and not any(item["role"] == "clip" for item in items):
        raise StudyError(
            "The study has no clips to label. Add some, or ask for fewer gold and practice clips."
        )
    with write_transaction() as session:
        if slug and (row := studies.find_by_slug(session, slug)):
            return to_study(row)
        row = StudyRow(
            slug=slug or generate_slug(), state="draft", design=_add_completion_codes(design, {}).to_json()
        )
        session.add(row)
        session.flush()
        tones = [
            {"role": "tones", "duration_s": headphones.DURATION_S, "known": trial, "model": {}}
            for trial in headphones.TRIALS
        ]
        add_items(session, to_study(row), tones + items)
        return to_study(row)


def add_clips(slug: str, clip_ids: Sequence[int]) -> int:
    """Add the approved clips that the study lacks, and return the number of new items."""
    with read_transaction() as session:
        study = to_study(get_study_row(session, slug))
        existing_clip_ids = {row.id for row in studies.read_clip_rows(session, study.id, ())}
    planned = plan_items(study.design, clip_ids)
    # A pair of two existing clips could be an existing pair in reverse order.
    items = [item for item in planned if not {item["clip_id"], item["other_clip_id"]} <= existing_clip_ids]
    with write_transaction() as session:
        first_clip_ids = studies.read_clip_ids(session, study.id)
        items = [item for item in items if item["clip_id"] not in first_clip_ids]
        add_items(session, study, items)
    return len(items)


def add_to_open_study(clip_ids: Sequence[int]) -> int:
    """Add approved clips to the public study on the Listen page, and return how many are new there."""
    if find_study(OPEN_SLUG):
        return add_clips(OPEN_SLUG, clip_ids)
    create_study(_OPEN_DESIGN, clip_ids, slug=OPEN_SLUG)
    set_state(OPEN_SLUG, "open")
    return len(clip_ids)


def update_design(slug: str, design: Design) -> None:
    design.check_validity()
    with write_transaction() as session:
        row = get_study_row(session, slug)
        old_design = Design.from_json(row.design)
        study_types = {
            (version.is_pairwise, version.has_preference_question, bool(version.prompts))
            for version in (design, old_design)
        }
        if len(study_types) > 1:
            raise StudyError(
                "A study of single clips, of pairs or of speakers stays one. Create a new study."
            )
        if (design.list_questions() != old_design.list_questions() and votes.has_votes(session, row.id)) or (
            design.prompts != old_design.prompts and listeners.count_admitted_listeners(session, row.id)
        ):
            raise StudyError(
                "People have begun this study, so what it asks cannot change. Create a new study."
            )
        row.design = _add_completion_codes(design, old_design.exits).to_json()
        recount_votes(session, to_study(row), studies.list_item_ids(session, row.id))


def has_answers(study: Study) -> bool:
    with read_transaction() as session:
        return votes.has_votes(session, study.id)


def update_wording(slug: str, wording: Mapping[str, str]) -> None:
    """Update the custom wording, by the keys of `Design.get_default_texts`.

    A blank text restores the default. Stored answers do not change.
    """
    with write_transaction() as session:
        row = get_study_row(session, slug)
        design = Design.from_json(row.design)
        merged = {name: " ".join(text.split()) for name, text in {**design.wording, **wording}.items()}
        design = replace(design, wording={name: text for name, text in merged.items() if text})
        design.check_wording()
        row.design = design.to_json()


def _add_completion_codes(design: Design, previous_exits: Mapping[str, CompletionLink]) -> Design:
    """Return `design` with a completion code for every outcome, because Prolific accepts only per-study codes."""
    if design.platform != "prolific":
        return design
    exits = {outcome: design.exits.get(outcome, CompletionLink()) for outcome in OUTCOMES}
    for outcome, exit_ in exits.items():
        if not (exit_.code or exit_.url):
            exits[outcome] = CompletionLink(
                previous_exits.get(outcome, exit_).code or secrets.token_hex(4).upper()
            )
    return replace(design, exits=exits)


def estimate_study_effort(study: Study) -> EffortEstimate:
    with read_transaction() as session:
        sizes = studies.summarize_roles(session, study.id)
    clip_count, clip_s = sizes.get("clip", (0, 0))
    gold_count, _ = sizes.get("gold", (0, 0))
    practice_count, _ = sizes.get("practice", (0, 0))
    return estimate_effort(
        study.design,
        clip_count=clip_count,
        gold_count=gold_count,
        practice_count=practice_count,
        clip_s=clip_s,
    )


def set_state(slug: str, state: Literal["open", "paused", "closed"]) -> None:
    with write_transaction() as session:
        row = get_study_row(session, slug)
        preserve_outcomes(session, to_study(row), state)
        row.state = state
        row.stopped_at = None if state == "open" else row.stopped_at or time.time()


def delete_study(slug: str) -> None:
    """Erase a study with its listeners and votes, and its speakers' clips, since they could no longer withdraw."""
    with erase_transaction() as session:
        erase = partial(_erase_study, slug=slug, created_at=get_study_row(session, slug).created_at)
        erase(session)
        erase_from_safety_copies(session, erase)


def _erase_study(session: Session, slug: str, created_at: float) -> None:
    row = studies.find_by_slug(session, slug)
    # A safety copy may hold another study with this slug.
    if row is None or row.created_at != created_at:
        return
    for listener in listeners.list_by_study(session, row.id):
        for contribution in clips.list_listener_contributions(session, listener.id):
            clips.remove_contribution(session, contribution)
    voted_clip_ids = studies.read_clip_ids(session, row.id) if votes.has_votes(session, row.id) else set()
    studies.remove_study(session, row.id)
    cascade_erasure(session, relabelled_clip_ids=voted_clip_ids)
