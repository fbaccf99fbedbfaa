"""An HTTP server on loopback that stands in for the Hugging Face hub, with the faults of real networks."""

import hashlib
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch


@dataclass
class MockHub:
    """Serves `data` at every path.

    Attributes:
        statuses: The error statuses of the next responses, first to last.
        max_body_bytes: The number of bytes after which each connection is dropped.
        byte_limit: The number of bytes after which all bodies are empty.
        requests: The headers of each request so far.
    """

    data: bytes = b""
    supports_ranges: bool = True
    statuses: list[int] = field(default_factory=list)
    max_body_bytes: int = 2**40
    byte_limit: int = 2**40
    requests: list = field(default_factory=list)
    sent_bytes: int = 0


class _RequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._send_headers()

    def do_GET(self):
        hub = self.server.hub
        body = self._send_headers()[: min(hub.max_body_bytes, hub.byte_limit - hub.sent_bytes)]
        hub.sent_bytes += len(body)
        with suppress(ConnectionError):
            self.wfile.write(body)

    def _send_headers(self):
        """Send the status and the headers, and return the body."""
        hub = self.server.hub
        hub.requests.append(self.headers)
        byte_range = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if hub.statuses:
            status, body = hub.statuses.pop(0), b""
        elif byte_range and hub.supports_ranges:
            status = HTTPStatus.PARTIAL_CONTENT
            body = hub.data[int(byte_range[1]) : int(byte_range[2] or len(hub.data)) + 1]
        else:
            status, body = HTTPStatus.OK, hub.data
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha256(hub.data).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            self.send_header("Retry-After", 30)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@contextmanager
def run_mock_hub(cache_directory):
    """Yield a `MockHub` that this process's hub client downloads from, with its cache in `cache_directory`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler) as server:
        server.hub = MockHub()
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            with patch.multiple(
                "huggingface_hub.constants",
                ENDPOINT=url,
                HUGGINGFACE_CO_URL_TEMPLATE=url + "/{repo_id}/resolve/{revision}/{filename}",
                HF_HUB_CACHE=str(cache_directory),
                # The hub client's telemetry would contact the real hub.
                HF_HUB_DISABLE_TELEMETRY=True,
            ):
                yield server.hub
        finally:
            server.shutdown()
