"""Prints the server's address and sign-in instructions at startup."""

import subprocess
import sys
import threading

import segno

from ser.runtime.settings import read_settings
from ser.web.address import LOOPBACK_HOSTS, save_server_url
from ser.workflows.access.credentials import create_sign_in_link
from ser.workflows.store.transactions import DiskFullError


def announce_server(host: str, url: str) -> None:
    """Print `url`, with a sign-in link if `host` is loopback and a QR code otherwise.

    The two never appear together, because a terminal with a QR code is shown to a room.
    """
    is_private = host in LOOPBACK_HOSTS
    _issue_sign_in_link(url, print_link=is_private)
    print(f"\nEarmark is running at {url}")
    if not is_private:
        segno.make(url, micro=False).terminal(compact=sys.stdout.encoding == "utf-8")
    print("Press Ctrl+C to stop.\n", flush=True)


def _issue_sign_in_link(url: str, *, print_link: bool) -> None:
    try:
        link = create_sign_in_link(url)
        save_server_url(url)
    # On a full disk the pages still work, and an admin who is signed in can free space.
    except (DiskFullError, OSError) as error:
        print(f"\nNo sign-in link can be made. {error}")
        return
    if print_link:
        print(f"\nSign in as the admin, and show this link to nobody: {link}")
    else:
        print("\nTo sign in as the admin, run `earmark sign-in` in another terminal on this machine.")
    if read_settings().open_browser:
        threading.Thread(target=_open_browser, args=[link], daemon=True).start()


def _open_browser(link: str) -> None:
    """Open `link` from a process without a terminal: launchers such as xdg-open print a URL that they fail to open."""
    subprocess.run(
        [sys.executable, "-I", "-m", "webbrowser", link],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=False,
    )
