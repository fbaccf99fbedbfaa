"""Test that a reused context carries no state from one test to the next."""


def test_released_context_is_reused_without_its_state(open_page, context_pool):
    page = open_page("/_stcore/health", admin=True)
    context = page.context
    assert open_page("about:blank").context is not context
    assert page.request.get("/admin/models/shipped").status != 403
    page.evaluate("localStorage.setItem('key', 'value')")
    context.route("**/*", lambda route: route.abort())
    context.set_offline(True)

    context_pool.release_contexts()
    next_page = open_page("/_stcore/health")
    assert next_page.context is context
    assert page.is_closed()
    assert next_page.request.get("/admin/models/shipped").status == 403
    assert next_page.evaluate("localStorage.length") == 0
