"""Test the three lessons of docs/teaching.md. Steps that need specific audio upload it."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness.actions import (
    drag_span,
    get_button,
    get_row_cells,
    open_chooser,
    record_audio,
    upload_clip,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.voices import load_example_waveform, make_noise, synthesize_vowel
from ser import examples

MANUAL = (Path(__file__).parents[2] / "docs/teaching.md").read_text("utf-8")
PITCH_LESSON_URL, MFCC_LESSON_URL, EMOTION_LESSON_URL = re.findall(r"Open `(/explore\S+)`", MANUAL)
VOWEL_FORMANTS_HZ = [(300, 2300), (720, 1150), (330, 850)]


def select_option(page, name):
    wait_for_rerun(page)
    page.get_by_text(name, exact=True).click()


def test_pitch_and_vowels_lesson(open_page):
    page = open_page(PITCH_LESSON_URL)
    expect(page.get_by_role("radio", name="Narrow")).to_be_checked()
    open_chooser(page)
    record_audio(page)
    expect(page.get_by_role("strong").get_by_text("Your recording 1")).to_be_visible()

    upload_clip(
        page,
        "vowels.wav",
        np.concatenate(
            [synthesize_vowel(120, (*formants, 2900, 3600, 4500)) for formants in VOWEL_FORMANTS_HZ]
        ),
    )
    select_option(page, "Wide")
    for number, formants in enumerate(VOWEL_FORMANTS_HZ):
        wait_for_rerun(page)
        drag_span(page, (number + 0.2) / 3, (number + 0.8) / 3)
        expect(page.get_by_text(re.compile(rf"From {number}\.[12]\d to {number}\.[78]"))).to_be_visible()
        wait_for_rerun(page)
        measured_hz = [
            float(get_row_cells(page, f"{ordinal} formant (Hz)").last.inner_text())
            for ordinal in ("First", "Second")
        ]
        assert measured_hz == pytest.approx(formants, rel=0.15)

    upload_clip(page, "whisper.wav", make_noise(2))
    expect(page.get_by_text("From 0.00 to 2.00 s")).to_be_visible()
    expect(get_row_cells(page, "Pitch (Hz)").last).to_have_text("–")

    page.get_by_role("link", name="Live").click()
    for word in ("heed", "hod", "who'd"):
        select_option(page, word)
    page.wait_for_url("**vowels=who**")
    get_button(page, "Start").click()
    expect(page.locator("#vowel-now")).to_have_text(re.compile(r"F1 \d+, F2 \d+"))


def test_mfcc_lesson(open_page):
    page = open_page(MFCC_LESSON_URL, stub_elements=True)
    resynthesized_audio = page.locator("audio[src]").nth(1)

    def assert_click_changes_audio(control):
        previous_url = resynthesized_audio.get_attribute("src")
        control.click()
        expect(resynthesized_audio).not_to_have_attribute("src", previous_url)
        wait_for_rerun(page)

    expect(page.get_by_text("What is left with 5 coefficients")).to_be_visible()
    for coefficient_count in ("13", "40"):
        assert_click_changes_audio(page.get_by_role("radio", name=coefficient_count, exact=True))
    page.get_by_role("slider", name="Moment").press("ArrowRight")
    page.wait_for_url("**moment=**")
    wait_for_rerun(page)
    page.get_by_role("combobox", name="Window").click()
    page.get_by_role("option", name="Rectangular").click()
    page.wait_for_url("**window=Rectangular**")
    assert_click_changes_audio(page.get_by_text("Put the pitch back"))
    shared_page = open_page(page.url, stub_elements=True)
    expect(shared_page.get_by_role("slider", name="Moment")).to_have_value(
        page.get_by_role("slider", name="Moment").input_value()
    )


def test_emotion_lesson(open_page):
    page = open_page(EMOTION_LESSON_URL, stub_elements=True)
    record_audio(open_chooser(page))
    expect(page.get_by_role("strong").get_by_text("Your recording 1")).to_be_visible()
    upload_clip(page, "angry.wav", load_example_waveform(examples.ANGRY), title="Second clip")
    expect(page.get_by_role("listitem").filter(has_text="against")).to_have_count(3)
    select_option(page, "Even out the volume")
    page.wait_for_url("**even=true**")
    wait_for_rerun(page)
    page.get_by_role("button", name="Swap the clips").click()
    expect(page.get_by_text("Second clip: Your recording 1")).to_be_visible()

    select_option(page, "Corpus")
    expect(page.get_by_role("combobox", name="Feature")).to_have_value("Pitch (Hz)")
    select_option(page, "Workshop")
    expect(get_row_cells(page, "Emotion").nth(1)).to_contain_text("Angry")
    select_option(page, "Phone line")
    for slider, press_count in (("Add noise", 1), ("Shift the pitch", 7)):
        for _ in range(press_count):
            page.get_by_role("slider", name=slider).press("ArrowRight")
    expect(get_row_cells(page, "Pitch disguise").last).not_to_contain_text("Not shifted")
    select_option(page, "Why this verdict")
    expect(page.get_by_text("Most for angry")).to_be_visible()
    select_option(page, "Two clips")
    expect(page.get_by_text("Second clip: Your recording 1")).to_be_visible()
