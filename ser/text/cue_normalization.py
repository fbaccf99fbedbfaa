"""Normalizes English text for cue matching, so that case, punctuation and the spelling of numbers do not matter."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

_TOKEN = re.compile(r"[$£€%#]|\d+(?:[,.]\d+)*|[^\W\d_]+(?:['’&][^\W\d_]+)*")
_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# Numbers become digits word by word: the patterns count digits, and never need a value.
_REPLACEMENTS = {
    **{word: str(value) for value, word in enumerate(_SMALL_NUMBERS.split())},
    **{word: str(10 * value) for value, word in enumerate(_TENS.split(), 2)},
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "there", "here", "what", "name")},
    "hundred": "00",
    "thousand": "000",
    "%": "percent",
    "#": "number",
    "won't": "will not",
    "can't": "can not",
    "cannot": "can not",
    "gonna": "going to",
    "centre": "center",
    "cheque": "check",
    "licence": "license",
    "offence": "offense",
}
_CONTRACTIONS = {
    "n't": " not",
    "'re": " are",
    "'ve": " have",
    "'ll": " will",
    "'m": " am",
    "'d": " would",
    "'s": "",
}


@dataclass(frozen=True)
class NormalizedText:
    """`text` is the tokens joined by spaces. `token_offsets` index it, and `source_ranges` index the source."""

    text: str
    token_offsets: list[int]
    source_ranges: list[tuple[int, int]]

    def to_source_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of source characters from which `text[start:end]` derives."""
        first_index = bisect_right(self.token_offsets, start) - 1
        last_index = bisect_right(self.token_offsets, end - 1) - 1
        return self.source_ranges[first_index][0], self.source_ranges[last_index][1]


def normalize_text(source: str) -> NormalizedText:
    """Lower the case, drop punctuation, expand contractions and write number words as digits."""
    matches = list(_TOKEN.finditer(source))
    tokens = [_normalize_token(match[0]) for match in matches]
    offsets = list(accumulate((len(token) + 1 for token in tokens[:-1]), initial=0))
    return NormalizedText(" ".join(tokens), offsets, [match.span() for match in matches])


def _normalize_token(token: str) -> str:
    token = token.lower().replace("’", "'")
    if token in _REPLACEMENTS:
        return _REPLACEMENTS[token]
    for suffix, expansion in _CONTRACTIONS.items():
        if token.endswith(suffix):
            return token.removesuffix(suffix) + expansion
    return token.replace(",", "").replace(".", "")
