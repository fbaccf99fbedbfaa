"""The transcript on the Analyze page and the proposals on the Annotate page, with the tiny Whisper model."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness.actions import download_file, find_icon_button, to_wav_uploads, upload_files
from harness.assertions import expect
from harness.stores import search_clips
from harness.voices import make_silence
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.workflows.annotation import projects
from ser.workflows.library.importing import add_corpus

PROMPT_DIRECTORY = Path("/usr/share/asterisk/sounds/en_US_f_Allison")


@pytest.fixture
def two_prompts():
    """Return a request for a password in the first 3.3 s, and from 6 s on one for an agent number."""
    password, number = (
        decode(PROMPT_DIRECTORY / f"agent-{name}.wav").channels[0] for name in ("pass", "incorrect")
    )
    return np.concatenate([password, make_silence(6)[len(password) :], number, make_silence(2)])


def test_a_click_on_a_transcript_line_plays_it(open_page, two_prompts):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"call.wav": two_prompts}))
    find_icon_button(page, "Transcribe").click()
    expect(page.get_by_text("Click a line to play it")).to_be_visible()
    expect(page.locator(".languages")).to_contain_text("English")
    line = page.locator(".line").filter(has_text="number")
    line.click()
    expect(line).to_have_attribute("aria-current", "true")
    page.wait_for_function("document.querySelector('.st-key-player audio').paused")
    end_s = float(line.get_attribute("data-end"))
    assert page.locator(".st-key-player audio").evaluate("audio => audio.currentTime") == pytest.approx(
        end_s, abs=1
    )
    assert "password" in download_file(page, "(SRT)").read_text()


def test_a_proposed_transcript_is_marked_until_it_is_accepted(open_page, two_prompts):
    add_corpus(
        index_uploaded_files([("talk.wav", to_wav(two_prompts)), ("talk.txt", b"0\t3.5\t\n")]), "talks"
    )
    projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    page = open_page("/annotate", admin=True)
    page.get_by_role("button", name="Propose a transcript").click()
    expect(page.locator("#transcript")).to_have_value(re.compile("password"))
    expect(page.locator("#proposal")).to_contain_text("the model's proposal")
    assert search_clips("password").empty
    page.keyboard.press("r")
    expect(page.locator("#proposal")).to_be_empty()
    expect(page.locator("#saving")).to_have_text("Saved")
    assert len(search_clips("password")) == 1
