"""Test that the editor and the player keep unsaved input across disconnects, tabs and concurrent edits."""

import json

import numpy as np
import pytest

from harness.actions import get_button, is_within_viewport, wait_for_rerun
from harness.assertions import expect
from harness.crowds import open_study
from harness.voices import load_example_waveform, make_silence
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.crowd.questions import create_question
from ser.workflows.annotation import documents, projects
from ser.workflows.annotation.edits import Edit, apply_edit
from ser.workflows.labels.results import load_study_results
from ser.workflows.library import corpora
from ser.workflows.library.importing import add_corpus

FIRST_SPAN = [0, 1000, 4000]
SECOND_SPAN = [0, 9000, 11000]
# The dialog can be gone within one task, so only an observer sees it.
OBSERVE_DIALOG = """() => new MutationObserver((records) => {
  const nodes = records.flatMap(({ addedNodes }) => [...addedNodes]);
  window.hasDialogOpened ||= nodes.some((node) => node.textContent.includes("Connection error"));
}).observe(document.body, { childList: true, subtree: true })"""


@pytest.fixture
def annotators(server):
    waveform = np.concatenate([load_example_waveform(), make_silence(4), load_example_waveform()])[
        : 12 * 16_000
    ]
    add_corpus(
        index_uploaded_files([("talk.wav", to_wav(waveform)), ("talk.txt", b"1\t4\t\n9\t11\t")]), "talks"
    )
    study = projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    return projects.invite_annotator(study, "Ann"), projects.invite_annotator(study, "Bo")


class StreamlitConnection:
    """Closes and reopens a page's WebSocket. Create it before the page loads Streamlit."""

    def __init__(self, page):
        self._page = page
        self._sockets = []
        page.route_web_socket("**/_stcore/stream", self._connect_socket)

    def _connect_socket(self, socket):
        self._sockets.append(socket)
        socket.connect_to_server()

    def close_until_dialog_opens(self):
        self._page.evaluate(OBSERVE_DIALOG)
        self._page.route("**/_stcore/health", lambda route: route.abort())
        self._sockets[-1].close()
        self._page.wait_for_function("window.hasDialogOpened")

    def reopen_socket(self):
        self._page.unroute("**/_stcore/health")
        expect(self._page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-connection-state", "CONNECTED"
        )


def open_editor(page, annotator):
    page.goto(f"/annotators/{annotator.key}")
    expect(page.locator("#place")).to_contain_text("Span")
    wait_for_rerun(page)
    return page


def submit_transcript(page, text):
    page.get_by_label("Transcript").fill(text)
    page.keyboard.press("Enter")


def wait_until_saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def get_region_values(annotator, name):
    return [region[name] for region in documents.list_documents(annotator)[0]["regions"]]


def start_study_with_text_question(page):
    study = open_study(2, duration_s=0.2, own_questions=(create_question("Remarks", "Remarks?", "text"),))
    page.goto(f"/listen?study={study.slug}")
    for name in ("I agree, start", "Play", "Sad"):
        get_button(page, name).click()
    return study


def test_editor_keeps_typing_in_its_field_when_the_websocket_closes(open_page, annotators):
    ann, _ = annotators
    page = open_page("about:blank")
    connection = StreamlitConnection(page)
    open_editor(page, ann).keyboard.press("t")
    page.keyboard.type("we ")
    expect(page.locator("#saving")).to_contain_text("Not saved yet")
    connection.close_until_dialog_opens()
    page.keyboard.type("missed ")
    connection.reopen_socket()
    page.keyboard.type("some trams\n")
    wait_until_saved(page)
    assert get_region_values(ann, "place") == [FIRST_SPAN, SECOND_SPAN]
    assert get_region_values(ann, "transcript") == ["we missed some trams", ""]


def test_player_keeps_typing_in_its_field_when_the_websocket_closes(open_page):
    page = open_page("about:blank", stub_elements=True)
    connection = StreamlitConnection(page)
    study = start_study_with_text_question(page)
    page.get_by_label("Remarks?").press_sequentially("hiss ")
    connection.close_until_dialog_opens()
    page.keyboard.type("at 1\nand 2")
    expect(page.get_by_label("Remarks?")).to_have_value("hiss at 1\nand 2")
    get_button(page, "Next").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert list(load_study_results(study).votes.emotion) == ["sad"]


def test_player_restores_answers_that_a_proxy_rejects(open_page):
    page = open_page("about:blank", stub_elements=True)
    study = start_study_with_text_question(page)
    page.get_by_label("Remarks?").fill("hiss")
    page.route("**/listeners/*", lambda route: route.fulfill(status=413, body="<h1>Too large</h1>"), times=1)
    get_button(page, "Next").click()
    expect(page.locator("#problem")).to_contain_text("413")
    expect(page.get_by_label("Remarks?")).to_have_value("hiss")
    get_button(page, "Next").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert load_study_results(study).votes[["emotion", "remarks"]].values.tolist() == [["sad", "hiss"]]


def test_editor_shows_both_transcripts_and_saves_the_choice(open_page, annotators):
    ann, bo = annotators
    page = open_editor(open_page("about:blank"), ann)
    page.get_by_label("Transcript").fill("<b>Ann's</b>")
    change = {"before": FIRST_SPAN, "after": FIRST_SPAN, "fields": {"transcript": "Bo's"}}
    apply_edit(bo, Edit(document=documents.list_documents(bo)[0]["key"], changes=[change]))
    page.keyboard.press("Enter")
    expect(page.locator("#saving")).to_have_text("Not saved: 1 edit needs your choice")
    assert get_region_values(ann, "transcript") == ["Bo's", ""]
    page.reload()
    expect(page.locator(".version")).to_contain_text(["Transcript: <b>Ann's</b>", "Transcript: Bo's"])
    get_button(page, "Keep both").dblclick()
    wait_until_saved(page)
    assert get_region_values(ann, "transcript") == ["Bo's <b>Ann's</b>", ""]


def test_editor_keeps_offline_work_on_a_span_that_was_split(open_page, annotators):
    ann, bo = annotators
    page = open_editor(open_page("about:blank", phone=True), ann)
    page.route("**/edits", lambda route: route.abort())
    submit_transcript(page, "offline text")
    page.keyboard.press("3")
    split = [{"after": [0, 2500, 4000]}, {"before": FIRST_SPAN, "after": [0, 1000, 2500]}]
    apply_edit(bo, Edit(document=documents.list_documents(bo)[0]["key"], changes=split))
    page.unroute("**/edits")
    expect(page.locator(".conflict")).to_have_count(2)
    assert is_within_viewport(page)
    get_button(page, "Use mine for 0:02.5 to 0:04.0").first.click()
    get_button(page, "Use mine for 0:01.0 to 0:02.5").click()
    wait_until_saved(page)
    assert get_region_values(ann, "transcript") == ["", "offline text", ""]
    assert get_region_values(ann, "answers") == [{"emotion": "sad"}, {}, {}]


def test_editor_sends_the_labels_of_a_tab_that_was_closed_offline(open_page, annotators):
    ann, _ = annotators
    closed_tab = open_editor(open_page("about:blank"), ann)
    open_tab = open_editor(closed_tab.context.new_page(), ann)
    open_tab.context.set_offline(True)
    closed_tab.keyboard.press("3")
    for key in ("ArrowRight", "2"):
        open_tab.keyboard.press(key)
    for tab in (closed_tab, open_tab):
        expect(tab.locator("#saving")).to_contain_text("Not saved yet")
    closed_tab.close()
    open_tab.context.set_offline(False)
    wait_until_saved(open_tab)
    assert get_region_values(ann, "answers") == [{"emotion": "sad"}, {"emotion": "happy"}]


def test_editor_keeps_a_legacy_entry_that_a_proxy_rejects_and_sends_the_next(open_page, server, annotators):
    ann, _ = annotators
    key = documents.list_documents(ann)[0]["key"]
    legacy_queue = [
        {"id": "1-0", "document": key, "changes": [{"before": span, "after": span, "fields": {"note": note}}]}
        for span, note in ((FIRST_SPAN, "first"), (SECOND_SPAN, "second"))
    ]
    page = open_page("/_stcore/health")
    storage_item = [f"{server.url}/annotation/{ann.id}/edits", json.dumps(legacy_queue)]
    page.evaluate("([key, value]) => localStorage.setItem(key, value)", storage_item)
    page.route("**/edits", lambda route: route.fulfill(status=403, body="<h1>Forbidden</h1>"), times=1)
    open_editor(page, ann)
    expect(page.locator(".conflict")).to_contain_text("Note: first")
    assert get_region_values(ann, "note") == ["", "second"]
    get_button(page, "Use mine").click()
    wait_until_saved(page)
    assert get_region_values(ann, "note") == ["first", "second"]


def test_editor_stops_playing_a_deleted_recording(open_page, annotators):
    page = open_editor(open_page("about:blank"), annotators[0])
    page.keyboard.press("l")
    editor = page.locator(".editor").element_handle()
    page.wait_for_function("({ editor }) => editor.sound.playing", arg=editor)
    page.get_by_label("Transcript").fill("unfinished")
    corpora.delete_corpus("talks")
    page.wait_for_function("({ editor }) => !editor.sound.playing", arg=editor)
    page.keyboard.type(" sentence")
    expect(page.locator(".conflict")).to_contain_text("Transcript: unfinished")
    expect(page.locator("#tools")).to_be_hidden()
    assert editor.evaluate("({ editor }) => editor.sound.kept.size + editor.canvas.pictures.kept.size") == 0
