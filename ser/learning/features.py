"""Reads the stored embeddings in one pass, and keeps the few hundred values per clip that retraining needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ser.array_types import Float32Array
from ser.learning.fitting import standardiser
from ser.learning.projection import Projection
from ser.learning.reference import ReferenceSet
from ser.learning.speakers import describe_merged_speakers, group_by_speaker
from ser.learning.tasks import DetectionTask, get_task
from ser.learning.training_set import Ids, TrainingSet
from ser.models.bundle import ModelBundle
from ser.models.heads import Heads
from ser.models.model_file import compute_base_key

EmbeddingReader = Callable[[Sequence[int]], Iterable[tuple[list[int], Float32Array]]]
_SAMPLE_SIZE = 700
_FINGERPRINT_STRIDE = 12
# Of the similarities between two people of one sex and corpus.
_SPEAKER_MERGE_PERCENTILE = 22


@dataclass(frozen=True, eq=False)
class ProjectedFeatures:
    """The clips and the background rows of the reference set, transformed by one projection."""

    projection: Projection
    features: Float32Array
    background: Float32Array


@dataclass(frozen=True, eq=False)
class TrainingFeatures:
    """Each array has one row for each of `clip_ids`, which are ascending. Each dictionary is keyed by task name."""

    clip_ids: Ids
    speaker_names: list[str | None]
    groups: Ids
    fingerprints: Float32Array
    projected: dict[str, ProjectedFeatures]
    pretrained_scores: dict[str, Float32Array]
    active_scores: dict[str, Float32Array]
    base_keys: dict[str, str]
    merged_speakers_message: str | None

    def find_rows(self, examples: TrainingSet) -> Ids:
        return np.searchsorted(self.clip_ids, examples.clip_ids)

    def count_speaker_ids(self, rows: Ids) -> int:
        return len({name.casefold() for row in rows if (name := self.speaker_names[row])})

    @cached_property
    def duplicate_groups(self) -> Ids:
        """A group index for each clip, where only duplicates of one recording share a group."""
        return group_by_speaker([None] * len(self.clip_ids), self.fingerprints, None, 0)


def extract_training_features(
    speakers: Mapping[int, str | None],
    read_embeddings: EmbeddingReader,
    pretrained: ModelBundle,
    reference: ReferenceSet,
    tasks: Iterable[str],
    active: Mapping[str, Heads],
) -> TrainingFeatures:
    """Extract the features of the clips in `speakers`, which maps clip ids to speaker names.

    `active` maps task names to additional heads that score the clips.
    """
    pretrained_heads = pretrained.heads
    clip_ids = np.array(sorted(speakers))
    background = reference.embeddings[~reference.held_out]
    sample_ids = np.sort(np.random.default_rng(0).permutation(clip_ids)[:_SAMPLE_SIZE])
    sample = np.concatenate([background, *(batch for _, batch in read_embeddings(sample_ids.tolist()))])

    kinds = {name: "detector" if isinstance(get_task(name), DetectionTask) else "emotion" for name in tasks}
    projections = {
        kind: Projection.from_sample(
            standardiser(sample, pretrained.layout.get_columns("spoof_adapter")), sample, None
        )
        if kind == "detector"
        else Projection.from_sample(
            pretrained_heads.emotion.logits.inputs, sample, pretrained_heads.emotion.logits
        )
        for kind in set(kinds.values())
    }
    fingerprint_columns = pretrained.layout.get_columns("fingerprint")[::_FINGERPRINT_STRIDE]
    compute_fingerprints = standardiser(sample, fingerprint_columns)
    all_named = all(speakers.values())
    arrays: dict[str, Float32Array] = {}
    for ids, batch in read_embeddings(clip_ids.tolist()):
        batch_arrays = {kind: projection(batch) for kind, projection in projections.items()}
        batch_arrays["fingerprints"] = compute_fingerprints(batch)
        batch_arrays |= {
            f"pretrained {name}": get_task(name).compute_scores(pretrained_heads, batch) for name in kinds
        }
        batch_arrays |= {
            f"active {name}": get_task(name).compute_scores(heads, batch) for name, heads in active.items()
        }
        if not all_named:
            batch_arrays["speakers"] = pretrained_heads.speaker.embed_speakers(batch)
        for key, values in batch_arrays.items():
            if key not in arrays:
                arrays[key] = np.zeros((len(clip_ids), values.shape[1]), np.float32)
            arrays[key][np.searchsorted(clip_ids, ids)] = values
    speaker_names = [speakers[clip_id] for clip_id in clip_ids.tolist()]
    groups = group_by_speaker(
        speaker_names,
        arrays["fingerprints"],
        arrays.get("speakers"),
        # Merging two speakers only loses a group, whereas splitting one inflates the held-out score.
        float(pretrained_heads.speaker.different_speaker_similarities[_SPEAKER_MERGE_PERCENTILE]),
    )
    projected = {
        kind: ProjectedFeatures(projection, arrays[kind], projection(background))
        for kind, projection in projections.items()
    }
    return TrainingFeatures(
        clip_ids,
        speaker_names,
        groups,
        arrays["fingerprints"],
        {name: projected[kind] for name, kind in kinds.items()},
        {name: arrays[f"pretrained {name}"] for name in kinds},
        {name: arrays.get(f"active {name}", arrays[f"pretrained {name}"]) for name in kinds},
        {name: compute_base_key(pretrained, name) for name in kinds},
        describe_merged_speakers(speaker_names, groups),
    )
