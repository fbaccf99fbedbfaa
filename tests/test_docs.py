"""Checks the manual's links, tables and generated pages."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from harness import reference

ROOT = Path(__file__).parents[1]
DOCS_PAGES = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS_PAGES]


@pytest.fixture(scope="module")
def tokens_by_page():
    parser = MarkdownIt().enable("table")
    return {page: parser.parse(page.read_text("utf-8")) for page in PAGES}


def list_inline_tokens(tokens, opening_type):
    return [tokens[index + 1] for index, token in enumerate(tokens) if token.type == opening_type]


def list_anchors(tokens):
    """Return the anchors that GitHub gives to the headings."""
    headings = list_inline_tokens(tokens, "heading_open")
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def list_relative_links(page, tokens):
    """Return the target path and the anchor of each relative link and image."""
    children = (child for token in tokens for child in token.children or ())
    urls = (urlsplit(url) for child in children if (url := child.attrs.get("href") or child.attrs.get("src")))
    return [
        ((page.parent / unquote(url.path or page.name)).resolve(), unquote(url.fragment))
        for url in urls
        if not url.scheme
    ]


def test_relative_links_and_anchors_resolve(tokens_by_page):
    anchors = {page.resolve(): list_anchors(tokens) for page, tokens in tokens_by_page.items()}
    broken_links = [
        f"{page.name} -> {target.name}#{anchor}"
        for page, tokens in tokens_by_page.items()
        for target, anchor in list_relative_links(page, tokens)
        if not target.exists() or (anchor and anchor not in anchors.get(target, ()))
    ]
    assert broken_links == []


def test_index_links_every_page(tokens_by_page):
    index = ROOT / "docs/README.md"
    targets = {target for target, _ in list_relative_links(index, tokens_by_page[index])}
    assert [page.name for page in DOCS_PAGES if page != index and page.resolve() not in targets] == []


@pytest.mark.parametrize("file_name", reference.PAGES)
def test_reference_is_up_to_date(file_name):
    committed_text = (reference.REFERENCE_DIRECTORY / file_name).read_text("utf-8")
    assert committed_text == reference.PAGES[file_name](), (
        "Run `python -m harness.reference`, and commit the result."
    )
