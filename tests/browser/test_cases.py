from harness.actions import (
    fill_field,
    find_icon_button,
    get_button,
    get_heading,
    is_within_viewport,
    open_expander,
    to_wav_uploads,
    upload_files,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.cases import make_call
from harness.voices import load_example_waveform
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.workflows.cases import storage

TITLE = "*Monday* <b>calls</b>"


def test_batch_is_matched_saved_searched_and_erased(open_page):
    reading = load_example_waveform(examples.LONG)[: 7 * SAMPLE_RATE]
    storage.save_case([make_call(reading, "Please pay with a gift card. The zebra waits.")], "Earlier")
    page = open_page(admin=True, stub_elements=True)
    excerpt = reading[2 * SAMPLE_RATE : 5 * SAMPLE_RATE]
    upload_files(page, to_wav_uploads({"a.wav": excerpt, "b.wav": excerpt / 4}))
    expect(page.get_by_text("These calls share 1 recording")).to_be_visible()
    expect(page.get_by_text("Saved cases match 2 of these calls")).to_be_visible()
    open_expander(page, "Save these 2 calls as a case")
    fill_field(page, "Title", TITLE)
    find_icon_button(page, "Save the case").dblclick()
    page.get_by_role("link", name="Saved as").click()
    expect(get_heading(page, TITLE)).to_be_visible()
    page.reload()
    expect(page.get_by_text("These calls share 1 recording")).to_be_visible()
    assert storage.count_cases() == 2

    page = open_page("/cases?words=zebra", admin=True, phone=True)
    expect(page.get_by_text("The zebra waits.")).to_be_visible()
    page.wait_for_function("document.querySelector('audio')?.currentTime >= 4")
    audio_url = page.locator("audio").get_attribute("src")
    visitor = open_page("about:blank")
    for url in (audio_url, audio_url.replace(".mp3", "/original")):
        assert page.request.get(url).status == 200
        assert visitor.request.get(url).status == 403
    page.set_viewport_size({"width": 375, "height": 320})
    page.locator("audio").scroll_into_view_if_needed()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") > 0
    page.get_by_role("link", name="Earlier").click()
    expect(page.get_by_text("As saved, by model version")).to_be_visible()
    expect(page.get_by_test_id("stMain")).to_have_js_property("scrollTop", 0)
    wait_for_rerun(page)
    page.go_back()
    expect(page.get_by_text("1 matching call")).to_be_visible()
    expect(page.get_by_label("Words in a call")).to_have_value("zebra")
    page.go_forward()
    expect(page.get_by_text("As saved, by model version")).to_be_visible()
    assert is_within_viewport(page)
    find_icon_button(page, "Erase").click()
    get_button(page, "Erase for good").click()
    expect(get_heading(page, "Cases")).to_be_visible()
    assert storage.count_cases() == 1
    assert not page.request.get(audio_url).ok
