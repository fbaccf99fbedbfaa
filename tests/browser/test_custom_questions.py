"""Test studies that compare systems, with custom questions and wording."""

import io
import re
import zipfile

import numpy as np

from harness.actions import fill_field, get_button, is_within_viewport, upload_files
from harness.assertions import expect
from harness.crowds import SimulatedListener, get_stored_clip
from ser.audio.encode import to_wav
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import list_studies

QUALITY = {"tacotron": 4, "hmm": 3, "formant": 1}


def fill_study_form(admin, preset, systems):
    """Fill in the form, and upload a zip in which each system's directory has the same two sentences."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for number, name in enumerate(
            f"{system}/{sentence}.wav" for system in systems for sentence in ("one", "two")
        ):
            files.writestr(name, to_wav(np.sin(np.arange(3000, dtype=np.float32) * (0.1 + number / 100)) / 4))
    fill_field(admin, "Title", "Systems")
    admin.get_by_text(preset).click()
    expect(admin.get_by_role("button", name=preset)).to_have_attribute("aria-pressed", "true")
    if "MOS" in preset:
        get_button(admin, "Emotion").click()
    expect(admin.get_by_label("Emotions, separated by commas")).to_be_hidden()
    admin.get_by_text("Always collect every vote").click()
    upload_files(admin, {"name": "systems.zip", "mimeType": "application/zip", "buffer": archive.getvalue()})


def create_and_open_study(admin):
    get_button(admin, "Create study").click()
    get_button(admin, "Open study").click()
    expect(get_button(admin, "Pause study")).to_be_visible()
    return list_studies()[0]


def get_system_quality(clip_id):
    return QUALITY[get_stored_clip(clip_id).name.split("/")[-2]]


def test_mos_study_ranks_three_systems_with_german_wording(open_page, monkeypatch):
    admin = open_page("/studies", admin=True)
    fill_study_form(admin, "Naturalness (MOS)", QUALITY)
    for name, kind in (("Faults", "Several choices"), ("Remarks", "Free text")):
        question_index = admin.get_by_label("Short name", exact=True).count()
        admin.get_by_role("button", name="Write your own question").click()
        admin.get_by_label("Short name", exact=True).nth(question_index).fill(name)
        admin.get_by_label("What listeners are asked").nth(question_index).fill(f"*{name}*?")
        admin.get_by_role("combobox", name="Kind").nth(question_index).click()
        admin.get_by_role("option", name=kind).click()
    expect(admin.get_by_label("Answers, one per line")).to_have_count(1)
    fill_field(admin, "Answers, one per line", "Buzz\nClicks\nNothing")
    study = create_and_open_study(admin)
    admin.get_by_role("tab", name="Wording").click()
    for heading, default_text, custom_text in (
        ("Arriving", "I agree, start", "Los"),
        ("Questions", "Good", "Gut"),
        ("Listening", "Next", "Weiter"),
    ):
        admin.get_by_text(heading, exact=True).click()
        fill_field(admin, default_text, custom_text)
    get_button(admin, "Save the wording").click()
    expect(admin.get_by_text("Preview shows it")).to_be_visible()

    page = open_page(f"/listen?study={study.slug}", phone=True)
    for name in ("Los", "Play", "Gut"):
        get_button(page, name).click()
    expect(get_button(page, "Weiter")).to_be_disabled()
    for name in ("Clicks", "Nothing", "Buzz", "Nothing"):
        get_button(page, name).click()
    page.get_by_label("*Remarks*?").press_sequentially("1 <b>hiss</b>")
    assert is_within_viewport(page)
    get_button(page, "Weiter").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    expect(page.get_by_label("*Remarks*?")).to_be_empty()
    assert load_study_results(study).votes[["mos", "faults", "remarks"]].values.tolist() == [
        ["4", "buzz; clicks", "1 <b>hiss</b>"]
    ]

    monkeypatch.setattr("ser.workflows.studies.trials._MIN_PLAYED_PROPORTION", 0)
    for offset in (0, 0, 0, 1, 1):
        SimulatedListener.join(study).answer_all(
            lambda item, offset=offset: {
                "mos": str(get_system_quality(item.clip_id) + offset),
                "faults": "nothing",
                "remarks": "",
            }
        )
    admin.reload()
    expect(admin.get_by_text("Mean rating, with 95 % intervals")).to_be_visible()
    expect(admin.get_by_text(re.compile(r"tacotron is [23]\.\d\d above formant"))).to_be_visible()


def test_ab_study_reports_preferred_system(open_page, monkeypatch):
    admin = open_page("/studies", admin=True, stub_elements=True)
    fill_study_form(admin, "Preference (A/B)", ["hmm", "tacotron"])
    study = create_and_open_study(admin)
    page = open_page(f"/listen?study={study.slug}", stub_elements=True)
    get_button(page, "I agree, start").click()
    expect(page.get_by_text("Pair 1 of 2")).to_be_visible()
    expect(get_button(page, "Can't tell")).to_have_count(0)
    for name in ("Play", "No preference", "No preference", "Finish"):
        get_button(page, name).click()
    expect(page.get_by_text("You have finished")).to_be_visible()

    monkeypatch.setattr("ser.workflows.studies.trials._MIN_PLAYED_PROPORTION", 0)
    monkeypatch.setattr("ser.workflows.studies.trials._is_swapped", lambda *_: False)
    for _ in range(4):
        SimulatedListener.join(study).answer_all(
            lambda item: {
                "preference": "first"
                if get_system_quality(item.clip_id) > get_system_quality(item.other_clip_id)
                else "second"
            }
        )
    admin.reload()
    expect(admin.get_by_text("tacotron is preferred to hmm 9")).to_be_visible()
