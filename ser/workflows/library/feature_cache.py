"""A cache of features, keyed by audio hash. Entries are in the store, and are deleted with their clip."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from operator import call

import numpy as np
from numpy.typing import NDArray

from db import clips, experiments
from db.tables import Clip
from ser.errors import AudioError, EarmarkError
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.views import VECTORS, WORDS, FeatureView, select_encoder_columns, try_extract_views
from ser.runtime.parallel import CORE_COUNT, has_all_cores, parallel_map
from ser.runtime.progress import Progress, ProgressCallback
from ser.workflows.library.recordings import read_clip_file
from ser.workflows.store.transactions import erase_transaction, read_transaction, write_transaction

MAX_CACHE_BYTES = 2**30
UNATTACHED_RETENTION_DAYS = 30
_READ_BATCH_SIZE = 500
_SAVE_BATCH_SIZE = 100
_MIN_FILES_FOR_PROCESSES = 200
_MAX_PROCESSES = 8
_Job = Callable[[], list[np.ndarray] | AudioError]


@dataclass(frozen=True)
class AudioFile:
    """A stored clip or, if `clip_id` is None, a file in a directory."""

    sha256: str
    name: str
    read: Callable[[], bytes]
    clip_id: int | None = None


def to_audio_file(clip: Clip) -> AudioFile:
    return AudioFile(clip.sha256, clip.name, partial(_read_audio, clip.id), clip.id)


def _read_audio(clip_id: int) -> bytes:
    with read_transaction() as session:
        data = read_clip_file(session, clip_id)
    if data is None:
        raise AudioError("A clip was deleted while it was being measured.")
    return data


def load_clip_features(
    clip_ids: Sequence[int], set_name: str, progress: ProgressCallback | None = None
) -> NDArray[np.float32]:
    """Return a feature set of stored clips, without preprocessing, shape (clip_count, column_count).

    A deleted clip's row is NaN.
    """
    with read_transaction() as session:
        sources = list(map(to_audio_file, clips.iter_clips(session, clip_ids)))
    view = VECTORS[set_name]
    results = get_or_compute_features(sources, [view], Preprocessing(), progress)
    results_by_id = {source.clip_id: result for source, result in zip(sources, results, strict=True)}
    matrix = np.full((len(clip_ids), len(view.list_families())), np.nan, np.float32)
    for row, clip_id in zip(matrix, clip_ids, strict=True):
        feature_arrays = results_by_id.get(clip_id)
        if isinstance(feature_arrays, list):
            row[:] = feature_arrays[0]
    return matrix


def get_or_compute_features(
    sources: Sequence[AudioFile],
    views: Sequence[FeatureView],
    preprocessing: Preprocessing,
    progress: ProgressCallback | None = None,
    *,
    allow_processes: bool = False,
) -> list[list[np.ndarray] | EarmarkError]:
    """Return, for each source, one array for each of `views`, or the error that prevented reading it.

    `progress` counts the sources that were not cached. `allow_processes` permits worker processes, which use the
    cores far better than threads do but need more memory.
    """
    arrays_by_view = {view: dict(_iter_cached_features(sources, view, preprocessing)) for view in views}

    def list_missing_views(source: AudioFile) -> list[FeatureView]:
        return [view for view in views if source.sha256 not in arrays_by_view[view]]

    def make_job(source: AudioFile) -> _Job:
        try:
            return partial(
                try_extract_views, source.read(), source.name, list_missing_views(source), preprocessing
            )
        except AudioError as error:
            return partial(AudioError, str(error))

    uncached_sources = list(filter(list_missing_views, sources))
    # The encoder and the transcriber release the GIL, and each process would need its own copy of them.
    use_processes = (
        allow_processes
        and len(uncached_sources) >= _MIN_FILES_FOR_PROCESSES
        and {VECTORS["encoder"], WORDS}.isdisjoint(views)
    )
    results = _run_jobs(map(make_job, uncached_sources), use_processes)
    failures = {}
    unsaved = []
    try:
        for completed_count, (source, result) in enumerate(zip(uncached_sources, results, strict=True), 1):
            if isinstance(result, EarmarkError):
                failures[source.sha256] = result
            else:
                computed = dict(zip(list_missing_views(source), result, strict=True))
                unsaved.append((source, computed))
                for view, values in computed.items():
                    arrays_by_view[view][source.sha256] = values
            if len(unsaved) == _SAVE_BATCH_SIZE:
                batch = unsaved
                unsaved = []
                save_features(batch, preprocessing)
            if progress:
                progress(Progress(completed_count, len(uncached_sources)))
    finally:
        save_features(unsaved, preprocessing)
    if uncached_sources:
        _prune_cache()
    return [
        failures.get(source.sha256) or [arrays_by_view[view][source.sha256] for view in views]
        for source in sources
    ]


def _run_jobs(jobs: Iterator[_Job], use_processes: bool) -> Iterator[list[np.ndarray] | AudioError]:
    if not has_all_cores():
        return map(call, jobs)
    if not use_processes:
        return parallel_map(call, jobs)
    from joblib import Parallel, delayed

    return Parallel(min(CORE_COUNT, _MAX_PROCESSES), return_as="generator")(delayed(job)() for job in jobs)


def _iter_cached_features(
    sources: Sequence[AudioFile], view: FeatureView, preprocessing: Preprocessing
) -> Iterator[tuple[str, np.ndarray]]:
    if view is VECTORS["encoder"] and view.adjust_preprocessing(preprocessing) == Preprocessing():
        from ser.workflows.library.clips import iter_stored_embeddings

        hashes = {source.clip_id: source.sha256 for source in sources if source.clip_id}
        for clip_ids, embeddings in iter_stored_embeddings(list(hashes)):
            yield from zip(map(hashes.__getitem__, clip_ids), select_encoder_columns(embeddings), strict=True)
    for start in range(0, len(sources), _READ_BATCH_SIZE):
        batch = [source.sha256 for source in sources[start : start + _READ_BATCH_SIZE]]
        with read_transaction() as session:
            rows = experiments.read_features(session, view.build_cache_key(preprocessing), batch)
        yield from ((sha256, np.load(io.BytesIO(data))) for sha256, data in rows.items())


def save_features(
    feature_arrays: Sequence[tuple[AudioFile, dict[FeatureView, np.ndarray]]], preprocessing: Preprocessing
) -> None:
    stored_hashes = [source.sha256 for source, _ in feature_arrays if source.clip_id]
    for view in {view for _, views in feature_arrays for view in views if view.cached}:
        data = {
            source.sha256: _serialize_array(views[view]) for source, views in feature_arrays if view in views
        }
        with write_transaction() as session:
            experiments.add_features(session, view.build_cache_key(preprocessing), data, stored_hashes)


def _serialize_array(values: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def _prune_cache() -> None:
    """Evict expired features of files that are not clips, and the oldest cache keys beyond `MAX_CACHE_BYTES`.

    The most recently computed key is never evicted.
    """
    with read_transaction() as session:
        sizes = dict(experiments.iter_feature_sizes(session))
    cumulative_sizes = list(zip(sizes, accumulate(sizes.values()), strict=True))
    evicted_keys = [key for key, total in cumulative_sizes[1:] if total > MAX_CACHE_BYTES]
    with write_transaction() as session:
        experiments.remove_unattached_features(session, time.time() - UNATTACHED_RETENTION_DAYS * 24 * 3600)
        for key in evicted_keys:
            experiments.remove_features(session, key)


def clear_cache() -> None:
    with erase_transaction() as session:
        for key, _ in list(experiments.iter_feature_sizes(session)):
            experiments.remove_features(session, key)
