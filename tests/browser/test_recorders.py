"""Test the recorders' output when Chromium's fake microphone plays steady tones."""

import base64
import wave
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal

from harness.actions import fill_field, get_button, record_audio
from harness.context_pool import POOL_FLAGS, ContextPool
from harness.server import BROWSERS, launch_chromium
from ser.audio.decode import SAMPLE_RATE, decode
from ser.crowd.design import Design, Prompt
from ser.workflows.studies import manage

MICROPHONE_RATE = 48_000
AMPLITUDE = 0.05
PASSBAND_HZ = (1000, 6100)
# Each tone above the Nyquist frequency of `SAMPLE_RATE`, and the frequency that it would alias to.
ALIAS_HZ = {11_000: 5000, 14_000: 2000}
# Collects what each opened microphone reports, and each file that is uploaded.
SPY_SCRIPT = """
window.trackSettings = [];
const getUserMedia = MediaDevices.prototype.getUserMedia;
MediaDevices.prototype.getUserMedia = async function (constraints) {
  const stream = await getUserMedia.call(this, constraints);
  trackSettings.push(stream.getAudioTracks()[0].getSettings());
  return stream;
};
const append = FormData.prototype.append;
FormData.prototype.append = function (name, value, ...rest) {
  if (value instanceof Blob) window.uploadedFile = value;
  return append.call(this, name, value, ...rest);
};
"""


@pytest.fixture(scope="module")
def context_pool(browser, running_server, program, tmp_path_factory):
    """Give `open_page` the contexts of a second Chromium, whose microphone plays the tones."""
    path = tmp_path_factory.mktemp("microphone") / "tones.wav"
    time_s = np.arange(20 * MICROPHONE_RATE) / MICROPHONE_RATE
    tones = AMPLITUDE * sum(np.sin(2 * np.pi * hz * time_s) for hz in (*PASSBAND_HZ, *ALIAS_HZ))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, MICROPHONE_RATE, 0, "NONE", ""))
        file.writeframes((tones * 2**15).astype("<i2").tobytes())
    playwright = SimpleNamespace(chromium=browser.browser_type)
    with launch_chromium(
        playwright, program(*BROWSERS), microphone=path, extra_flags=POOL_FLAGS
    ) as tone_browser:
        yield ContextPool(tone_browser, running_server.url)


@pytest.fixture
def page(open_page):
    page = open_page("about:blank", stub_elements=True)
    page.add_init_script(SPY_SCRIPT)
    return page


def record_waveform(page):
    with page.expect_response("**/upload_file/**"):
        record_audio(page)
    encoded_file = page.evaluate("async () => new Uint8Array(await uploadedFile.arrayBuffer()).toBase64()")
    return decode(base64.b64decode(encoded_file)).channels[0]


def assert_unprocessed(page, waveform):
    """Levels are medians over time, since a busy machine drops some of the microphone's buffers."""
    _, _, spectrogram = signal.spectrogram(
        waveform[SAMPLE_RATE:], SAMPLE_RATE, "hann", nperseg=800, scaling="spectrum"
    )
    levels_db = 10 * np.log10(2 * np.median(spectrogram, axis=1) / AMPLITUDE**2 + 1e-12)
    level_db = {hz: float(levels_db[hz * 800 // SAMPLE_RATE]) for hz in (*PASSBAND_HZ, *ALIAS_HZ.values())}
    assert max(level_db[hz] for hz in ALIAS_HZ.values()) < -45, level_db
    assert [level_db[hz] for hz in PASSBAND_HZ] == pytest.approx([0, 0], abs=1)
    [settings] = page.evaluate("trackSettings")
    assert [
        name for name in ("noiseSuppression", "echoCancellation", "autoGainControl") if settings[name]
    ] == []


def test_recorder_delivers_unprocessed_audio(page):
    """Analyze, Compare and Explore share this recorder."""
    page.goto("/")
    assert_unprocessed(page, record_waveform(page))


def test_study_recorder_delivers_unprocessed_audio(page):
    study = manage.create_study(Design("Class", questions=(), prompts=(Prompt("The kettle is on."),)))
    manage.set_state(study.slug, "open")
    page.goto(f"/listen?study={study.slug}")
    get_button(page, "I agree, start").click()
    page.get_by_text("18-29").click()
    page.get_by_text("Female").click()
    fill_field(page, "The language that you will speak", "English")
    get_button(page, "Continue").click()
    assert_unprocessed(page, record_waveform(page))


def test_live_delivers_unprocessed_audio(page):
    page.goto("/live")
    get_button(page, "Start").click()
    live = page.locator(".live").element_handle()
    page.wait_for_function("(element) => element.live.microphone?.samples > 48000", arg=live)
    pcm = base64.b64decode(live.evaluate("(element) => element.live.microphone.base64"))
    assert_unprocessed(page, np.frombuffer(pcm, "<i2") / 2**15)
