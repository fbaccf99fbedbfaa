"""Tests for training and embedding without a store, and for the Python examples in the manual."""

import csv
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import ser
from harness.voices import load_example_waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.models.pretrained import load_pretrained_bundle

QUESTION = "=pace, heard"


@pytest.fixture(scope="module")
def custom_corpus(speak, tmp_path_factory):
    """A directory of 28 synthetic clips by 7 speakers, with custom emotions and one extra column."""
    directory = tmp_path_factory.mktemp("own") / "corpus"
    directory.mkdir()
    rows = [("file", "speaker", "emotion", QUESTION)]
    for index in range(28):
        emotion, pace, pitch, speed = (("amused", "quick", 85, 200), ("resigned", "slow", 15, 130))[index % 2]
        (directory / f"{index}.wav").write_bytes(
            speak(index // 4, pitch=pitch + index % 4, speed=speed + 9 * (index % 4))
        )
        rows.append((f"{index}.wav", f"voice-{index // 4}", emotion, pace))
    with (directory / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return directory


@pytest.mark.real_encoder
def test_train_describe_and_analyze_need_no_store(earmark, custom_corpus, tmp_path, home):
    model = tmp_path / "own.safetensors"
    clip = custom_corpus / "1.wav"
    trained = earmark("train", custom_corpus, "--out", model)
    assert re.search(
        r"emotion: unweighted accuracy (9\d|100)\.\d % on held-out speakers; learnt from 28 clips",
        trained.stdout,
    )
    assert earmark("models", "describe", model).stdout == trained.stdout
    analysis = json.loads(earmark("analyze", clip, "--model", model, "--format", "json").stdout)
    assert analysis["emotion"]["label"] == "resigned"
    assert analysis["answers"][QUESTION]["label"] == "slow"
    [row] = csv.DictReader(earmark("analyze", clip, "--model", model, "--format", "csv").stdout.splitlines())
    assert row[f"'{QUESTION}"] == "slow"
    assert not list(home.glob("*.sqlite"))


def test_train_reports_invalid_input_and_overwrites_only_model_files(
    earmark, custom_corpus, corpus, tmp_path
):
    assert (
        "no model to replace" in earmark("train", custom_corpus, "--out", custom_corpus / "labels.csv").stderr
    )
    assert "takes 24 clips" in earmark("train", corpus, "--out", tmp_path / "m").stderr
    assert (
        "no column mood" in earmark("train", custom_corpus, "--out", tmp_path / "m", "--learn", "Mood").stderr
    )
    assert (
        "not an Earmark model"
        in earmark("analyze", custom_corpus / "1.wav", "--model", custom_corpus / "1.wav").stderr
    )


@pytest.mark.real_encoder
def test_embed_treats_arrays_like_files_and_analyze_rejects_invalid_arrays():
    pcm = (load_example_waveform() * 32767).astype(np.int16)
    embedding = ser.embed(pcm, rate=SAMPLE_RATE)
    for waveform in (pcm / 32768, np.stack([pcm, pcm]), np.stack([pcm, pcm], axis=1)):
        assert ser.embed(waveform, rate=SAMPLE_RATE) == pytest.approx(embedding, abs=0.05)
    assert np.corrcoef(embedding, ser.embed(to_wav(load_example_waveform())))[0, 1] > 0.999
    for audio, rate in (
        (pcm, None),
        (pcm, 16),
        (b"RIFF", SAMPLE_RATE),
        (None, SAMPLE_RATE),
        (np.zeros((9, 9999)), SAMPLE_RATE),
    ):
        with pytest.raises(ser.EarmarkError):
            ser.analyze(audio, rate=rate)


@pytest.mark.parametrize("page", ["python.md", "features.md"])
@pytest.mark.real_encoder
@pytest.mark.slow
def test_manual_python_examples_run(page, custom_corpus, tmp_path, monkeypatch):
    blocks = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text("utf-8"), re.S
    )
    monkeypatch.chdir(tmp_path)
    shutil.copytree(custom_corpus, "corpus")
    for name in ("ann-1", "ann-2", "call", "clip", "neutral", "talk"):
        Path(f"{name}.wav").write_bytes(to_wav(np.tile(load_example_waveform(), 2)))
    namespace = {}
    exec("\n".join(blocks), namespace)
    if page == "python.md":
        assert len(namespace["table"]) == 28
        assert namespace["result"].name == "Ann"
    else:
        assert len(namespace["tracks"]["formant_hz"]) > 0


def test_train_on_emotions_runs_only_the_encoder_that_the_emotion_head_reads(custom_corpus, monkeypatch):
    bundle = load_pretrained_bundle()
    [unused_encoder] = set(bundle.encoders) - set(bundle.get_encoders(["emotion"]))
    monkeypatch.setattr(type(unused_encoder), "encode", Mock(side_effect=AssertionError("The encoder ran.")))
    progress = Mock()
    # With the fake encoder, the labels may be rejected after every clip has been encoded.
    with suppress(ser.EarmarkError):
        ser.train(custom_corpus, learn=["emotion"], progress=progress)
    progress.assert_called_with(1)
