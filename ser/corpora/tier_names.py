"""Recognizes the kinds of tiers by their names and their texts."""

import re
from statistics import median

from ser.corpora.formats.tiers import Tier
from ser.corpora.vocabulary import LOCATOR_COLUMNS, find_standard_column, holds_emotions, normalize_heading

_TRANSCRIPT_HEADING = re.compile(r"tx|utt|utterances?|ortho|orthography|phrases?|transcriptiontxt\w*")
# The tiers of forced aligners, such as the Montreal Forced Aligner, MAUS and SPPAS.
WORD_HEADING = re.compile(r"words?|tokens?|ort(mau)?|tokensalign")
_SUBWORD_HEADING = re.compile(r"phones?|phonemes?|syllables?|mau|mas|kan(mau)?|phonalign")
# These tiers comment on speech, or mark what is not speech.
_REMARK_HEADING = re.compile(r"(comment|note|remark|event|noise|music|silence|pause|gesture|gaze)s?")
_MAX_ALIGNMENT_MEDIAN_S = 0.4


def find_tier_column(name: str) -> str | None:
    """Return the standard column that a tier called `name` gives, if any."""
    if _TRANSCRIPT_HEADING.fullmatch(normalize_heading(name)):
        return "transcript"
    column = find_standard_column(name)
    return None if column in LOCATOR_COLUMNS else column


def is_remark_heading(name: str) -> bool:
    return bool(_REMARK_HEADING.fullmatch(normalize_heading(name)))


def is_alignment_heading(name: str) -> bool:
    heading = normalize_heading(name)
    return bool(WORD_HEADING.fullmatch(heading) or _SUBWORD_HEADING.fullmatch(heading))


def is_alignment_tier(tier: Tier) -> bool:
    """Return whether `tier` holds single words or phones, which are too short to be clips."""
    if _SUBWORD_HEADING.fullmatch(normalize_heading(tier.name)):
        return True
    median_s = median(interval.duration_s for interval in tier.intervals)
    return has_single_tokens(tier) and (
        is_alignment_heading(tier.name) or 0 < median_s < _MAX_ALIGNMENT_MEDIAN_S
    )


def has_single_tokens(tier: Tier) -> bool:
    return 2 * sum(" " in interval.text for interval in tier.intervals) < len(tier.intervals)


def has_emotion_texts(tier: Tier) -> bool:
    texts = [interval.text for interval in tier.intervals if interval.text]
    return bool(texts) and holds_emotions(texts)
