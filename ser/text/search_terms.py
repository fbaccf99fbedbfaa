"""Normalizes text into search terms, and compares scripts by their sequences of terms.

Saved cases store terms and shingles, so a change to either needs a migration.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence, Set
from itertools import pairwise

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces between words, so each character is a term.
_UNSPACED_CHARACTER = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)
# Latin accents, Arabic vowel marks, apostrophes and thousands separators.
_IGNORED = re.compile("[\u0300-\u036f\u064b-\u0652'’]|(?<=\\d),(?=\\d{3})")
_DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGIT_BY_WORD = {word: str(value) for value, word in enumerate(_DIGIT_WORDS)}
_PLURAL_SUFFIX = re.compile("(?<=[a-z]{2}[a-rt-z])s$")
# PostgreSQL rejects a term of more than 2,047 bytes.
_MAX_TERM_LENGTH = 100
# It is a letter, so no full-text parser splits a term there.
_PAIR_SEPARATOR = "\u01c0"
_SHINGLE_LENGTH = 3
# Unrelated calls share phrases such as "press 1 to speak with".
_MIN_SHARED_SHINGLES = 8
_MIN_SHARED_PROPORTION = 0.4


def split_terms(text: str) -> list[str]:
    """Return the words of `text` without case, accents, punctuation or a plural s. "One" to "nine" become digits."""
    normalized = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    # `\w` would split a word at a combining vowel sign, as in Hindi.
    word_characters = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in normalized)
    words = _UNSPACED_CHARACTER.sub(r" \g<0> ", word_characters).split()
    singulars = (_PLURAL_SUFFIX.sub("", word[:_MAX_TERM_LENGTH]) for word in words)
    return [_DIGIT_BY_WORD.get(word, word) for word in singulars]


def join_pairs(terms: Sequence[str]) -> list[str]:
    """Return one term for each two consecutive `terms`.

    An index of these finds a phrase at once. A phrase query would check every text that has the words.
    """
    return [f"{first}{_PAIR_SEPARATOR}{second}" for first, second in pairwise(terms)]


def hash_shingles(terms: Sequence[str]) -> list[int]:
    """Return a 56-bit hash of the three consecutive `terms` at each index."""
    shingles = (terms[index : index + _SHINGLE_LENGTH] for index in range(len(terms) - _SHINGLE_LENGTH + 1))
    return [
        int.from_bytes(hashlib.blake2b(" ".join(shingle).encode(), digest_size=7).digest())
        for shingle in shingles
    ]


def score_shared_script(first: Set[int], second: Set[int]) -> float | None:
    """Return the proportion of the shorter text's shingles that the other has, or None if the scripts differ."""
    shared_count = len(first & second)
    if shared_count < _MIN_SHARED_SHINGLES:
        return None
    proportion = shared_count / min(len(first), len(second))
    return proportion if proportion >= _MIN_SHARED_PROPORTION else None
