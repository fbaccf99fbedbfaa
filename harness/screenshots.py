"""Writes the screenshots in docs/images by following the tutorials in Chromium.

Run `python -m harness.screenshots [TUTORIAL ...]`. It needs Chromium and espeak-ng, and uses a temporary store.
"""

import argparse
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from harness.actions import download_file, fill_field, get_button, open_expander, wait_for_rerun
from harness.assertions import TIMEOUT_MS
from harness.server import BROWSERS, PHONE, Server, launch_chromium
from harness.voices import load_example_waveform, synthesize_vowel
from ser import examples
from ser.analysis.report import TRANSCRIPT_CAVEAT
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav

_DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
_VIEWPORT = {"width": 1200, "height": 820}
_MARGIN_PX = 12
_HOD_FORMANTS_HZ = (730, 1090, 2440, 3500, 4500)
_TRANSCRIPTION_TIMEOUT_MS = 300_000
# The pages show links as a deployed server does, and wait for a click to transcribe as a new installation does.
_SERVER_ENV = {"EARMARK_PUBLIC_URL": "https://lab.example", "EARMARK_AUTO_TRANSCRIBE": "0"}


@dataclass(frozen=True)
class Session:
    """A server, a browser, and the directory in which the tutorials' commands run."""

    server: Server
    browser: Browser
    working_directory: Path

    def open_page(self, url: str, *, admin: bool = False, phone: bool = False) -> Page:
        """Open the path and query of `url` on the server, in a new browser context."""
        options = PHONE if phone else {"viewport": _VIEWPORT}
        context = self.browser.new_context(base_url=self.server.url, reduced_motion="reduce", **options)
        context.set_default_timeout(TIMEOUT_MS)
        if admin:
            context.request.get(_strip_origin(self.server.sign_in_link))
        page = context.new_page()
        page.goto(_strip_origin(url))
        return page

    def run_command(self, *arguments: str) -> None:
        env = os.environ | {"EARMARK_HOME": str(self.server.home)}
        command = [sys.executable, "-m", "ser", *arguments]
        subprocess.run(command, cwd=self.working_directory, env=env, check=True)

    def import_practice_corpus(self) -> None:
        """Run the researcher tutorial's script that makes the corpus, and import the result."""
        if (self.working_directory / "practice").exists():
            return
        tutorial = (_DOCS_DIRECTORY / "tutorials/researcher.md").read_text("utf-8")
        [script] = re.findall(r"```sh\n(mkdir practice\n.*?)```", tutorial, re.DOTALL)
        subprocess.run(["bash", "-e", "-c", script], cwd=self.working_directory, check=True)
        self.run_command("corpus", "add", "practice")


def _strip_origin(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def save_screenshot(name: str, page: Page, element: Locator | None = None) -> None:
    """Save the viewport, or `element` with a margin, as a 256-colour PNG."""
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    page.mouse.move(0, 0)
    region = None
    if element:
        element.evaluate("element => element.scrollIntoView({block: 'center'})")
        box = element.bounding_box()
        assert box, f"The element of {name} is not visible."
        box["x"] -= _MARGIN_PX
        box["y"] -= _MARGIN_PX
        box["width"] += 2 * _MARGIN_PX
        box["height"] += 2 * _MARGIN_PX
        region = box
    else:
        page.evaluate("document.querySelector('[data-testid=stMain]')?.scrollTo(0, 0)")
    image = Image.open(io.BytesIO(page.screenshot(clip=region, animations="disabled"))).convert("RGB")
    image = image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    image.save(_DOCS_DIRECTORY / "images" / f"{name}.png", optimize=True)


def resize_viewport(page: Page, width: int, height: int) -> None:
    page.set_viewport_size({"width": width, "height": height})


def wait_for_text(page: Page, text: str, timeout_ms: int = TIMEOUT_MS) -> None:
    page.get_by_text(text).first.wait_for(timeout=timeout_ms)
    wait_for_rerun(page)


def get_expander(page: Page, title: str) -> Locator:
    return page.get_by_test_id("stExpander").filter(has_text=title)


def select_option(page: Page, label: str, option: str) -> None:
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()
    page.keyboard.press("Escape")
    wait_for_rerun(page)


def capture_visitor(session: Session) -> None:
    page = session.open_page("/")
    get_button(page, examples.ANGRY).click()
    wait_for_text(page, "Model version")
    save_screenshot("analyze-emotion", page)

    open_expander(page, "Share this result")
    page.get_by_text("I agree to this").click()
    wait_for_rerun(page)
    get_button(page, "Make a link").click()
    wait_for_text(page, "Send this link")
    save_screenshot("share-result", page, get_expander(page, "Share this result"))

    get_button(page, examples.DISGUISED).click()
    tabs = page.get_by_test_id("stTabs").filter(has_text="Restored voice")
    tabs.locator(".scatterlayer path").first.wait_for()
    wait_for_rerun(page)
    save_screenshot("restored-voice", page, tabs)

    page = session.open_page("/compare")
    resize_viewport(page, 1200, 860)
    for index, title in enumerate((examples.NATURAL, examples.SHIFTED)):
        page.get_by_role("radio", name="Example").nth(index).click()
        page.get_by_role("radio", name=title).nth(index).click()
    wait_for_text(page, "Who is speaking")
    save_screenshot("compare", page)


def capture_investigator(session: Session) -> None:
    page = session.open_page("/", admin=True)
    resize_viewport(page, 1200, 960)
    get_button(page, examples.CALL).click()
    page.get_by_role("button", name="Transcribe").click()
    wait_for_text(page, TRANSCRIPT_CAVEAT, _TRANSCRIPTION_TIMEOUT_MS)
    save_screenshot("analyze-call", page)

    report_path = shutil.copy(
        download_file(page, "Download a report"), session.working_directory / "report.html"
    )
    open_expander(page, "Save as a case")
    fill_field(page, "Title", "Bank call")
    page.get_by_role("button", name="Save the case").click()
    wait_for_text(page, "Saved as")
    page.goto("/cases")
    resize_viewport(page, 1000, 560)
    fill_field(page, "Words in a call, a title or notes", "code")
    wait_for_text(page, "1 matching call")
    page.wait_for_function("document.querySelector('audio')?.currentTime > 0")
    save_screenshot("case-search", page)

    resize_viewport(page, 1000, 880)
    page.goto(Path(report_path).as_uri())
    save_screenshot("report", page)


def capture_teacher(session: Session) -> None:
    page = session.open_page("/live")
    for label in ("A man's", "heed", "hod", "who'd"):
        page.get_by_text(label, exact=True).click()
        wait_for_rerun(page)
    get_button(page, "Start").click()
    page.get_by_text("You hit “hod”").wait_for()
    # By then the reading that follows the vowel fills the charts.
    page.wait_for_function(
        f"element => element.live.microphone.samples > 6 * {SAMPLE_RATE}",
        arg=page.locator(".live").element_handle(),
    )
    save_screenshot("live", page)
    page.context.close()

    page = session.open_page("/explore?band=Narrow")
    resize_viewport(page, 1200, 1100)
    page.locator(".scatterlayer path").first.wait_for()
    wait_for_rerun(page)
    save_screenshot("explore", page)

    session.import_practice_corpus()
    page = session.open_page("/explore?view=Corpus", admin=True)
    resize_viewport(page, 800, 1300)
    wait_for_text(page, "Whiskers")
    open_expander(page, "Share with a class")
    fill_field(page, "The class's name", "4B")
    select_option(page, "Corpora to open", "practice")
    get_button(page, "Make a class link").click()
    wait_for_text(page, "Links that work now")
    save_screenshot("class-link", page, get_expander(page, "Share with a class"))

    page = session.open_page(page.get_by_text("/class/").inner_text())
    resize_viewport(page, 1200, 1050)
    page.locator(".scatterlayer path").first.wait_for()
    wait_for_text(page, "Whiskers")
    save_screenshot("class-corpus", page)


def capture_researcher(session: Session) -> None:
    session.import_practice_corpus()
    page = session.open_page("/library?view=Audit", admin=True)
    resize_viewport(page, 1000, 810)
    page.get_by_role("button", name="Run the audit").click()
    wait_for_text(page, "Change to")
    save_screenshot("audit", page)
    page.get_by_role("button", name="Change to").first.click()
    wait_for_text(page, "Undo")

    page.goto("/studies")
    fill_field(page, "Title", "Practice study")
    select_option(page, "Clips from the store", "practice")
    get_button(page, "Create study").click()
    get_button(page, "Open study").click()
    wait_for_text(page, "Pause study")
    save_screenshot("study", page)

    listener = session.open_page(page.get_by_text("listen?study=").inner_text(), phone=True)
    get_button(listener, "I agree, start").click()
    get_button(listener, "Play").click()
    get_button(listener, "Sad").click(trial=True)
    save_screenshot("listen", listener)


TUTORIALS: dict[str, Callable[[Session], None]] = {
    "visitor": capture_visitor,
    "investigator": capture_investigator,
    "researcher": capture_researcher,
    "teacher": capture_teacher,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tutorials", nargs="*", choices=TUTORIALS, help="default: all")
    names = parser.parse_args().tutorials or TUTORIALS
    expect.set_options(timeout=TIMEOUT_MS)
    executable = next(filter(None, map(shutil.which, BROWSERS)))
    with tempfile.TemporaryDirectory() as directory_name, sync_playwright() as playwright:
        directory = Path(directory_name)
        microphone = directory / "microphone.wav"
        vowel = synthesize_vowel(formants_hz=_HOD_FORMANTS_HZ, seconds=2)
        microphone.write_bytes(to_wav(np.concatenate([vowel, load_example_waveform()])))
        browser = launch_chromium(playwright, executable, microphone=microphone)
        with Server(directory / "home", env=_SERVER_ENV) as server:
            for name in names:
                TUTORIALS[name](Session(server, browser, directory))
                for context in browser.contexts:
                    context.close()


if __name__ == "__main__":
    main()
