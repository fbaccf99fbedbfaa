"""The schema. Times are seconds since 1970. Change it together with a migration."""

import time
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    MetaData,
    UniqueConstraint,
    event,
    false,
    inspect,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {dict[str, Any]: JSON, float: Double}


def _make_cascading_key(table: str) -> ForeignKey:
    """Return a foreign key to `table` with ON DELETE CASCADE, so that a deletion is one statement."""
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


# SQLite would otherwise reuse a deleted row's id, and stale pages would act on the new row.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
# SQLite would otherwise store a table that is all primary key twice.
_CLUSTERED = {"sqlite_with_rowid": False}


class Clip(Base):
    """A file, or a span of a recording, with its ground-truth metadata. Listeners' judgements are votes."""

    __tablename__ = "clips"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    corpus: Mapped[str] = mapped_column(index=True)
    contributed: Mapped[bool]  # by a visitor or a speaker, who may withdraw it
    approved: Mapped[bool] = mapped_column(index=True)
    duration_s: Mapped[float]
    speaker: Mapped[str | None]
    sex: Mapped[str | None]
    age: Mapped[str | None]  # years or an age group
    language: Mapped[str | None]
    emotion: Mapped[str | None]
    origin: Mapped[str | None]
    generator: Mapped[str | None]
    disguise: Mapped[str | None]
    published: Mapped[bool] = mapped_column(default=False)  # as an example that any visitor can play
    created_at: Mapped[float] = mapped_column(default=time.time)
    extra: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")  # any other columns
    imported: Mapped[dict[str, Any] | None]  # the labels of its last import; null means its current ones
    labelled_at: Mapped[float] = mapped_column(default=time.time, server_default="0")


@event.listens_for(Clip, "before_update")
def _update_labelled_at(_mapper: object, _connection: object, clip: Clip) -> None:
    columns = inspect(clip).attrs
    if any(
        columns[name].history.has_changes()
        for name in ("approved", "speaker", "emotion", "origin", "disguise", "extra")
    ):
        clip.labelled_at = time.time()


class Recording(Base):
    """A long file that clips are cut from. It is not itself a clip."""

    __tablename__ = "recordings"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    corpus: Mapped[str] = mapped_column(index=True)
    duration_s: Mapped[float]
    channels: Mapped[list[int]] = mapped_column(JSON)  # those that have blocks
    imported: Mapped[dict[str, Any]]  # the whole file's labels, with which a new span starts
    # The labels of deleted spans, keyed by their bounds.
    removed: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)


class RecordingBlock(Base):
    """A few seconds of one channel of a recording, a channel's overview image, or the original file."""

    __tablename__ = "blocks"

    recording_id: Mapped[int] = mapped_column(_make_cascading_key("recordings"), primary_key=True)
    channel: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ClipSpan(Base):
    """A clip's bounds in a recording. Such a clip has no `Audio` row, and must be deleted before the recording."""

    __tablename__ = "spans"
    __table_args__ = (UniqueConstraint("recording_id", "channel", "start_ms", "end_ms"),)

    clip_id: Mapped[int] = mapped_column(_make_cascading_key("clips"), primary_key=True)
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"))
    channel: Mapped[int]
    start_ms: Mapped[int]
    end_ms: Mapped[int]


class StudyRecording(Base):
    """A recording that a study's annotators may play in full and cut into spans."""

    __tablename__ = "study_recordings"

    study_id: Mapped[int] = mapped_column(_make_cascading_key("studies"), primary_key=True)
    recording_id: Mapped[int] = mapped_column(_make_cascading_key("recordings"), primary_key=True)


class Audio(Base):
    """A clip's file. It has a separate table so that listing clips reads no audio."""

    __tablename__ = "audio"

    clip_id: Mapped[int] = mapped_column(_make_cascading_key("clips"), primary_key=True)
    data: Mapped[bytes]


class ClipEmbedding(Base):
    __tablename__ = "vectors"

    clip_id: Mapped[int] = mapped_column(_make_cascading_key("clips"), primary_key=True)
    encoder: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]  # little-endian float16


class Contribution(Base):
    """One person's consent to store a clip: a visitor's, with their label, or a study speaker's."""

    __tablename__ = "contributions"
    __table_args__ = (UniqueConstraint("listener_id", "prompt"), _NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    clip_id: Mapped[int] = mapped_column(_make_cascading_key("clips"), index=True)
    emotion: Mapped[str | None]
    token_hash: Mapped[str | None] = mapped_column(unique=True)
    listener_id: Mapped[int | None] = mapped_column(_make_cascading_key("listeners"))
    prompt: Mapped[int | None]
    created_at: Mapped[float] = mapped_column(default=time.time)
    browser_hash: Mapped[str | None] = mapped_column(index=True)  # a visitor's


class DeletionLink(Base):
    """Outlives its contribution, so that a used link can be distinguished from an invalid one."""

    __tablename__ = "deletion_links"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    clip_id: Mapped[int | None] = mapped_column(ForeignKey("clips.id", ondelete="SET NULL"), index=True)


class WithdrawalRecord(Base):
    """Marks a row that no restore may bring back. It has no timestamp and no reference to another table."""

    __tablename__ = "withdrawal_records"

    digest: Mapped[str] = mapped_column(primary_key=True)  # see db.withdrawals


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str] = mapped_column(unique=True)
    state: Mapped[str]  # draft, open, paused or closed
    design: Mapped[dict[str, Any]]
    prior: Mapped[dict[str, Any]] = mapped_column(default=dict)
    stopped_at: Mapped[float | None]  # when it was paused or closed; None while it is open
    created_at: Mapped[float] = mapped_column(default=time.time)


class Item(Base):
    """What a study plays in one trial: a clip, a pair of clips, or the tones of the headphone test."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("study_id", "clip_id"),
        Index(
            "ix_items_queue",
            *("study_id", "role", "votes", "shuffle"),
            sqlite_where=text("needed > 0"),
            postgresql_where=text("needed > 0"),
        ),
        _NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(_make_cascading_key("studies"))
    role: Mapped[str]  # clip, gold, practice or tones
    clip_id: Mapped[int | None] = mapped_column(_make_cascading_key("clips"), index=True)
    other_clip_id: Mapped[int | None] = mapped_column(_make_cascading_key("clips"), index=True)
    duration_s: Mapped[float]
    known: Mapped[dict[str, Any]]  # question -> an expected answer that overrides the clip's label
    model: Mapped[dict[str, Any]]  # question -> the model's probability of each answer
    settled: Mapped[dict[str, Any]] = mapped_column(
        default=dict
    )  # question -> the admin's adjudicated answer
    votes: Mapped[int] = mapped_column(default=0)
    needed: Mapped[int]  # the number of votes certain to be needed, which limits the active leases
    shuffle: Mapped[float]


class Listener(Base):
    """One person in one study, as a listener, a speaker or an annotator."""

    __tablename__ = "listeners"
    __table_args__ = (UniqueConstraint("study_id", "worker_id"), _NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(_make_cascading_key("studies"))
    pseudonym: Mapped[str] = mapped_column(unique=True)
    browser_hash: Mapped[str] = mapped_column(index=True)
    key: Mapped[str] = mapped_column(unique=True)  # in their private link
    seed: Mapped[int]  # never shown: it determines the positions of their gold clips
    platform: Mapped[str | None]
    worker_id: Mapped[str | None]
    submission_id: Mapped[str | None]
    stage: Mapped[str]
    headphone_failures: Mapped[int] = mapped_column(default=0)
    excluded: Mapped[bool] = mapped_column(default=False)
    reviewed: Mapped[bool] = mapped_column(default=False)  # the admin decided on `excluded`
    profile: Mapped[dict[str, Any]] = mapped_column(default=dict)
    consented_at: Mapped[float] = mapped_column(default=time.time)
    finished_at: Mapped[float | None]
    # Their work is counted here, since votes are deleted with their clip.
    answered: Mapped[int] = mapped_column(default=0, server_default="0")
    reported_broken: Mapped[int] = mapped_column(default=0, server_default="0")
    active_at: Mapped[float] = mapped_column(default=time.time, server_default="0")
    # They did all that was asked. It is stored because their clips may need more votes later.
    work_complete: Mapped[bool] = mapped_column(default=False, server_default=false())


class FormerListener(Base):
    """What a study keeps of a listener who withdrew: enough to recognise their id, but not the id."""

    __tablename__ = "former_listeners"

    study_id: Mapped[int] = mapped_column(_make_cascading_key("studies"), primary_key=True)
    identity_hash: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str]  # left, screened_out or careless
    headphone_failures: Mapped[int]


class Lease(Base):
    """The reservation of an item for a listener, until they answer it or the lease expires."""

    __tablename__ = "leases"
    __table_args__ = (UniqueConstraint("listener_id", "item_id"),)

    token: Mapped[str] = mapped_column(primary_key=True)
    listener_id: Mapped[int] = mapped_column(_make_cascading_key("listeners"))
    item_id: Mapped[int] = mapped_column(_make_cascading_key("items"), index=True)
    position: Mapped[int]
    heard_by: Mapped[float]  # the earliest time by which the item can have played to its end
    expires_at: Mapped[float]


class Vote(Base):
    """A listener's answers to one item. Answers are never changed: an undone vote is marked and kept."""

    __tablename__ = "votes"
    __table_args__ = (
        Index(
            "ix_votes_one_each",
            *("listener_id", "item_id"),
            unique=True,
            sqlite_where=text("status != 'undone'"),
            postgresql_where=text("status != 'undone'"),
        ),
        Index("ix_votes_progress", "listener_id", "role", "status"),
        _NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    token: Mapped[str] = mapped_column(unique=True)  # the lease's, so that a repeated request adds nothing
    listener_id: Mapped[int] = mapped_column(_make_cascading_key("listeners"))
    item_id: Mapped[int] = mapped_column(_make_cascading_key("items"), index=True)
    role: Mapped[str]  # the item's, when the vote was cast
    status: Mapped[str]  # counted, surplus, broken or undone
    answers: Mapped[dict[str, Any]]
    elapsed_s: Mapped[float]
    created_at: Mapped[float] = mapped_column(default=time.time)
    # Whether the model's prediction was visible.
    assisted: Mapped[bool] = mapped_column(default=False, server_default=false())


class ModelVersion(Base):
    __tablename__ = "model_versions"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    details: Mapped[dict[str, Any]]
    created_at: Mapped[float] = mapped_column(default=time.time)
    weights: Mapped[bytes] = mapped_column(deferred=True)
    sources: Mapped[bytes | None] = mapped_column(
        deferred=True
    )  # the clips and labels that it was trained on


class TrainingState(Base):
    """The single row that holds the retraining schedule and the pending retraining work."""

    __tablename__ = "training"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    scheduled: Mapped[bool]
    every_h: Mapped[int]
    after_labels: Mapped[int]
    ran_at: Mapped[float]
    outcome: Mapped[str]
    erasures: Mapped[int]  # a counter, by which a run detects that data was erased while it ran
    to_replace: Mapped[dict[str, Any]]  # task -> the clips of an erased version that was active
    labels_read_at: Mapped[float] = mapped_column(server_default="0")
    # A user's label -> the emotion that it maps to.
    meanings: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    # Questions that are excluded from training.
    left_out: Mapped[list[str]] = mapped_column(JSON, server_default="[]")
    # Names of the questions whose answers visitors may see.
    public_questions: Mapped[list[str]] = mapped_column(JSON, server_default="[]")


class Activation(Base):
    """The newest row names the active version. No row, or a null version, means the pretrained model."""

    __tablename__ = "activations"

    id: Mapped[int] = mapped_column(primary_key=True)
    version_id: Mapped[int | None] = mapped_column(_make_cascading_key("model_versions"))
    created_at: Mapped[float] = mapped_column(default=time.time)


class AccessToken(Base):
    __tablename__ = "access_tokens"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]  # link, session or api
    expires_at: Mapped[float]
    name: Mapped[str | None]  # an API token's


class ClassLink(Base):
    """Grants its holders access to corpora. The token is not hashed, so that the admin can show it again."""

    __tablename__ = "class_links"

    token: Mapped[str] = mapped_column(primary_key=True)
    corpora: Mapped[list[str]] = mapped_column(JSON)
    expires_at: Mapped[float]
    created_at: Mapped[float] = mapped_column(default=time.time)
    name: Mapped[str] = mapped_column(default="", server_default="")


class EnrolledSpeaker(Base):
    """Someone whom the admin has enrolled, to rank questioned clips against."""

    __tablename__ = "known_speakers"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    clips: Mapped[int]
    speech_s: Mapped[float]
    encoder: Mapped[str]
    vector: Mapped[bytes] = mapped_column(deferred=True)  # little-endian float16


class CachedFeature(Base):
    """A cached feature array. It is deleted with its clip; a file that is not imported has no `clip_id`."""

    __tablename__ = "features"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)  # the feature type, its version and the preprocessing
    clip_id: Mapped[int | None] = mapped_column(_make_cascading_key("clips"), index=True)
    data: Mapped[bytes]
    created_at: Mapped[float] = mapped_column(default=time.time)


class ExperimentRun(Base):
    __tablename__ = "experiment_runs"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[str] = mapped_column(index=True)  # waiting, running, done, failed or cancelled
    recipe: Mapped[dict[str, Any]]
    student: Mapped[str | None]  # a hash that identifies the class browser that started it
    progress: Mapped[float] = mapped_column(default=0)
    message: Mapped[str] = mapped_column(default="")
    summary: Mapped[dict[str, Any]] = mapped_column(default=dict)
    details: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    alive_at: Mapped[float] = mapped_column(default=time.time)


class Case(Base):
    """Calls that the admin saved under one title. No clip refers to them, so they train no model."""

    __tablename__ = "cases"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    notes: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)


class CaseCall(Base):
    """One file of a case."""

    __tablename__ = "case_calls"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(_make_cascading_key("cases"), index=True)
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(index=True)
    result: Mapped[dict[str, Any]] = mapped_column(deferred=True)


class CaseAudio(Base):
    __tablename__ = "case_audio"

    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True)
    playback: Mapped[bytes]  # MP3
    original: Mapped[bytes]


class CaseText(Base):
    """A call's search terms, separated by spaces. `db.text_index` has the full-text index on them."""

    __tablename__ = "case_texts"

    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True)
    terms: Mapped[str]


class CaseShingle(Base):
    """The hash of a short sequence of words in a call's transcript."""

    __tablename__ = "case_shingles"
    __table_args__ = _CLUSTERED

    hash: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True, index=True)


class CaseFingerprint(Base):
    __tablename__ = "case_fingerprints"

    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True)
    detail: Mapped[bytes]


class CaseAudioHash(Base):
    """One hash of a call's audio fingerprint."""

    __tablename__ = "case_audio_hashes"
    __table_args__ = _CLUSTERED

    hash: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True, index=True)
    frame: Mapped[int] = mapped_column(primary_key=True)


class CaseVoice(Base):
    """One speaker of a call, in the form of an enrolled speaker, which every later release can read."""

    __tablename__ = "case_voices"

    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True)
    speaker: Mapped[int] = mapped_column(primary_key=True)
    encoder: Mapped[str]
    vector: Mapped[bytes]  # little-endian float16


class CaseSpeakerEmbedding(Base):
    """A `CaseVoice` as one speaker head projects it. A search reads every row, so the rows are small."""

    __tablename__ = "case_speaker_embeddings"

    call_id: Mapped[int] = mapped_column(_make_cascading_key("case_calls"), primary_key=True)
    speaker: Mapped[int] = mapped_column(primary_key=True)
    head_digest: Mapped[str]
    embedding: Mapped[bytes]  # little-endian float16


class SharedResult(Base):
    """A result that a visitor shares by link. No other row refers to it, and no backup holds it.

    The token is not hashed, so that the visitor can copy the link again.
    """

    __tablename__ = "shared_results"

    token: Mapped[str] = mapped_column(primary_key=True)
    browser_hash: Mapped[str | None] = mapped_column(index=True)
    created_at: Mapped[float]
    expires_at: Mapped[float] = mapped_column(index=True)
    duration_s: Mapped[float]
    byte_count: Mapped[int]
    media_type: Mapped[str]
    peak_heights: Mapped[list[float]] = mapped_column(JSON, deferred=True)
    result: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    audio: Mapped[bytes] = mapped_column(deferred=True)
