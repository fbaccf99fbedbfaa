"""A real Earmark server and a real Chromium, for tests and benchmarks."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from harness.waiting import wait_until

# The headless shell creates no window per page, which saves a quarter of the CPU time.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
PHONE["user_agent"] = "Mozilla/5.0 (Linux; Android 14) Chrome/150.0 Mobile Safari/537.36"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """A context manager that runs `earmark serve` on loopback, with its store in `home`.

    `module` is run in place of `ser`. `command` replaces the whole command line, except for the port number.
    """

    def __init__(
        self, home, *, module="ser", command=None, cwd=None, env=None, options=(), ready=r"Press Ctrl\+C"
    ):
        self.home = Path(home)
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.home.with_name(f"server-{self.port}.log")
        command = command or [sys.executable, "-m", module, "serve", "--no-browser", *options, "--port"]
        self._command = [*command, str(self.port)]
        self._cwd = cwd
        self._ready_pattern = ready
        self._env = os.environ | {"EARMARK_HOME": str(home)} | (env or {})

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._cwd, env=self._env, stdout=log, stderr=log
            )

        def is_ready():
            if self.process.poll() is not None:
                raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")
            return re.search(self._ready_pattern, self.log.read_text())

        try:
            # The first start on a machine fetches the encoder.
            wait_until(is_ready, timeout_s=600, interval_s=0.05, describe_failure=self.log.read_text)
        except BaseException:
            self.kill()
            raise

    @property
    def sign_in_link(self):
        """The sign-in link from the log. Only a server on loopback prints one."""
        return re.search(r"http\S+token=\w+", self.log.read_text())[0]

    def kill(self):
        self.process.kill()
        self.process.wait()


def launch_chromium(playwright, executable, *, microphone=None, extra_flags=()):
    """Launch Chromium. `microphone` is a WAV file that loops as the fake audio input."""
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        *extra_flags,
    ]
    if microphone:
        flags += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        flags += [f"--use-file-for-fake-audio-capture={microphone}"]
    return playwright.chromium.launch(executable_path=executable, args=flags)
