"""Annotation projects. A project is a study that stays a draft, and an annotator is one of its listeners."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
from sqlalchemy.orm import Session

from db import clips, listeners, recordings, studies
from db.tables import Listener, StudyRecording
from db.tables import Study as StudyRow
from ser.crowd.design import Design
from ser.crowd.questions import CANT_TELL, StudyError
from ser.runtime.tokens import generate_token, hash_token
from ser.workflows.erasure.withdrawals import revoke_private_link
from ser.workflows.labels.outcomes import ANNOTATING
from ser.workflows.labels.results import StudyResults
from ser.workflows.labels.study import Study, get_study_by_id, get_study_row, list_studies, to_study
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies.items import add_items, plan_items

ADMIN = "Admin"
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Annotator:
    """A member of a project. `key` is the secret in their private link."""

    id: int
    name: str
    key: str
    study: Study


def make_project_design(title: str) -> Design:
    """Return a design in which every annotator may label every clip, and only the admin excludes labels."""
    return Design(title, votes_wanted=2, clips_per_listener=None, stopping="fixed", replace_flagged=False)


def list_annotatable_studies() -> list[Study]:
    """Return the studies in which each question takes one answer about one clip."""
    return [study for study in list_studies() if _can_annotate(study.design)]


def _can_annotate(design: Design) -> bool:
    return not design.prompts and all(question.is_single_label for question in design.list_questions())


def create_project(design: Design, corpora: Collection[str], slug: str) -> Study:
    """Create a project from the recordings and clips of `corpora`. An existing `slug` is reused."""
    design.check_validity()
    if not _can_annotate(design) or not corpora:
        raise StudyError("Choose a corpus, and questions that give one clip one answer.")
    with write_transaction() as session:
        if not studies.find_by_slug(session, slug):
            session.add(StudyRow(slug=slug, state="draft", design=design.to_json()))
    return add_corpora(slug, corpora)


def add_corpora(slug: str, corpora: Collection[str]) -> Study:
    with read_transaction() as session:
        study = to_study(get_study_row(session, slug))
        clip_ids = [clip.id for clip in clips.list_approved_clips(session, corpora)]
    items = plan_items(study.design, clip_ids)
    with write_transaction() as session:
        existing_clip_ids = studies.read_clip_ids(session, study.id)
        add_items(session, study, [item for item in items if item["clip_id"] not in existing_clip_ids])
        for recording in recordings.list_by_corpora(session, corpora):
            session.merge(StudyRecording(study_id=study.id, recording_id=recording.id))
    return study


def invite_annotator(study: Study, name: str) -> Annotator:
    """Return the annotator called `name`, ignoring case, and create them if there is none."""
    name = " ".join(name.split())
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise StudyError(f"Give the annotator a name of up to {_MAX_NAME_LENGTH} characters.")
    with write_transaction() as session:
        annotator_rows = (
            row for row in listeners.list_by_study(session, study.id) if row.stage == ANNOTATING
        )
        row = next(
            (row for row in annotator_rows if get_display_name(row).casefold() == name.casefold()), None
        )
        if row is None:
            row = Listener(
                study_id=study.id,
                pseudonym=f"P{secrets.token_hex(5)}",
                key=generate_token(),
                seed=0,
                worker_id=_make_worker_id(name),
                platform="annotator",
                stage=ANNOTATING,
                reviewed=True,
                # This hash matches no browser, so the Listen page never finds the annotator.
                browser_hash=hash_token(generate_token()),
            )
            session.add(row)
            session.flush()
        return _to_annotator(session, row)


def _make_worker_id(name: str) -> str:
    """Return `name` in braces, which a crowd platform's worker id cannot contain."""
    return f"{{{name}}}"


def _to_annotator(session: Session, row: Listener) -> Annotator:
    return Annotator(row.id, get_display_name(row), row.key, get_study_by_id(session, row.study_id))


def get_display_name(row: Listener) -> str:
    return (row.worker_id or "")[1:-1] if row.stage == ANNOTATING else "a listener"


def list_annotators(study: Study) -> list[Annotator]:
    with read_transaction() as session:
        return [
            _to_annotator(session, row)
            for row in listeners.list_by_study(session, study.id)
            if row.stage == ANNOTATING
        ]


def find_annotators_by_keys(keys: Collection[str]) -> list[Annotator]:
    with read_transaction() as session:
        rows = (listeners.find_by_key(session, key) for key in keys)
        return [_to_annotator(session, row) for row in rows if row and row.stage == ANNOTATING]


def find_annotator(annotator_id: int) -> Annotator | None:
    with read_transaction() as session:
        row = session.get(Listener, annotator_id)
        return _to_annotator(session, row) if row and row.stage == ANNOTATING else None


def revoke_link(key: str) -> None:
    """Replace the annotator's private link with a new one. Their labels are unchanged."""
    with write_transaction() as session:
        if row := listeners.find_by_key(session, key):
            revoke_private_link(session, row)


def _select_annotator_votes(study_results: StudyResults) -> pd.DataFrame:
    """Return the annotators' counted votes, with a `name` column."""
    annotator_rows = study_results.listeners[study_results.listeners.stage == ANNOTATING]
    votes = study_results.votes[
        (study_results.votes.status == "counted") & study_results.votes.listener.isin(annotator_rows.index)
    ]
    return votes.assign(name=votes.listener.map(annotator_rows.worker_id.str[1:-1]))


def summarize_progress(study_results: StudyResults) -> pd.DataFrame:
    """Return one row for each annotator, indexed by name.

    `labelled` counts fully labelled spans and `assisted` those labelled with a visible suggestion. `agreement` is
    the proportion of other annotators' answers that match theirs.
    """
    labels = _select_annotator_votes(study_results)
    questions = study_results.study.design.list_questions()
    required_keys = [question.key for question in questions if not question.moot_after]
    complete_labels = labels[labels[required_keys].notna().all(axis=1)]
    answers = labels.melt(["item", "name"], [question.key for question in questions]).dropna()
    pairs = answers.merge(answers, on=["item", "variable"]).query("name_x != name_y")
    table = pd.DataFrame(index=[annotator.name for annotator in list_annotators(study_results.study)])
    return table.assign(
        labelled=complete_labels.groupby("name").size(),
        assisted=complete_labels.groupby("name").assisted.sum(),
        agreement=(pairs.value_x == pairs.value_y).groupby(pairs.name_x).mean(),
    ).fillna({"labelled": 0, "assisted": 0})


def list_disagreements(study_results: StudyResults) -> list[tuple[int, str, dict[str, str]]]:
    """Return (item id, question, answers by name) wherever annotators differ and the admin has not decided."""
    answers = (
        _select_annotator_votes(study_results)
        .melt(["item", "name"], list(study_results.aggregations))
        .dropna()
        .query(f"value != '{CANT_TELL}'")
    )
    differing = answers[answers.groupby(["item", "variable"]).value.transform("nunique") > 1]
    unresolved = [
        (item, question, dict(zip(rows.name, rows.value, strict=True)))
        for (item, question), rows in differing.groupby(["item", "variable"])
        if question not in study_results.items.settled[item]
    ]
    return sorted(unresolved, key=lambda entry: (entry[0], list(study_results.aggregations).index(entry[1])))


def has_recordings(study: Study) -> bool:
    with read_transaction() as session:
        return bool(recordings.list_by_study(session, study.id))
