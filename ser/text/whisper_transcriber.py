"""Transcribes speech of any length with Whisper, and recovers from its loops and omissions."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.errors import OutOfMemoryError, TranscriberError
from ser.runtime.memory import translate_memory_errors
from ser.runtime.parallel import CORE_COUNT, has_all_cores
from ser.text.chunks import include_pauses, snap_to_onsets, split_in_two, split_into_chunks
from ser.text.transcriber import Transcriber
from ser.text.transcript import Word
from ser.text.whisper_files import ensure_model_directory
from ser.text.whisper_model import MAX_INPUT_S, Hypothesis, WhisperModel

# Whisper was trained on inputs padded to 30 s, but needs only enough silence to notice that the speech has ended.
_PADDING_S = 2.0
_MIN_INPUT_S = 8.0
_MAX_CHUNK_S = MAX_INPUT_S - _PADDING_S
# A faulty chunk up to this length is decoded again whole. A longer one is halved.
_MAX_UNSPLIT_S = 8.0
# Speech that goes this long without a token was skipped.
_MAX_GAP_S = 2.5
# Nobody says this many words in this time. Invented words are aligned like that, for lack of audio.
_CROWDED_WORD_COUNT = 6
_CROWDED_S = 0.4
# Whisper's own rule: a chunk holds no speech if it meets both.
_NO_SPEECH_THRESHOLD = 0.6
_LOG_PROBABILITY_THRESHOLD = -1.0
_LANGUAGE_SAMPLE_S = 8.0
# A voice or a chunk has a language of its own only with this probability and this much speech.
_LANGUAGE_THRESHOLD = 0.85
_MIN_LANGUAGE_S = 2.0
_MIN_WORD_S = 0.02
# More threads than this do not speed up one chunk.
_MAX_THREAD_COUNT = 8
_model_lock = threading.Lock()


@dataclass(frozen=True)
class WhisperTranscriber(Transcriber):
    """`model` is a key of `whisper_files.HUB_MODELS` or a directory."""

    model: str

    def load(self) -> None:
        self._get_model()

    def iter_chunks(self, voices: Sequence[SpeechWindow]) -> Iterator[list[Word]]:
        model = self._get_model()
        with translate_memory_errors():
            chunks = [
                (chunk, tracker)
                for _, channel_voices in groupby(voices, lambda voice: voice.channel)
                for speech, tracker in _group_by_language(model, list(channel_voices))
                for chunk in split_into_chunks(include_pauses(speech), _MAX_CHUNK_S)
            ]
            for chunk, tracker in sorted(chunks, key=lambda pair: pair[0].start_s):
                for words in _transcribe_chunk(model, chunk, tracker):
                    yield snap_to_onsets(words, [voice for voice in voices if voice.channel == chunk.channel])

    def _get_model(self) -> WhisperModel:
        directory = ensure_model_directory(self.model)
        with _model_lock:
            return _load_model(directory, has_all_cores())


@lru_cache(maxsize=2)
def _load_model(directory: Path, uses_all_cores: bool) -> WhisperModel:
    try:
        with translate_memory_errors():
            if uses_all_cores:
                return WhisperModel(
                    directory, worker_count=1, thread_count=min(CORE_COUNT, _MAX_THREAD_COUNT)
                )
            return WhisperModel(directory, worker_count=CORE_COUNT, thread_count=1)
    except OutOfMemoryError:
        raise
    # The tokenizers library raises plain `Exception`.
    except Exception as error:
        raise TranscriberError(
            f"The transcription model at {directory} is damaged ({error}). Replace or delete it, and try again."
        ) from error


class _LanguageTracker:
    """Sums the evidence for each language over chunks, so that a short or unclear chunk keeps the usual one."""

    def __init__(self) -> None:
        self._scores: defaultdict[str, float] = defaultdict(float)

    def choose_language(self, probabilities: dict[str, float], duration_s: float) -> str:
        """Record the language `probabilities` of `duration_s` of speech, and return the language to decode it in."""
        for language, probability in probabilities.items():
            self._scores[language] += probability * duration_s
        likeliest = max(probabilities, key=probabilities.__getitem__)
        if probabilities[likeliest] >= _LANGUAGE_THRESHOLD and duration_s >= _MIN_LANGUAGE_S:
            return likeliest
        return max(self._scores, key=self._scores.__getitem__)


def _group_by_language(
    model: WhisperModel, voices: list[SpeechWindow]
) -> list[tuple[SpeechWindow, _LanguageTracker]]:
    """Merge the `voices` of one channel that share a language.

    Whisper decodes a chunk in one language, and would translate or skip another. But apart, each voice would lose
    the context of the dialogue, and a wrong speaker change would cut a word in two.
    """
    if len(voices) == 1:
        return [(voices[0], _LanguageTracker())]
    channel_tracker = _LanguageTracker()
    trackers: defaultdict[str, _LanguageTracker] = defaultdict(_LanguageTracker)
    windows: defaultdict[str, list[SpeechWindow]] = defaultdict(list)
    for voice in sorted(voices, key=lambda voice: -voice.speech_s):
        sample = voice.slice_speech(0, _LANGUAGE_SAMPLE_S)
        probabilities = model.detect_language(model.encode(sample.extract_speech(), _PADDING_S))
        language = channel_tracker.choose_language(probabilities, sample.speech_s)
        trackers[language].choose_language(probabilities, sample.speech_s)
        windows[language].append(voice)
    return [(SpeechWindow.merge(windows[language]), trackers[language]) for language in windows]


def _transcribe_chunk(
    model: WhisperModel, chunk: SpeechWindow, tracker: _LanguageTracker
) -> Iterator[list[Word]]:
    waveform = chunk.extract_speech()
    encoded = model.encode(waveform, max(_PADDING_S, _MIN_INPUT_S - chunk.speech_s))
    language = tracker.choose_language(model.detect_language(encoded), chunk.speech_s)
    hypothesis = model.decode(encoded, language)
    if _has_loop(hypothesis) or hypothesis.max_gap_s > _MAX_GAP_S:
        if chunk.speech_s > _MAX_UNSPLIT_S:
            for half in split_in_two(chunk):
                yield from _transcribe_chunk(model, half, tracker)
            return
        encoded = model.encode(waveform, MAX_INPUT_S)
        hypothesis = model.decode(encoded, language)
        if _has_loop(hypothesis):
            hypothesis = model.decode(encoded, language, forbid_repeats=True)
    yield (
        [_locate_word(chunk, span, text, language) for span, text in hypothesis.words]
        if _has_speech(hypothesis)
        else []
    )


def _has_loop(hypothesis: Hypothesis) -> bool:
    starts_s = [span.start_s for span, _ in hypothesis.words]
    return hypothesis.is_truncated or any(
        later_s - earlier_s < _CROWDED_S
        for earlier_s, later_s in zip(starts_s, starts_s[_CROWDED_WORD_COUNT:], strict=False)
    )


def _has_speech(hypothesis: Hypothesis) -> bool:
    is_silent = (
        hypothesis.no_speech_probability > _NO_SPEECH_THRESHOLD
        and hypothesis.mean_log_probability < _LOG_PROBABILITY_THRESHOLD
    )
    return not is_silent and any(character.isalnum() for _, text in hypothesis.words for character in text)


def _locate_word(chunk: SpeechWindow, span: Span, text: str, language: str) -> Word:
    """Convert `span` from the chunk's time to the recording's. A word never extends over a pause that was cut out."""
    start_s = min(span.start_s, chunk.speech_s - _MIN_WORD_S)
    parts = chunk.slice_speech(start_s, max(span.end_s, start_s + _MIN_WORD_S)).spans
    longest = max(parts, key=lambda part: part.duration_s)
    return Word(longest.start_s, longest.end_s, text, chunk.channel, language)
