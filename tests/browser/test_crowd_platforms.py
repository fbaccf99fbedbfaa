"""Test every study exit against a mock of Prolific."""

from harness.actions import fill_field, get_button, open_expander
from harness.assertions import expect
from harness.crowds import SimulatedListener, open_study
from harness.platforms import build_prolific_link, capture_submissions
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import find_study
from ser.workflows.studies import listeners, manage


def read_study_link(admin, study):
    return admin.get_by_text(f"listen?study={study.slug}").inner_text()


def complete_single_trial(page):
    for name in ("I agree, start", "Play", "Sad", "Finish"):
        get_button(page, name).click()


def withdraw_from_study(page):
    open_expander(page, "Continue elsewhere, stop or withdraw")
    page.get_by_role("button", name="Withdraw").click()
    get_button(page, "Erase it all").click()
    expect(page.get_by_text("You have withdrawn")).to_be_visible()


def test_exits_return_to_prolific_with_distinct_codes(open_page):
    study = open_study(6, platform="prolific", votes_wanted=1, clips_per_listener=6)
    admin = open_page("/studies", admin=True)
    study_link = read_study_link(admin, study)
    outcomes = {study_exit.code: name for name, study_exit in study.design.exits.items()}
    expect(admin.get_by_text("It needs 1 person for about 2 minutes each")).to_be_visible()
    # All participants use one browser, as on a shared computer.
    page = open_page("about:blank", stub_elements=True)
    received = capture_submissions(page)

    def enter_study(participant, *buttons):
        page.goto(build_prolific_link(study_link, participant))
        for name in buttons:
            get_button(page, name).click()

    def submit_and_get_outcome():
        with page.expect_popup() as popup:
            page.get_by_role("link", name="Return to the platform").click()
        expect(popup.value.get_by_text("Submitted")).to_be_visible()
        popup.value.close()
        return outcomes[received.pop()["cc"]]

    enter_study("decliner", "I do not agree")
    assert submit_and_get_outcome() == "left"
    enter_study("leaver", "I agree, start")
    open_expander(page, "Continue elsewhere, stop or withdraw")
    page.get_by_role("button", name="Stop here").click()
    get_button(page, "Leave the study").click()
    assert submit_and_get_outcome() == "left"
    enter_study("reporter", "I agree, start", *["This clip is broken"] * 5, "Finish")
    assert submit_and_get_outcome() == "careless"
    enter_study("good", "I agree, start", "Play", *["Sad"] * 6, "Finish")
    assert submit_and_get_outcome() == "finished"
    enter_study("late")
    assert submit_and_get_outcome() == "turned_away"

    admin.get_by_role("tab", name="Payment").click()
    expect(admin.get_by_role("tabpanel").locator("code")).to_have_text(["good", "late", "leaver", "reporter"])
    admin.get_by_role("tab", name="Listeners").click()
    fill_field(admin, "Find by worker id, code or pseudonym", "REPORTER")
    get_button(admin, "Accept their work").click()
    expect(admin.get_by_text("finished, with 0 answers")).to_be_visible()


def test_headphone_test_failure_shows_screen_out_code(open_page, monkeypatch):
    monkeypatch.setattr("ser.crowd.headphones.DURATION_S", 0)
    study = open_study(platform="prolific", headphone_test=True)
    page = open_page(f"/listen?study={study.slug}&PROLIFIC_PID=loudspeakers", stub_elements=True)
    page.evaluate(
        "() => { Audio = class extends Audio { constructor() { super(); this.defaultPlaybackRate = 16 } } }"
    )
    get_button(page, "I agree, start").click()
    for failure_count in (0, 1):
        expect(page.get_by_text("That was not enough to pass")).to_have_count(failure_count)
        get_button(page, "Play").click()
        for number in range(1, 7):
            expect(page.get_by_text(f"Test {number} of 6")).to_be_visible()
            get_button(page, "First").click()
    expect(page.get_by_text(study.design.exits["screened_out"].code, exact=True)).to_be_visible()
    assert list(load_study_results(study).listeners.outcome) == ["screened_out"]

    withdraw_from_study(page)
    page.reload()
    expect(page.get_by_text("the test did not find any")).to_be_visible()
    assert load_study_results(study).listeners.empty

    admin = open_page("/studies", admin=True, stub_elements=True)
    admin.get_by_text("Completion codes to enter on Prolific").click()
    expect(admin.get_by_text("Screened out. Pay the screen-out reward")).to_be_visible()


def test_reloading_a_closed_study_after_withdrawing_stores_nothing(open_page):
    study = open_study(1, platform="prolific")
    page = open_page(f"/listen?study={study.slug}&PROLIFIC_PID=ann", stub_elements=True)
    complete_single_trial(page)
    expect(page.get_by_text("You have finished")).to_be_visible()
    manage.set_state(study.slug, "closed")
    withdraw_from_study(page)
    page.reload()
    expect(page.get_by_text("You have withdrawn")).to_be_visible()
    assert load_study_results(study).listeners.empty


def test_new_submission_resumes_unfinished_work_or_is_rejected(open_page):
    study = open_study(1, platform="prolific")
    link = f"/listen?study={study.slug}&PROLIFIC_PID=ann&SESSION_ID="
    page = open_page(f"{link}first", stub_elements=True)
    get_button(page, "I agree, start").click()
    expect(get_button(page, "Play")).to_be_visible()
    page.goto(f"{link}second")
    for name in ("Play", "Sad", "Finish"):
        get_button(page, name).click()
    expect(page.get_by_text(study.design.exits["finished"].code, exact=True)).to_be_visible()
    page.goto(f"{link}third")
    expect(page.get_by_text(study.design.exits["turned_away"].code, exact=True)).to_be_visible()
    assert load_study_results(study).listeners[["submission_id", "outcome"]].values.tolist() == [
        ["second", "finished"]
    ]


def test_link_without_worker_id_prompts_for_it(open_page):
    study = open_study(1, platform="other")
    admin = open_page("/studies", admin=True, stub_elements=True)
    page = open_page(read_study_link(admin, study), phone=True)
    fill_field(page, "Your participant or worker id", " AWORKER ")
    get_button(page, "Continue").click()
    complete_single_trial(page)
    expect(page.get_by_text("You have finished")).to_be_visible()
    page.reload()
    expect(page.get_by_text(load_study_results(study).listeners.code.item())).to_be_visible()
    assert load_study_results(study).listeners.worker_id.item() == "AWORKER"


def test_late_worker_gets_code_and_record_by_default(open_page):
    study = open_study(1)
    for _ in range(2):
        SimulatedListener.join(study).answer_all("sad")
    assert not listeners.needs_listeners(find_study(study.slug))
    page = open_page(f"/listen?study={study.slug}&PROLIFIC_PID=third", stub_elements=True)
    expect(page.get_by_text("This study has all the answers")).to_be_visible()
    third_listener = load_study_results(study).listeners.iloc[-1]
    assert (third_listener.worker_id, third_listener.outcome) == ("third", "turned_away")
    expect(page.get_by_text(third_listener.code)).to_be_visible()
