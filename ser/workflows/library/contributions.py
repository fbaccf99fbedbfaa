"""Clips that people contribute with consent. They are private until approved, and can be withdrawn."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from db import access, clips, listeners, withdrawals
from db.tables import Clip, Contribution, DeletionLink
from ser.audio.decode import Recording, decode
from ser.audio.encode import to_wav
from ser.audio.speech_windows import SpeechWindow
from ser.audio.visitor_limits import get_visitor_limits
from ser.errors import AudioError, EarmarkError
from ser.runtime.quotas import MB, Visitor, consume_storage_quota
from ser.runtime.settings import read_settings
from ser.runtime.tokens import hash_token
from ser.workflows.erasure.withdrawals import find_archived_digests, record_withdrawals, withdraw_contribution
from ser.workflows.library.clips import ClipMetadata, NewClip, compute_stored_embedding, store_clip
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.store.transactions import erase_transaction, read_transaction, write_transaction

VISITOR_CORPUS = "Visitors"
MAX_DURATION_S = 60


@dataclass(frozen=True)
class PendingClip:
    id: int
    corpus: str
    duration_s: float
    emotion: str | None  # the visitor's label, or the emotion that the speaker was prompted with
    disguise: str | None
    speaker: str | None
    sentence: str | None
    label_counts: dict[str, int]  # visitors per emotion, most frequent first and then most recent


@dataclass(frozen=True)
class ContributedClip:
    id: int  # the contribution's
    contributed_at: float
    duration_s: float
    emotion: str | None


def prepare_contribution(data: bytes, voice: SpeechWindow | None = None) -> NewClip:
    """Return only the audio of a file, or of one `voice` in it.

    Consent does not cover video, tags or other speakers.
    """
    recording = (
        Recording("The recording", (voice.extract_speech(),))
        if voice
        else decode(data, limits=get_visitor_limits())
    )
    if recording.duration_s > MAX_DURATION_S:
        raise AudioError(f"Only clips of up to {MAX_DURATION_S} seconds can be kept. Choose a shorter one.")
    return NewClip(
        to_wav(np.stack(recording.channels)), recording.duration_s, compute_stored_embedding(recording)
    )


def check_capacity(session: Session, new_clip: NewClip, corpus: str) -> None:
    """Raise `EarmarkError` if `new_clip` would exceed the corpus's quota of unapproved audio.

    The quota keeps anonymous visitors from filling the disk.
    """
    if (
        access.count_unapproved_bytes(session, corpus) + len(new_clip.data)
        > read_settings().unapproved_mb * MB
    ):
        raise EarmarkError(
            "So many clips wait for the admin's approval that no more can be kept. Try again later."
        )


def contribute_clip(
    data: bytes,
    emotion: str,
    token: str,
    *,
    voice: SpeechWindow | None = None,
    visitor: Visitor | None = None,
    browser: str | None = None,
) -> None:
    """Store a consenting visitor's clip and label, once for each `token`, the secret that deletes them.

    `browser`, if not None, can also delete them. `emotion` replaces an earlier label from that token or browser.
    """
    emotions = load_active_bundle().heads.emotion.classes
    if emotion not in emotions:
        raise EarmarkError(f"{emotion} is not one of the emotions: {', '.join(emotions)}.")
    new_clip = prepare_contribution(data, voice)
    with write_transaction() as session:
        if existing := clips.find_contribution(session, hash_token(token)):
            _replace_label(session, existing, emotion)
            return
        check_capacity(session, new_clip, VISITOR_CORPUS)
        if visitor:
            consume_storage_quota(visitor, len(new_clip.data))
        clip = store_clip(session, new_clip, "visitor.wav", VISITOR_CORPUS, ClipMetadata(), contributed=True)
        contribution = Contribution(clip_id=clip.id, emotion=emotion, token_hash=hash_token(token))
        contribution.browser_hash = hash_token(browser) if browser else None
        session.add(contribution)
        _replace_label(session, contribution, emotion)
        session.merge(DeletionLink(token_hash=hash_token(token), clip_id=clip.id))
        # A page uses the same token again if the visitor contributes the clip a second time.
        withdrawals.remove_digest(session, withdrawals.hash_deletion_link(hash_token(token)))


def _replace_label(session: Session, contribution: Contribution, emotion: str) -> None:
    """Set `emotion` on `contribution` and on its browser's other contributions of the same clip."""
    contribution.emotion = emotion
    for other in clips.list_clip_contributions(session, contribution.clip_id):
        if contribution.browser_hash and other.browser_hash == contribution.browser_hash:
            other.emotion = emotion


def get_link_state(token: str) -> Literal["stored", "archived", "deleted", "imported", "unknown"]:
    """Return the state of the contribution that `token` deletes.

    "archived": the admin's deletion or a restore removed it, so a restore could bring it back.
    "imported": it is withdrawn, but the same audio is in one of the admin's corpora.
    """
    with read_transaction() as session:
        if clips.find_contribution(session, hash_token(token)):
            return "stored"
        if (link := session.get(DeletionLink, hash_token(token))) is None:
            return "unknown"
        if not withdrawals.has_digest(session, withdrawals.hash_deletion_link(link.token_hash)):
            return "archived"
        return "imported" if link.clip_id else "deleted"


def has_contributed(browser: str) -> bool:
    """Return whether `browser` has contributed a clip or taken part in a study."""
    with read_transaction() as session:
        browser_hash = hash_token(browser)
        is_stored = bool(
            clips.list_browser_contributions(session, browser_hash)
            or listeners.list_by_browser(session, browser_hash)
        )
    return is_stored or bool(find_archived_digests(browser))


def list_contributed_clips(browser: str) -> list[ContributedClip]:
    with read_transaction() as session:
        rows = clips.list_browser_contributions(session, hash_token(browser))
        return [
            ContributedClip(contribution.id, contribution.created_at, clip.duration_s, contribution.emotion)
            for contribution, clip in rows
        ]


def withdraw_by_token(token: str) -> None:
    with erase_transaction() as session:
        if contribution := clips.find_contribution(session, hash_token(token)):
            withdraw_contribution(session, contribution)
        elif session.get(DeletionLink, hash_token(token)):
            record_withdrawals(session, {withdrawals.hash_deletion_link(hash_token(token))})


def withdraw_by_browser(browser: str, contribution_id: int) -> bool:
    """Withdraw one of the browser's contributions, and return whether its audio was deleted.

    The audio stays if it is also in one of the admin's corpora.
    """
    with erase_transaction() as session:
        for contribution, clip in clips.list_browser_contributions(session, hash_token(browser)):
            if contribution.id == contribution_id:
                withdraw_contribution(session, contribution)
                return clip.contributed
    return True


def _build_pending_clip(session: Session, clip: Clip) -> PendingClip:
    # A browser counts once, however often it contributed the clip.
    labels = {
        contribution.browser_hash or contribution.id: contribution.emotion
        for contribution in reversed(clips.list_clip_contributions(session, clip.id))
    }
    label_counts = dict(Counter(filter(None, labels.values())).most_common())
    return PendingClip(
        id=clip.id,
        corpus=clip.corpus,
        duration_s=clip.duration_s,
        emotion=clip.emotion or next(iter(label_counts), None),
        disguise=clip.disguise,
        speaker=clip.speaker,
        sentence=clip.extra.get("sentence"),
        label_counts=label_counts,
    )


def list_pending_clips(limit: int) -> tuple[list[PendingClip], int]:
    """Return up to `limit` of the oldest clips that await approval, and the total number that do."""
    with read_transaction() as session:
        oldest = [_build_pending_clip(session, clip) for clip in clips.list_pending_clips(session, limit)]
        return oldest, clips.count_pending_clips(session)


def approve_clip(clip_id: int, emotion: str | None) -> None:
    """Approve a clip for studies, and for training with the label `emotion` if that is not None."""
    with write_transaction() as session:
        if clip := session.get(Clip, clip_id):
            clip.approved = True
            clip.emotion = emotion
