"""Test that accidental input deletes nothing and that deletions are reported accurately."""

from harness.actions import get_button, open_expander, to_wav_uploads, upload_files, wait_for_rerun
from harness.assertions import expect
from harness.crowds import add_beeps
from harness.voices import load_example_waveform
from ser.workflows.access import class_access
from ser.workflows.labels.study import OPEN_SLUG
from ser.workflows.library import contributions
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.studies import manage


def double_click_slowly(page, control, wait_for_first_click):
    """Double-click `control`, sending the second click after the page has updated."""
    control.click()
    wait_for_first_click()
    wait_for_rerun(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(500)
    wait_for_rerun(page)


def test_review_double_click_affects_one_clip_and_reports_closed_study(open_page, speak):
    for number in range(3):
        contributions.contribute_clip(speak(number), "sad", str(number))
    manage.add_to_open_study(add_beeps([ClipMetadata()]))
    manage.set_state(OPEN_SLUG, "closed")
    page = open_page("/review", admin=True)
    double_click_slowly(
        page, get_button(page, "Approve").first, expect(page.get_by_text("2 clips to approve")).to_be_visible
    )
    assert contributions.list_pending_clips(0)[1] == 2
    page.get_by_role("button", name="Delete").first.click()
    double_click_slowly(
        page, get_button(page, "Delete for good"), expect(page.get_by_text("1 clip to approve")).to_be_visible
    )
    assert contributions.list_pending_clips(0)[1] == 1
    get_button(page, "Approve and open to listeners").click()
    expect(page.get_by_text("which is closed")).to_be_visible()


def test_revoke_names_class_and_removes_one_link(open_page):
    add_beeps([ClipMetadata()])
    for name in ("4A", "4B"):
        class_access.create_link(["beeps"], 60, name=name)
    page = open_page("/experiments", admin=True)
    open_expander(page, "Share with a class")
    expect(get_button(page, "Make a class link")).to_be_disabled()
    page.get_by_role("button", name="Revoke this link").click()
    expect(page.get_by_text("stops working, for good: 4B")).to_be_visible()
    double_click_slowly(
        page, get_button(page, "Revoke it"), lambda: expect(page.get_by_text("4B (")).to_have_count(0)
    )
    assert [link.name for link in class_access.list_valid_links()] == ["4A"]


def test_contributor_deletes_clip_and_truncated_link_deletes_nothing(open_page):
    page = open_page(stub_elements=True)
    upload_files(page, to_wav_uploads({"mine.wav": load_example_waveform()}))
    page.get_by_role("radio", name="Sad").click()
    page.get_by_text("I agree that this clip is stored").click()
    get_button(page, "Save clip and label").click()
    link = page.get_by_text("/delete?token=").inner_text()
    expect(
        open_page(link[:-7]).get_by_text("This link is cut off. Nothing has been deleted.")
    ).to_be_visible()

    page.reload()
    page.get_by_role("link", name="What you gave").click()
    page.get_by_role("button", name="Delete").click()
    get_button(page, "Delete for good").click()
    expect(page.get_by_text("Your clip is deleted")).to_be_visible()
    expect(open_page(f"{link}.").get_by_text("Your clip is deleted")).to_be_visible()
    assert contributions.list_pending_clips(0)[1] == 0
