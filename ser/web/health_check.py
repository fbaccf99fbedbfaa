"""The container's health check: `python -m ser.web.health_check PORT` fails unless that server's store answers."""

import sys
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from urllib.parse import urlsplit

from ser.runtime.settings import read_settings

_TIMEOUT_S = 25


def check_health(port: int) -> None:
    base_path = urlsplit(read_settings().public_url or "").path
    with closing(HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT_S)) as connection:
        connection.request("GET", f"{base_path}/api/health")
        response = connection.getresponse()
        if response.status != HTTPStatus.OK:
            sys.exit(f"Status {response.status}: {response.read().decode()}")


if __name__ == "__main__":
    check_health(int(sys.argv[1]))
