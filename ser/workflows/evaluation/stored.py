"""The parts of an evaluation that need the store: its corpora, and its versions' training data."""

from collections.abc import Iterator, Sequence

from db import clips, models
from ser.corpora.clip_metadata import METADATA_COLUMNS
from ser.errors import AudioError
from ser.experiments.demographics import build_speaker_id
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.workflows.evaluation.analyzed_corpus import (
    AnalyzedCorpus,
    LabelledClip,
    analyze_clips,
    casefold_columns,
)
from ser.workflows.evaluation.training_overlap import TrainingData
from ser.workflows.labels.clip_labels import Consensus, compute_consensus
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import list_studies
from ser.workflows.library.corpora import check_corpus_exists
from ser.workflows.library.recordings import iter_clip_files
from ser.workflows.models.versions import load_version, load_version_bundle
from ser.workflows.store.transactions import read_transaction

# Listeners' votes never replace these labels.
_GROUND_TRUTH_COLUMNS = ("origin", "disguise")


def read_training_data(version_name: str) -> TrainingData:
    """Return what the stored version `version_name` has learnt from. Any other name gives no adapters."""
    with read_transaction() as session:
        model_file, provenance = load_version(models.find_version(session, version_name))
        hashes = {}
        speakers = {}
        for examples in provenance.training_sets if provenance else ():
            training_clips = list(clips.iter_clips(session, examples.clip_ids.tolist()))
            hashes[examples.task] = {clip.sha256 for clip in training_clips}
            speakers[examples.task] = {build_speaker_id(clip.speaker, clip.corpus) for clip in training_clips}
    return TrainingData(model_file, hashes, speakers)


def read_deciding_consensus() -> dict[str, dict[int, Consensus]]:
    """Return each consensus that replaces a clip's stored label, by column and clip id."""
    consensus = compute_consensus(map(load_study_results, list_studies()))
    return {column: by_clip for column, by_clip in consensus.items() if column not in _GROUND_TRUTH_COLUMNS}


def read_labelled_clips(corpus: str) -> list[LabelledClip]:
    """Return the approved clips of `corpus`, with the labels that the Library and the export show."""
    consensus = read_deciding_consensus()
    with read_transaction() as session:
        check_corpus_exists(session, corpus)
        rows = clips.list_approved_clips(session, [corpus])
        synonyms = models.read_training_state(session).meanings
    labelled_clips = []
    for clip in rows:
        values = casefold_columns(clip.extra) | {column: getattr(clip, column) for column in METADATA_COLUMNS}
        values |= {
            question: by_clip[clip.id].label for question, by_clip in consensus.items() if clip.id in by_clip
        }
        values["emotion"] = synonyms.get(values["emotion"], values["emotion"])
        labels = {column: str(value) for column, value in values.items() if value not in (None, "")}
        labelled_clips.append(LabelledClip(clip.name, labels, clip.sha256, clip.id))
    return labelled_clips


def iter_stored_sources(labelled_clips: Sequence[LabelledClip]) -> Iterator[tuple[str, bytes] | AudioError]:
    files = iter_clip_files([clip.clip_id for clip in labelled_clips if clip.clip_id is not None])
    for clip, data in zip(labelled_clips, files, strict=True):
        yield AudioError(f"{clip.name} has been deleted.") if data is None else (clip.name, data)


def analyze_stored_corpus(
    corpus: str, version_name: str, progress: ProgressCallback = ignore_progress
) -> AnalyzedCorpus:
    """Analyze the stored `corpus` with the stored version `version_name`."""
    bundle = load_version_bundle(version_name)
    training_data = read_training_data(bundle.heads.version)
    return analyze_clips(
        corpus, read_labelled_clips(corpus), iter_stored_sources, bundle, training_data, progress
    )
