import io
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest

from harness.actions import (
    drag_span,
    get_button,
    get_heading,
    get_row_cells,
    is_within_viewport,
    upload_clip,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.context_pool import create_context
from harness.element_stubs import install_element_stubs
from harness.server import Server
from harness.voices import make_harmonic_tone, make_silence
from ser.corpora.sources import open_corpus_files
from ser.workflows.access import class_access
from ser.workflows.library.importing import add_corpus


def test_two_clips_view_reports_silent_clip(open_page):
    page = open_page("/explore?view=Two+clips", stub_elements=True)
    upload_clip(page, "nothing.wav", make_silence(2), title="Second clip")
    expect(page.get_by_text("Only the first clip has a voice in it")).to_be_visible()


def test_phone_shows_plot_first_and_selects_tapped_point(open_page):
    page = open_page("/explore", phone=True)
    expect(page.locator(".nsewdrag[data-subplot=xy2]")).to_be_in_viewport(ratio=0.9)
    # Otherwise a touch drag on the plot could not scroll the page.
    assert page.locator(".js-plotly-plot").evaluate("plot => plot.layout.dragmode") is False
    page.get_by_text("Corpus", exact=True).click()
    for number in (2, 5):
        point = page.locator(".js-plotly-plot:has(.textpoint) .scatterlayer .point").nth(number)
        point.evaluate("dot => dot.scrollIntoView({ block: 'center' })")
        point.tap(force=True)
        name = page.locator(".textpoint").nth(number).text_content()
        expect(page.get_by_role("combobox", name="Click a dot")).to_have_value(re.compile(f"^{name} "))
        page.wait_for_timeout(600)  # a quicker second tap is a double tap


def test_dragged_span_is_measured_and_features_are_exported(open_page):
    page = open_page("/explore")
    upload_clip(page, "*two* notes.wav", np.concatenate([make_harmonic_tone(120), make_harmonic_tone(200)]))
    expect(page.get_by_text("From 0.00 to 2.00 s")).to_be_visible()
    expect(page.get_by_role("strong").get_by_text("*two* notes.wav")).to_be_visible()
    wait_for_rerun(page)

    drag_span(page, 0.6, 0.9)
    expect(get_row_cells(page, "Pitch (Hz)").last).to_have_text("200")
    page.wait_for_url("**stretch=**")
    assert list(map(float, parse_qs(urlsplit(page.url).query)["stretch"])) == pytest.approx(
        [1.2, 1.8], abs=0.03
    )

    page.get_by_text("Export the whole clip's features").click()
    with page.expect_download() as download:
        get_button(page, "Tracks, a row each 10 ms").click()
    tracks = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    assert tracks.f0_hz[[50, 150]].tolist() == pytest.approx([120, 200], abs=0.5)

    upload_clip(page, "longer.wav", make_harmonic_tone(150, 3))
    expect(page.get_by_text("From 0.00 to 3.00 s")).to_be_visible()
    page.get_by_text("Workshop", exact=True).click()
    expect(get_row_cells(page, "Pitch (Hz)").last).to_have_text("150")


def test_url_restores_workshop_on_phone(open_page):
    page = open_page("/explore?view=Workshop&clip=A+synthetic+voice&pitch=7", phone=True)
    expect(get_row_cells(page, "Pitch disguise").last).to_contain_text("Shifted")
    expect(get_row_cells(page, "Natural or synthetic").nth(1)).to_contain_text("Synthetic")
    original_hz, shifted_hz = map(float, get_row_cells(page, "Pitch (Hz)").all_inner_texts()[1:])
    assert shifted_hz / original_hz == pytest.approx(2 ** (7 / 12), rel=0.03)

    audio_url = page.locator("audio").last.get_attribute("src")
    page.get_by_text("Phone line", exact=True).click()
    expect(page.locator("audio").last).not_to_have_attribute("src", audio_url)
    expected_query = {"view": ["Workshop"], "clip": ["A synthetic voice"], "pitch": ["7"], "phone": ["true"]}
    assert parse_qs(urlsplit(page.url).query) == expected_query

    for view, text in {
        "Two clips": "The largest differences",
        "Why this verdict": "does not explain",
    }.items():
        page.get_by_text(view, exact=True).click()
        expect(page.get_by_text(text)).to_be_visible()
        assert is_within_viewport(page)


def test_back_returns_to_the_view_and_its_time(open_page):
    page = open_page("/explore?view=One+frame", stub_elements=True)
    slider = page.get_by_role("slider").first
    expect(slider).to_be_attached()
    wait_for_rerun(page)
    slider.press("ArrowRight")
    expect(page).to_have_url(re.compile("&"))
    wait_for_rerun(page)
    expected_url = page.url
    page.get_by_role("link", name="Compare").click()
    expect(get_heading(page, "Whose voice is it?")).to_be_visible()
    wait_for_rerun(page)
    page.go_back()
    expect(slider).to_be_attached()
    wait_for_rerun(page)
    expect(page).to_have_url(expected_url)


def test_corpus_view_serves_class_but_not_visitor(open_page, corpus):
    with open_corpus_files(corpus) as files:
        add_corpus(files, "lesson")
    page = open_page(f"/class/{class_access.create_link(['lesson'], 600)}/explore?view=Corpus")
    expect(page.get_by_text("12 clips.")).to_be_visible()
    wait_for_rerun(page)
    with page.expect_response("**/clips/*.wav") as audio_response:
        page.locator(".scatterlayer .point").first.click(force=True)
    assert audio_response.value.ok

    visitor = open_page("/explore?view=Corpus&corpus=lesson")
    expect(visitor.get_by_text("The boxes are of the actors")).to_be_visible()
    assert "lesson" not in visitor.locator("body").inner_text()


def test_acoustic_views_work_without_encoder(browser, tmp_path):
    (tmp_path / "empty").mkdir()
    with (
        Server(tmp_path / "home", env={"EARMARK_ENCODER": str(tmp_path / "empty")}) as server,
        create_context(browser) as context,
    ):
        page = context.new_page()
        install_element_stubs(page)
        page.goto(f"{server.url}/explore?view=One+frame&kept=5")
        expect(page.get_by_text("What is left with 5 coefficients")).to_be_visible()
        page.get_by_text("Workshop", exact=True).click()
        expect(page.get_by_text("Verdicts need the speech encoder")).to_be_visible()
        expect(get_row_cells(page, "Pitch (Hz)").last).to_have_text(
            get_row_cells(page, "Pitch (Hz)").nth(1).inner_text()
        )
