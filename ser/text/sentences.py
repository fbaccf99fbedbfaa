"""Splits timed words into sentences that are short enough to quote and to show as subtitles."""

import re
from collections.abc import Iterable, Iterator

from ser.text.transcript import Word

_MAX_PAUSE_S = 1.5
_MAX_SENTENCE_S = 12.0
_SENTENCE_END = re.compile(r"[.?!。？！؟।][\"'”’»)]*$")
_CLAUSE_END = re.compile(r"[,;:，；、،]$")
_ABBREVIATION = re.compile(r"\s*((\w\.){2,}|[A-Z]\.|(Mr|Mrs|Ms|Dr|St|Prof|Jr|Sr|vs)\.)")
# In the choice of where to split a long sentence, a comma counts as a pause of this length.
_CLAUSE_END_BONUS_S = 0.5


def split_sentences(words: Iterable[Word]) -> Iterator[list[Word]]:
    """Split one channel's `words`, in time order, at sentence ends, long pauses and changes of language."""
    sentence: list[Word] = []
    for word in words:
        if sentence and _is_boundary(sentence[-1], word):
            yield from _split_long_sentence(sentence)
            sentence = []
        sentence.append(word)
    if sentence:
        yield from _split_long_sentence(sentence)


def _is_boundary(previous: Word, word: Word) -> bool:
    if word.start_s - previous.end_s > _MAX_PAUSE_S or word.language != previous.language:
        return True
    return bool(_SENTENCE_END.search(previous.text)) and not _ABBREVIATION.fullmatch(previous.text)


def _split_long_sentence(words: list[Word]) -> Iterator[list[Word]]:
    """Split `words` at the longest pause in their middle half, until no part exceeds `_MAX_SENTENCE_S`."""
    if len(words) < 2 or words[-1].end_s - words[0].start_s <= _MAX_SENTENCE_S:
        yield words
        return

    def score_boundary(index: int) -> float:
        previous = words[index - 1]
        ends_clause = bool(_CLAUSE_END.search(previous.text))
        return words[index].start_s - previous.end_s + _CLAUSE_END_BONUS_S * ends_clause

    margin = max(len(words) // 4, 1)
    split_index = max(range(margin, len(words) - margin + 1), key=score_boundary)
    yield from _split_long_sentence(words[:split_index])
    yield from _split_long_sentence(words[split_index:])
