"""All browser tests share one server and one Chromium. Each test starts with an empty store."""

import pytest
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import delete

from db.tables import AccessToken, Base
from harness.assertions import TIMEOUT_MS
from harness.context_pool import POOL_FLAGS, ContextPool
from harness.element_stubs import install_element_stubs
from harness.server import BROWSERS, Server, launch_chromium
from ser.workflows.store.transactions import write_transaction

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="package")
def running_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("server") / "home"
    # The expiry of each closed page's session would cost a full garbage collection.
    env = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "3600"}
    with Server(home, module="harness.encoder_cache", env=env) as server:
        yield server


@pytest.fixture
def server(running_server, home, monkeypatch):
    """Yield the server with an empty store. Workflows that the test calls directly use the same store."""
    monkeypatch.setenv("EARMARK_HOME", str(running_server.home))
    with write_transaction() as session:
        for table in reversed(Base.metadata.sorted_tables):
            if table is not AccessToken.__table__:
                session.execute(delete(table))
    log_offset = len(running_server.log.read_text())
    yield running_server
    new_log = running_server.log.read_text()[log_offset:]
    assert "Traceback" not in new_log, new_log


@pytest.fixture(scope="package")
def browser(program, speak, tmp_path_factory):
    """Yield Chromium with a fake microphone that loops a synthetic sentence of about 3 s."""
    microphone = tmp_path_factory.mktemp("microphone") / "speech.wav"
    microphone.write_bytes(speak())
    with sync_playwright() as playwright:
        browser = launch_chromium(
            playwright, program(*BROWSERS), microphone=microphone, extra_flags=POOL_FLAGS
        )
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def context_pool(browser, running_server):
    return ContextPool(browser, running_server.url)


@pytest.fixture
def open_page(context_pool, server):
    """Yield a function that opens `path` in a browser context of its own, with no cookies or storage.

    Pass `stub_elements=True` if the test reads no plot on the page and does not depend on its layout.
    """

    def open_page(path="/", *, admin=False, phone=False, dark=False, stub_elements=False):
        context = context_pool.acquire_context(phone=phone)
        if admin:
            context.request.get(server.sign_in_link)
        page = context.new_page()
        if dark:
            page.emulate_media(color_scheme="dark")
        if stub_elements:
            install_element_stubs(page)
        page.goto(path)
        return page

    yield open_page
    context_pool.release_contexts()
