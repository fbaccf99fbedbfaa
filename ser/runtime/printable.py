"""Decides which characters of users' text can be written to a terminal or a file name as they are."""

import unicodedata

# Control characters, line and paragraph separators, and the surrogates that stand for undecodable bytes.
_CONTROL_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
# These embeddings, overrides and isolates can reorder the rest of a line.
_BIDIRECTIONAL_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def is_control_character(character: str) -> bool:
    return unicodedata.category(character) in _CONTROL_CATEGORIES


def is_printable(character: str) -> bool:
    """Unlike `str.isprintable`, accept Persian's zero-width non-joiner, Japanese's wide space and the like."""
    return not is_control_character(character) and character not in _BIDIRECTIONAL_CONTROLS
