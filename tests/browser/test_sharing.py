from harness.actions import (
    get_button,
    get_heading,
    open_expander,
    to_wav_uploads,
    upload_files,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.stores import read_all_tables
from harness.voices import load_example_waveform


def test_shared_result_opens_in_another_browser_until_it_is_deleted(open_page):
    owner = open_page(stub_elements=True)
    upload_files(owner, to_wav_uploads({"Ann Lee.wav": load_example_waveform()}))
    open_expander(owner, "Share this result")
    expect(get_button(owner, "Make a link")).to_be_disabled()
    owner.get_by_text("I agree to this").click()
    wait_for_rerun(owner)
    assert read_all_tables()["shared_results"] == []
    get_button(owner, "Make a link").dblclick()
    url = owner.get_by_text("/shared?token=").inner_text()
    assert len(read_all_tables()["shared_results"]) == 1

    recipient = open_page(f"{url}.", phone=True, stub_elements=True)
    expect(recipient.get_by_text("As saved, by model version")).to_be_visible()
    expect(recipient.get_by_text("Ann Lee")).to_have_count(0)
    expect(get_button(recipient, "Delete")).to_have_count(0)
    audio_url = recipient.locator("audio").get_attribute("src")
    assert recipient.request.get(audio_url).ok

    owner.get_by_role("link", name="It is also under").click()
    expect(get_heading(owner, "Results shared from this browser")).to_be_visible()
    wait_for_rerun(owner)
    get_button(owner, "Delete").click()
    get_button(owner, "Delete for good").click()
    expect(owner.get_by_text("Nothing from this browser is stored")).to_be_visible()
    assert recipient.request.get(audio_url).status == 404
