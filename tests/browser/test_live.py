import re

import pytest

from harness.actions import get_button, is_within_viewport, wait_for_rerun
from harness.assertions import expect
from harness.waiting import wait_until


@pytest.mark.parametrize(("target", "phone"), [("Analyze", False), ("Explore", True)])
def test_live_tracks_microphone_and_passes_recording_to_other_pages(open_page, target, phone):
    page = open_page("/live?vowels=heed&melody=A+happy+voice", phone=phone)
    get_button(page, "Start").dblclick()
    expect(page.locator("#pitch-now")).to_have_text(re.compile(r"\d+ Hz"))
    page.get_by_text("A child's").click()
    wait_for_rerun(page)
    expect(page.locator("#headline")).to_have_text(re.compile("[Nn]eutral|Leans|Hard"))
    page.wait_for_function(
        "(live) => live.live.microphone.samples > 48000", arg=page.locator(".live").element_handle()
    )
    assert is_within_viewport(page)
    get_button(page, "Stop").click()
    get_button(page, f"Open in {target}").click()
    expect(page.get_by_text("Your live recording").first).to_be_visible()
    expect(page.get_by_text("Model version" if target == "Analyze" else "From 0.00 to")).to_be_visible()

    wait_for_rerun(page)
    page.go_back()
    expect(page.get_by_text("This page still holds the last")).to_be_visible()
    expect(page.get_by_role("radio", name="A child's")).to_be_checked()
    expect(page.get_by_role("combobox", name="The melody of")).to_have_value("A happy voice")
    expect(page).to_have_url(re.compile("vowels=heed"))
    wait_for_rerun(page)
    get_button(page, "Open in Analyze").click()
    expect(page.get_by_role("heading", name="Your live recording")).to_be_visible()


def test_live_start_is_disabled_until_its_script_has_loaded(open_page):
    page = open_page("about:blank")
    held_routes = []
    page.route("**/targets.mjs", lambda route: held_routes.append(route))
    page.goto("/live")
    # `is_disabled` also lets Playwright dispatch the route handler.
    wait_until(lambda: get_button(page, "Start").is_disabled() and held_routes)
    held_routes[0].continue_()
    expect(get_button(page, "Start")).to_be_enabled()


def test_listen_offers_game_against_model(open_page):
    page = open_page("/listen", stub_elements=True)
    for number in range(1, 9):
        expect(page.get_by_text(f"Clip {number} of 8")).to_be_visible()
        wait_for_rerun(page)
        get_button(page, "A synthetic voice").click()
        get_button(page, "Next clip" if number < 8 else "Play again").wait_for()
        if number == 8:
            expect(page.get_by_test_id("stMetricValue").first).to_have_text("2")
            expect(page.get_by_text("Earmark wins.")).to_be_visible()
        get_button(page, "Next clip" if number < 8 else "Play again").click()
    expect(page.get_by_text("Clip 1 of 8")).to_be_visible()
