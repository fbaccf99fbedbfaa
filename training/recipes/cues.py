"""Fit the cue classifier on the model-written and model-labelled sentences of training/data/cue_sentences.csv.

The sentences use few of the words that a caller might. So the regression also reads the sum of a sentence's pretrained
word embeddings. That term is linear in the words, so it is stored as one weight for each word, and inference needs no
embeddings.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from huggingface_hub import hf_hub_download
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from ser.array_types import Float32Array
from ser.models.scorers import l2_normalize
from ser.runtime import serialization
from ser.text.cue_classifier import (
    CLASSIFIED_KINDS,
    CLASSIFIER_FILE,
    CueClassifier,
    compute_feature_scale,
    extract_features,
)
from ser.text.cue_normalization import normalize_text
from training.hub import limit_hub_timeout

SENTENCES_PATH = Path(__file__).parents[1] / "data" / "cue_sentences.csv"
_EMBEDDING_REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
_EMBEDDING_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_EMBEDDING_SCALE = 1.2
_PENALTY = 0.05


def load_word_embeddings() -> dict[str, Float32Array]:
    """Return MiniLM's input embedding of each whole English word, centered and L2-normalized."""
    limit_hub_timeout()
    vocabulary_path, tensors_path = (
        hf_hub_download(_EMBEDDING_REPOSITORY, name, revision=_EMBEDDING_REVISION)
        for name in ("vocab.txt", "model.safetensors")
    )
    tokens = Path(vocabulary_path).read_text(encoding="utf-8").split("\n")
    row_by_word = {token: row for row, token in enumerate(tokens) if token.isascii() and token.isalpha()}
    table = safetensors.numpy.load_file(tensors_path)["embeddings.word_embeddings.weight"]
    embeddings = table[list(row_by_word.values())]
    return dict(zip(row_by_word, l2_normalize(embeddings - embeddings.mean(axis=0)), strict=True))


def fit(sentences: pd.DataFrame, embedding_by_word: dict[str, Float32Array]) -> CueClassifier:
    """Fit the classifier. `sentences` has the columns `text` and `cues`, which is the kinds joined by spaces."""
    feature_lists = [extract_features(normalize_text(text).text) for text in sentences.text]
    vocabulary = sorted(set(embedding_by_word).union(*feature_lists))
    counts = CountVectorizer(analyzer=list, vocabulary=vocabulary).transform(feature_lists)
    inputs = sparse.diags_array(list(map(compute_feature_scale, feature_lists))) @ counts
    zeros = np.zeros_like(next(iter(embedding_by_word.values())))
    embeddings = _EMBEDDING_SCALE * np.array(
        [embedding_by_word.get(feature, zeros) for feature in vocabulary]
    )
    # A whole word has no weight beside that of its embedding and its stem.
    is_stem = np.array([feature.endswith("-") for feature in vocabulary])
    design = sparse.hstack([inputs @ embeddings, inputs[:, is_stem]], format="csr")
    models = [
        LogisticRegression(alpha=_PENALTY, max_iter=1000).fit(design, sentences.cues.str.contains(kind))
        for kind in CLASSIFIED_KINDS
    ]
    embedding_weights, stem_weights = np.split(np.vstack([model.coef_ for model in models]).T, [len(zeros)])
    weights = embeddings @ embedding_weights
    weights[is_stem] = stem_weights
    bias = np.concatenate([model.intercept_ for model in models], dtype=np.float32)
    return CueClassifier("\n".join(vocabulary), weights.astype(np.float16), bias)


def write_classifier() -> None:
    classifier = fit(pd.read_csv(SENTENCES_PATH, keep_default_na=False), load_word_embeddings())
    CLASSIFIER_FILE.write_bytes(serialization.serialize(classifier))
    print(f"Wrote {CLASSIFIER_FILE}")


if __name__ == "__main__":
    write_classifier()
