"""Whisper's model files, the recovery from its faults, and the tiny model on real speech."""

import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.errors import TranscriberError
from ser.text import whisper_files
from ser.text.transcript import join_words
from ser.text.whisper_model import Hypothesis
from ser.text.whisper_transcriber import WhisperTranscriber

# "Please enter your password followed by the pound key."
PROMPT_PATH = Path("/usr/share/asterisk/sounds/en_US_f_Allison/agent-pass.wav")
NOISE = np.random.default_rng(0).standard_normal(60 * SAMPLE_RATE, np.float32)
Chunk = namedtuple("Chunk", "duration_s is_fully_padded")


class ScriptedModel:
    """Says one word a second, unless `get_fault(chunk, forbid_repeats)` returns other fields of the hypothesis."""

    def __init__(self, get_fault, languages):
        self.get_fault = get_fault
        self.languages = iter(languages)

    def encode(self, waveform, padding_s):
        return Chunk(len(waveform) / SAMPLE_RATE, padding_s >= 30)

    def detect_language(self, _chunk):
        return next(self.languages, {"en": 1})

    def decode(self, chunk, _language, *, forbid_repeats=False):
        words = [(Span(second, second + 1), " word") for second in range(round(chunk.duration_s))]
        fields = {"words": words, "mean_log_probability": -0.2, "no_speech_probability": 0.1}
        fields |= {"is_truncated": False, "max_gap_s": 1}
        return Hypothesis(**fields | (self.get_fault(chunk, forbid_repeats) or {}))


@pytest.fixture
def transcribe_scripted(monkeypatch):
    def transcribe(spans, get_fault=lambda *_: None, languages=()):
        monkeypatch.setattr(WhisperTranscriber, "_get_model", lambda _: ScriptedModel(get_fault, languages))
        return WhisperTranscriber("tiny").transcribe([SpeechWindow(0, NOISE, (span,)) for span in spans])

    return transcribe


@pytest.mark.parametrize(
    "fault",
    [
        {"words": [(Span(0, 1), " The")], "max_gap_s": 12},
        {"words": [(Span(1, 2), " loop")] * 5, "is_truncated": True},
        {"words": [(Span(1, 1), " loop")] * 50},
    ],
)
def test_a_faulty_chunk_is_decoded_again_in_halves(transcribe_scripted, fault):
    words = transcribe_scripted([Span(0, 14)], lambda chunk, _: chunk.duration_s > 10 and fault)
    assert {word.text for word in words} == {" word"}
    assert 13 <= len(words) <= 15


def test_transcriber_suppresses_repeats_if_decoding_keeps_looping(transcribe_scripted):
    loop = {"words": [(Span(1, 1), " loop")] * 50}
    words = transcribe_scripted([Span(0, 5)], lambda _, forbid_repeats: not forbid_repeats and loop)
    assert join_words(words) == "word word word word word"


def test_transcriber_drops_low_probability_text_without_speech(transcribe_scripted):
    fault = {"mean_log_probability": -1.5, "no_speech_probability": 0.9}
    assert transcribe_scripted([Span(0, 5)], lambda *_: fault) == []


@pytest.mark.parametrize(("probability", "expected"), [(0.95, "de"), (0.6, "en")])
def test_a_second_voice_has_its_own_language_only_if_it_is_clear(transcribe_scripted, probability, expected):
    second = {"de": probability, "en": 1 - probability}
    words = transcribe_scripted([Span(0, 9), Span(12, 16)], languages=[{"en": 1}, second, {"en": 1}, second])
    assert words[0].language == "en"
    assert words[-1].language == expected
    assert all(word.end_s < 9.2 or word.start_s > 11.8 for word in words)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(whisper_files, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


def test_a_failed_download_gives_advice_and_leaves_no_files(empty_cache, monkeypatch):
    def write_part(_url, file, **_options):
        file.write(b"{")
        raise OSError("No space left on device")

    monkeypatch.setattr("huggingface_hub.file_download.http_get", write_part)
    with pytest.raises(TranscriberError, match=r"No space left.*openai/whisper-base.*EARMARK_TRANSCRIBER"):
        WhisperTranscriber("base").load()
    assert not any(path.is_dir() for path in empty_cache.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weights_name", "cause"), [("model.bin", "damaged"), ("model.safetensors", "converted")]
)
def test_a_corrupt_model_directory_is_named(empty_cache, tmp_path, weights_name, cause):
    for file_name in ("config.json", "generation_config.json", "tokenizer.json", weights_name):
        (tmp_path / file_name).write_text("<html>")
    with pytest.raises(TranscriberError, match=cause) as error:
        WhisperTranscriber(str(tmp_path)).load()
    assert str(tmp_path) in str(error.value)


@pytest.mark.slow
def test_a_tokenizer_without_a_special_token_is_rejected(tmp_path):
    directory = shutil.copytree(whisper_files.ensure_model_directory("tiny"), tmp_path / "model")
    tokenizer_path = directory / "tokenizer.json"
    tokenizer_path.write_bytes(tokenizer_path.read_bytes().replace(b"<|notimestamps|>", b"<|other|>"))
    with pytest.raises(TranscriberError, match=r"tokenizer\.json has no token <\|notimestamps\|>"):
        WhisperTranscriber(str(directory)).transcribe([SpeechWindow(0, NOISE, (Span(0, 1),))])


@pytest.mark.slow
def test_a_model_directory_transcribes_without_pytorch():
    code = """
import sys, ser
[voice] = ser.analyze(sys.argv[1], transcriber=sys.argv[2])
print(voice.transcript[0].text)
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    arguments = [PROMPT_PATH, whisper_files.ensure_model_directory("tiny")]
    output = subprocess.run(
        [sys.executable, "-c", code, *arguments], check=True, stdout=subprocess.PIPE, text=True
    )
    assert "enter your password" in output.stdout
