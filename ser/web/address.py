"""The host names and URLs by which browsers reach this server."""

import ipaddress
import socket
from urllib.parse import urlsplit

import psutil

from ser.runtime.settings import read_settings

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "::1"]
_WILDCARD_HOSTS = ("0.0.0.0", "::")


def build_base_url(host: str, port: int, base: str = "", *, tls: bool = False) -> str:
    """Return the URL of a server that listens on `host`, or the configured public URL if there is one."""
    host = resolve_external_host(host)
    scheme = "https" if tls else "http"
    url_host = f"[{host}]" if ":" in host else host
    return read_settings().public_url or f"{scheme}://{url_host}:{port}{base}"


def resolve_external_host(host: str) -> str:
    """Return `host` or, for a wildcard, the IPv4 address of the interface that has received the most bytes.

    The other interfaces are usually bridges and tunnels.
    """
    if host not in _WILDCARD_HOSTS:
        return host
    traffic = psutil.net_io_counters(pernic=True)
    bytes_by_address = {
        address.address: traffic[interface].bytes_recv if interface in traffic else 0
        for interface, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if address.family == socket.AF_INET and _is_routable(address.address)
    }
    return max(bytes_by_address, key=bytes_by_address.__getitem__, default="127.0.0.1")


def _is_routable(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    return not (ip.is_loopback or ip.is_link_local)


def list_allowed_hosts(host: str) -> list[str]:
    """Return the Host header values to accept. Any other value could come from a DNS rebinding attack."""
    names = [*LOOPBACK_HOSTS, host, urlsplit(read_settings().public_url or "").hostname]
    if host not in LOOPBACK_HOSTS:
        names += [socket.gethostname(), f"{socket.gethostname()}.local"]
        names += [
            address.address
            for addresses in psutil.net_if_addrs().values()
            for address in addresses
            if address.family in (socket.AF_INET, socket.AF_INET6)
        ]
    return list(dict.fromkeys(filter(None, names)))


def is_loopback_url(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK_HOSTS


def save_server_url(url: str) -> None:
    """Save the server's `url` for `earmark sign-in` to read."""
    read_settings().home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (read_settings().home / "address").write_text(url, encoding="utf-8")


def load_server_url() -> str:
    file = read_settings().home / "address"
    return file.read_text(encoding="utf-8") if file.exists() else build_base_url("127.0.0.1", 8501)
