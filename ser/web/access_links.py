"""Routes for the admin's sign-in link and for class links, and rate limiting of failed attempts."""

from collections.abc import Callable, Sequence
from html import escape
from urllib.parse import quote, urlencode

from starlette.datastructures import QueryParams
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ser.runtime import quotas
from ser.web.cookies import ADMIN_COOKIE, CLASS_COOKIE, YEAR_S, read_class_tokens, set_cookie
from ser.workflows.access import class_access, credentials


def get_client_address(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


def verify_with_rate_limit[T](request: HTTPConnection, credential_type: str, verify: Callable[[], T]) -> T:
    """Return `verify()`, whose result is falsy for an invalid credential.

    A client address with too many failed attempts for `credential_type` gets a rate limit error instead.
    """
    quotas.check_failed_attempts(get_client_address(request), credential_type)
    result = verify()
    if not result:
        quotas.record_failed_attempt(get_client_address(request), credential_type)
    return result


def build_invalid_link_page(request: Request, message: str) -> Response:
    """Return a 403 page with `message`. A phone shows a plain-text response in an unreadably small font."""
    html = f"""<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Earmark</title>
<main style="font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 3rem auto; padding: 0 1rem">
<p>{escape(message)}</p>
<p><a href="{escape(request.state.base)}/">Open Earmark</a></p>
</main>"""
    return HTMLResponse(html, 403)


def sign_in(request: Request) -> Response:
    token = request.query_params.get("token", "")
    session_token = verify_with_rate_limit(request, "sign-in link", lambda: credentials.sign_in(token))
    if session_token is None:
        return build_invalid_link_page(
            request, "This sign-in link is wrong or has expired. Run “earmark sign-in” for a new one."
        )
    response = RedirectResponse("./", 303)
    set_cookie(response, request, ADMIN_COOKIE, session_token, credentials.SESSION_LIFETIME_S)
    return response


def join_class(request: Request) -> Response:
    # Failures are not rate limited: a class shares an address, so one expired link would lock it out of the new one.
    token = request.path_params["token"]
    page = quote(request.path_params.get("page", "explore"), safe="")  # a truncated link has no page
    if not token.isalnum() or not (links := class_access.list_valid_links([token])):
        return build_invalid_link_page(
            request, "This class link has expired or was withdrawn. Ask your teacher for a new one."
        )
    query = _build_start_query(page, request.query_params, links[0].corpora)
    response = RedirectResponse(f"{request.state.base}/{page}?{query}".rstrip("?"), 303)
    tokens = dict.fromkeys([token, *read_class_tokens(request.cookies)])
    set_cookie(response, request, CLASS_COOKIE, ".".join(tokens), YEAR_S)
    return response


def _build_start_query(page: str, query: QueryParams, corpora: Sequence[str]) -> str:
    """Return the query that opens `page` on the teacher's view, or on one of the link's `corpora` if it has none."""
    parameters = {name: query.getlist(name) for name in query}
    if corpora and page == "explore" and (not query or query.get("view") == "Corpus"):
        corpus = query.get("corpus", "")
        parameters |= {"view": ["Corpus"], "corpus": [corpus if corpus in corpora else min(corpora)]}
    return urlencode(parameters, doseq=True)
