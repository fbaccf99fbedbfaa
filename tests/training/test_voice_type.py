import numpy as np
import pandas as pd

import ser
from ser.models.heads import VOICE_TYPES
from training.data.clips import Clips
from training.recipes import voice_type


def test_fit_scores_held_out_clips_in_voice_type_order(speak):
    rng = np.random.default_rng(0)
    labels = np.arange(60) % len(VOICE_TYPES)
    centroids = rng.normal(size=(len(VOICE_TYPES), len(ser.embed(speak()))))
    embeddings = (centroids[labels] + rng.normal(size=centroids[labels].shape)).astype(np.float32)
    table = pd.DataFrame(
        {"type": np.array(VOICE_TYPES)[labels], "speaker": range(60), "corpus": "tiny", "speech_s": 1.0}
    )
    is_training = np.arange(60) < 45
    scorer = voice_type.fit.__wrapped__(Clips(table, embeddings)[is_training])
    assert scorer(embeddings[~is_training]).argmax(axis=1).tolist() == labels[~is_training].tolist()
