"""Test the resolution of rejected cuts in the editor, and the eviction of deleted clips from the player."""

import pytest

from harness.actions import get_button
from harness.assertions import expect
from harness.crowds import open_study
from ser.workflows.annotation import documents
from ser.workflows.annotation.edits import Edit, apply_edit
from ser.workflows.library import corpora
from tests.browser import test_unsaved_work
from tests.browser.test_unsaved_work import (
    SECOND_SPAN,
    get_region_values,
    open_editor,
    submit_transcript,
    wait_until_saved,
)

annotators = test_unsaved_work.annotators


def merge_during_other_edit(page, other_annotator, **values):
    """Merge the spans in `page`, and save `values` on the second as `other_annotator` before the merge is sent."""
    page.route("**/edits", lambda route: route.abort())
    submit_transcript(page, "ann one")
    page.keyboard.press("m")
    key = documents.list_documents(other_annotator)[0]["key"]
    change = {"before": SECOND_SPAN, "after": SECOND_SPAN, **values}
    apply_edit(other_annotator, Edit(document=key, changes=[change]))
    page.unroute("**/edits")


def test_retried_merge_keeps_the_other_transcript(open_page, annotators):
    ann, bo = annotators
    page = open_editor(open_page("about:blank"), ann)
    merge_during_other_edit(page, bo, fields={"transcript": "bo two"})
    get_button(page.locator(".version", has_text="Saved now"), "Keep saved").click()
    wait_until_saved(page)
    page.keyboard.press("z")
    get_button(page.locator(".version", has_text="Yours, not saved"), "Try again").click()
    wait_until_saved(page)
    assert get_region_values(ann, "transcript") == ["ann one bo two"]


def test_merge_of_a_labelled_span_offers_no_retry(open_page, annotators):
    ann, bo = annotators
    page = open_editor(open_page("about:blank"), ann)
    merge_during_other_edit(page, bo, answers={"emotion": "sad"})
    expect(page.locator(".conflict")).to_contain_text("labelled by Bo")
    expect(page.locator(".conflict button")).to_have_text(["Keep saved"])


@pytest.fixture
def playing_page(open_page):
    page = open_page(f"/listen?study={open_study(3, duration_s=0.2).slug}", stub_elements=True)
    for name in ("I agree, start", "Play"):
        get_button(page, name).click()
    expect(get_button(page, "Sad")).to_be_enabled()
    return page


def test_player_evicts_deleted_clips(playing_page):
    corpora.delete_corpus("beeps")
    expect(get_button(playing_page, "Finish")).to_be_visible()
    expect(get_button(playing_page, "Play again")).to_be_hidden()
    player = playing_page.locator(".player")
    assert player.evaluate("({ player }) => [player.sounds.loads.size, player.sounds.audio.src]") == [0, ""]


def test_player_does_not_wait_for_the_existence_check(playing_page):
    playing_page.route("**/exists", lambda _route: None)
    with playing_page.expect_request("**/exists"):
        get_button(playing_page, "Sad").click()
    expect(playing_page.locator("#place")).to_have_text("Clip 2 of 3")
    # The request's own timeout is 20 s.
    expect(get_button(playing_page, "Sad")).to_be_enabled(timeout=15_000)
