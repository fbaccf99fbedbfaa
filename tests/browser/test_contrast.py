"""Test the WCAG contrast of content on the primary colour, and of text in that colour."""

import numpy as np
import pytest

from harness.actions import get_button, wait_for_rerun
from harness.assertions import expect
from harness.crowds import open_study

# A canvas converts any CSS colour to sRGB.
READ_COLORS = """(element, property) => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (color) => {
    context.fillStyle = color;
    context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  const ancestors = [];
  for (let node = element; node; node = node.parentElement ?? node.getRootNode().host) ancestors.unshift(node);
  const background = ancestors.map((node) => paint(getComputedStyle(node).backgroundColor)).at(-1);
  return [paint(getComputedStyle(element)[property]), background];
}"""


def measure_contrast(locator, css_property="color"):
    expect(locator).to_be_visible()
    locator.page.wait_for_function(
        "document.getAnimations().every(({ playState }) => playState != 'running')"
    )
    srgb = np.array(locator.evaluate(READ_COLORS, css_property)) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    darker, lighter = sorted(linear @ [0.2126, 0.7152, 0.0722])
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("dark", [False, True])
def test_primary_color_keeps_wcag_contrast(open_page, dark):
    study = open_study(1)
    page = open_page("/library", admin=True, dark=dark, stub_elements=True)
    page.get_by_role("button", name="Edit").first.click()
    popover_button = get_button(page, "Save")
    contrasts = {"button in a popover": measure_contrast(popover_button.locator("p"))}
    popover_button.hover()
    contrasts["hovered button"] = measure_contrast(popover_button.locator("p"))

    page.goto("/experiments")
    wait_for_rerun(page)
    contrasts["multiselect tag"] = measure_contrast(page.locator("[data-tag]").first)
    contrasts["selected pill"] = measure_contrast(get_button(page, "Clean").locator("p"))
    page.get_by_text("Shuffle the labels").click()
    contrasts["check mark"] = measure_contrast(
        page.locator(".stCheckbox svg:has(polyline):visible"), "stroke"
    )

    page.goto(f"/listen?study={study.slug}")
    contrasts["button"] = measure_contrast(get_button(page, "I agree, start").locator("p"))
    get_button(page, "I agree, start").click()
    expect(get_button(page, "Play")).to_be_enabled()
    contrasts["player button"] = measure_contrast(get_button(page, "Play"))
    assert {name: ratio for name, ratio in contrasts.items() if ratio < 4.5} == {}
