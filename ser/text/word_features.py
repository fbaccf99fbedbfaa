"""Counts of a transcript's words, letter trigrams, cues and sentence marks, for classifiers. Any language works."""

import unicodedata
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from ser.array_types import Float32Array
from ser.text.cues import CUE_TITLES, find_cues
from ser.text.transcript import TranscriptSegment

# Cached features belong to one version: increment it when a column or a cue detector changes.
WORD_FEATURES_VERSION = 4
# Tokens are hashed into this many columns, so that a clip's features need no vocabulary and can be cached.
_BUCKET_COUNT = 1024
_SENTENCE_MARKS = ("?؟", "!")
WORD_FEATURE_FAMILIES = (
    *["words"] * _BUCKET_COUNT,
    *["letter trigrams"] * _BUCKET_COUNT,
    *["cues"] * len(CUE_TITLES),
    *["questions and exclamations"] * len(_SENTENCE_MARKS),
)


def compute_word_features(transcript: Sequence[TranscriptSegment]) -> Float32Array:
    """Return a count for each of `WORD_FEATURE_FAMILIES`. Trigrams match the words that were misspelt or inflected."""
    text = unicodedata.normalize("NFKC", " ".join(segment.text for segment in transcript)).casefold()
    # `\w` would split the words of Indic scripts at their vowel signs.
    words = "".join(
        " " if unicodedata.category(character)[0] == "P" else character for character in text
    ).split()
    trigrams = (f" {word} "[index : index + 3] for word in words for index in range(len(word)))
    cue_kinds = [cue.kind for cue in find_cues(transcript)]
    return np.concatenate(
        [
            _count_hashed_tokens(words),
            _count_hashed_tokens(trigrams),
            [cue_kinds.count(kind) for kind in CUE_TITLES],
            [sum(map(text.count, marks)) for marks in _SENTENCE_MARKS],
        ],
        dtype=np.float32,
    )


def _count_hashed_tokens(tokens: Iterable[str]) -> np.ndarray:
    buckets = np.fromiter((zlib.crc32(token.encode()) % _BUCKET_COUNT for token in tokens), int)
    return np.bincount(buckets, minlength=_BUCKET_COUNT)
