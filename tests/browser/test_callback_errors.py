from harness.actions import get_button, wait_for_rerun
from harness.assertions import expect
from harness.stores import search_clips
from harness.voices import load_example_waveform
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.workflows.annotation import projects
from ser.workflows.annotation.documents import list_documents
from ser.workflows.annotation.edits import Edit, apply_edit
from ser.workflows.library.corpora import delete_clips
from ser.workflows.library.importing import add_corpus


def test_undo_adjudication_of_deleted_clip_shows_error(open_page):
    files = [("talk.wav", to_wav(load_example_waveform())), ("talk.txt", b"0\t1\t\n1\t2\t")]
    add_corpus(index_uploaded_files(files), "talks")
    study = projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    for name, emotion in (("Ann", "sad"), ("Bo", "angry")):
        change = {"before": [0, 0, 1000], "after": [0, 0, 1000], "answers": {"emotion": emotion}}
        annotator = projects.invite_annotator(study, name)
        [document] = list_documents(annotator)
        apply_edit(annotator, Edit(document=document["key"], changes=[change]))
    page = open_page("/annotate", admin=True)
    page.get_by_role("tab", name="Disagreements").click()
    page.get_by_role("radio", name="Sad").click()
    get_button(page, "Settle").click()
    expect(page.get_by_text("No disagreements wait")).to_be_visible()
    wait_for_rerun(page)
    delete_clips(search_clips(emotions=["sad"]).id.tolist())
    page.get_by_role("button", name="Undo the last ruling").click()
    expect(page.get_by_text("This clip has been deleted.")).to_be_visible()
    expect(page.get_by_text("No disagreements wait")).to_be_visible()
