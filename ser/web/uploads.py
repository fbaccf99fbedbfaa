"""Enforces visitors' upload limits. Streamlit checks a widget's size limit only in the browser."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ser.audio.visitor_limits import get_visitor_limits
from ser.errors import EarmarkError, PastLimitError
from ser.runtime.quotas import MB, consume_upload_quota
from ser.web.access_links import get_client_address
from ser.web.cookies import ADMIN_COOKIE, identify_visitor
from ser.web.errors import build_error_response
from ser.workflows.access.credentials import is_admin

MAX_FORM_OVERHEAD_BYTES = 2**16  # the maximum overhead of a multipart form, beyond its files


class UploadLimitMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Streamlit's uploads are the app's only PUT requests.
        if scope.get("method") == "PUT":
            try:
                await run_in_threadpool(_enforce_upload_limits, HTTPConnection(scope))
            except EarmarkError as error:
                return await build_error_response(HTTPConnection(scope), error)(scope, receive, send)
        await self._app(scope, receive, send)


def _enforce_upload_limits(request: HTTPConnection) -> None:
    if is_admin(request.cookies.get(ADMIN_COOKIE)):
        return
    content_length = request.headers.get("content-length")
    max_bytes = get_visitor_limits().max_bytes
    if content_length is None or "transfer-encoding" in request.headers:
        raise EarmarkError("An upload must state its length.")
    if int(content_length) > max_bytes + MAX_FORM_OVERHEAD_BYTES:
        raise PastLimitError(f"The file is over the limit of {max_bytes // MB} MB.")
    consume_upload_quota(identify_visitor(request.cookies, get_client_address(request)), int(content_length))
