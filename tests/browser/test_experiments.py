"""Test the Experiments page, with its real worker process."""

import json
import re

import psutil

from harness.actions import find_icon_button, get_button, is_within_viewport, upload_files
from harness.assertions import expect
from ser.corpora.sources import open_corpus_files
from ser.experiments.recipe import Recipe
from ser.experiments.settings import RecipeSettings
from ser.workflows.access.class_access import create_link, revoke_link
from ser.workflows.experiments import runs
from ser.workflows.library.importing import add_corpus


def list_worker_processes(server):
    return psutil.Process(server.process.pid).children()


def test_published_scores_fit_phone_viewport(open_page):
    page = open_page("/experiments", phone=True)
    first_row = page.get_by_role("row", name="Earmark's encoder head")
    first_row.scroll_into_view_if_needed()
    expect(first_row.get_by_role("cell").last).to_have_text(re.compile(r"\d+\.\d \(\d+–\u2060\d+\)"))
    expect(first_row.get_by_role("cell").last).to_be_in_viewport(ratio=0.99)


def test_class_link_runs_cancels_and_reruns_experiment(open_page, server, corpus, tmp_path):
    with open_corpus_files(corpus) as files:
        add_corpus(files, "**tiny**")
    visitor = open_page("/experiments")
    expect(visitor.get_by_text("open the class link")).to_be_visible()
    expect(find_icon_button(visitor, "Run")).to_have_count(0)

    token = create_link(["**tiny**"], 3600)
    page = open_page(f"/class/{token}/experiments", phone=True)
    expect(page.get_by_text("Test conditions")).to_be_visible()
    expect(page.get_by_label("A folder or zip on the server")).to_have_count(0)

    def submit_run_file(**recipe):
        file = tmp_path / "run.json"
        file.write_text(json.dumps({"recipe": recipe}))
        page.get_by_text("Run again from a run file").click()
        upload_files(page, file)
        get_button(page, "Run this file").click()

    submit_run_file(folders=[str(corpus)])
    expect(page.get_by_text("only on the corpora that its link opens")).to_be_visible()
    page.reload()
    submit_run_file(**Recipe(("**tiny**",), classifier="waveform", split="own-voice", folds=6).to_dict())
    expect(page.get_by_text("Fitting fold")).to_be_visible()
    page.reload()
    [busy_worker] = list_worker_processes(server)
    assert busy_worker.nice() > psutil.Process(server.process.pid).nice()
    get_button(page, "Cancel").click()
    expect(page.get_by_text("This run was cancelled")).to_be_visible()
    busy_worker.wait(10)

    find_icon_button(page, "New experiment").click()
    get_button(page, "Run").click()
    expect(page.get_by_text("Unweighted accuracy (UA)")).to_be_visible()
    expect(find_icon_button(page, "New experiment")).to_be_in_viewport()
    expect(page.get_by_text("**tiny**").first).to_be_visible()
    expect(page.get_by_role("heading", name="Leaderboard")).to_be_visible()
    assert is_within_viewport(page)
    audio_url = page.locator("audio").first.get_attribute("src")
    assert (page.request.get(audio_url).status, visitor.request.get(audio_url).ok) == (200, False)
    with page.expect_download() as download:
        find_icon_button(page, "Run file").click()
    [[(run, summary)]] = runs.build_leaderboards(runs.ADMIN_VIEWER)["**tiny**: emotion"].values()
    run_file = json.loads(download.value.path().read_text())
    assert (RecipeSettings.from_dict(run_file["recipe"]), run_file["result"]["fingerprint"]) == (
        run.recipe,
        summary.fingerprint,
    )

    revoke_link(token)
    page.reload()
    expect(page.get_by_text("open the class link")).to_be_visible()
    for idle_worker in list_worker_processes(server):
        idle_worker.terminate()
