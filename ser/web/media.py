"""Access control for Streamlit's /media route, which would serve any file to anyone who has its URL."""

import hashlib
import hmac
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ser.web.cookies import BROWSER_COOKIE

# Media files live in this process's memory, so a signature need not outlast it.
_SIGNING_KEY = secrets.token_bytes(32)


def sign_media_url(url: str, browser: str) -> str:
    """Return `url`, of the form /media/NAME, made valid only for requests whose browser cookie is `browser`."""
    return f"{url}?signature={_compute_signature(url, browser)}"


def _compute_signature(url: str, browser: str) -> str:
    return hmac.new(_SIGNING_KEY, repr((url, browser)).encode(), hashlib.sha256).hexdigest()


class MediaAccessMiddleware:
    """Answers 404 to a request for a media file, unless its URL was signed for the requesting browser."""

    def __init__(self, app: ASGIApp, base: str) -> None:
        self._app = app
        self._base = base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(f"{self._base}/media/"):
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        url = scope["path"].removeprefix(self._base)
        expected = _compute_signature(url, request.cookies.get(BROWSER_COOKIE, ""))
        if not hmac.compare_digest(request.query_params.get("signature", "").encode(), expected.encode()):
            return await PlainTextResponse("File not found", 404)(scope, receive, send)

        async def send_uncacheable(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "private, no-store"
            await send(message)

        await self._app(scope, receive, send_uncacheable)
