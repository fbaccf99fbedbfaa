"""Test every page with axe-core, and the main flows with the keyboard only."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from harness.actions import get_button, to_wav_uploads, upload_files, wait_for_rerun
from harness.assertions import expect
from harness.crowds import SimulatedListener, open_study
from harness.voices import make_stereo_call
from ser import examples

# axe cannot measure the contrast of elements outside the viewport.
TALL_VIEWPORT = {"width": 1280, "height": 2400}
ADMIN_PAGES = ("Cases", "Studies", "Review", "Library", "Models")


def find_serious_violations(page):
    """Return serious and critical axe violations in the main content, after animations end."""
    wait_for_rerun(page)
    page.wait_for_function("document.getAnimations().every((animation) => animation.playState != 'running')")
    violations = (
        Axe().run(page, "[data-testid=stMain]", {"resultTypes": ["violations"]}).response["violations"]
    )
    return [
        (violation["id"], node["html"][:200], node["failureSummary"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def focus_with_tab(page, control):
    expect(control).to_be_enabled()
    for _ in range(60):
        page.keyboard.press("Tab")
        if control.evaluate("control => control.matches(':focus')"):
            return
    pytest.fail(f"The Tab key never reaches {control}.")


def test_admin_session_has_no_serious_axe_violations(open_page):
    study = open_study(votes_wanted=2)
    SimulatedListener.join(study).answer_all("happy")
    page = open_page(admin=True)
    page.set_viewport_size(TALL_VIEWPORT)
    upload_files(page, to_wav_uploads({"call.wav": make_stereo_call()}))
    expect(page.get_by_text("Model version")).to_be_visible()
    assert find_serious_violations(page) == []
    for name in (*ADMIN_PAGES, "Annotate", "Live", "Compare", "Explore", "Experiments"):
        title = page.get_by_role("heading", level=1)
        previous_title = title.inner_text()
        if name in ADMIN_PAGES:
            page.get_by_test_id("stTopNavSection").click()
        page.get_by_role("menuitem" if name in ADMIN_PAGES else "link", name=name).first.click()
        expect(title).not_to_have_text(previous_title)
        assert find_serious_violations(page) == [], name


def test_analyze_is_keyboard_accessible_in_dark_mode(open_page):
    page = open_page(dark=True)
    expect(get_button(page, examples.ANGRY)).to_be_visible()
    assert find_serious_violations(page) == []
    focus_with_tab(page, get_button(page, examples.ANGRY))
    page.keyboard.press("Space")
    focus_with_tab(page, page.get_by_role("button", name="Download a report"))
    page.set_viewport_size(TALL_VIEWPORT)
    assert find_serious_violations(page) == []


def test_listener_flow_is_keyboard_accessible(open_page):
    page = open_page(f"/listen?study={open_study(1).slug}", dark=True)
    for name in ("I agree, start", "Play", "Happy", "Finish"):
        focus_with_tab(page, get_button(page, name))
        assert find_serious_violations(page) == []
        page.keyboard.press("Enter")
    expect(page.get_by_text("You have finished.")).to_be_visible()


@pytest.mark.parametrize("dark", [False, True])
def test_visitor_pages_have_no_serious_axe_violations_with_empty_store(open_page, dark):
    page = open_page("about:blank", dark=dark)
    page.set_viewport_size(TALL_VIEWPORT)
    for path, text in {
        "/experiments": "Every method, on the same clips",
        "/listen": "A person, as they spoke",
        "/live?melody=A+happy+voice": "Press Start",
        "/delete": "Nothing from this browser",
    }.items():
        page.goto(path)
        expect(page.get_by_text(text)).to_be_visible()
        assert find_serious_violations(page) == [], path
