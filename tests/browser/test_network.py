"""Test network access over self-signed TLS and behind nginx under a sub-path."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from harness.actions import get_button, record_audio, to_wav_uploads, upload_files
from harness.assertions import expect
from harness.context_pool import create_context
from harness.crowds import open_study
from harness.element_stubs import install_element_stubs
from harness.server import PHONE, Server, find_free_port
from harness.voices import load_example_waveform
from harness.waiting import wait_until
from ser.crowd.platforms import CompletionLink
from ser.web.tls import ensure_self_signed_certificate
from ser.workflows.access.class_access import create_link
from ser.workflows.access.credentials import add_api_token
from ser.workflows.labels.results import load_study_results

NGINX_CONFIG_PATH = Path(__file__).parents[2] / "docs/nginx.conf"


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no loopback address but 127.0.0.1")
def test_phone_records_over_self_signed_tls_and_is_rate_limited(browser, home, earmark):
    limits = {"FILE_MB": "1", "UPLOAD_MB_PER_HOUR": "2", "JOBS_PER_MINUTE": "2"}
    env = {f"EARMARK_VISITOR_{name}": value for name, value in limits.items()}
    # 127.0.0.2 simulates a network address: Earmark does not treat it as localhost.
    with (
        Server(home, module="harness.encoder_cache", options=["--host", "127.0.0.2"], env=env) as server,
        create_context(browser, **PHONE, ignore_https_errors=True) as phone,
    ):
        url = f"https://127.0.0.2:{server.port}"
        assert "token=" not in server.log.read_text("utf-8")
        sign_in_link = earmark("sign-in").stdout.strip()
        assert phone.request.get(sign_in_link, max_redirects=0).status == 303
        phone.clear_cookies()
        page = phone.new_page()
        install_element_stubs(page)
        page.goto(url)
        record_audio(page)
        expect(page.get_by_text("Model version:")).to_be_visible()
        upload_files(page, to_wav_uploads({"third.wav": load_example_waveform()}))
        expect(page.get_by_text("A visitor may start 2 jobs a minute")).to_be_visible()
        assert {cookie["secure"] for cookie in phone.cookies()} == {True}
        assert re.search("[▀▄█]{7}", server.log.read_text("utf-8"))

        # Streamlit itself returns 403 because its XSRF header is missing.
        sizes = [2**21, 2**20, 2**20]
        responses = [phone.request.put(f"{url}/_stcore/upload_file/a/b", data=bytes(size)) for size in sizes]
        assert [response.status for response in responses] == [413, 403, 429]

        sign_in_statuses = [phone.request.get(f"{url}/sign-in?token={number}").status for number in range(11)]
        assert sign_in_statuses == [403] * 10 + [429]
        assert phone.request.get(sign_in_link).status == 429


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_nginx(program, directory, port, servers):
    """Run nginx on `port` with docs/nginx.conf, proxying to `servers`."""
    upstream = "".join(f"server 127.0.0.1:{server.port};" for server in servers)
    site_config = (
        NGINX_CONFIG_PATH.read_text()
        .replace("server 127.0.0.1:8501;", upstream)
        .replace("listen 443", f"listen 127.0.0.1:{port}")
    )
    site_config = re.sub(
        r"/etc/letsencrypt/\S+pem", str(ensure_self_signed_certificate("localhost")), site_config
    )
    temp_paths = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    main_config = (
        "daemon off; master_process off; pid nginx.pid; events {} "
        f"http {{ access_log off; {temp_paths} {site_config} }}"
    )
    (directory / "nginx.conf").write_text(main_config)
    with subprocess.Popen([program, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: is_listening(port), describe_failure=lambda: f"Exit code: {process.poll()}")
            yield
        finally:
            process.kill()


def test_two_servers_work_behind_nginx_under_a_sub_path(browser, program, home, tmp_path, speak):
    binary = program("nginx", "/usr/sbin/nginx")
    port = find_free_port()
    url = f"https://localhost:{port}/earmark"
    study = open_study(1, duration_s=0.1, exits={"finished": CompletionLink("WELL-DONE")})
    with (
        Server(home, module="harness.encoder_cache", env={"EARMARK_PUBLIC_URL": url}) as server,
        Server(home, module="harness.encoder_cache", env={"EARMARK_PUBLIC_URL": url}) as second_server,
        run_nginx(binary, tmp_path, port, [server, second_server]),
        create_context(browser, ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        unexpected_urls = []

        def record_unexpected_url(request):
            if not request.url.startswith((url, "blob:", "data:")):
                unexpected_urls.append(request.url)

        page.on("request", record_unexpected_url)
        page.goto(f"{url}/class/{create_link(['beeps'], 60)}/analyze?lesson=1")
        upload_files(page, to_wav_uploads({"clip.wav": load_example_waveform()}))
        page.wait_for_function("document.querySelector('audio')?.readyState > 0")
        assert context.request.get(f"{url}/clips/1.wav").ok

        page.goto(f"{url}/listen?study={study.slug}")
        get_button(page, "I agree, start").click()
        get_button(page, "Play").click()
        page.get_by_role("button", name="Happy").click()
        get_button(page, "Finish").click()
        expect(page.get_by_text("WELL-DONE")).to_be_visible()
        assert list(load_study_results(study).votes.emotion) == ["happy"]

        page.goto(server.sign_in_link)
        page.goto(f"{url}/studies")
        expect(page.get_by_text(f"{url}/listen?study={study.slug}")).to_be_visible()
        app_cookies = [cookie for cookie in context.cookies() if cookie["name"].startswith("earmark")]
        assert [(cookie["path"], cookie["secure"]) for cookie in app_cookies] == [("/earmark", True)] * 3
        assert unexpected_urls == []

        request_options = {"verify": ensure_self_signed_certificate("localhost"), "timeout": 60}
        headers = {"Authorization": f"Bearer {add_api_token('test', 60)}"}
        assert requests.post(
            f"{url}/api/analyze", files={"file": speak()}, headers=headers, **request_options
        ).ok
        assert requests.get(f"{url}/api/openapi.json", **request_options).json()["servers"] == [
            {"url": "/earmark/api"}
        ]
