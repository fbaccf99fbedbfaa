"""Test access control for visitors who are not signed in."""

from harness.actions import get_button
from harness.assertions import expect
from harness.crowds import SimulatedListener, add_beeps, open_study
from ser.workflows.access import class_access
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import find_study
from ser.workflows.library.clips import ClipMetadata


def test_admin_pages_and_routes_require_sign_in(open_page, server):
    study = open_study()
    item = load_study_results(study).items.reset_index().iloc[0]
    paths = [
        f"/clips/{item.clip_id}.wav",
        f"/admin/items/{item['item']}/0.wav",
        f"/admin/exports/{study.slug}/payments.csv",
    ]
    page = open_page("about:blank", stub_elements=True)
    for name in (
        "cases?case=1",
        "studies",
        "review",
        "library",
        "models",
        f"listen?study={study.slug}&preview=1",
    ):
        page.goto(f"/{name}")
        expect(page.get_by_text("This page is for the admin.")).to_be_visible()
    assert [page.request.get(path).status for path in [*paths, "/sign-in?token=guess"]] == [403] * 4

    page.goto(server.sign_in_link)
    assert [page.request.get(path).status for path in paths] == [200] * 3
    range_response = page.request.get(paths[0], headers={"Range": "bytes=0-3"})
    assert (range_response.status, range_response.body()) == (206, b"RIFF")
    assert "earmark" not in page.evaluate("document.cookie")
    stale_page = page.context.new_page()
    stale_page.goto("/studies")
    expect(get_button(stale_page, "Pause study")).to_be_visible()
    page.goto("/sign_out")
    page.get_by_role("button", name="Sign out", exact=True).click()
    expect(page.get_by_text("You are signed out.")).to_be_visible()
    assert page.request.get(paths[0]).status == 403
    get_button(stale_page, "Pause study").click()
    expect(stale_page.get_by_text("This page is for the admin.")).to_be_visible()
    assert find_study(study.slug).state == "open"


def test_listener_routes_reject_another_listeners_id_and_tokens(open_page):
    study = open_study()
    other_listener = SimulatedListener.join(study, "worker-1")
    token = other_listener.queue().tokens[0]
    page = open_page(f"/listen?study={study.slug}&PROLIFIC_PID=worker-1")
    expect(page.get_by_text("has already begun the study in another browser")).to_be_visible()
    expect(page.get_by_text("Withdraw", exact=True)).to_have_count(0)
    assert page.request.get(f"/trials/{token}/0.wav").status == 403
    route = f"/listeners/{other_listener.pseudonym}"
    bodies = [
        {"action": "next"},
        "{",
        {"action": "answer"},
        '{"action": "undo", "token": "\\ud800"}',
        " " * 40_000,
    ]
    assert [page.request.post(route, data=body).status for body in bodies] == [403, 400, 400, 400, 413]


def test_class_links_grant_only_their_corpora_until_revoked(open_page, server):
    clips = [add_beeps([ClipMetadata()], corpus=corpus)[0] for corpus in ("first", "second", "private")]
    first, second = (class_access.create_link([corpus], 60) for corpus in ("first", "second"))
    client = open_page("about:blank").request

    def check_clip_access():
        return [client.get(f"/clips/{clip}.wav").ok for clip in clips]

    assert check_clip_access() == [False, False, False]
    assert client.get(f"/class/{first}/compare?a=b%26c").url == f"{server.url}/compare?a=b%26c"
    assert client.get(f"/class/{second}/%5Celsewhere", max_redirects=0).headers["location"] == "/%5Celsewhere"
    assert check_clip_access() == [True, True, False]
    assert [client.get(path).status for path in ("/admin/items/1/0.wav", "/admin/models/shipped")] == [
        403,
        403,
    ]
    class_access.revoke_link(first)
    assert check_clip_access() == [False, True, False]
    assert "Ask your teacher" in client.get(f"/class/{first}/compare").text()
