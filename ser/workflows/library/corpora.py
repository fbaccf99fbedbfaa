"""Listing, renaming and deleting corpora, and deleting clips and recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from db import clips, recordings
from db.tables import Recording
from ser.corpora.sources import CorpusError
from ser.workflows.erasure.cascade import cascade_erasure
from ser.workflows.store.corpus_references import detach_deleted_corpora, has_corpus, rename_references
from ser.workflows.store.transactions import (
    erase_from_safety_copies,
    erase_transaction,
    read_transaction,
    write_transaction,
)

_MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class Corpus:
    """A corpus's totals. `recordings` counts the long recordings that its clips are cut from."""

    name: str
    clips: int
    labelled: int
    speakers: int
    duration_s: float
    recordings: int


def list_corpora() -> list[Corpus]:
    with read_transaction() as session:
        return _read_corpora(session)


def list_corpus_names() -> list[str]:
    """Return the names of `list_corpora`, in a time that does not depend on the number of clips."""
    with read_transaction() as session:
        return sorted({*clips.iter_corpus_names(session), *recordings.count_by_corpus(session)})


def _read_corpora(session: Session) -> list[Corpus]:
    recording_counts = recordings.count_by_corpus(session)
    corpora_by_name = {name: Corpus(name, 0, 0, 0, 0.0, count) for name, count in recording_counts.items()}
    for name, count, labelled_count, speaker_count, duration_s in clips.summarize_corpora(session):
        corpora_by_name[name] = Corpus(
            name, count, labelled_count, speaker_count, duration_s, recording_counts.get(name, 0)
        )
    return [corpora_by_name[name] for name in sorted(corpora_by_name)]


def normalize_corpus_name(raw_name: str) -> str:
    name = " ".join(raw_name.split())
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise CorpusError(f"The corpus needs a name, of up to {_MAX_NAME_LENGTH} characters.")
    return name


def check_corpus_exists(session: Session, name: str) -> None:
    if not has_corpus(session, name):
        names = ", ".join(corpus.name for corpus in _read_corpora(session)) or "none yet"
        raise CorpusError(f"There is no corpus called {name}. The corpora are: {names}.")


def rename_corpus(old_name: str, new_name: str) -> None:
    """Rename a corpus, and update the class links and experiment runs that refer to it."""
    new_name = normalize_corpus_name(new_name)
    with write_transaction() as session:
        check_corpus_exists(session, old_name)
        if new_name != old_name and has_corpus(session, new_name):
            raise CorpusError(f"A corpus is called {new_name} already. Choose another name.")
        detach_deleted_corpora(session)
        clips.rename_corpus(session, old_name, new_name)
        for recording in recordings.list_by_corpora(session, [old_name]):
            recording.corpus = new_name
        rename_references(session, old_name, new_name)


def delete_corpus(name: str) -> None:
    """Delete a corpus's recordings, and its clips as `delete_clips` does."""
    with erase_transaction() as session:
        check_corpus_exists(session, name)
        recording_hashes = [recording.sha256 for recording in recordings.list_by_corpora(session, [name])]
        erase_audio(session, clips.list_corpus_hashes(session, name), recording_hashes)


def delete_clips(clip_ids: Sequence[int]) -> None:
    """Delete clips with their audio, embeddings and votes, and every model version trained on them.

    A span's audio stays in its recording.
    """
    with erase_transaction() as session:
        erase_audio(session, [clip.sha256 for clip in clips.iter_clips(session, clip_ids)])


def list_recordings(corpus: str) -> Mapping[int, str]:
    with read_transaction() as session:
        return {recording.id: recording.name for recording in recordings.list_by_corpora(session, [corpus])}


def delete_recording(recording_id: int) -> None:
    """Delete a recording and its spans."""
    with erase_transaction() as session:
        if recording := session.get(Recording, recording_id):
            erase_audio(session, recording_hashes=[recording.sha256])


def erase_audio(
    session: Session, clip_hashes: Sequence[str] = (), recording_hashes: Sequence[str] = ()
) -> None:
    """Delete clips and recordings from the store and its safety copies, where their ids may differ."""

    def erase_rows(target: Session) -> None:
        for sha256 in recording_hashes:
            if recording := recordings.find_recording_by_hash(target, sha256):
                recordings.remove_recording(target, recording.id)
        clips.remove_by_hash(target, clip_hashes)
        cascade_erasure(target)

    erase_rows(session)
    erase_from_safety_copies(session, erase_rows)
