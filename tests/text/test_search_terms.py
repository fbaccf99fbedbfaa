import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.text.search_terms import hash_shingles, score_shared_script, split_terms

SCRIPT = "This call is to authorize a payment of $999. If you do not authorize this order, press 1 to speak with us."


def score_texts(first, second):
    return score_shared_script(*(set(hash_shingles(split_terms(text))) for text in (first, second)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gift CARDS, $1,499!", "gift card 1499"),
        ("Press one; don’t wait", "press 1 dont wait"),
        ("Café Straße", "cafe strasse"),
        ("请按9", "请 按 9"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ('a" OR b* -c', "a or b c"),
    ],
)
def test_split_terms_normalizes(text, expected):
    assert split_terms(text) == expected.split()


@given(st.text(string.printable + "é’＂＊按\0"))
def test_split_terms_leaves_no_ascii_punctuation(text):
    assert all(char.isalnum() for char in "".join(split_terms(text)) if char.isascii())


def test_score_shared_script_accepts_a_part_with_another_sum():
    assert score_texts(SCRIPT, SCRIPT[20:].replace("999", "350")) > 0.7


def test_score_shared_script_rejects_a_shared_stock_phrase():
    other = "Your electric service will be disconnected in thirty minutes, press 1 to speak with us."
    assert score_texts(SCRIPT, other) is None
