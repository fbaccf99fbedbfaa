"""Builds and runs images with Buildah, which needs root but no container engine and no image registry."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from harness.waiting import wait_until

CA_BUNDLE_PATH = "/etc/ssl/certs/ca-certificates.crt"
_BASE_IMAGE = "localhost/python"
# These settings are the test's, so they belong to its base image and not to the Dockerfile.
_BASE_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin",
    "SSL_CERT_FILE": CA_BUNDLE_PATH,
    "PIP_CERT": CA_BUNDLE_PATH,
    "PIP_DEFAULT_TIMEOUT": "300",
    "UV_HTTP_TIMEOUT": "300",
    "HF_HUB_DOWNLOAD_TIMEOUT": "300",
}


def run_command(*command, **options):
    """Return the output of `command`. If it fails, the error's message holds the end of that output."""
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    if result.returncode:
        raise ChildProcessError(
            f"{command} exited with {result.returncode}:\n{result.stdout[-3000:]}\n{result.stderr[-6000:]}"
        )
    return result.stdout


class Buildah:
    """Keeps its images and temporary files in `directory`, so that deleting it frees everything."""

    def __init__(self, directory):
        self._directory = directory
        self.command = ["buildah", "--root", directory / "images", "--runroot", directory / "run"]
        self.command += ["--storage-driver", "vfs"]
        self.env = os.environ | {"BUILDAH_ISOLATION": "chroot", "BUILDAH_FORMAT": "docker"}
        self.env["TMPDIR"] = str(directory)

    def __call__(self, *arguments):
        return run_command(*self.command, *arguments, env=self.env)

    def build_base_image(self):
        """Return a stand-in for python:slim: a minimal Debian 13, with conda-forge's Python in /usr/local."""
        container = self("from", "scratch").strip()
        root = Path(self("mount", container).strip())
        # In a mount namespace, a killed debootstrap leaves nothing mounted.
        run_command(
            *("unshare", "--mount", "debootstrap", "--variant=minbase", "--include=ca-certificates,netbase"),
            *("trixie", root),
        )
        shutil.rmtree(root / "usr/local")
        run_command(
            *("micromamba", "create", "--yes", "--always-copy", "--no-pyc"),
            *("--prefix", root / "usr/local", "--relocate-prefix", "/usr/local"),
            *("--override-channels", "--channel", "conda-forge"),
            *(f"python-gil={sys.version_info.major}.{sys.version_info.minor}", "pip"),
        )
        self("config", *(f"--env={name}={value}" for name, value in _BASE_ENVIRONMENT.items()), container)
        self("commit", "--rm", container, _BASE_IMAGE)
        return _BASE_IMAGE

    def build_image(self, tag, context_directory, build_arguments):
        """Build with this machine's certificate authorities, which are mounted and so stay out of the image."""
        self(
            *("build", "--pull-never", "--tag", tag),
            *(f"--build-arg={name}={value}" for name, value in build_arguments.items()),
            f"--volume={ssl.get_default_verify_paths().cafile or CA_BUNDLE_PATH}:{CA_BUNDLE_PATH}:ro",
            context_directory,
        )

    @contextmanager
    def create_container(self, image, volume_directory, environment):
        name = self("from", "--pull-never", image).strip()
        try:
            yield Container(self, name, image, volume_directory, environment)
        finally:
            self("rm", name)


class Container:
    """Shares the caller's network, and has `volume_directory` as its image's one volume."""

    def __init__(self, buildah, name, image, volume_directory, environment):
        self.config = json.loads(buildah("inspect", "--type", "image", image))["Docker"]["config"]
        [volume] = self.config["Volumes"]
        # Buildah's anonymous volume would take precedence over `volume_directory`.
        buildah("config", f"--volume={volume}-", name)
        root = Path(buildah("mount", name).strip())
        if not volume_directory.exists():
            # Docker gives a new volume the owner and the mode of the image's directory.
            run_command("cp", "--archive", root / volume.lstrip("/"), volume_directory)
        self._env = buildah.env
        self._log_path = volume_directory.with_name(f"{name}.log")
        self._run_command = [*buildah.command, "run", f"--volume={volume_directory}:{volume}"]
        self._run_command += [*(f"--env={key}={value}" for key, value in environment.items()), name, "--"]

    def run(self, *command):
        return run_command(*self._run_command, *command, env=self._env)

    def check_health(self):
        """Raise `ChildProcessError` if the image's health check fails."""
        self.run(*self.config["Healthcheck"]["Test"][1:])

    def read_log(self):
        return self._log_path.read_text()

    @contextmanager
    def serve(self):
        """Run the image's command inside the block, then stop it with SIGTERM as Docker does."""
        with self._log_path.open("w") as log:
            process = psutil.Popen(
                [*self._run_command, *self.config["Cmd"]],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
            )
        try:
            wait_until(
                lambda: "Press Ctrl+C" in self.read_log() or process.poll() is not None,
                timeout_s=300,
                describe_failure=self.read_log,
            )
            assert process.poll() is None, self.read_log()
            server = next(child for child in process.children(recursive=True) if "serve" in child.cmdline())
            yield
            server.terminate()
            process.wait(120)
            assert "Traceback" not in self.read_log(), self.read_log()
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()


@contextmanager
def enter_empty_network():
    """Move this thread, and the processes that it starts, to a new network namespace that has only loopback."""
    with open("/proc/thread-self/ns/net") as original_namespace:
        os.unshare(os.CLONE_NEWNET)
        try:
            run_command("ip", "link", "set", "lo", "up")
            yield
        finally:
            os.setns(original_namespace, os.CLONE_NEWNET)
