"""Converts errors to JSON responses of the form `{"error": "the cause and the remedy"}`."""

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, Response

from ser.errors import (
    AudioError,
    EarmarkError,
    EncoderError,
    ModelError,
    OutOfMemoryError,
    PastLimitError,
    TranscriberError,
)
from ser.runtime.quotas import LimitError
from ser.workflows.annotation.edits import SpanLockedError
from ser.workflows.sharing.shared_results import MissingResultError
from ser.workflows.store.transactions import StoreError
from ser.workflows.studies.listeners import WrongBrowserError

# The first matching type determines the status, so subclasses come before their base classes.
_STATUS_BY_ERROR_TYPE = {
    WrongBrowserError: 403,
    MissingResultError: 404,
    PastLimitError: 413,
    OutOfMemoryError: 503,
    AudioError: 422,
    SpanLockedError: 423,
    LimitError: 429,
    StoreError: 503,
    EncoderError: 503,
    TranscriberError: 503,
    ModelError: 503,
    EarmarkError: 400,
}


def build_error_response(_request: HTTPConnection, error: Exception) -> Response:
    status = next(
        status for error_type, status in _STATUS_BY_ERROR_TYPE.items() if isinstance(error, error_type)
    )
    headers = {"Retry-After": str(error.wait_s)} if isinstance(error, LimitError) else None
    return JSONResponse({"error": str(error)}, status, headers)


def _build_disconnect_response(_request: HTTPConnection, _error: Exception) -> Response:
    """Handle a client that disconnected while it sent a request body, which is not a server error."""
    return JSONResponse({"error": "The connection closed before the request body was complete."}, 400)


EXCEPTION_HANDLERS = {EarmarkError: build_error_response, ClientDisconnect: _build_disconnect_response}
