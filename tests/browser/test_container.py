"""Test the Dockerfile's image behind Caddy, with compose.yaml's settings. `make test-container` runs these tests.

The servers and the browser run in a network namespace with no route out. So the models must be inside the image,
the usual ports are free, and Caddy reaches no public certificate authority.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from harness.actions import get_button, upload_files, wait_for_rerun
from harness.assertions import expect
from harness.containers import Buildah, enter_empty_network, run_command
from harness.server import BROWSERS, DESKTOP, PHONE, launch_chromium
from harness.waiting import wait_until
from ser import examples
from ser.runtime.quotas import MAX_FAILED_ATTEMPTS_PER_MINUTE
from ser.runtime.version import get_version

pytestmark = pytest.mark.container

ROOT = Path(__file__).parents[2]
# Chromium and curl resolve every name under localhost by themselves.
DOMAIN = "earmark.localhost"
URL = f"https://{DOMAIN}"
# Caddy connects to and from this address. Uvicorn would trust the proxy headers of 127.0.0.1 without any setting.
SERVICE_ADDRESS = "127.0.0.2"
IMAGE = "localhost/earmark"
SPACE_IMAGE = "localhost/earmark-space"
AUDIO_PATH = examples.get_example_path(examples.NATURAL)
TIMEOUT_MS = 180_000


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    """Return a clone with the working tree's changes, and the .env file of the manual."""
    directory = tmp_path_factory.mktemp("source")
    run_command("git", "clone", "--no-checkout", "--depth=1", ROOT.as_uri(), directory)
    names = run_command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    (directory / ".env").write_text(f"DOMAIN={DOMAIN}\nEARMARK_TRANSCRIBER=tiny\nEARMARK_VISITOR_FILE_MB=1\n")
    return directory


@pytest.fixture(scope="module")
def services(program, source_directory):
    """Return compose.yaml's services as Docker Compose resolves them."""
    command = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(run_command(*command, cwd=source_directory, env={}))["services"]


@pytest.fixture(scope="module")
def buildah(services, tmp_path_factory):
    """Yield a `Buildah` that holds both images, and leave the network."""
    directory = tmp_path_factory.mktemp("buildah")
    try:
        buildah = Buildah(directory)
        build = services["earmark"]["build"]
        buildah.build_image(
            IMAGE, build["context"], build["args"] | {"BASE_IMAGE": buildah.build_base_image()}
        )
        (directory / "space").mkdir()
        (directory / "space/Dockerfile").write_text(
            f"FROM {IMAGE}\n{(ROOT / 'docs/space.Dockerfile').read_text()}"
        )
        buildah.build_image(SPACE_IMAGE, directory / "space", {})
        with enter_empty_network():
            run_command("ip", "address", "add", f"{SERVICE_ADDRESS}/32", "dev", "lo")
            yield buildah
    finally:
        shutil.rmtree(directory)


@pytest.fixture(scope="module")
def root_certificate_path(buildah, program, services, tmp_path_factory):
    """Run Caddy with the Caddyfile, and yield the root certificate of its internal authority."""
    directory = tmp_path_factory.mktemp("caddy")
    site = (
        (ROOT / "Caddyfile")
        .read_text()
        .replace("reverse_proxy earmark:", f"reverse_proxy {SERVICE_ADDRESS}:")
    )
    (directory / "Caddyfile").write_text(f"{{\nlocal_certs\nskip_install_trust\n}}\n{site}")
    env = services["caddy"]["environment"] | {"HOME": str(directory), "XDG_DATA_HOME": str(directory)}
    log_path = directory / "caddy.log"
    with (
        log_path.open("w") as log,
        subprocess.Popen([program("caddy"), "run"], cwd=directory, env=env, stderr=log) as process,
    ):
        try:
            wait_until(
                lambda: "certificate obtained successfully" in log_path.read_text(),
                timeout_s=120,
                describe_failure=log_path.read_text,
            )
            yield directory / "caddy/pki/authorities/local/root.crt"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def browser(root_certificate_path, program, speak, tmp_path_factory):
    microphone = tmp_path_factory.mktemp("microphone") / "speech.wav"
    microphone.write_bytes(speak())
    with (
        sync_playwright() as playwright,
        closing(launch_chromium(playwright, program(*BROWSERS), microphone=microphone)) as browser,
    ):
        yield browser


@pytest.fixture
def create_container(buildah, services, tmp_path):
    """Return a function that creates a container on the test's volume, by default as compose.yaml does."""
    return lambda image=IMAGE, environment=services["earmark"]["environment"]: buildah.create_container(
        image, tmp_path / "store", environment
    )


@pytest.fixture
def get_status(root_certificate_path):
    """Return a function that requests `path` through Caddy with curl's `options`, and verifies the certificate."""

    def get_status(path, *options):
        command = ["curl", "--silent", "--show-error", "--cacert", root_certificate_path, "--noproxy", "*"]
        return int(
            run_command(*command, "--output", os.devnull, "--write-out", "%{http_code}", *options, URL + path)
        )

    return get_status


def open_page(browser, url, **options):
    page = browser.new_page(ignore_https_errors=True, **options)
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(url)
    return page


def download_pending_clip(admin):
    admin.goto(f"{URL}/review")
    expect(admin.get_by_text("1 clip to approve")).to_be_visible(timeout=TIMEOUT_MS)
    return admin.evaluate(
        "async (url) => [...new Uint8Array(await (await fetch(url)).arrayBuffer())]",
        admin.locator("audio").get_attribute("src"),
    )


def test_container_serves_a_class_and_its_store_outlives_it(create_container, browser, get_status, tmp_path):
    with create_container() as container, container.serve():
        container.check_health()
        assert container.run("id", "--user").strip() == "1000"
        assert container.run("earmark", "--version").split() == ["earmark", get_version()]
        assert "token=" not in container.read_log()

        with open_page(browser, URL, **PHONE) as visitor:
            expect(visitor.get_by_text("1MB per file")).to_be_visible(timeout=TIMEOUT_MS)
            upload_files(visitor, AUDIO_PATH)
            expect(visitor.get_by_text("Model version:")).to_be_visible(timeout=TIMEOUT_MS)
            visitor.wait_for_function("document.querySelector('audio')?.readyState > 0")
            visitor.get_by_role("radio", name="Bored").click()
            visitor.get_by_text("I agree that this clip is stored").click()
            get_button(visitor, "Save clip and label").click()
            expect(visitor.get_by_text(f"{URL}/delete?token=")).to_be_visible(timeout=TIMEOUT_MS)

            visitor.goto(f"{URL}/live")
            get_button(visitor, "Start").click()
            expect(visitor.locator("#pitch-now")).to_have_text(re.compile(r"\d+ Hz"), timeout=TIMEOUT_MS)

        admin = open_page(browser, container.run("earmark", "sign-in").strip(), **DESKTOP)
        cookies = {cookie["name"]: cookie for cookie in admin.context.cookies()}
        assert cookies["earmark_admin"]["secure"]
        assert cookies["earmark_browser"]["secure"]
        clip = download_pending_clip(admin)
        assert bytes(clip[:4]) == b"RIFF"

        token = container.run("earmark", "tokens", "add", "test").strip()
        api_options = ["--oauth2-bearer", token, "--form", f"file=@{AUDIO_PATH}"]
        assert get_status("/api/analyze", *api_options, "--form", "transcribe=true") == 200

        # Limits count for each client's address, whatever address the client claims.
        statuses = [
            get_status(
                "/sign-in?token=0",
                "--interface",
                "127.0.0.3",
                "--header",
                f"X-Forwarded-For: 127.0.1.{index}",
            )
            for index in range(MAX_FAILED_ATTEMPTS_PER_MINUTE + 1)
        ]
        assert statuses == [403] * MAX_FAILED_ATTEMPTS_PER_MINUTE + [429]
        assert get_status("/sign-in?token=0", "--interface", "127.0.0.4") == 403

    with admin, create_container() as container:
        with pytest.raises(ChildProcessError, match="ConnectionRefusedError"):
            container.check_health()
        with container.serve():
            assert download_pending_clip(admin) == clip
            assert get_status("/api/analyze", *api_options) == 200
    with closing(sqlite3.connect(tmp_path / "store/earmark.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_space_accepts_uploads_in_a_frame_and_logs_the_sign_in_link(create_container, browser):
    with create_container(SPACE_IMAGE, {"EARMARK_PUBLIC_URL": URL}) as container, container.serve():
        # Any document of another site can hold the frame.
        with open_page(browser, "http://127.0.0.1:8501/api/health", **DESKTOP) as page:
            page.evaluate(
                "(src) => document.body.append(Object.assign(document.createElement('iframe'), "
                "{ src, width: 1200, height: 800 }))",
                URL,
            )
            frame = page.frame_locator("iframe")
            wait_for_rerun(frame)
            frame.locator("input[type=file]").first.set_input_files(AUDIO_PATH)
            expect(frame.get_by_text("Model version:")).to_be_visible(timeout=TIMEOUT_MS)

        with open_page(browser, re.search(r"https://\S+token=\w+", container.read_log())[0]) as admin:
            admin.goto(f"{URL}/review")
            expect(admin.get_by_text("No clips to approve")).to_be_visible(timeout=TIMEOUT_MS)
            assert all(cookie["secure"] for cookie in admin.context.cookies())
