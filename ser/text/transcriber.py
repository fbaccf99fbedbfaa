"""The interface of a speech recognizer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from ser.audio.speech_windows import SpeechWindow
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.text.transcript import Word


class Transcriber(ABC):
    """Turns speech into timed words. An instance is cheap to create and can be pickled."""

    @abstractmethod
    def load(self) -> None:
        """Download and load the model now, which otherwise happens on first use. Raises `TranscriberError`."""

    @abstractmethod
    def iter_chunks(self, voices: Sequence[SpeechWindow]) -> Iterator[list[Word]]:
        """Yield the words of one recording's `voices`, at most half a minute of speech at a time.

        Raises:
            TranscriberError: The model cannot be downloaded or loaded.
        """

    def transcribe(
        self, voices: Sequence[SpeechWindow], progress: ProgressCallback = ignore_progress
    ) -> list[Word]:
        """Return all words of one recording's `voices`, ordered by start time. `progress` receives 0 to 1."""
        end_s = max(voice.end_s for voice in voices)
        words: list[Word] = []
        transcribed_s = 0.0
        for chunk_words in self.iter_chunks(voices):
            words += chunk_words
            transcribed_s = max([transcribed_s, *(word.end_s for word in chunk_words)])
            progress(Progress(min(transcribed_s / end_s, 1)))
        progress(Progress(1))
        return sorted(words, key=lambda word: word.start_s)
