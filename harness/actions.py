"""Playwright locators and actions for the app's pages."""

import re
from pathlib import Path

from harness.assertions import TIMEOUT_MS, expect
from harness.element_stubs import has_stubbed_element
from ser.audio.encode import to_wav


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def find_icon_button(page, name):
    """Return the first button matching `name` as a substring; its accessible name includes the icon's."""
    return page.get_by_role("button", name=name).first


def download_file(page, label):
    with page.expect_download() as download_info:
        page.get_by_role("button", name=label).click()
    return Path(download_info.value.path())


def get_heading(page, text):
    return page.get_by_role("heading", name=text, exact=True)


def fill_field(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).blur()


def record_audio(page):
    """Record at least three seconds from the fake microphone."""
    get_button(page, "Record").click()
    expect(page.get_by_text(re.compile(r"00:(0[3-9]|[1-5]\d)"))).to_be_visible()
    get_button(page, "Stop recording").click()


def is_within_viewport(page):
    """Return whether the page needs no horizontal scrolling."""
    assert not has_stubbed_element(page), "Open the page without stub_elements to measure its layout."
    return page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def wait_for_rerun(page):
    """Wait for the script run to end. Until then, the previous run's widgets are still on the page."""
    idle_app = page.locator("[data-testid=stApp][data-test-script-state=notRunning]")
    idle_app.wait_for(state="attached", timeout=TIMEOUT_MS)


def open_expander(page, title):
    """Open an expander and wait for its animation, during which a click can miss its target."""
    page.get_by_text(title).click()
    expander = page.locator("details[open]").filter(has_text=title)
    expect(expander.get_by_role("button").last).to_be_attached()
    wait_for_rerun(page)
    expect(expander).not_to_have_attribute("style", re.compile("overflow"))


def to_wav_uploads(waveforms):
    """Return Playwright file payloads for `waveforms`, a mapping from file name to waveform."""
    return [
        {"name": name, "mimeType": "audio/wav", "buffer": to_wav(waveform)}
        for name, waveform in waveforms.items()
    ]


def upload_files(page, files, *, input_index=0):
    """Select `files` once the script run has ended, and wait until the server has received one."""
    file_input = page.locator("[data-test-script-state=notRunning] input[type=file]").nth(input_index)
    file_input.wait_for(state="attached")
    with page.expect_response("**/upload_file/**"):
        file_input.set_input_files(files)
    expect(page.get_by_role("button", name=re.compile("^Remove ")).first).to_be_visible()


def upload_clip(page, name, samples, *, title="Clip"):
    """Upload `samples` in the Explore page's clip chooser that has `title`."""
    chooser = open_chooser(page, title)
    chooser.locator("input[type=file]").set_input_files(to_wav_uploads({name: samples}))
    expect(chooser.locator("summary")).to_contain_text(name)
    wait_for_rerun(page)


def open_chooser(page, title="Clip"):
    chooser = page.locator("details").filter(has_text=re.compile(f"{title}: "))
    expect(chooser).to_be_visible()
    wait_for_rerun(page)
    if chooser.get_attribute("open") is None:
        chooser.locator("summary").click()
    return chooser


def get_row_cells(page, heading):
    """Return a locator for the cells of the Markdown table row that contains `heading`."""
    return page.get_by_role("row").filter(has=page.get_by_text(heading, exact=True)).get_by_role("cell")


def drag_span(page, start, end):
    """Drag across the Explore page's pitch plot. `start` and `end` are proportions of its width."""
    # The plot is redrawn after each rerun.
    wait_for_rerun(page)
    page.locator(".nsewdrag[data-subplot=xy3]").hover()
    page.wait_for_timeout(500)
    bounds = page.locator(".nsewdrag[data-subplot=xy3]").bounding_box()
    page.mouse.move(bounds["x"] + start * bounds["width"], bounds["y"] + 20)
    page.mouse.down()
    page.mouse.move(bounds["x"] + end * bounds["width"], bounds["y"] + 22, steps=4)
    page.mouse.up()
