"""An annotator's edits. Each holds a region's old and new state, so it is idempotent and reversible.

Spans, speakers, transcripts and notes are shared by all annotators. Answers are each annotator's votes.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy.orm import Session

from db import clips, experiments, recordings, studies, votes
from db.tables import Clip, ClipSpan, Listener, Recording, Vote
from ser.analysis.conditions import join_phrases
from ser.audio.decode import decode
from ser.corpora.corpus_scan import select_inherited_labels
from ser.crowd.questions import CANT_TELL, StudyError
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.runtime.tokens import generate_token
from ser.workflows.annotation.documents import (
    SHARED_FIELDS,
    DocumentNotFoundError,
    check_access,
    get_bounds,
    parse_document_key,
)
from ser.workflows.annotation.projects import Annotator, get_display_name
from ser.workflows.erasure.cascade import cascade_erasure
from ser.workflows.labels.study import get_study_by_id
from ser.workflows.labels.vote_counts import recount_votes
from ser.workflows.library import recordings as recording_store
from ser.workflows.library.clips import try_compute_embedding
from ser.workflows.library.corpora import erase_audio
from ser.workflows.library.relabelling import get_clip_labels, set_labels
from ser.workflows.store.transactions import read_transaction, write_transaction
from ser.workflows.studies.items import add_items

MIN_SPAN_MS = 100
# Two bounds are the same span, slightly adjusted, if their intersection over union (IoU) is at least this.
_SAME_SPAN_IOU_THRESHOLD = 0.7
_MAX_REMOVED_SPANS = 200
_NonNegativeInt = Annotated[int, Field(ge=0, lt=2**31)]
Bounds = tuple[_NonNegativeInt, _NonNegativeInt, _NonNegativeInt]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000, pattern=r"^[^\x00]*$")]


class SpanLockedError(StudyError):
    """Another annotator's label prevents the cut, so the editor offers no retry."""


class Change(BaseModel):
    """A change to one region, from the bounds `before` to the bounds `after`.

    Without `before`, a region is created, with the labels of any region at `like`. Without `after`, it is deleted.
    An answer of None is retracted. `expected` holds the texts that the annotator saw: see `_check_expected_fields`.
    """

    before: Bounds | None = None
    after: Bounds | None = None
    like: Bounds | None = None
    fields: dict[str, Text] = {}
    expected: dict[str, str] = {}
    answers: dict[str, str | None] = {}


class Edit(BaseModel):
    """Changes that are applied atomically. `assisted` means that the model's suggestion was visible."""

    document: Annotated[str, StringConstraints(pattern=r"^[rc]\d{1,9}$")]
    changes: Annotated[list[Change], Field(max_length=10)]
    assisted: bool = False


def apply_edit(annotator: Annotator, edit: Edit) -> list[int]:
    """Apply `edit` and return the ids of the clips whose audio changed, for `encode_spans`."""
    is_recording, row_id = parse_document_key(edit.document)
    changed_clip_ids = []
    with write_transaction() as session:
        check_access(session, annotator, edit.document)
        for change in edit.changes:
            if is_recording:
                clip, audio_changed = _apply_bounds(
                    session, annotator, session.get_one(Recording, row_id), change
                )
                if clip and audio_changed:
                    changed_clip_ids.append(clip.id)
            elif change.before == change.after:
                clip = session.get_one(Clip, row_id)
                _check_expected_fields(clip, change)
            else:
                raise StudyError("This is a whole clip, so it cannot be cut here.")
            if clip:
                _apply_labels(session, annotator, clip, change, assisted=edit.assisted)
    return changed_clip_ids


def encode_spans(clip_ids: Sequence[int]) -> None:
    """Compute and store the embeddings of the clips' current audio."""
    for clip_id in clip_ids:
        with read_transaction() as session:
            clip = session.get(Clip, clip_id)
            data = recording_store.read_clip_file(session, clip_id)
        if clip and data:
            embedding = try_compute_embedding(decode(data))
            with write_transaction() as session:
                clips.replace_embedding(session, clip.sha256, PRETRAINED_LAYOUT.version, embedding)


def _compute_iou(first: Sequence[int], second: Sequence[int]) -> float:
    """Return the intersection over union of the time intervals of two bounds."""
    _, first_start, first_end = first
    _, second_start, second_end = second
    intersection = min(first_end, second_end) - max(first_start, second_start)
    union = max(first_end, second_end) - min(first_start, second_start)
    return intersection / union


def _find_span(
    session: Session, source: Recording, bounds: Bounds | None, *, min_iou: float = 1
) -> ClipSpan | None:
    """Return the span that best overlaps `bounds`, or None if its IoU is below `min_iou`."""
    if not bounds:
        return None
    candidates = [
        (_compute_iou(get_bounds(span), bounds), span.clip_id, span)
        for span in recordings.list_overlapping_spans(session, source.id, *bounds)
    ]
    if not candidates:
        return None
    iou, _, best_span = max(candidates)
    return best_span if iou >= min_iou else None


def _apply_bounds(
    session: Session, annotator: Annotator, source: Recording, change: Change
) -> tuple[Clip | None, bool]:
    """Create, move or delete a span. Return its clip, or None if it is deleted, and whether its audio changed."""
    before = change.before
    after = change.after
    if after and (
        after[0] not in source.channels
        or not after[1] + MIN_SPAN_MS <= after[2] <= 1000 * source.duration_s + 1
    ):
        raise StudyError("A span must lie inside the recording, and last a tenth of a second or more.")
    # A label still applies to a span that someone has adjusted meanwhile. A change of bounds does not.
    span = _find_span(session, source, before, min_iou=_SAME_SPAN_IOU_THRESHOLD if before == after else 1)
    target_span = span if before == after else _find_span(session, source, after)
    if target_span and (span is None or span is target_span):
        clip = session.get_one(Clip, target_span.clip_id)
        _check_expected_fields(clip, change)
        return clip, False
    if after and not before:
        return _create_span(session, source, after, change.like), True
    if span is None and not after and _is_deleted(session, source, before):
        return None, False
    if span is None or target_span or (after and after[0] != span.channel):
        raise StudyError("Someone else has just changed this span, so your edit was not made.")
    clip = session.get_one(Clip, span.clip_id)
    _check_expected_fields(clip, change)
    if not after or _compute_iou(get_bounds(span), after) < _SAME_SPAN_IOU_THRESHOLD:
        _check_unlabelled(session, annotator, clip)
    if after:
        recording_store.set_span_bounds(clip, span, source, *after[1:])
        clips.replace_embedding(session, clip.sha256, PRETRAINED_LAYOUT.version, None)
        experiments.remove_clip_features(session, clip.id)
        for item in studies.list_clip_items(session, clip.id):
            item.duration_s = clip.duration_s
            item.model = {}
        cascade_erasure(session, recut_clip_ids=[clip.id])
        return clip, True
    # The labels are restored if the deletion is undone.
    removed_spans = [*source.removed.items(), (str(get_bounds(span)), get_clip_labels(clip))]
    source.removed = dict(removed_spans[-_MAX_REMOVED_SPANS:])
    erase_audio(session, [clip.sha256])
    return None, False


def _is_deleted(session: Session, source: Recording, bounds: Bounds | None) -> bool:
    """Return whether the span that was at `bounds` has been deleted, and not split or moved."""
    # After a merge, the merged span overlaps the bounds of the deleted one.
    min_iou = _SAME_SPAN_IOU_THRESHOLD if str(list(bounds or ())) in source.removed else 0
    return _find_span(session, source, bounds, min_iou=min_iou) is None


def _check_expected_fields(clip: Clip, change: Change) -> None:
    """Raise `StudyError` if `change` would overwrite or delete a text that is not in `change.expected`.

    A missing entry expects an empty text. The caller's write transaction excludes all others, so this check and
    the update that follows it are one compare-and-set.
    """
    labels = get_clip_labels(clip)
    deleted_columns = () if change.after else ("transcript", "note", *change.expected)
    for column in SHARED_FIELDS:
        stored_text = labels.get(column, "").strip()
        is_overwritten = column in deleted_columns or change.fields.get(column, stored_text) != stored_text
        if is_overwritten and stored_text != change.expected.get(column, "").strip():
            raise StudyError(
                f"Someone else has changed the {column} since you saw it, so your edit was not made."
            )


def _check_unlabelled(session: Session, annotator: Annotator, clip: Clip) -> None:
    other_voters = {
        get_display_name(session.get_one(Listener, voter_id))
        for voter_id in votes.list_voter_ids(session, clip.id)
        if voter_id != annotator.id
    }
    if other_voters:
        raise SpanLockedError(
            f"This span is labelled by {join_phrases(sorted(other_voters))}, so it can only be nudged. "
            "The admin can delete it in the Library."
        )


def _create_span(session: Session, source: Recording, bounds: Bounds, template_bounds: Bounds | None) -> Clip:
    labels = source.removed.get(str(list(bounds)))
    if labels is None:
        parent = _find_span(session, source, template_bounds)
        labels = (
            get_clip_labels(session.get_one(Clip, parent.clip_id))
            if parent
            else select_inherited_labels(source.imported)
        )
    clip = recording_store.add_span(session, source, *bounds, labels)
    item = {
        "role": "clip",
        "clip_id": clip.id,
        "duration_s": clip.duration_s,
        "known": {},
        "model": {},
    }
    for study_id in recordings.list_study_ids(session, source.id):
        add_items(session, get_study_by_id(session, study_id), [item])
    return clip


def _apply_labels(
    session: Session, annotator: Annotator, clip: Clip, change: Change, *, assisted: bool
) -> None:
    valid_answers = {
        question.key: (*question.options, CANT_TELL, None)
        for question in annotator.study.design.list_questions()
    }
    has_unknown_answer = any(
        answer not in valid_answers.get(key, ()) for key, answer in change.answers.items()
    )
    if change.fields.keys() - set(SHARED_FIELDS) or has_unknown_answer:
        raise StudyError("The project's questions have changed. Reload the page.")
    if change.fields:
        labels = get_clip_labels(clip) | change.fields
        set_labels(clip, {column: text for column, text in labels.items() if text})
    if not (item := studies.find_item(session, annotator.study.id, clip.id)):
        raise DocumentNotFoundError
    previous_vote = votes.find_current_vote(session, annotator.id, item.id)
    previous_answers = previous_vote.answers if previous_vote else {}
    answers = {key: answer for key, answer in (previous_answers | change.answers).items() if answer}
    if answers == previous_answers:
        return
    if previous_vote:
        previous_vote.status = "undone"
        session.flush()
    if answers:
        # Once the annotator has seen the suggestion, all their later votes on the item are assisted.
        vote = Vote(
            token=generate_token(),
            listener_id=annotator.id,
            item_id=item.id,
            role=item.role,
            answers=answers,
            status="counted",
            elapsed_s=0,
            assisted=assisted or votes.has_assisted_vote(session, annotator.id, item.id),
        )
        session.add(vote)
    recount_votes(session, annotator.study, [item.id])
