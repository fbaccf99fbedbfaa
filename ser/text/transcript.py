"""Timed words, and the sentence-sized segments that a transcript is made of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ser.audio.spans import Span


@dataclass(frozen=True)
class TranscriptSegment(Span):
    """One sentence of one speaker, or a part of a long sentence."""

    text: str


@dataclass(frozen=True)
class Word(Span):
    """`text` includes its punctuation, and a leading space if the language separates words by spaces.

    `language` is an ISO 639 code, such as "en".
    """

    text: str
    channel: int
    language: str


def join_words(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()


def find_main_language(words: Iterable[Word]) -> str | None:
    """Return the language in which `words` take the most time, or None if there are no words."""
    duration_by_language: Counter[str] = Counter()
    for word in words:
        duration_by_language[word.language] += round(1000 * word.duration_s)
    return max(duration_by_language, key=duration_by_language.__getitem__, default=None)


def build_segment(words: Sequence[Word]) -> TranscriptSegment:
    return TranscriptSegment(round(words[0].start_s, 2), round(words[-1].end_s, 2), join_words(words))
