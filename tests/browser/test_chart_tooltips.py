import re

from harness.actions import wait_for_rerun
from harness.assertions import expect
from ser import examples


def test_charts_show_the_value_under_the_pointer(open_page):
    page = open_page(stub_elements=True)
    page.get_by_text(examples.ANGRY, exact=True).click()
    expect(page.get_by_text("Model version")).to_be_visible()
    wait_for_rerun(page)
    tooltip = page.locator(".chart-tooltip")
    expect(tooltip).to_be_attached()
    for selector, pattern in {
        ".probabilities .bar": r"\w+: \d+\.\d%",
        ".circumplex .plot > b": r"This clip: valence -?\d\.\d\d, arousal -?\d\.\d\d",
        "img[alt^=Waveform]": r"\d\.\d\d s, peak [\d.]+",
        "img[alt^=Mel]": r"\d\.\d\d s, \d{4} Hz, -\d+ dB",
        "img[alt^=Pitch]": r"\d\.\d\d s, (\d+ Hz|no pitch)",
    }.items():
        page.locator(selector).first.hover()
        expect(tooltip).to_have_text(re.compile(f"^{pattern}$"))
    # A hover that scrolls can hide the tooltip, since the scroll event arrives a frame later.
    page.locator("img[alt^=Pitch]").hover(position={"x": 50, "y": 52})
    expect(tooltip).to_be_visible()
    page.get_by_text("Model version").hover()
    expect(tooltip).to_be_hidden()
