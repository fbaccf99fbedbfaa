import json
from itertools import count

import pytest
from starlette.testclient import TestClient

from harness.voices import make_silence, make_stereo_call
from ser import examples
from ser.audio.encode import to_wav
from ser.web.api import api
from ser.workflows.access.credentials import add_api_token, create_sign_in_link, sign_in

NATURAL_CLIP = examples.get_example_path(examples.NATURAL)
LONG_CLIP = examples.get_example_path(examples.LONG)
_client_ids = count()


@pytest.fixture
def client():
    """An authenticated client with a unique address, because failed attempts are counted per address."""
    headers = {"Authorization": f"Bearer {add_api_token('test', 60)}"}
    return TestClient(api, headers=headers, client=(f"client-{next(_client_ids)}", 1))


def build_form_files(**paths):
    return {field: (str(path), path.read_bytes()) for field, path in paths.items()}


@pytest.mark.real_encoder
def test_api_responses_match_cli_output(client, earmark):
    expected = json.loads(
        earmark("analyze", NATURAL_CLIP, "--baseline", LONG_CLIP, "--format", "json").stdout
    )
    assert client.post("/analyze", files=build_form_files(file=NATURAL_CLIP, baseline=LONG_CLIP)).json() == [
        expected
    ]
    expected = json.loads(earmark("compare", NATURAL_CLIP, NATURAL_CLIP, "--format", "json").stdout)
    assert (
        client.post("/compare", files=build_form_files(first=NATURAL_CLIP, second=NATURAL_CLIP)).json()
        == expected
    )
    assert [
        voice["channel"]
        for voice in client.post("/analyze", files={"file": to_wav(make_stereo_call())}).json()
    ] == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("path", "request_options", "status", "cause"),
    [
        ("/analyze", {"files": {"file": ("notes.mp3", b"<html>")}}, 422, "notes.mp3 is not audio"),
        ("/analyze", {"files": {"file": to_wav(make_silence(2))}}, 422, "no speech"),
        ("/analyze", {"files": {"file": to_wav(make_silence(0.1)[None].repeat(9, 0))}}, 413, "9 channels"),
        (
            "/analyze",
            {"files": [("file", ("a", b"1")), ("file", ("b", b"2"))]},
            422,
            "`file` was sent 2 times",
        ),
        ("/analyze", {"files": {"file": b"1"}, "data": {"speakers": "0"}}, 422, "`speakers` must be"),
        ("/analyze", {"content": b"RIFF"}, 422, "Send `file` as multipart"),
        ("/analyze", {"data": {"file": "a.wav"}}, 422, "Send `file` as multipart"),
        ("/compare", {"files": {"first": ("a", b""), "second": ("b", b"?")}}, 422, "again.\nb is not audio"),
    ],
)
def test_api_rejects_invalid_input_with_cause(client, path, request_options, status, cause):
    response = client.post(path, **request_options)
    assert response.status_code == status, response.text
    assert cause in response.json()["error"]


def test_api_requires_valid_token_and_rate_limits_failed_attempts(client, earmark):
    def get_status(token):
        return client.post("/analyze", headers={"Authorization": f"Bearer {token}"}).status_code

    token = earmark("tokens", "add", "lab").stdout.strip()
    assert get_status(token) == 422
    assert "already" in earmark("tokens", "add", "lab").stderr
    assert [line.split()[-1] for line in earmark("tokens", "list").stdout.splitlines()] == ["lab", "test"]
    assert [earmark("tokens", "revoke", "lab").returncode for _ in range(2)] == [0, 1]

    link_token = create_sign_in_link("").partition("token=")[2]
    invalid_tokens = [token, "", link_token, sign_in(link_token), add_api_token("expired", -1)]
    assert [get_status(invalid_token) for invalid_token in invalid_tokens * 2] == [401] * 10
    rate_limited = client.post("/analyze")
    assert rate_limited.status_code == 429
    assert 0 < int(rate_limited.headers["Retry-After"]) <= 60


def test_api_does_not_read_unauthenticated_upload(client):
    def stream_body():
        pytest.fail("The upload was read.")
        yield

    headers = {"Authorization": "", "Content-Type": "multipart/form-data; boundary=x"}
    assert client.post("/analyze", content=stream_body(), headers=headers).status_code == 401


def test_health_and_openapi_schema_need_no_token():
    anonymous_client = TestClient(api)
    assert anonymous_client.get("/health").json() == {"status": "ok", "model": "shipped", "waiting": 0}
    schema = anonymous_client.get("/openapi.json").json()
    requires_token = {
        path: "security" in operation
        for path, operations in schema["paths"].items()
        for operation in operations.values()
    }
    assert requires_token == {"/health": False, "/analyze": True, "/compare": True}
    assert "semitones" in schema["components"]["schemas"]["Disguise"]["required"]
