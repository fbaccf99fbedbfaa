"""Features of stored clips, for exploring a corpus."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from db import clips
from ser.features.sets import FeatureSet
from ser.runtime.progress import ProgressCallback
from ser.workflows.labels.clip_labels import read_emotion_consensus, resolve_label
from ser.workflows.library.feature_cache import load_clip_features
from ser.workflows.store.transactions import read_transaction

MAX_CLIPS = 2000
UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class CorpusFeatures:
    """A sample of clips and their features.

    `clips` has the columns `id`, `name`, `emotion` and `sex`, and `features` has a row for each clip. `total` is
    the number of clips before sampling.
    """

    clips: pd.DataFrame
    features: pd.DataFrame
    total: int


def list_clip_ids(corpus: str | None) -> tuple[int, ...]:
    """Return the ids of the approved clips of `corpus`, or of the published clips if it is None."""
    with read_transaction() as session:
        rows = (
            clips.list_published_clips(session)
            if corpus is None
            else clips.list_approved_clips(session, [corpus])
        )
        return tuple(clip.id for clip in rows)


def load_corpus_features(
    ids: tuple[int, ...], feature_set: FeatureSet, progress: ProgressCallback
) -> CorpusFeatures:
    """Return the features of a random sample of at most `MAX_CLIPS` of `ids`.

    A clip's emotion is its listeners' consensus where it has one.
    """
    sampled_ids = np.random.default_rng(0).permutation(ids)[:MAX_CLIPS].tolist()
    consensus = read_emotion_consensus()
    with read_transaction() as session:
        rows = [
            (
                clip.id,
                clip.name,
                resolve_label(clip.emotion, consensus.get(clip.id)) or UNKNOWN,
                clip.sex,
            )
            for clip in clips.iter_clips(session, sampled_ids)
        ]
    table = pd.DataFrame(rows, columns=["id", "name", "emotion", "sex"])
    table["sex"] = table.sex.map({"f": "female", "m": "male"}).fillna(UNKNOWN)
    values = load_clip_features(table.id.tolist(), feature_set.name, progress)
    return CorpusFeatures(table, pd.DataFrame(values, columns=feature_set.columns), len(ids))


def project_features(features: np.ndarray) -> np.ndarray:
    """Project the rows' z-scores onto their first two principal components, shape (row_count, 2)."""
    from sklearn.decomposition import PCA

    table = pd.DataFrame(features)
    z_scores = ((table - table.mean()) / table.std()).fillna(0).clip(-4, 4)
    return np.asarray(PCA(2, random_state=0).fit_transform(z_scores.to_numpy()))
