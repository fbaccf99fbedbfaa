from harness.actions import get_button, is_within_viewport, wait_for_rerun
from harness.assertions import expect
from harness.crowds import SimulatedListener, open_study
from ser.workflows.labels.results import load_study_results
from ser.workflows.studies import items


def test_library_shows_label_sources_and_reports_overridden_edit(open_page):
    study = open_study(3, stopping="fixed")
    agreed_id, _, adjudicated_id = map(int, load_study_results(study).items.sort_values("clip_id").index)
    SimulatedListener.join(study).answer_all("sad")
    SimulatedListener.join(study).answer_all(lambda item: "sad" if item.id == agreed_id else "angry")
    items.set_ruling(adjudicated_id, "emotion", "bored")
    page = open_page("/library", admin=True, phone=True)
    expect(page.get_by_text("Label: sad (2 of 2 votes in “Beeps”)")).to_be_visible()
    expect(page.get_by_text("Label: none (no clear winner among 2 votes in “Beeps”)")).to_be_visible()
    expect(
        page.get_by_text("Label: bored (your ruling in “Beeps”). Its own emotion is happy")
    ).to_be_visible()
    wait_for_rerun(page)
    assert is_within_viewport(page)
    page.get_by_role("button", name="Edit").filter(has_not_text="Label").first.click()
    page.get_by_role("textbox", name="Emotion", exact=True).fill("angry")
    get_button(page, "Save").click()
    expect(page.get_by_text("The label stays bored: your ruling in “Beeps” outranks")).to_be_visible()
    expect(page.get_by_text("Its own emotion is angry")).to_be_visible()

    page = open_page("/library", admin=True)
    page.get_by_role("button", name="Label all").click()
    page.get_by_label("New value (blank for unknown)").fill("sad")
    get_button(page, "Replace it in 3 clips").click()
    expect(page.get_by_text("The label stays as it was in 2 of 3 clips")).to_be_visible()
