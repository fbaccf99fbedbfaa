"""Test upload, playback and a study trial in Firefox and in WebKitGTK, which shares Safari's engine."""

import subprocess
from contextlib import contextmanager
from glob import glob

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from harness.crowds import open_study
from harness.waiting import wait_until
from ser import examples
from ser.workflows.labels.results import load_study_results

# Earmark's custom components are in shadow roots, which WebDriver does not search.
_QUERY_SHADOW_ROOTS = """\
const roots = [document, ...[...document.querySelectorAll("*")].flatMap((each) => each.shadowRoot ?? [])];
const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);"""
_FIND_BUTTON = (
    "all('button:enabled').find((b) => b.offsetParent && b.innerText.trim().endsWith(arguments[0]))"
)
# WebDriver clicks at a position that it measured earlier. Buttons move until Earmark's stylesheet is applied, and
# until lazily loaded elements have replaced their placeholders.
_IS_LAYOUT_FINAL = """\
all("[data-test-script-state=notRunning]").length > 0
  && getComputedStyle(document.body).getPropertyValue("--on-primary") !== ""
  && all("[data-testid=stSkeleton]").length === 0
  && document.fonts.status === "loaded"
"""
_READ_PAGE_TEXT = (
    f"{_QUERY_SHADOW_ROOTS} return all('body, .player, .live').map((element) => element.innerText)"
)


@contextmanager
def run_process(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def launch_firefox(program, directory):
    """Yield a Firefox driver. Playback needs an audio server, so PulseAudio runs with a null sink."""
    service = webdriver.FirefoxService(program("geckodriver"))
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("media.navigator.streams.fake", True)
    options.set_preference("media.navigator.permission.disabled", True)
    # Spare content processes and most frames cost processor time, and no assertion reads them.
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference("layout.frame_rate", 10)
    service.env = {**service.env, "HOME": str(directory), "PULSE_SERVER": f"unix:{directory}/sound"}
    modules = [
        "-Lmodule-null-sink",
        f"-Lmodule-native-protocol-unix socket={directory}/sound auth-anonymous=1",
    ]
    with (
        run_process(
            program("pulseaudio"), "-n", "--exit-idle-time=-1", "--use-pid-file=no", *modules, env=service.env
        ),
        webdriver.Firefox(options, service) as driver,
    ):
        yield driver


@contextmanager
def launch_webkit(program, directory):
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"))
    options = webdriver.WebKitGTKOptions()
    options.binary_location = program(*glob("/usr/lib/*/webkit2gtk-*/MiniBrowser"), "MiniBrowser")
    options.add_argument("--automation")
    with run_process(program("Xvfb"), "-displayfd", "1") as xvfb:
        service.env = {**service.env, "HOME": str(directory), "DISPLAY": f":{xvfb.stdout.readline().strip()}"}
        # With no GPU, accelerated compositing runs on an OpenGL emulator.
        service.env["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver


@pytest.mark.parametrize("launch", [launch_firefox, launch_webkit])
def test_upload_playback_and_trial_work_in_other_browsers(server, program, launch, tmp_path_factory):
    study = open_study(1, duration_s=0.3)
    with launch(program, tmp_path_factory.mktemp("home")) as driver:
        driver.set_window_size(1280, 900)

        def read_page_text():
            return driver.execute_script(_READ_PAGE_TEXT)

        def wait_for_script(script, *arguments):
            """Return the first true result of `script`."""
            return wait_until(
                lambda: driver.execute_script(f"{_QUERY_SHADOW_ROOTS} return {script}", *arguments),
                timeout_s=60,
                interval_s=0.2,
                describe_failure=lambda: f"Script: {script} {arguments}. Page text: {read_page_text()}",
            )

        def wait_for_text(expected_text):
            wait_for_script("document.body.innerText.includes(arguments[0])", expected_text)

        def click_button(name):
            wait_for_script(f"{_IS_LAYOUT_FINAL} && {_FIND_BUTTON}", name).click()

        driver.get(server.url)
        wait_for_text("About the examples")
        wait_for_script("all('input[type=file]')[0]").send_keys(
            str(examples.get_example_path(examples.ANGRY))
        )
        wait_for_text("Model version")
        wait_for_text("Angry")
        wait_for_script("all('.audio-chart img').filter((image) => image.naturalWidth).length === 3")
        wait_for_script("all('audio')[0]?.readyState")
        driver.find_element(By.CSS_SELECTOR, ".st-key-waveform").click()
        wait_for_script("all('audio')[0].ended")
        assert driver.execute_script("return document.querySelector('audio').error") is None

        driver.get(f"{server.url}/listen?study={study.slug}")
        for name in ("I agree, start", "Play", "Sad", "Finish"):
            click_button(name)
        wait_for_text("You have finished")
        if launch is launch_firefox:
            # Its fake microphone gives a tone.
            driver.get(f"{server.url}/live")
            click_button("Start")
            wait_for_script("all('#pitch-now')[0].textContent.includes('Hz')")
    assert list(load_study_results(study).votes.emotion) == ["sad"]
