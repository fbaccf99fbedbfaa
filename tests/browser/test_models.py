"""Test the Models and Library pages."""

from harness.actions import (
    fill_field,
    find_icon_button,
    get_button,
    is_within_viewport,
    to_wav_uploads,
    upload_files,
)
from harness.assertions import expect
from harness.crowds import add_beeps
from harness.stores import add_studio_corpus, search_clips
from harness.voices import load_example_waveform
from ser.workflows.labels.results import read_study_progress
from ser.workflows.labels.study import OPEN_SLUG, find_study
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.models.loading import load_active_bundle
from ser.workflows.models.versions import get_active_version
from ser.workflows.retraining.retrain import retrain
from ser.workflows.retraining.schedule import Schedule, get_retraining_status


def test_model_version_is_inspected_downloaded_and_rolled_back(open_page, server):
    add_studio_corpus(emotion=lambda emotions: [*emotions[:-1], "happy"])
    version = retrain().split()[1]
    page = open_page("/models", admin=True, phone=True)
    expect(page.get_by_text(f"Version in use: {version}")).to_be_visible()
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(4)
    page.get_by_text("worst mistake").click()
    expect(page.get_by_text("Labelled happy, guessed fearful")).to_be_visible()
    assert is_within_viewport(page)
    find_icon_button(page, "Send these to listeners").click()
    get_button(page, "Add 1 clip").click()
    expect(page.get_by_text("1 clip added")).to_be_visible()
    assert read_study_progress(find_study(OPEN_SLUG)).clip_count == 1
    page.keyboard.press("Escape")

    download_url = page.get_by_role("link", name="Download").get_attribute("href")
    assert (page.request.get(download_url).status, open_page().request.get(download_url).status) == (200, 403)
    page.get_by_text("Schedule: every 24 hours").click()
    page.get_by_text("Retrain while the app runs").click()
    get_button(page, "Save the schedule").click()
    expect(page.get_by_text("Schedule: off")).to_be_visible()
    assert get_retraining_status().schedule == Schedule(False, 24, 200)
    find_icon_button(page, "Roll back").click()
    expect(page.get_by_text("Version in use: shipped")).to_be_visible()


def test_clip_is_searched_edited_published_and_deleted(open_page, server):
    add_beeps([ClipMetadata(speaker="**ann**")])
    add_studio_corpus(takes=1)
    page = open_page("/library", admin=True)
    expect(page.get_by_text("25 clips")).to_be_visible()
    expect(page.locator("audio")).to_have_count(10)
    fill_field(page, "Search clips", "ann")
    expect(page.get_by_text("**ann**")).to_be_visible()
    expect(page.locator("audio")).to_have_count(1)
    find_icon_button(page, "Edit").click()
    fill_field(page, "Emotion", "Joy")
    page.get_by_text("Publish as an example").click()
    get_button(page, "Save").click()
    expect(page.get_by_text("Label: happy")).to_be_visible()

    visitor = open_page()
    expect(visitor.get_by_text("Happy, from beeps")).to_be_visible()

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Delete").last.click()
    get_button(page, "Delete for good").click()
    expect(page.get_by_text("No clip matches")).to_be_visible()
    assert len(search_clips()) == 24


def test_custom_head_is_hidden_from_visitors_until_enabled(open_page, server):
    add_studio_corpus(
        emotion=lambda emotions: [emotion.replace("angry", "cross") for emotion in emotions],
        extra=lambda emotions: [{"*tired*": "yes" if emotion == "sad" else "no"} for emotion in emotions],
    )
    retrain()
    visitor = open_page(stub_elements=True)
    upload_files(visitor, to_wav_uploads({"a.wav": load_example_waveform()}))
    expect(visitor.get_by_text(f"Model version: {get_active_version().name}")).to_be_visible()
    card = visitor.locator(".verdict").filter(has_text="*tired*")
    expect(card).to_have_count(0)
    page = open_page("/models", admin=True, phone=True)
    page.get_by_text("Your own words and questions").click()

    page.get_by_text("Show “*tired*” to visitors").click()
    expect(page.get_by_text("Visitors see: *tired*")).to_be_visible()
    visitor.get_by_role("tab", name="Synthetic?").click()
    expect(card).to_be_visible()
    expect(visitor.get_by_role("paragraph").filter(has_text="unlike the clips")).to_be_visible()
    page.get_by_text("Show “*tired*” to visitors").click()
    expect(page.get_by_text("Visitors see none of these")).to_be_visible()
    visitor.get_by_role("tab", name="Sound").click()
    expect(card).to_have_count(0)

    expect(page.get_by_role("combobox", name="“cross” means")).to_be_visible()
    page.get_by_test_id("stCheckbox").get_by_text("*tired*", exact=True).click()
    assert is_within_viewport(page)
    get_button(page, "Save words and questions").click()
    expect(page.get_by_text("The next retraining learns them so")).to_be_visible()
    assert load_active_bundle().heads.questions == ()
