"""Experiments on features from the words, alone and fused with the sound."""

import numpy as np
import pandas as pd
import pytest

from harness.voices import load_example_waveform, make_silence
from ser.audio.encode import to_wav
from ser.experiments.evaluate import build_records, evaluate, plan_folds, select_labelled_clips
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.recipe import Recipe
from ser.experiments.views import VECTORS, WORDS, extract_views
from ser.text.transcript import TranscriptSegment
from ser.text.word_features import WORD_FEATURE_FAMILIES, compute_word_features

FAMILIES = np.array(WORD_FEATURE_FAMILIES)


def count_words(text):
    return compute_word_features([TranscriptSegment(0, 1, text)])


def run_experiment_on_split_evidence(features):
    """Cross-validate four classes, of which the sound tells one pair from the other, and the words the rest."""
    rng = np.random.default_rng(0)
    numbers = np.arange(64)
    table = pd.DataFrame(
        {
            "kind": numbers % 4,
            "sha256": [f"{number:02}" for number in numbers],
            "speaker": [f"voice {number // 8}" for number in numbers],
            "emotion": np.array(["sad", "neutral", "angry", "happy"])[numbers % 4],
            "sex": "",
            "disguise": "",
        }
    )
    recipe = Recipe(("made up",), features=features, folds=2)
    clips, _ = select_labelled_clips(table, recipe)
    column_count = len(VECTORS["compact"].list_families())
    arrays = {
        "vector": [rng.normal(3 * (kind // 2), 1, column_count) for kind in clips.kind],
        "words": [count_words(["What a dreadful day", "What a lovely day"][kind % 2]) for kind in clips.kind],
    }
    records = build_records({name: arrays[name] for name in recipe.get_views()})
    return evaluate(recipe, clips, plan_folds(clips, recipe), records, records, explain="+" in features)


@pytest.mark.parametrize("features", ["compact", "words"])
def test_sound_or_words_alone_tell_half_of_the_split_evidence(features):
    predictions = run_experiment_on_split_evidence(features).predictions
    class_indices = predictions.guess.map({"sad": 0, "neutral": 1, "angry": 2, "happy": 3})
    divisor = 2 if features == "compact" else 1
    assert (class_indices // divisor % 2 == predictions.kind // divisor % 2).all()
    assert (class_indices == predictions.kind).mean() < 0.7


def test_fusion_learns_from_both_sound_and_words():
    result = run_experiment_on_split_evidence("compact+words")
    assert (result.predictions.guess == result.predictions.label).mean() > 0.9
    assert result.importance["letter trigrams"] > 0


def test_words_view_counts_the_transcript_and_nothing_in_silence(fake_transcriber):
    fake_transcriber.texts = ("Press one!",)
    speech, silence = (
        extract_views(to_wav(waveform), "clip.wav", [WORDS], Preprocessing())[0]
        for waveform in (load_example_waveform(), make_silence(1))
    )
    assert pd.Series(speech).groupby(FAMILIES).sum().to_dict() == {
        "words": 2,
        "letter trigrams": 8,
        "cues": 1,
        "questions and exclamations": 1,
    }
    assert silence.shape == speech.shape
    assert not silence.any()


def test_words_cache_key_depends_on_the_transcriber(monkeypatch):
    key = WORDS.build_cache_key(Preprocessing())
    monkeypatch.setenv("EARMARK_TRANSCRIBER", "large")
    assert WORDS.build_cache_key(Preprocessing()) != key


def test_compute_word_features_ignores_case_and_keeps_indic_words_whole():
    np.testing.assert_array_equal(count_words("Good, DAY."), count_words("good day"))
    assert count_words("नमस्ते दुनिया")[FAMILIES == "words"].sum() == 2
