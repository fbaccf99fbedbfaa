"""A terminal that shows a QR code shows no admin secret."""

import re
import sys
import threading

import pytest

from ser.web.announcement import announce_server
from ser.workflows.access import credentials

QR_CODE = re.compile("[▀▄█]{7}")


def is_valid_link(text):
    return credentials.is_admin(credentials.sign_in(re.search(r"/sign-in\?token=(\w+)", text)[1]))


@pytest.mark.parametrize("url", ["http://127.0.0.1:8501", "https://lab.example/earmark"])
def test_announce_server_on_loopback_prints_a_link_and_no_qr_code(capsys, url):
    announce_server("127.0.0.1", url)
    output = capsys.readouterr().out
    assert f"{url}/sign-in" in output
    assert is_valid_link(output)
    assert not QR_CODE.search(output)


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in browser is a shell command.")
def test_announce_server_on_the_network_gives_the_link_only_to_the_browser(capfd, monkeypatch, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" | tee "{tmp_path}/opened"\necho "$1" >&2\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", f"{browser} %s")
    monkeypatch.setenv("EARMARK_OPEN_BROWSER", "1")
    threads_before = set(threading.enumerate())
    announce_server("0.0.0.0", "https://lab.example:8501")
    for thread in set(threading.enumerate()) - threads_before:
        thread.join(30)
    output = "".join(capfd.readouterr())
    assert QR_CODE.search(output)
    assert "token" not in output
    assert "earmark sign-in" in output
    assert is_valid_link((tmp_path / "opened").read_text())
