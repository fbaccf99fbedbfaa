from harness.actions import get_button, get_heading, wait_for_rerun
from harness.assertions import expect
from harness.stores import add_embeddings, make_synthetic_embeddings


def test_back_returns_to_the_audit_view(open_page):
    add_embeddings(make_synthetic_embeddings(["sad"], [0]), "mine")
    page = open_page("/library?view=Audit", admin=True, stub_elements=True)
    expect(get_button(page, "Run the audit")).to_be_visible()
    wait_for_rerun(page)
    page.get_by_role("link", name="Listen").click()
    expect(get_heading(page, "Listen")).to_be_visible()
    wait_for_rerun(page)
    page.go_back()
    expect(page).to_have_url("/library?view=Audit")
    expect(get_button(page, "Run the audit")).to_be_visible()
