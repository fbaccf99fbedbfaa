"""Test access control and lifetime of a visitor's audio and downloads."""

import re
import sys

import requests

from harness.actions import to_wav_uploads, upload_files, wait_for_rerun
from harness.assertions import expect
from harness.context_pool import create_context
from harness.element_stubs import install_element_stubs
from harness.server import Server
from harness.voices import load_example_waveform
from harness.waiting import wait_until

# `earmark serve`, logging what it allocates and frees, so that the test can watch without a request.
INSTRUMENTED_SERVER = """
import runpy, weakref
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from ser.audio.decode import Recording

def __init__(self, name, *args, _init=Recording.__init__, **kwargs):
    _init(self, name, *args, **kwargs)
    if name == "private.wav":
        print("recording allocated", flush=True)
        weakref.finalize(self, print, "recording freed", flush=True)

def delete_file(self, file_id, _delete_file=MemoryMediaFileStorage.delete_file):
    _delete_file(self, file_id)
    print("deleted", file_id, flush=True)

Recording.__init__ = __init__
MemoryMediaFileStorage.delete_file = delete_file
runpy.run_module("harness.encoder_cache", run_name="__main__")
"""


def upload_and_collect_urls(page):
    """Return the URLs of an upload's player and of its report, which is made when it is asked for."""
    upload_files(page, to_wav_uploads({"private.wav": load_example_waveform()}))
    expect(page.get_by_text("Model version:")).to_be_visible()
    wait_for_rerun(page)
    page.wait_for_function("document.querySelector('audio')?.readyState > 0")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a report").click()
    assert b"private.wav" in download.value.path().read_bytes()
    return [page.locator("audio").first.evaluate("audio => audio.src"), download.value.url]


def test_media_is_served_only_to_the_browser_that_owns_it(open_page):
    owner, visitor = open_page(stub_elements=True), open_page(stub_elements=True)
    for url in upload_and_collect_urls(owner):
        assert owner.request.get(url).status == 200
        assert visitor.request.get(url).status == 404
        assert requests.get(url, timeout=10).status_code == 404
        assert requests.head(url.partition("?")[0], timeout=10).status_code == 404


def test_upload_is_freed_after_its_page_closes_without_other_traffic(browser, home):
    command = [sys.executable, "-c", INSTRUMENTED_SERVER, "serve", "--no-browser", "--port"]
    env = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "1"}
    with Server(home, command=command, env=env) as server, create_context(browser) as context:
        page = context.new_page()
        install_element_stubs(page)
        page.goto(server.url)
        urls = upload_and_collect_urls(page)
        assert "recording allocated" in server.log.read_text("utf-8")
        page.close()

        def count_recordings():
            log = server.log.read_text("utf-8")
            return log.count("recording allocated") - log.count("recording freed")

        def is_freed():
            deleted_ids = re.findall(r"deleted (\w+)", server.log.read_text("utf-8"))
            return count_recordings() == 0 and all(
                any(file_id in url for file_id in deleted_ids) for url in urls
            )

        wait_until(is_freed, interval_s=0.1, describe_failure=server.log.read_text)
        assert [context.request.get(url).status for url in urls] == [404, 404]
        assert "UploadedFileManager" not in context.request.get(f"{server.url}/_stcore/metrics").text()
        assert count_recordings() == 0
        assert "Traceback" not in server.log.read_text("utf-8")
