"""Auditing a stored corpus, from its stored embeddings and cached fingerprints."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from db import clips
from ser.array_types import Embedding
from ser.audio.batch import process_sources
from ser.corpora.sources import CorpusError
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.runtime.blas import limit_blas_threads
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.workflows.audit.findings import audit_measured_corpus, list_required_groups
from ser.workflows.audit.labels import select_label_columns
from ser.workflows.audit.measurements import EncodedClips, MeasuredCorpus, encode_clip
from ser.workflows.audit.results import Audit
from ser.workflows.evaluation.stored import iter_stored_sources, read_labelled_clips
from ser.workflows.library.clips import iter_stored_embeddings
from ser.workflows.library.duplicates import find_duplicate_files
from ser.workflows.library.feature_cache import to_audio_file
from ser.workflows.store.transactions import read_transaction

_DELETED_MESSAGE = "A clip was deleted during the audit. Run it again."


@limit_blas_threads()
def audit_stored_corpus(
    name: str, *, learn: Collection[str] | None = None, progress: ProgressCallback = ignore_progress
) -> Audit:
    """Like `audit`, for the approved clips of the corpus `name` in the store."""
    labelled_clips = read_labelled_clips(name)
    columns = select_label_columns(labelled_clips, learn)
    clip_ids = [clip.clip_id for clip in labelled_clips if clip.clip_id is not None]
    with read_transaction() as session:
        encoded_ids = set(clips.list_clip_ids(session, PRETRAINED_LAYOUT.version))
        sources = {clip.id: to_audio_file(clip) for clip in clips.iter_clips(session, clip_ids)}
    if len(sources) < len(clip_ids):
        raise CorpusError(_DELETED_MESSAGE)

    # A clip lacks an embedding if it has no speech or several voices, or if an upgrade has yet to encode it.
    unencoded_indices = [index for index, clip_id in enumerate(clip_ids) if clip_id not in encoded_ids]
    bundle = load_pretrained_bundle()
    results = process_sources(
        partial(encode_clip, bundle=bundle, groups=list_required_groups(columns)),
        iter_stored_sources([labelled_clips[index] for index in unencoded_indices]),
    )
    encoded = EncodedClips()
    for index, result in zip(unencoded_indices, results, strict=True):
        encoded.add_result(index, result)
        progress(Progress(0))
    new_embeddings = {clip_ids[index]: embedding for index, embedding in encoded.embeddings.items()}

    def read_embeddings(indices: Sequence[int]) -> Embedding:
        progress(Progress(1))
        selected_ids = [clip_ids[index] for index in indices]
        embeddings = dict(new_embeddings)
        for batch_ids, batch in iter_stored_embeddings(selected_ids):
            embeddings.update(zip(batch_ids, batch, strict=True))
        if not embeddings.keys() >= set(selected_ids):
            raise CorpusError(_DELETED_MESSAGE)
        return np.array([embeddings[clip_id] for clip_id in selected_ids])

    encoded_ids.update(new_embeddings)
    corpus = MeasuredCorpus(
        name,
        labelled_clips,
        [index for index, clip_id in enumerate(clip_ids) if clip_id in encoded_ids],
        read_embeddings,
        encoded.missing_speech,
        find_duplicate_files([sources[clip_id] for clip_id in clip_ids], progress),
        encoded.skipped,
    )
    return audit_measured_corpus(corpus, columns, bundle)
