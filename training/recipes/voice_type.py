"""The voice-type head: man, woman, or child of up to 12."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from ser.learning.fitting import compute_balanced_weights, standardiser
from ser.models.heads import VOICE_TYPES
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Linear, Scorer
from training.cache import cached
from training.data.clips import Clips, load_clips

_MAX_CHILD_AGE = 12
_MIN_ADULT_AGE = 18
# For each speaker and set.
_MAX_ADULT_CLIPS = 12


def load_training_clips(data_directory: Path) -> Clips:
    """Load natural clips of known sex, labelled in the column `type`. Teenagers are excluded."""
    clips = load_clips(
        data_directory,
        "acted",
        "voices",
        "acted-anywhere",
        "talk",
        "real-augmented",
        "children",
        "acted-childlike",
    )
    table = clips.table
    is_child = (table.age <= _MAX_CHILD_AGE) | table.to_child.eq(True)
    table["type"] = np.where(is_child, "child", table.sex.map({"m": "man", "f": "woman"}))
    teenager = table.age.between(_MAX_CHILD_AGE, _MIN_ADULT_AGE, inclusive="neither")
    rows = table[(table.origin == "natural") & table.type.notna() & ~teenager].sample(frac=1, random_state=0)
    limits = np.where(rows.type == "child", len(rows), _MAX_ADULT_CLIPS)
    return clips[np.sort(rows.index[rows.groupby(["speaker", "set"]).cumcount() < limits])]


@cached
def fit(clips: Clips) -> Scorer:
    clips = clips[clips.has_speech]
    table = clips.table
    inputs = standardiser(clips.embeddings, PRETRAINED_LAYOUT.get_columns("voice_type"))
    # Pitch is a few columns among thousands, and would be lost without a larger scale.
    is_prosody = np.isin(inputs.columns, PRETRAINED_LAYOUT.select_columns("prosody"))
    scale = np.where(is_prosody, 5, 1).astype(np.float32) / 90
    # Adults of the children's corpus have the most weight, so that its microphones do not predict "child".
    weights = compute_balanced_weights(table.speaker, strength=0.5) * np.where(
        table.corpus == "speechocean762", 3, 1
    )
    class_proportions = table.assign(w=weights / weights.sum()).groupby("type").w.transform("sum")
    weights /= weights.mean() * len(VOICE_TYPES) * class_proportions
    # The bias is the coefficient of a constant column, because scikit-learn does not penalise its own intercept.
    features = np.column_stack([inputs(clips.embeddings) * scale, np.ones(len(table), np.float32)])
    model = LogisticRegression(alpha=1.5, fit_intercept=False, tol=1e-5, max_iter=1000)
    model.fit(features, table.type.map(VOICE_TYPES.index), sample_weight=weights)
    coefficients = model.coef_.T.astype(np.float32, order="C")
    return Scorer((Linear(inputs, scale[:, None] * coefficients[:-1], coefficients[-1]),))
