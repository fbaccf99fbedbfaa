"""Runs Whisper on one chunk of audio, with CTranslate2."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import Span
from ser.errors import TranscriberError
from ser.features.cepstra import get_mel_filters
from ser.features.frames import compute_power_spectrogram

MAX_INPUT_S = 30
_FFT_SIZE = 400
_HOP_LENGTH = 160
_ENCODER_FRAME_S = 0.02
# CTranslate2 generates half of `max_length` at most.
_MAX_TOKENS = 224
# Scripts that take several tokens for a letter need about half of this.
_MAX_TOKENS_PER_S = 50
_LANGUAGES_WITHOUT_SPACES = {"ja", "km", "lo", "my", "th", "yue", "zh"}
_REPLACEMENT_CHARACTER = "\ufffd"


@dataclass(frozen=True)
class EncodedChunk:
    hidden_states: Any
    duration_s: float


@dataclass(frozen=True)
class Hypothesis:
    """What Whisper made of a chunk. Times are in seconds from the chunk's start.

    Attributes:
        words: Each word's span and text.
        is_truncated: Whether decoding stopped at the token limit.
        max_gap_s: The longest time in which no token starts.
    """

    words: list[tuple[Span, str]]
    mean_log_probability: float
    no_speech_probability: float
    is_truncated: bool
    max_gap_s: float


class WhisperModel:
    """A loaded model. Up to `worker_count` threads can use it at once, each on `thread_count` cores."""

    def __init__(self, directory: Path, *, worker_count: int, thread_count: int) -> None:
        # Imported here, since an analysis without a transcript needs neither.
        import ctranslate2
        from tokenizers import Tokenizer

        self._to_storage_view = ctranslate2.StorageView.from_array
        self._model = ctranslate2.models.Whisper(
            str(directory), compute_type="int8", inter_threads=worker_count, intra_threads=thread_count
        )
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        self._mel_filters = get_mel_filters(self._model.n_mels, _FFT_SIZE).T

    def encode(self, waveform: Waveform, padding_s: float) -> EncodedChunk:
        """Encode `waveform` followed by `padding_s` of silence, or by as much as fits in `MAX_INPUT_S`."""
        duration_s = len(waveform) / SAMPLE_RATE
        frame_count = round(min(duration_s + padding_s, MAX_INPUT_S) / _ENCODER_FRAME_S)
        padded = np.pad(waveform, (0, 2 * frame_count * _HOP_LENGTH - len(waveform)))
        power = compute_power_spectrogram(padded, _FFT_SIZE, _HOP_LENGTH)
        log_mel = np.log10(np.maximum(self._mel_filters @ power.T, 1e-10))
        features = np.ascontiguousarray((np.maximum(log_mel, log_mel.max() - 8) + 4) / 4, np.float32)
        return EncodedChunk(self._model.encode(self._to_storage_view(features[None])), duration_s)

    def detect_language(self, chunk: EncodedChunk) -> dict[str, float]:
        """Return each language's probability, by its code."""
        if not self._model.is_multilingual:
            return {"en": 1.0}
        [probabilities] = self._model.detect_language(chunk.hidden_states)
        return {token.strip("<|>"): probability for token, probability in probabilities}

    def decode(self, chunk: EncodedChunk, language: str, *, forbid_repeats: bool = False) -> Hypothesis:
        """Decode greedily, without the text of earlier chunks, which would carry a loop from one to the next."""
        task_tokens = [language, "transcribe"] if self._model.is_multilingual else []
        prompt = [
            self._get_special_token_id(name) for name in ("startoftranscript", *task_tokens, "notimestamps")
        ]
        max_tokens = min(_MAX_TOKENS, round(_MAX_TOKENS_PER_S * max(chunk.duration_s, 1)))
        [result] = self._model.generate(
            chunk.hidden_states,
            [prompt],
            beam_size=1,
            max_length=2 * max_tokens,
            no_repeat_ngram_size=3 if forbid_repeats else 0,
            return_scores=True,
            return_no_speech_prob=True,
        )
        [generated_ids] = result.sequences_ids
        end_id = self._get_special_token_id("endoftext")
        token_ids = [token_id for token_id in generated_ids if token_id < end_id]
        edges_s = self._align_tokens(chunk, prompt[:-1], token_ids)
        return Hypothesis(
            words=self._group_words(token_ids, edges_s, language),
            mean_log_probability=result.scores[0],
            no_speech_probability=result.no_speech_prob,
            is_truncated=len(generated_ids) >= max_tokens,
            max_gap_s=float(np.diff([0, *edges_s, chunk.duration_s]).max()),
        )

    def _get_special_token_id(self, name: str) -> int:
        token_id = self._tokenizer.token_to_id(f"<|{name}|>")
        if token_id is None:
            raise TranscriberError(
                f"The transcription model's tokenizer.json has no token <|{name}|>. Use the model's own tokenizer."
            )
        return token_id

    def _align_tokens(self, chunk: EncodedChunk, prompt: list[int], token_ids: list[int]) -> list[float]:
        """Return the start of each token and the end of the last, in seconds."""
        if not token_ids:
            return [0.0]
        mel_frame_count = int(chunk.duration_s * SAMPLE_RATE) // _HOP_LENGTH
        [result] = self._model.align(chunk.hidden_states, prompt, [token_ids], mel_frame_count)
        token_indices, frame_indices = np.array(result.alignments).T
        first_steps = np.searchsorted(token_indices, np.arange(len(token_ids) + 1))
        return list((frame_indices[first_steps] * _ENCODER_FRAME_S).tolist())

    def _group_words(
        self, token_ids: list[int], edges_s: list[float], language: str
    ) -> list[tuple[Span, str]]:
        words: list[tuple[Span, str]] = []
        start_index = 0
        for end_index in range(1, len(token_ids) + 1):
            text = self._tokenizer.decode(token_ids[start_index:end_index])
            # A token may end inside a character's bytes.
            if text.endswith(_REPLACEMENT_CHARACTER):
                continue
            span = Span(edges_s[start_index], edges_s[end_index])
            start_index = end_index
            text = text.replace(_REPLACEMENT_CHARACTER, "")
            is_spoken = any(character.isalnum() for character in text)
            starts_word = text.startswith(" ") or (
                is_spoken and language in _LANGUAGES_WITHOUT_SPACES and not text.isascii()
            )
            if starts_word or not words:
                words.append((span, text))
            else:
                # Punctuation is aligned with the pause after its word.
                word_span, word_text = words[-1]
                words[-1] = Span(word_span.start_s, span.end_s) if is_spoken else word_span, word_text + text
        return words
