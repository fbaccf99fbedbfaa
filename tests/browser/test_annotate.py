"""Test annotation through the UI, from raw recordings to an exported corpus."""

import csv
import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import parselmouth
from parselmouth.praat import call

from harness.actions import (
    fill_field,
    get_button,
    is_within_viewport,
    to_wav_uploads,
    upload_files,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.stores import search_clips
from harness.voices import load_example_waveform, make_conversation, make_silence
from ser.audio.encode import to_wav
from ser.corpora.sources import index_uploaded_files
from ser.workflows.annotation import documents, projects
from ser.workflows.labels.results import load_study_results
from ser.workflows.library.importing import add_corpus


def wait_until_saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def label_all_spans(page, first_key):
    progress = page.locator("#progress")
    expect(progress).to_contain_text("0 of")
    span_count = int(progress.inner_text().split()[2])
    for key in [first_key, *"1" * (span_count - 1)]:
        page.keyboard.press(key)
    expect(progress).to_have_text(f"{span_count} of {span_count} labelled")
    wait_until_saved(page)
    return span_count


def download_zip(page, name):
    return zipfile.ZipFile(
        io.BytesIO(page.request.get(page.get_by_role("link", name=name).get_attribute("href")).body())
    )


def test_two_annotators_label_and_export_four_interviews(open_page, woman, tmp_path):
    # The padding makes the files distinct, while their speech is encoded once for the whole test run.
    conversation, _ = make_conversation(woman)
    recordings = {f"talk{index}.wav": np.pad(conversation, (0, index)) for index in range(4)}
    admin = open_page("/library", admin=True, stub_elements=True)
    fill_field(admin, "Corpus name", "Interviews")
    upload_files(admin, to_wav_uploads(recordings))
    expect(admin.get_by_text("4 files")).to_be_visible()
    get_button(admin, "Import").click()
    expect(admin.get_by_text("4 recordings cut into spans")).to_be_visible()
    admin.get_by_role("link", name="Label them").click()
    admin.get_by_role("combobox", name="Clips from the store").click()
    admin.get_by_role("option", name="Interviews").click()
    admin.keyboard.press("Escape")
    get_button(admin, "Create project").dblclick()
    admin.get_by_role("tab", name="Annotators").click()
    for index, (name, key) in enumerate((("Ann", "3"), ("Bo", "4"))):
        admin.get_by_label("Annotator's name").fill(name)
        get_button(admin, "Invite").click()
        span_count = label_all_spans(
            open_page(admin.get_by_text("/annotators/").nth(index).inner_text(), phone=bool(index)), key
        )

    admin.get_by_role("tab", name="Disagreements").click()
    expect(admin.get_by_text("Ann: Sad · Bo: Angry")).to_be_visible()
    admin.get_by_role("radio", name="Angry").click()
    get_button(admin, "Settle").dblclick()
    expect(admin.get_by_text("No disagreements wait")).to_be_visible()
    admin.get_by_role("tab", name="Export").click()
    corpus = download_zip(admin, "The corpus as a zip")
    rows = list(csv.DictReader(corpus.read("metadata.csv").decode().splitlines()))
    assert [row["emotion"] for row in rows] == ["angry", *["neutral"] * (span_count - 1)]
    assert {row["source"] for row in rows} == set(recordings) and len({row["speaker"] for row in rows}) == 8
    assert len(projects.list_annotatable_studies()) == 1 and all(
        row["file_name"] in corpus.namelist() for row in rows
    )

    grid = parselmouth.read(download_zip(admin, "Praat TextGrids").extract("talk0.TextGrid", tmp_path))
    assert [call(grid, "Get tier name", tier) for tier in (1, 2, 3)] == ["span", "speaker", "emotion"]
    resaved = tmp_path / "again.TextGrid"
    call(grid, "Save as text file", str(resaved))
    files = [("again.wav", to_wav(recordings["talk0.wav"] / 2)), (resaved.name, resaved.read_bytes())]
    add_corpus(index_uploaded_files(files), "Again")
    assert search_clips(corpora=["Again"], order="Name")[
        ["name", "speaker", "emotion"]
    ].to_numpy().tolist() == [
        [row["original_name"].replace("talk0", "again"), row["speaker"], row["emotion"]]
        for row in rows
        if row["source"] == "talk0.wav"
    ]


def test_spans_and_labels_persist_across_undo_disconnect_and_reload(open_page):
    waveform = np.concatenate([load_example_waveform(), make_silence(4), load_example_waveform()])[
        : 12 * 16_000
    ]
    add_corpus(
        index_uploaded_files([("talk.wav", to_wav(waveform)), ("talk.txt", b"1\t4\t\n9\t11\t")]), "talks"
    )
    ann = projects.invite_annotator(
        projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug"), "Ann"
    )
    page = open_page(f"/annotators/{ann.key}")
    expect(page.locator("#place")).to_have_text("Span 1 of 2, 0:01.0 to 0:04.0")
    wait_for_rerun(page)

    def drag_span(start_s, end_s):
        bounds = page.locator("#view").bounding_box()
        page.mouse.move(bounds["x"] + bounds["width"] * start_s / 12, bounds["y"] + 60)
        page.mouse.down()
        page.mouse.move(bounds["x"] + bounds["width"] * end_s / 12, bounds["y"] + 60, steps=3)
        page.mouse.up()

    def read_stored_regions():
        wait_until_saved(page)
        [document] = documents.list_documents(ann)
        return [
            (round(region["place"][1] / 1000), round(region["place"][2] / 1000), *region["answers"].values())
            for region in document["regions"]
        ]

    drag_span(4, 5)
    drag_span(6, 8)
    drag_span(10, 11)
    drag_span(3, 3)
    page.keyboard.press("s")
    assert read_stored_regions() == [(1, 3), (3, 5), (6, 8), (10, 12)]
    page.keyboard.press("t")
    page.keyboard.type("so <b>sad</b> 1")
    for key in ("Enter", "3", "m", "ArrowRight", "Delete"):
        page.keyboard.press(key)
    assert read_stored_regions() == [(1, 3, "sad"), (3, 8)]

    page.route("**/edits", lambda route: route.abort())
    page.keyboard.press("2")
    expect(page.locator("#saving")).to_contain_text("Not saved yet")
    page.reload()
    page.unroute("**/edits")
    expect(page.locator("#progress")).to_have_text("2 of 2 labelled")
    assert read_stored_regions() == [(1, 3, "sad"), (3, 8, "happy")]
    expect(page.get_by_label("Transcript")).to_have_value("so <b>sad</b> 1")
    for key in "z" * 10:
        page.keyboard.press(key)
    assert read_stored_regions() == [(1, 4), (9, 11)]

    page.get_by_label("Show the model's suggestions").check()
    expect(page.get_by_role("button", name=re.compile("Accept"))).to_be_visible()
    page.keyboard.press("Enter")
    assert sum(map(len, read_stored_regions())) == 5 and is_within_viewport(page)
    page.goto("/library")
    expect(page.get_by_text("This page is for the admin")).to_be_visible()


def test_import_maps_labels_and_delete_all_empties_store(open_page, speak):
    page = open_page("/library", admin=True)
    fill_field(page, "Corpus name", "Mine")
    table = {"name": "t.csv", "mimeType": "text/csv", "buffer": b"file,Mood\na.wav,A\nb.wav,sad"}
    upload_files(
        page,
        [
            table,
            *(
                {"name": f"{name}.wav", "mimeType": "audio/wav", "buffer": speak(index)}
                for index, name in enumerate("ab")
            ),
        ],
    )
    page.get_by_text("Match columns and words").click()
    for expected_text, label, option in (
        ("Kept, to export and to learn", "Column “Mood”", "emotion"),
        ("is a code", "Word “a”", "angry"),
    ):
        expect(page.get_by_text(expected_text)).to_be_visible()
        wait_for_rerun(page)
        page.get_by_role("combobox", name=label).click()
        page.get_by_role("option", name=option, exact=True).click()
    expect(page.get_by_text("angry (1), sad (1)")).to_be_visible()
    assert search_clips().empty
    get_button(page, "Import").click()
    expect(page.get_by_text("2 added")).to_be_visible()
    assert search_clips(order="Name").emotion.tolist() == ["angry", "sad"]
    page.get_by_role("button", name="Delete all").click()
    get_button(page, "Delete 2 clips").dblclick()
    expect(page.get_by_text("The store is empty")).to_be_visible()


def test_correction_applies_to_its_span_and_revoked_annotator_sees_error(open_page):
    waveform = np.concatenate([load_example_waveform(), make_silence(4), load_example_waveform()])[
        : 12 * 16_000
    ]
    add_corpus(
        index_uploaded_files([("talk.wav", to_wav(waveform)), ("talk.txt", b"1\t4\t\n9\t11\t")]), "talks"
    )
    design = replace(projects.make_project_design("Talks"), questions=("emotion", "arousal"))
    ann = projects.invite_annotator(projects.create_project(design, ["talks"], "slug"), "Ann")
    page = open_page(f"/annotators/{ann.key}")
    expect(page.locator("#place")).to_contain_text("Span 1 of 2")
    wait_for_rerun(page)
    page.locator("#place").click()
    for key in ("2", "2", "ArrowLeft", "3", "5"):
        page.keyboard.press(key)
    wait_until_saved(page)
    assert [region["answers"] for region in documents.list_documents(ann)[0]["regions"]] == [
        {"emotion": "sad", "arousal": "5"},
        {},
    ]
    page.locator("#assisted").click()
    expect(page.locator("#suggestion")).to_be_visible()
    page.locator("#assisted").click()
    expect(page.locator("#suggestion")).to_be_hidden()
    page.keyboard.press("1")
    page.keyboard.press("1")
    wait_until_saved(page)
    assert projects.summarize_progress(load_study_results(ann.study)).assisted["Ann"] == 1

    projects.revoke_link(ann.key)
    page.keyboard.press("4")
    expect(page.locator("#message")).to_contain_text("no longer signed in")
