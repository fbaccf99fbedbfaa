import pytest

from pages.components.text import escape_markdown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*a* _b_ `c` $d$", r"\*a\* \_b\_ \`c\` \$d\$"),
        ("![a](b) <i>", r"\!\[a\]\(b\) \<i\>"),
        ("a\n\n    b", "a b"),
        ("www.a :smile: a@b", "www\u2060\\.a \\:\u2060smile\\: a\\@\u2060b"),
    ],
    ids=["emphasis", "image", "code block", "autolinks"],
)
def test_escape_markdown_disables_markup(text, expected):
    assert escape_markdown(text) == expected
