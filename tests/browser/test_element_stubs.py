import pytest

from harness.actions import is_within_viewport
from harness.assertions import expect
from harness.crowds import SimulatedListener, open_study


def test_stubbed_page_loads_neither_module_and_rejects_a_layout_check(open_page):
    study = open_study()
    SimulatedListener.join(study).answer_all("sad")
    page = open_page("about:blank", admin=True, stub_elements=True)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto("/studies")
    expect(page.get_by_text(f"listen?study={study.slug}")).to_be_visible()
    expect(page.get_by_text("of the votes match")).to_be_visible()
    assert [url for url in urls if "PlotlyChart" in url or "SyntaxHighlighter" in url] == []
    with pytest.raises(AssertionError, match="stub_elements"):
        is_within_viewport(page)
