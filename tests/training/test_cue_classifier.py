import numpy as np
import pandas as pd

from ser.text.cue_classifier import CLASSIFIED_KINDS, extract_features, load_cue_classifier
from ser.text.cue_normalization import normalize_text
from training.recipes import cues


def test_fit_gives_an_unseen_word_the_kind_of_a_word_with_its_embedding():
    words = ["bureau", "jail", "hurry", "pay", "prize", "dial", "garden"]
    sentences = pd.DataFrame({"text": words * 5, "cues": [*CLASSIFIED_KINDS, ""] * 5})
    embedding_by_word = dict(zip(words, 5 * np.eye(len(words), dtype=np.float32), strict=True))
    embedding_by_word |= {"prison": embedding_by_word["jail"], "lawn": embedding_by_word["garden"]}
    classifier = cues.fit(sentences, embedding_by_word)
    assert classifier.predict_kinds("prison") == ["threat"]
    assert classifier.predict_kinds("lawn") == []


def test_pretrained_classifier_has_every_feature_of_its_training_sentences():
    sentences = pd.read_csv(cues.SENTENCES_PATH, keep_default_na=False)
    features = {feature for text in sentences.text for feature in extract_features(normalize_text(text).text)}
    assert features <= set(load_cue_classifier().vocabulary.splitlines())
    assert set(" ".join(sentences.cues).split()) == set(CLASSIFIED_KINDS)
