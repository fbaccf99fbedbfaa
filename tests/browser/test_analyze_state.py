"""Test that inputs, selections and corrections persist across edits, other inputs and page switches."""

import csv

import pytest

from harness.actions import (
    download_file,
    get_button,
    get_heading,
    open_expander,
    record_audio,
    to_wav_uploads,
    upload_files,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.stores import make_constant_adapter
from harness.voices import load_example_waveform, make_conversation, make_stereo_call
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.models.model_file import ModelFile
from ser.workflows.models import versions

TRACK_INTERVALS = """
window.activeIntervals = new Set();
const [start, stop] = [setInterval, clearInterval];
window.setInterval = (callback, ...rest) => {
  const id = start(callback, ...rest);
  if (String(callback).includes("player()")) activeIntervals.add(id);
  return id;
};
window.clearInterval = (id) => {
  activeIntervals.delete(id);
  stop(id);
};
"""
TITLES = {"Analyze": "What is in this voice?", "Compare": "Whose voice is it?", "Live": "Your voice, live"}


def navigate_to_page(page, name):
    wait_for_rerun(page)
    page.get_by_role("link", name=name).click()
    expect(get_heading(page, TITLES[name])).to_be_visible()
    wait_for_rerun(page)
    expect(page.get_by_test_id("stAppViewContainer")).to_have_attribute("data-layout", "wide")


def save_names(page, *names):
    wait_for_rerun(page)
    for number, name in enumerate(names, 1):
        page.get_by_label(f"Name of speaker {number}").fill(name)
    get_button(page, "Save names").click()


def edit_speaker_pair(page, action):
    wait_for_rerun(page)
    page.get_by_role("combobox", name="Merge or swap").click()
    page.get_by_role("option").click()
    get_button(page, action).click()


def test_consent_form_keeps_its_speaker_across_model_versions_and_resets_after_an_edit(open_page, woman):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"call.wav": make_conversation(woman)[0]}))
    subject = page.get_by_text("This is about")
    consent = page.get_by_role("checkbox", name="I agree")
    page.get_by_role("radio", name="Speaker 2").click()
    expect(subject).to_contain_text("Speaker 2")
    open_expander(page, "Name or correct the speakers")
    save_names(page, "Ann", "Ann")
    expect(subject).to_contain_text("Ann (speaker 2)")
    save_names(page, "Bob", "Ann")
    expect(subject).to_contain_text("This is about Ann.")

    model_file = ModelFile((make_constant_adapter("origin", [0.1]),))
    version = versions.upload_version(model_file.to_bytes())
    versions.activate_version(version.name)
    page.get_by_role("tab", name="Synthetic?").click()
    expect(page.get_by_text(f"Model version: {version.name},")).to_be_visible()
    expect(subject).to_contain_text("This is about Ann.")
    expect(page.get_by_role("tab", name="Synthetic?")).to_have_attribute("aria-selected", "true")

    page.get_by_text("I agree that this clip").click()
    expect(consent).to_be_checked()
    edit_speaker_pair(page, "Swap")
    expect(page.get_by_text("Bob speaks for")).to_contain_text("a woman")
    wait_for_rerun(page)
    expect(subject).to_contain_text("This is about Ann.")
    expect(consent).not_to_be_checked()
    page.get_by_role("radio", name="Bob").click()
    expect(subject).to_contain_text("Bob")
    expect(consent).not_to_be_checked()


def test_analyze_and_compare_keep_their_inputs_across_page_switches(open_page):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"mine.wav": load_example_waveform()}))
    open_expander(page, "Name or correct the speakers")
    save_names(page, "<i>Ann")
    expect(get_heading(page, "<i>Ann")).to_be_visible()

    navigate_to_page(page, "Compare")
    page.get_by_role("tab", name="Try a disguise").click()
    expect(get_heading(page, "Normal voice")).to_be_visible()
    upload_files(
        page, to_wav_uploads({"first.wav": load_example_waveform(examples.LONG)[: 10 * SAMPLE_RATE]})
    )
    page.get_by_role("radio", name="Example").last.click()
    page.get_by_text(examples.HAPPY, exact=True).click()
    expect(page.get_by_text("Drop in similarity")).to_be_visible()
    for _ in range(2):
        navigate_to_page(page, "Analyze")
        expect(get_heading(page, "<i>Ann")).to_be_visible()
        navigate_to_page(page, "Compare")
        expect(page.get_by_text("Drop in similarity")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Drop in similarity")).to_have_count(0)

    page.go_back()
    expect(get_heading(page, "<i>Ann")).to_be_visible()
    wait_for_rerun(page)
    assert "<h2>&lt;i&gt;Ann</h2>" in download_file(page, "Download a report").read_text()
    record_audio(page)
    for title in ("Your recording", examples.HAPPY):
        expect(get_heading(page, title)).to_be_visible()
        navigate_to_page(page, "Compare")
        navigate_to_page(page, "Analyze")
        expect(get_heading(page, title)).to_be_visible()
        get_button(page, examples.HAPPY).click()


@pytest.mark.parametrize(
    ("name", "path"), [("Analyze", "/?example=A+happy+voice"), ("Live", "/live?vowels=heed")]
)
def test_restored_query_adds_no_history_entry(open_page, name, path):
    page = open_page(path, stub_elements=True)
    expect(get_heading(page, TITLES[name])).to_be_visible()
    navigate_to_page(page, "Compare")
    entry_count = page.evaluate("history.length")
    navigate_to_page(page, name)
    expect(page).to_have_url(path)
    assert page.evaluate("history.length") == entry_count + 1
    page.go_back()
    expect(get_heading(page, TITLES["Compare"])).to_be_visible()


def test_batch_shows_corrections_and_survives_an_example_and_a_page_switch(open_page, woman):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"call.wav": make_conversation(woman)[0]}))
    upload_files(page, to_wav_uploads({"other.wav": load_example_waveform()}))
    expect(page.get_by_text("3 voices")).to_be_visible()
    page.get_by_text("File order").click()
    expect(page.locator("[data-testid=glide-cell-0-0]")).to_have_text("call.wav")
    page.locator(".dvn-scroller").hover()
    wait_for_rerun(page)
    page.locator(".dvn-scroller").click(position={"x": 30, "y": 85}, delay=100)
    expect(page.get_by_text("This is about")).to_contain_text("Speaker 2")
    wait_for_rerun(page)
    page.locator(".dvn-scroller").click(position={"x": 30, "y": 50}, delay=100)
    expect(page.get_by_text("This is about")).to_contain_text("Speaker 1")
    open_expander(page, "Name or correct the speakers")
    save_names(page, "", "=Ann")
    expect(page.locator("[data-testid=glide-cell-2-1]")).to_have_text("'=Ann")
    edit_speaker_pair(page, "Merge into one")
    expect(page.get_by_text("2 voices")).to_be_visible()

    get_button(page, examples.HAPPY).click()
    expect(get_heading(page, examples.HAPPY)).to_be_visible()
    page.get_by_role("button", name="Show again: 2 files").click()
    expect(page.get_by_text("2 voices")).to_be_visible()
    navigate_to_page(page, "Compare")
    navigate_to_page(page, "Analyze")
    expect(get_heading(page, "call.wav")).to_be_visible()
    upload_files(page, to_wav_uploads({"third.wav": load_example_waveform()}))
    expect(page.get_by_text("3 voices")).to_be_visible()
    wait_for_rerun(page)
    rows = csv.DictReader(download_file(page, "Download CSV").read_text("utf-8-sig").splitlines())
    assert [(row["file"], row["speaker_name"]) for row in rows] == [
        ("call.wav", "'=Ann"),
        ("other.wav", ""),
        ("third.wav", ""),
    ]


def test_waveform_and_timeline_run_one_timer_each(open_page):
    page = open_page(stub_elements=True)
    page.evaluate(f"() => {{ {TRACK_INTERVALS} }}")
    get_button(page, examples.CALL).click()
    expect(get_heading(page, "Speaker 2")).to_be_visible()
    upload_files(page, to_wav_uploads({"call.wav": make_stereo_call()}))
    expect(page.locator(".timeline .name").last).to_have_text("Speaker 2 (channel 2)")
    wait_for_rerun(page)
    assert page.evaluate("activeIntervals.size") == 2
    navigate_to_page(page, "Compare")
    page.wait_for_function("activeIntervals.size === 0")
