"""The head that separates speech from music, animals, machines and laughter that pass voice-activity detection."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ser.learning.fitting import compute_balanced_weights
from ser.models.pretrained import PRETRAINED_LAYOUT
from ser.models.scorers import Scorer
from training.cache import cached
from training.data.clips import Clips, load_clips
from training.data.corpora import EMOTION_CORPORA
from training.recipes.networks import fit_network

_SPEECH_SETS = (
    "acted", "talk", "voices", "real-augmented", "shifted", "text-to-speech", "whispered", "words", "recorded-words",
)  # fmt: skip
_SOUND_SETS = ("sounds", "sounds-whole", "short-sounds")
# The cost of rejecting speech, relative to that of accepting non-speech.
_SPEECH_WEIGHT = 5
# Single words are rare in the corpora, and the hardest speech to tell from a grunt.
_MAX_WORD_S = 1.3
_WORD_WEIGHT = 10
# One network's rate of refused words varies by a factor of two with its seed, so several are averaged.
_NETWORK_COUNT = 3


def load_training_clips(data_directory: Path) -> Clips:
    """Load speech and non-speech clips, labelled in the boolean column `speech`."""
    clips = load_clips(data_directory, *_SPEECH_SETS, *_SOUND_SETS)
    table = clips.table
    table["speech"] = table.set.isin(_SPEECH_SETS)
    return clips[has_reliable_label(table)]


def has_reliable_label(table: pd.DataFrame) -> pd.Series:
    """Return a mask that excludes conversation segments, which may be pauses or laughter, and four vocal tracks."""
    return (table.corpus != "conversations") & ~table["clip"].str.contains(
        r"drascula/audio/track(?:2|29|30|31)\."
    )


@cached
def fit(clips: Clips, *folds: int) -> Scorer:
    """Fit the speech classifier with `folds` held out."""
    clips = clips[clips.has_speech & ~clips.table.fold.isin(folds)]
    table = clips.table
    # Shouts and sobs are the speech that is most like a laugh or a cry.
    weights = pd.Series(compute_balanced_weights(table.corpus, table.speech, strength=0.7))
    weights *= np.where(table.corpus.isin([*EMOTION_CORPORA, "emogator"]), 2, 1)
    weights *= np.where(table.speech & (table.speech_s < _MAX_WORD_S), _WORD_WEIGHT, 1)
    weights *= np.where(table.speech, _SPEECH_WEIGHT, 1) / weights.groupby(table.speech).transform("sum")
    columns = PRETRAINED_LAYOUT.get_columns("speech")
    arguments = clips.embeddings, columns, table.speech.to_numpy(), weights.to_numpy()
    networks = (
        fit_network(*arguments, hidden=32, steps=400, noise=2, seed=seed) for seed in range(_NETWORK_COUNT)
    )
    return Scorer(
        (),
        tuple(replace(network, weights=network.weights / np.float32(_NETWORK_COUNT)) for network in networks),
    )
