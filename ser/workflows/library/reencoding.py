"""Encoding stored clips again, after a release has changed the embedding."""

from collections import deque
from collections.abc import Iterator

from db import clips
from ser.audio.batch import process_sources
from ser.errors import AudioError, OutOfMemoryError
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.runtime.progress import Progress, ProgressCallback
from ser.workflows.library.clips import compute_stored_embedding
from ser.workflows.library.recordings import read_clip_file
from ser.workflows.store.transactions import read_transaction, write_transaction


def count_reencoded_clips() -> tuple[int, int]:
    """Return the number of clips with this release's embedding, and the number with any embedding."""
    with read_transaction() as session:
        return clips.count_embeddings(session, PRETRAINED_LAYOUT.version)


def reencode_clips(progress: ProgressCallback) -> int:
    """Replace each outdated embedding, and return how many were replaced.

    Each has its own transaction, so an interrupted run resumes. A clip in which this release finds no speech is
    left without an embedding, as on import.
    """
    with read_transaction() as session:
        outdated_hashes = clips.list_outdated_hashes(session, PRETRAINED_LAYOUT.version)
    in_flight: deque[str] = deque()

    def iter_sources() -> Iterator[tuple[str, bytes]]:
        for sha256 in outdated_hashes:
            with read_transaction() as session:
                clip = clips.find_clip_by_hash(session, sha256)
                data = read_clip_file(session, clip.id) if clip else None
            if clip and data:
                in_flight.append(sha256)
                yield clip.name, data

    completed_count = 0
    for completed_count, result in enumerate(process_sources(compute_stored_embedding, iter_sources()), 1):
        if isinstance(result, OutOfMemoryError):
            raise result
        with write_transaction() as session:
            embedding = None if isinstance(result, AudioError) else result
            clips.replace_embedding(session, in_flight.popleft(), PRETRAINED_LAYOUT.version, embedding)
        progress(Progress(completed_count, len(outdated_hashes)))
    return completed_count
