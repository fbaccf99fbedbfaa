import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from harness.crowds import add_beeps
from ser.corpora.clip_metadata import ClipMetadata
from ser.web.cookies import BrowserCookieMiddleware
from ser.web.routes import build_routes
from ser.workflows.access.class_access import create_link


def test_class_link_opens_on_the_teachers_view_or_else_on_a_shared_corpus():
    for corpus in ("a&b", "week 2"):
        add_beeps([ClipMetadata()], corpus=corpus)
    token = create_link(["week 2", "a&b"], 60)
    app = Starlette(routes=build_routes(""), middleware=[Middleware(BrowserCookieMiddleware, "")])
    expected_locations = {
        "explore": "/explore?view=Corpus&corpus=a%26b",
        "explore?view=Corpus&corpus=private&set=large": "/explore?view=Corpus&corpus=a%26b&set=large",
        "explore?view=Corpus&corpus=week+2": "/explore?view=Corpus&corpus=week+2",
        "explore?view=One+frame&span=1&span=2": "/explore?view=One+frame&span=1&span=2",
        "experiments?run=3": "/experiments?run=3",
    }
    client = TestClient(app, follow_redirects=False)
    locations = {
        path: client.get(f"/class/{token}/{path}").headers["location"] for path in expected_locations
    }
    assert locations == expected_locations
    assert client.get(f"/class/{token}").headers["location"] == expected_locations["explore"]


@pytest.mark.parametrize(
    "path", ["class/expired/explore", "class/truncated", "sign-in?token=expired", "annotators/withdrawn"]
)
def test_invalid_link_opens_a_page_that_fits_a_phone(path):
    app = Starlette(routes=build_routes("/lab"), middleware=[Middleware(BrowserCookieMiddleware, "/lab")])
    response = TestClient(app, client=("192.0.2.32", 1)).get(f"/lab/{path}")
    assert response.status_code == 403
    assert response.headers["content-type"].startswith("text/html")
    assert "width=device-width" in response.text
    assert 'href="/lab/"' in response.text
