"""Test who may call each route. The paths come from the route table, so a new route is tested too."""

import re

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from harness.crowds import add_beeps
from ser.runtime import quotas
from ser.runtime.tokens import generate_token
from ser.web.cookies import ADMIN_COOKIE, BROWSER_COOKIE, BrowserCookieMiddleware
from ser.web.errors import EXCEPTION_HANDLERS
from ser.web.routes import build_routes
from ser.web.uploads import UploadLimitMiddleware
from ser.workflows.access import credentials
from ser.workflows.annotation import projects
from ser.workflows.library.clips import ClipMetadata


@pytest.fixture
def client():
    """Return a client with its own address and browser id, since quotas outlive a test."""
    app = Starlette(
        routes=build_routes(""),
        middleware=[Middleware(BrowserCookieMiddleware, ""), Middleware(UploadLimitMiddleware)],
        exception_handlers=EXCEPTION_HANDLERS,
    )
    cookies = {BROWSER_COOKIE: generate_token()}
    return TestClient(app, follow_redirects=False, client=(generate_token(), 0), cookies=cookies)


@pytest.fixture
def project():
    add_beeps([ClipMetadata()])
    return projects.create_project(projects.make_project_design("Beeps"), ["beeps"], "slug")


def sign_in(client):
    assert client.get(credentials.create_sign_in_link("")).status_code == 303


def collect_statuses(client, prefix):
    """Return the status codes of all routes under `prefix`, requested with 1 for each path parameter."""
    return {
        client.request(
            min(route.methods), re.sub(r"\{.*?\}", "1", route.path.replace("{document:document}", "c1"))
        ).status_code
        for route in build_routes("")
        if route.path.startswith(prefix)
    }


def test_admin_routes_reject_every_credential_but_a_session(client):
    link_token = credentials.create_sign_in_link("").partition("token=")[2]
    for token in ("", generate_token(), link_token, credentials.add_api_token("script", 60)):
        client.cookies[ADMIN_COOKIE] = token
        assert collect_statuses(client, "/admin/") == {403}


def test_annotation_routes_reject_the_admin_as_another_annotator(client, project):
    assert projects.invite_annotator(project, "Ann").id == 1
    assert collect_statuses(client, "/annotation/") == {403}
    sign_in(client)
    assert collect_statuses(client, "/annotation/") == {403}


def test_admin_annotator_requires_sign_in(client, project):
    path = f"/annotation/{projects.invite_annotator(project, projects.ADMIN).id}/documents"
    assert client.get(path).status_code == 403
    sign_in(client)
    assert client.get(path).status_code == 200


@pytest.mark.parametrize("path", ["/annotation/1/edits", "/listeners/1", "/api/analyze", "/api/compare"])
def test_disconnect_during_request_body_is_not_a_server_error(client, project, path):
    async def receive_disconnect():
        return {"type": "http.disconnect"}

    async def disconnect_during_body(scope, _receive, send):
        await client.app(scope, receive_disconnect, send)

    assert projects.invite_annotator(project, projects.ADMIN).id == 1
    sign_in(client)
    headers = {"Authorization": f"Bearer {credentials.add_api_token('script', 60)}"}
    disconnecting_client = TestClient(disconnect_during_body, cookies=client.cookies, headers=headers)
    assert disconnecting_client.post(path, files={"file": b"0"}).status_code == 400


def test_annotator_links_are_rate_limited_after_failed_attempts(client, project):
    valid_key = projects.invite_annotator(project, "Ann").key
    for _ in range(quotas.MAX_FAILED_ATTEMPTS_PER_MINUTE):
        assert client.get(f"/annotators/{generate_token()}").status_code == 403
    assert client.get(f"/annotators/{valid_key}").status_code == 429


def test_upload_limits_apply_to_visitors_only(client, monkeypatch):
    monkeypatch.setenv("EARMARK_VISITOR_FILE_MB", "1")
    assert client.put("/upload", content=bytes(2 * quotas.MB)).status_code == 413
    chunked_response = client.put(
        "/upload", content=iter([b"0"]), headers={"Content-Length": "1", "Transfer-Encoding": "chunked"}
    )
    assert chunked_response.json() == {"error": "An upload must state its length."}
    sign_in(client)
    # The request passes the middleware, and this app has no route for uploads.
    assert client.put("/upload", content=bytes(2 * quotas.MB)).status_code == 404
