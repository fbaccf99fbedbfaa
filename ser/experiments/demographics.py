"""Speaker identity across corpora, and the demographic groups that a speaker belongs to."""

import re

import pandas as pd

SEXES = {"f": "women and girls", "m": "men and boys"}
# name: (column of the clip table, matching values)
GROUPS = {
    "children": ("age_group", ("children",)),
    "adults": ("age_group", ("adults", "older adults")),
    "older-adults": ("age_group", ("older adults",)),
    "female": ("sex", ("f",)),
    "male": ("sex", ("m",)),
}
_AGE_PATTERNS = {
    "children": r"child|kid|teen|adolesc|minor|\bboy|\bgirl",
    "older adults": r"old|elder|senior|sixties|seventies|eighties|nineties",
    "adults": r"adult|middle|twenties|thirties|fou?rties|fifties",
}


def parse_age_group(age: str | None) -> str:
    """Return the age group for years, a range or a word, or "" if unknown.

    Children are under 18, and older adults are 60 or over.
    """
    age = (age or "").lower()
    if number := re.search(r"\d+", age):
        years = int(number[0]) - bool(re.match(r"<|under", age))
        if years < 18:
            return "children"
        return "adults" if years < 60 else "older adults"
    return next((group for group, pattern in _AGE_PATTERNS.items() if re.search(pattern, age)), "")


def build_speaker_id(speaker: str | None, corpus: str) -> str:
    """Return a speaker id.

    A name is global, but a bare number is qualified by `corpus`, since corpora reuse numbers.
    """
    speaker = (speaker or "").casefold()
    return f"{speaker}\n{corpus}" if re.fullmatch(r"(speaker|spk|actor|s)?[ _-]?\d+", speaker) else speaker


def strip_corpus(speaker_ids: pd.Series) -> pd.Series:
    """Return `speaker_ids` without their corpus, so that ids that may be one person are equal."""
    return speaker_ids.str.partition("\n")[0]
