"""Test that a dropdown stays open and anchored to its field when the page scrolls or updates."""

import pytest

from harness.actions import to_wav_uploads, wait_for_rerun
from harness.assertions import expect
from harness.voices import load_example_waveform
from ser import examples
from ser.analysis.comparison import encode_speaker_sample
from ser.audio.decode import decode
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.analysis.enrolment import enrol_speaker

# A browser sends a scroll event before it draws the next frame.
WAIT_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
IS_ANCHORED_TO_FIELD = """() => {
  const [field, list] = ["combobox", "listbox"].map(r => document.querySelector(`[role=${r}]`).getBoundingClientRect());
  return Math.min(Math.abs(list.top - field.bottom), Math.abs(field.top - list.bottom)) < 12;
}"""


@pytest.fixture
def page(open_page):
    """Return a page taller than its viewport, with the speaker dropdown open at the bottom."""
    enrol_speaker(
        "Reader",
        [
            encode_speaker_sample(
                decode(examples.get_example_path(examples.NATURAL)), load_pretrained_bundle()
            )
        ],
    )
    page = open_page("/compare", admin=True)
    page.set_viewport_size({"width": 1280, "height": 600})
    page.get_by_role("tab", name="Known speakers").click()
    expect(page.get_by_role("combobox")).to_be_visible()
    wait_for_rerun(page)
    page.get_by_role("combobox").evaluate("field => field.scrollIntoView({ block: 'center' })")
    page.evaluate(WAIT_TWO_FRAMES)
    page.get_by_role("combobox").click()
    expect(page.get_by_role("option")).to_be_visible()
    return page


def is_dropdown_open(page):
    page.evaluate(WAIT_TWO_FRAMES)
    return page.get_by_role("combobox").get_attribute("aria-expanded") == "true"


def test_dropdown_follows_field_until_it_leaves_viewport(page):
    page.get_by_test_id("stMain").evaluate("main => main.scrollBy(0, -60)")
    assert is_dropdown_open(page)
    page.wait_for_function(IS_ANCHORED_TO_FIELD)
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    expect(page.get_by_role("option")).to_be_hidden()


def test_dropdown_stays_open_when_result_renders_above_it(page):
    page.locator("input[type=file]").first.set_input_files(
        to_wav_uploads({"who.wav": load_example_waveform()})
    )
    expect(page.locator("h1, h2, h3, h4, [role=heading]").get_by_text("Reader", exact=True)).to_be_attached()
    wait_for_rerun(page)
    assert is_dropdown_open(page)
    page.get_by_role("option").click()
    expect(page.get_by_role("button", name="Delete this voice print")).to_be_enabled()
