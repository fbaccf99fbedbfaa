"""Test studies end to end, as the admin and as a listener."""

import io
import re
import zipfile

import numpy as np
import pytest
from sqlalchemy import update

from db.tables import Item, Lease
from harness.actions import (
    fill_field,
    get_button,
    is_within_viewport,
    open_expander,
    record_audio,
    upload_files,
    wait_for_rerun,
)
from harness.assertions import expect
from harness.crowds import SimulatedListener, get_leased_item, open_study
from ser.audio.encode import to_wav
from ser.crowd.platforms import CompletionLink
from ser.workflows.labels.results import load_study_results, read_study_progress
from ser.workflows.labels.study import list_studies
from ser.workflows.store.transactions import read_transaction, write_transaction

VIEWPORTS = pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])


def start_study(open_page, study, **options):
    page = open_page(f"/listen?study={study.slug}", **options, stub_elements=True)
    get_button(page, "I agree, start").click()
    get_button(page, "Play").click()
    return page


def build_tone_zip(count):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        names = [f"secret-{number}.wav" for number in range(count)]
        files.writestr("labels.csv", "file,emotion\n" + "".join(f"{name},happy\n" for name in names))
        for number, name in enumerate(names):
            files.writestr(name, to_wav(np.sin(np.arange(6000, dtype=np.float32) * (0.1 + number / 100)) / 4))
    return {"name": "clips.zip", "mimeType": "application/zip", "buffer": archive.getvalue()}


@VIEWPORTS
def test_study_runs_from_zip_upload_to_export(open_page, phone):
    admin = open_page("/studies", admin=True, phone=phone)
    fill_field(admin, "Title", "*Tones* <b>at</b> www.example.org")
    fill_field(admin, "Votes wanted per clip", "1")
    admin.get_by_text("Codes and return links").click()
    fill_field(admin, "Finished: code", "C0DE42")
    fill_field(admin, "Practice clips", "1")
    upload_files(admin, build_tone_zip(4))
    get_button(admin, "Create study").dblclick()
    get_button(admin, "Open study").click()
    expect(get_button(admin, "Pause study")).to_be_visible()
    [study] = list_studies()
    link = admin.get_by_text(f"listen?study={study.slug}").inner_text()

    page = open_page("about:blank", phone=phone)
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda data: received.append(bytes(data))))
    page.on(
        "response",
        lambda response: re.search("/(trials|listeners)/", response.url) and received.append(response),
    )
    page.goto(f"{link}&PROLIFIC_PID=worker-1&SESSION_ID=s1")
    heading = page.get_by_role("heading", name="*Tones* <b>at</b> www")
    expect(heading).to_be_visible()
    expect(heading.get_by_role("link")).to_have_count(0)
    get_button(page, "I agree, start").click()
    expect(get_button(page, "Sad")).to_be_disabled()
    get_button(page, "Play").click()
    get_button(page, "Sad").click()
    expect(page.get_by_text("The expected answer was: Happy.")).to_be_visible()
    get_button(page, "Continue").click()

    expect(page.get_by_text("Clip 1 of 3", exact=True)).to_be_visible()
    get_button(page, "Play").click()
    get_button(page, "Angry").dblclick()
    expect(page.get_by_text("Clip 2 of 3")).to_be_visible()
    assert is_within_viewport(page)
    get_button(page, "Undo last answer").click()
    expect(page.get_by_text("Clip 1 of 3")).to_be_visible()
    expect(get_button(page, "Happy")).to_be_enabled()
    if phone:
        get_button(page, "Happy").tap()
    else:
        page.keyboard.press("2")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    payloads = [
        item if isinstance(item, bytes) else (item.url + str(item.headers)).encode() + item.body()
        for item in received
    ]
    assert len(payloads) > 10
    assert not any(b"secret-" in data or b'"gold"' in data for data in payloads)
    page.reload()
    expect(page.get_by_text("Clip 2 of 3")).to_be_visible()
    get_button(page, "Play").click()
    get_button(page, "Happy").click()
    get_button(page, "Can't tell").click()
    get_button(page, "Finish").click()
    expect(page.get_by_text("C0DE42")).to_be_visible()
    votes = load_study_results(study).votes.query("role == 'clip'")
    assert list(zip(votes.emotion, votes.status, strict=True)) == [
        ("angry", "undone"),
        ("happy", "counted"),
        ("happy", "counted"),
        ("cant_tell", "counted"),
    ]

    admin.reload()
    expect(admin.get_by_text("3 of 3 clips complete")).to_be_visible()
    expect(admin.get_by_text("100% of the votes match the intended answer.")).to_be_visible()
    assert is_within_viewport(admin)
    admin.get_by_role("tab", name="Export").click()
    with admin.expect_download() as download:
        admin.get_by_role("link", name="Everything as a zip").click()
    file_names = zipfile.ZipFile(download.value.path()).namelist()
    assert sum(name.startswith("audio/") for name in file_names) == 4
    assert sorted(name for name in file_names if not name.startswith("audio/")) == [
        "README.md",
        "clips.parquet",
        "consensus.csv",
        "listeners.csv",
        "metadata.csv",
        "votes.csv",
    ]

    open_expander(page, "Continue elsewhere, stop or withdraw")
    page.get_by_role("button", name="Withdraw").click()
    get_button(page, "Erase it all").click()
    expect(page.get_by_text("You have withdrawn.")).to_be_visible()
    assert load_study_results(study).votes.empty


def test_answers_are_stored_once_across_tabs_and_server_restart(open_page, server):
    study = open_study(3, duration_s=0.2)
    page = start_study(open_page, study)
    tab = page.context.new_page()
    tab.goto(page.url)
    get_button(tab, "Play").click()
    get_button(page, "Sad").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    get_button(tab, "Angry").click()
    expect(tab.get_by_text("Saved", exact=True)).to_be_visible()
    tab.close()

    expect(get_button(page, "Bored")).to_be_enabled()
    server.kill()
    page.keyboard.press("8")
    expect(page.get_by_text("No connection")).to_be_visible()
    server.start()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    expect(page.get_by_text("Clip 3 of 3")).to_be_visible()
    assert list(load_study_results(study).votes.emotion) == ["sad", "bored"]


def test_answer_persists_across_offline_reload(open_page):
    study = open_study(2, duration_s=0.2)
    page = start_study(open_page, study)
    page.route("**/listeners/*", lambda route: route.abort())
    get_button(page, "Sad").click()
    expect(page.get_by_text("No connection")).to_be_visible()
    page.reload()
    page.unroute_all()
    expect(page.get_by_text("Clip 2 of 2")).to_be_visible()
    assert list(load_study_results(study).votes.emotion) == ["sad"]


def test_headphone_test_precedes_trials(open_page, monkeypatch):
    monkeypatch.setattr("ser.crowd.headphones.DURATION_S", 0)
    study = open_study(2, duration_s=0.2, headphone_test=True, questions=("same_speaker",))
    page = open_page(f"/listen?study={study.slug}", stub_elements=True)
    page.evaluate(
        "() => { Audio = class extends Audio { constructor() { super(); this.defaultPlaybackRate = 16 } } }"
    )
    get_button(page, "I agree, start").click()
    get_button(page, "Play").click()
    for number in range(1, 7):
        expect(page.get_by_text(f"Test {number} of 6")).to_be_visible()
        expect(page.get_by_text("Saving…")).to_be_hidden()
        expect(get_button(page, "First")).to_be_enabled()
        with read_transaction() as session:
            token = session.query(Lease).order_by(Lease.position).first().token
        page.keyboard.press(get_leased_item(token).known["quietest"])
    expect(page.get_by_text("Pair 1 of")).to_be_visible()
    get_button(page, "Play").click()
    get_button(page, "Same speaker").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert list(load_study_results(study).votes.same_speaker) == ["same"]


def test_preview_stores_nothing(open_page):
    study = open_study(
        1,
        duration_s=0.2,
        questions=("emotion", "intensity", "origin"),
        exits={"finished": CompletionLink("C0DE")},
    )
    page = open_page(f"/listen?study={study.slug}&preview=1", admin=True, stub_elements=True)
    for name in ("I agree, start", "Play", "Sad", "Strong", "Real", "Finish"):
        get_button(page, name).click()
    expect(page.get_by_text("C0DE")).to_be_visible()
    assert (read_study_progress(study).listener_count, len(load_study_results(study).votes)) == (0, 0)


def test_admin_adjudicates_clip_and_excludes_listener(open_page):
    study = open_study(1, votes_wanted=2)
    listeners = [SimulatedListener.join(study) for _ in range(2)]
    for listener, answer in zip(listeners, ("sad", "happy"), strict=True):
        listener.answer_all(answer)
    page = open_page("/studies", admin=True, stub_elements=True)
    expect(page.get_by_text("Krippendorff's alpha is 0.00")).to_be_visible()
    page.get_by_role("tab", name="Clips").click()
    page.get_by_role("combobox", name="Hear and change a clip").click()
    page.get_by_role("option", name="secret-name-0.wav").click()
    page.get_by_text("Sad (1 vote)").click()
    get_button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.get_by_role("tab", name="Listeners").click()
    page.get_by_role("combobox", name="Look at one person").click()
    page.get_by_role("option", name=listeners[0].pseudonym).click()
    get_button(page, "Exclude").click()
    expect(get_button(page, "Accept their work")).to_be_visible()
    table = load_study_results(study).aggregations["emotion"].table
    assert (table.plurality.item(), table.label.item()) == ("happy", "sad")


def test_recording_study_collects_clip_for_validation(open_page):
    admin = open_page("/studies", admin=True, stub_elements=True)
    admin.get_by_text("Record their voice").click()
    fill_field(admin, "Sentences, one per line", "The kettle is on.")
    fill_field(admin, "Emotions to act, separated by commas", "Joy")
    fill_field(admin, "Title", "Class 4B")
    get_button(admin, "Create study").click()
    get_button(admin, "Open study").click()
    expect(get_button(admin, "Pause study")).to_be_visible()

    page = open_page(f"/listen?study={list_studies()[0].slug}", phone=True)
    get_button(page, "I agree, start").click()
    page.get_by_text("18-29").click()
    page.get_by_text("Female").click()
    fill_field(page, "The language that you will speak", "English")
    get_button(page, "Continue").click()
    expect(page.get_by_text("Say this, sounding happy")).to_be_visible()
    record_audio(page)
    get_button(page, "Keep this recording").click()
    expect(page.get_by_text("You have finished.")).to_be_visible()

    admin.reload()
    get_button(admin, "Approve them all").click()
    get_button(admin, "Have listeners validate the approved recordings").click()
    expect(admin.get_by_text("0 of 1 clip complete")).to_be_visible()


def test_large_study_dashboard_updates_only_on_refresh(open_page):
    study = open_study(2, votes_wanted=3, stopping="fixed")

    def add_votes(emotion):
        SimulatedListener.join(study).answer_all(emotion)
        # The dashboard uses `Item.votes` to decide whether a study is large.
        with write_transaction() as session:
            session.execute(update(Item).values(votes=20_000))

    add_votes("happy")
    page = open_page("/studies", admin=True, stub_elements=True)
    expect(page.get_by_text("100% of the votes match")).to_be_visible()
    add_votes("sad")
    page.get_by_role("tab", name="Listeners").click()
    expect(page.get_by_text("Look at one person")).to_be_visible()
    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_text("100% of the votes match")).to_be_visible()
    get_button(page, "Refresh").click()
    expect(page.get_by_text("50% of the votes match")).to_be_visible()


def test_renamed_study_stays_selected(open_page):
    open_study()
    page = open_page("/studies", admin=True, stub_elements=True)
    page.get_by_role("tab", name="Settings").click()
    for title in ("Second name", "Third name"):
        fill_field(page, "Title", title)
        get_button(page, "Save changes").click()
        expect(page.get_by_role("strong").get_by_text(title, exact=True)).to_be_visible()
        wait_for_rerun(page)
