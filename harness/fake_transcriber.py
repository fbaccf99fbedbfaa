"""A replacement for the pretrained speech recognizer in tests."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ser.audio.speech_windows import SpeechWindow
from ser.text.transcriber import Transcriber
from ser.text.transcript import Word

DEFAULT_TEXT = "The kettle is on the stove. The cups are on the shelf."


class FakeTranscriber(Transcriber):
    """Spaces the words of `texts[index]` evenly over the speech of voice `index`. Too few texts repeat."""

    def __init__(self, *texts: str, language: str = "en") -> None:
        self.texts = texts or (DEFAULT_TEXT,)
        self.language = language

    def load(self) -> None:
        pass

    def iter_chunks(self, voices: Sequence[SpeechWindow]) -> Iterator[list[Word]]:
        for index, voice in enumerate(voices):
            texts = self.texts[index % len(self.texts)].split()
            edges_s = np.linspace(0, voice.speech_s, len(texts) + 1).tolist()
            extents = [
                max(voice.slice_speech(*pair).spans, key=lambda span: span.duration_s)
                for pair in pairwise(edges_s)
            ]
            yield [
                Word(extent.start_s, extent.end_s, f" {text}", voice.channel, self.language)
                for extent, text in zip(extents, texts, strict=True)
            ]
