"""Cookie names and helpers. Streamlit pages cannot set cookies, so routes set them all, as HttpOnly."""

import re
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ser.runtime.quotas import Visitor
from ser.runtime.tokens import TOKEN_PATTERN, generate_token

ADMIN_COOKIE = "earmark_admin"
ANNOTATOR_COOKIE = "earmark_annotator"
BROWSER_COOKIE = "earmark_browser"
CLASS_COOKIE = "earmark_class"
YEAR_S = 365 * 24 * 3600
_MAX_TOKENS_PER_COOKIE = 20


def set_cookie(response: Response, request: HTTPConnection, name: str, value: str, lifetime_s: int) -> None:
    """Set an HttpOnly cookie for the app's base path, so that other apps on the host do not receive it."""
    secure = request.url.scheme == "https"
    response.set_cookie(name, value, lifetime_s, path=request.state.base or "/", httponly=True, secure=secure)


def read_cookie_tokens(cookies: Mapping[str, str], name: str) -> list[str]:
    """Return the link tokens in the cookie `name`, newest first."""
    return re.findall(TOKEN_PATTERN, cookies.get(name, ""))[:_MAX_TOKENS_PER_COOKIE]


def read_class_tokens(cookies: Mapping[str, str]) -> list[str]:
    return read_cookie_tokens(cookies, CLASS_COOKIE)


def identify_visitor(cookies: Mapping[str, str], address: str | None) -> Visitor:
    address = address or "127.0.0.1"
    return Visitor(cookies.get(BROWSER_COOKIE) or address, address)


class BrowserCookieMiddleware:
    """Middleware that assigns a random id to a browser with its first page. Studies and quotas use that id."""

    def __init__(self, app: ASGIApp, base: str) -> None:
        self._app = app
        self._base = base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        request.state.base = self._base
        if BROWSER_COOKIE in request.cookies:
            return await self._app(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    cookie_response = Response()
                    set_cookie(cookie_response, request, BROWSER_COOKIE, generate_token(), YEAR_S)
                    headers.append("set-cookie", cookie_response.headers["set-cookie"])
            await send(message)

        # Conditional headers are removed, because a 304 response would not set the cookie.
        scope["headers"] = [header for header in scope["headers"] if not header[0].startswith(b"if-")]
        await self._app(scope, receive, send_with_cookie)
