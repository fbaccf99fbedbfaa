"""Test the end-to-end flow: record, analyze, label, approve, listen, import, retrain."""

import shutil

from harness.actions import fill_field, get_button, record_audio
from harness.assertions import expect
from harness.waiting import wait_until
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library.contributions import list_pending_clips
from ser.workflows.library.corpora import list_corpora
from ser.workflows.models.versions import list_versions
from ser.workflows.retraining.schedule import get_retraining_status


def test_recording_is_labelled_approved_rated_trained_on_and_deleted(open_page, corpus, tmp_path):
    visitor = open_page(stub_elements=True)
    record_audio(visitor)
    for verdict in ("Emotion", "Natural or synthetic", "Pitch disguise"):
        expect(visitor.get_by_text(verdict, exact=True).first).to_be_visible()
    expect(visitor.get_by_text("Model version: shipped")).to_be_visible()
    visitor.get_by_role("radio", name="Bored").click()
    expect(get_button(visitor, "Save clip and label")).to_be_disabled()
    visitor.get_by_text("I agree that this clip is stored").click()
    expect(get_button(visitor, "Save clip and label")).to_be_enabled()
    assert list_pending_clips(1) == ([], 0)
    get_button(visitor, "Save clip and label").dblclick()
    delete_link = visitor.get_by_text("/delete?token=").inner_text()
    [clip], _ = list_pending_clips(10)

    listener = open_page("/listen")
    expect(listener.get_by_text("Beat the model")).to_be_visible()
    admin = open_page("/review", admin=True, stub_elements=True)
    get_button(admin, "Approve and open to listeners").click()
    expect(admin.get_by_text("No clips to approve")).to_be_visible()
    listener.reload()
    for name in ("I agree, start", "Play", "Sad"):
        get_button(listener, name).click()
    expect(listener.get_by_text("You have heard every clip")).to_be_visible()
    assert read_soft_labels("emotion")[clip.id].probabilities == {"bored": 0.75, "sad": 0.25}

    admin.goto("/library")
    admin.get_by_text("Import a corpus", exact=True).click()
    fill_field(admin, "Corpus name", "Tiny")
    admin.locator("input[type=file]").set_input_files(shutil.make_archive(tmp_path / "tiny", "zip", corpus))
    expect(admin.get_by_text("happy (6), sad (6)")).to_be_visible()
    get_button(admin, "Import").click()
    expect(admin.get_by_text("12 added")).to_be_visible()
    admin.goto("/models")
    get_button(admin, "Retrain now").click()
    expect(admin.get_by_text("is kept but not in use")).to_be_visible(timeout=180_000)
    get_button(admin, "Use this version").click()
    version = admin.get_by_text("Version in use: v").inner_text().split()[-1]

    visitor.locator("input[type=file]").first.set_input_files(corpus / "audio/sad-0.wav")
    expect(visitor.get_by_text(f"Model version: {version}")).to_be_visible()

    visitor.goto(delete_link)
    get_button(visitor, "Delete my clip").click()
    expect(visitor.get_by_text("Your clip is deleted")).to_be_visible()
    assert [corpus.name for corpus in list_corpora()] == ["Tiny"]
    assert version not in [stored_version.name for stored_version in list_versions()]
    wait_until(lambda: not get_retraining_status().due, timeout_s=120, interval_s=0.2)
    admin.reload()
    expect(admin.get_by_text("It replaces a version that had learnt from erased data").first).to_be_visible()
