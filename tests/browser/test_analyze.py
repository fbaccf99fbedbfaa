import csv
import re

import numpy as np
import pytest

from harness.actions import (
    download_file,
    get_button,
    get_heading,
    is_within_viewport,
    to_wav_uploads,
    upload_files,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.voices import load_example_waveform, make_conversation, make_silence, make_stereo_call
from ser import examples
from ser.audio.decode import SAMPLE_RATE, decode
from ser.features.pitch import track_pitch
from ser.workflows.analysis.enrolment import list_enrolments


def select_example(page, title):
    page.get_by_text(title, exact=True).click()


@pytest.mark.parametrize(("title", "card_count"), [(examples.ANGRY, 3), (examples.CALL, 6)])
def test_example_shows_player_and_verdicts_without_scrolling(open_page, title, card_count):
    page = open_page()
    page.set_viewport_size({"width": 1366, "height": 768})
    play = get_button(page, f"Play: {title}")
    play.click()
    expect(play).to_have_attribute("aria-pressed", "true")
    get_button(page, title).dblclick()
    for _ in range(2):
        expect(page.locator(".verdict")).to_have_count(card_count)
        for element in (
            page.locator(".waveform"),
            page.locator("audio").first,
            page.locator(".verdict").last,
        ):
            expect(element).to_be_in_viewport(ratio=0.99)
        page.reload()


def test_new_input_replaces_previous_input(open_page):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"mine.wav": load_example_waveform()}))
    expect(get_heading(page, "mine.wav")).to_be_visible()
    select_example(page, examples.HAPPY)
    expect(get_heading(page, "Leans happy")).to_be_visible()
    expect(get_heading(page, "mine.wav")).to_have_count(0)
    wait_for_rerun(page)
    get_button(page, "Record").press("Enter")
    expect(get_button(page, "Stop recording")).to_be_focused()
    expect(page.get_by_text(re.compile(r"00:0[3-9]"))).to_be_visible()
    page.keyboard.press("Enter")
    expect(get_heading(page, "Your recording")).to_be_visible()
    assert "example" not in page.url


def test_back_restores_previous_example_and_playback_is_exclusive(open_page):
    page = open_page(stub_elements=True)
    for title in (examples.CALL, examples.HAPPY):
        select_example(page, title)
        expect(get_heading(page, title)).to_be_visible()
    wait_for_rerun(page)
    page.go_back()
    expect(get_heading(page, "Speaker 2")).to_be_visible()
    preview = get_button(page, f"Play: {examples.CALL}")
    preview.click()
    expect(preview).to_have_attribute("aria-pressed", "true")
    page.locator(".waveform").click(position={"x": 5, "y": 5})
    expect(preview).to_have_attribute("aria-pressed", "false", timeout=10_000)  # the call lasts 19 s


def test_synthetic_example_fits_phone_viewport(open_page):
    page = open_page(phone=True)
    select_example(page, examples.SYNTHETIC)
    expect(get_heading(page, "Synthetic")).to_be_visible()
    expect(page.get_by_text("Mel spectrogram (Hz)")).to_be_visible()
    page.get_by_role("tab", name="Synthetic?").click()
    for text in ("Known natural", "Synthetic score", "A natural voice"):
        expect(page.get_by_text(text, exact=True)).to_be_visible()
    assert is_within_viewport(page)
    page.get_by_role("button", name="Try another clip").click()
    expect(get_button(page, "Record")).to_be_in_viewport()


def test_pitch_shifted_voice_is_restored(open_page):
    page = open_page(stub_elements=True)
    select_example(page, examples.SHIFTED)
    expect(page.get_by_text("Raised by about")).to_be_visible()
    restored = decode(download_file(page, "Download the restored voice")).channels[0]
    f0_hz = [np.nanmedian(track_pitch(waveform).f0_hz) for waveform in (restored, load_example_waveform())]
    assert f0_hz[0] == pytest.approx(f0_hz[1], rel=0.12)


def assert_click_seeks(page):
    timeline = page.get_by_role("slider", name="Position in the recording")
    page.wait_for_function("document.querySelector('audio')?.readyState > 0")
    timeline.click(position={"x": timeline.bounding_box()["width"] * 0.7, "y": 20})
    page.wait_for_function("parseFloat(document.querySelector('audio').currentTime) > 6")
    page.locator("audio").first.evaluate("audio => { audio.pause(); audio.currentTime = 2 }")
    expect(timeline).to_have_attribute("aria-valuenow", "2.0")


def test_call_timeline_seeks_on_page_and_in_report(open_page, tmp_path):
    page = open_page(stub_elements=True)
    name = "<img src=x onerror=alert(1)>.wav"
    upload_files(page, to_wav_uploads({name: make_stereo_call()}))
    expect(get_heading(page, "Speaker 2 (channel 2)")).to_be_visible()
    assert_click_seeks(page)

    report = tmp_path / "report.html"
    report.write_bytes(download_file(page, "Download a report").read_bytes())
    requests = []
    page.on("request", lambda request: requests.append(request.url[:5]))
    page.goto(report.as_uri())
    expect(page.get_by_text(name, exact=True)).to_be_visible()
    assert_click_seeks(page)
    assert set(requests) <= {"file:", "data:"}


def test_mono_call_speakers_are_diarized_named_swapped_and_merged(open_page, woman):
    page = open_page(phone=True)
    waveform, spans = make_conversation(woman)
    upload_files(page, to_wav_uploads({"call.wav": waveform}))
    expect(page.get_by_text("Two people speak: Speaker 1 and Speaker 2.")).to_be_visible()
    page.wait_for_function("document.querySelector('audio')?.readyState > 0")
    page.get_by_role("button", name="▶").nth(1).click()
    page.wait_for_function("(a => a.paused && a.currentTime > 0)(document.querySelector('audio'))")
    stopped_s = page.locator("audio").first.evaluate("audio => audio.currentTime")
    assert min(abs(stopped_s - span.end_s) for span in spans[1::2]) < 1

    page.get_by_text("Name or correct the speakers").click()
    page.get_by_label("Name of speaker 2").fill("<b>*Gran* x")
    get_button(page, "Save names").click()
    expect(get_heading(page, "<b>*Gran* x")).to_be_visible()
    for action, expected_pattern in (
        ("Swap", r"Gran\* x speaks .* a man"),
        ("Merge into one", "One person speaks"),
    ):
        wait_for_rerun(page)
        page.get_by_role("combobox", name="Merge or swap").click()
        page.get_by_role("option").click()
        get_button(page, action).dblclick()
        expect(page.get_by_text(re.compile(expected_pattern))).to_be_visible()
    page.get_by_role("button", name="Undo the last change").click()
    expect(page.get_by_text("Two people speak")).to_be_visible()
    wait_for_rerun(page)
    assert download_file(page, "Download the turns").read_text().split()[7] == "<b>*Gran*_x"
    assert "corrected by hand: names given; " in download_file(page, "Download a report").read_text()
    assert is_within_viewport(page)


def test_compare_prompts_for_speaker_in_multi_speaker_clip(open_page, woman):
    page = open_page("/compare", stub_elements=True)
    upload_files(page, to_wav_uploads({"her.wav": np.concatenate([*map(woman, range(3, 7))])}), input_index=1)
    upload_files(page, to_wav_uploads({"call.wav": make_conversation(woman)[0]}))
    page.get_by_text("Speaker 1: sounds like a man").click()
    expect(get_heading(page, "Different speakers")).to_be_visible()
    page.get_by_text("Speaker 2: sounds like a woman").click()
    expect(get_heading(page, "Same speaker")).to_be_visible()


def test_batch_continues_after_invalid_file(open_page):
    page = open_page()
    upload_files(
        page,
        to_wav_uploads(
            {
                "=a.wav": load_example_waveform(),
                "*quiet*.wav": make_silence(2),
                "call.wav": make_stereo_call(),
            }
        ),
    )
    expect(page.get_by_text("has no speech in it")).to_contain_text("*quiet*")
    rows = list(csv.DictReader(download_file(page, "Download CSV").read_text("utf-8-sig").splitlines()))
    assert sorted((row["file"], row["channel"], bool(row["error"])) for row in rows) == [
        ("'=a.wav", "0", False),
        ("*quiet*.wav", "", True),
        ("call.wav", "0", False),
        ("call.wav", "1", False),
    ]
    names = page.locator("[data-testid^=glide-cell-0-]")
    expect(names).to_have_count(4)
    row_index = names.all_text_contents().index("call.wav")
    page.locator(".dvn-scroller").hover()
    wait_for_rerun(page)
    page.locator(".dvn-scroller").click(position={"x": 30, "y": 50 + 35 * row_index}, delay=100)
    expect(page.get_by_text("Model version")).to_be_visible()
    wait_for_rerun(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert is_within_viewport(page)


def test_baseline_is_applied_to_clip_and_batch(open_page):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"clip.wav": load_example_waveform()}))
    page.get_by_text("Read emotion against your own voice").click()
    page.get_by_test_id("stExpander").first.get_by_text("Upload", exact=True).click()
    upload_files(page, to_wav_uploads({"neutral.wav": load_example_waveform(examples.LONG)}), input_index=1)
    expect(page.get_by_text("read against the baseline")).to_be_visible()
    upload_files(page, to_wav_uploads({"call.wav": make_stereo_call()}))
    expect(page.get_by_text("3 voices, 2 read against your baseline")).to_be_visible()


def test_compare_verifies_speaker_and_measures_disguise(open_page):
    page = open_page("/compare", stub_elements=True)
    for tab, result in (("Two clips", "Same speaker"), ("Try a disguise", "Drop in similarity")):
        page.get_by_role("tab", name=tab).click()
        expect(get_heading(page, "First clip" if tab == "Two clips" else "Normal voice")).to_be_visible()
        upload_files(page, to_wav_uploads({"second.wav": load_example_waveform()}), input_index=1)
        upload_files(
            page, to_wav_uploads({"first.wav": load_example_waveform(examples.LONG)[: 10 * SAMPLE_RATE]})
        )
        expect(page.get_by_text(result, exact=True)).to_be_visible()
    expect(page.get_by_role("tab", name="Known speakers")).to_have_count(0)
    assert list_enrolments() == []


def test_admin_enrols_identifies_and_deletes_speaker(open_page):
    page = open_page("/compare", admin=True, stub_elements=True)
    page.get_by_role("tab", name="Known speakers").click()
    page.get_by_label("Name", exact=True).fill("*Reader*")
    page.keyboard.press("Enter")
    upload_files(page, to_wav_uploads({"long.wav": load_example_waveform(examples.LONG)}))
    page.get_by_role("button", name="Enrol", exact=True).click()
    expect(get_heading(page, "Questioned clip")).to_be_visible()
    upload_files(page, to_wav_uploads({"who.wav": load_example_waveform()}))
    expect(get_heading(page, "*Reader*")).to_be_visible()
    page.get_by_role("combobox").click()
    page.get_by_role("option").click()
    page.get_by_role("button", name="Delete this voice print").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert list_enrolments() == []
