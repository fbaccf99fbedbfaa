"""Tests of the route that serves the JavaScript modules."""

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from pages.components.scripts import create_module_route


@pytest.fixture
def client():
    return TestClient(Starlette(routes=[create_module_route("/earmark")]))


def test_module_route_serves_a_module_under_the_base_path(client):
    response = client.get("/earmark/modules/annotate/project.mjs")
    assert response.headers["content-type"].startswith("text/javascript")
    assert "export class Project" in response.text


@pytest.mark.parametrize(
    "path", ["scripts.py", "annotate/editor.js", "missing.mjs", "..%2F..%2Feslint.config.mjs"]
)
def test_module_route_serves_no_other_file(client, path):
    assert client.get(f"/earmark/modules/{path}").status_code == 404
