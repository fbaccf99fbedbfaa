"""Tests for settings, addresses, certificates, `earmark serve` and the sign-in commands."""

import os
import re
import socket
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import psutil
import pytest

from ser.errors import EarmarkError
from ser.runtime.settings import VARIABLES, read_settings
from ser.web import tls
from ser.web.address import build_base_url, list_allowed_hosts, save_server_url
from ser.workflows.access import credentials


def test_docs_list_every_setting_with_its_default():
    docs = (Path(__file__).parents[2] / "docs/deploying.md").read_text("utf-8")
    documented_defaults = dict(re.findall(r"^\| `(EARMARK_\w+)` \| (.+?) \|", docs, re.MULTILINE))
    assert documented_defaults.keys() == VARIABLES.keys()
    constant_defaults = {
        name: str(field.default) for name, field in VARIABLES.items() if "_MB" in name or "VISITOR" in name
    }
    assert constant_defaults.items() <= documented_defaults.items()


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("JOBS", "0"),
        ("VISITOR_MINUTES", "2.5"),
        ("PUBLIC_URL", "lab.example"),
        ("PUBLIC_URL", "https://a/?b"),
    ],
)
def test_settings_error_names_invalid_variable(monkeypatch, variable, text):
    monkeypatch.setenv(f"EARMARK_{variable}", text)
    with pytest.raises(EarmarkError, match=f"EARMARK_{variable} is .* Set it to"):
        read_settings()


def test_public_url_sets_base_url_and_allowed_hosts(monkeypatch):
    assert list_allowed_hosts("127.0.0.1") == ["localhost", "127.0.0.1", "::1"]
    assert build_base_url("::1", 80) == "http://[::1]:80"
    monkeypatch.setenv("EARMARK_PUBLIC_URL", "https://lab.example/earmark/")
    assert build_base_url("127.0.0.1", 8501) == "https://lab.example/earmark"
    assert "lab.example" in list_allowed_hosts("127.0.0.1")


def test_base_url_uses_busiest_interface_for_wildcard_host(monkeypatch):
    interfaces = {"lo": ("127.0.0.1", 900), "bridge": ("172.17.0.1", 1), "wifi": ("192.168.1.20", 50)}
    addresses = {
        name: [SimpleNamespace(family=socket.AF_INET, address=ip)] for name, (ip, _) in interfaces.items()
    }
    traffic = {name: SimpleNamespace(bytes_recv=size) for name, (_, size) in interfaces.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_io_counters", lambda pernic: traffic)
    assert build_base_url("0.0.0.0", 8501, tls=True) == "https://192.168.1.20:8501"


def test_self_signed_certificate_is_private_and_reused_until_renewal():
    file = tls.ensure_self_signed_certificate("lab.example")
    original_fingerprint = tls.compute_certificate_fingerprint(file)
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
    assert (
        tls.compute_certificate_fingerprint(tls.ensure_self_signed_certificate("lab.example"))
        == original_fingerprint
    )
    os.utime(file, (0, 0))
    assert (
        tls.compute_certificate_fingerprint(tls.ensure_self_signed_certificate("lab.example"))
        != original_fingerprint
    )


@pytest.fixture
def serve(earmark, monkeypatch):
    """Return a function that runs `earmark serve` and returns its stderr, or else Streamlit's command line."""
    command_lines = []
    monkeypatch.setenv("EARMARK_OPEN_BROWSER", "")
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: command_lines.append(" ".join(sys.argv)))
    return lambda *options: earmark("serve", *options).stderr or command_lines.pop()


def test_serve_enables_tls_on_network_and_accepts_custom_certificate(serve):
    certificate = tls.ensure_self_signed_certificate("lab.example")
    assert "ssl" not in serve() + serve("--host", "0.0.0.0", "--no-tls")
    assert "sslCertFile" in serve("--host", "0.0.0.0")
    assert f"sslCertFile={certificate} --server.sslKeyFile={certificate}" in serve("--cert", certificate)
    assert "cannot be used with the key" in serve(
        "--cert", certificate, "--key", tls.ensure_self_signed_certificate("other.example")
    )
    assert "No such file" in serve("--cert", "missing.pem")
    assert "--key needs --cert" in serve("--key", certificate)


def test_serve_reports_unbindable_host(serve):
    with patch("socket.create_server", side_effect=OSError):
        assert "cannot listen on elsewhere" in serve("--host", "elsewhere")


def test_sign_in_links_to_running_server_and_sign_out_revokes_sessions_and_links(earmark):
    save_server_url("https://192.168.1.20:9000")
    address, _, link_token = earmark("sign-in").stdout.strip().partition("/sign-in?token=")
    session = credentials.sign_in(link_token)
    api_token = credentials.add_api_token("lab", 60)
    assert address == "https://192.168.1.20:9000"
    assert credentials.is_admin(session) is True
    earmark("sign-out")
    assert credentials.is_admin(session) is False
    assert credentials.sign_in(link_token) is None
    assert credentials.is_api_token(api_token) is True
