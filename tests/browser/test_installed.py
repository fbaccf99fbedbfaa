"""Test Earmark installed from wheels only, outside the checkout. `make test-install` runs these tests."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from playwright.sync_api import expect

from harness.actions import upload_files, wait_for_rerun
from harness.server import DESKTOP, Server
from ser import examples

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[2]
PYPROJECT_PATH = ROOT / "pyproject.toml"
# ONNX Runtime's wheels need macOS 14, and it has none for Intel Macs.
PLATFORMS = (
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
WHEELS_ONLY = ("--only-binary", ":all:", "--prerelease", "disallow")


def run_command(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def run_uv(*arguments, **options):
    return run_command(sys.executable, "-m", "uv", "--no-python-downloads", *arguments, **options)


@dataclass(frozen=True)
class Installation:
    directory: Path

    @property
    def command(self):
        return self.directory / "venv/bin/earmark"

    @property
    def env(self):
        """Return variables that select an empty cache, so that the installed libraries fetch and build the encoder."""
        return {"XDG_CACHE_HOME": str(self.directory / "cache"), "EARMARK_ENCODER": "", "PYTHONPATH": ""}

    def __call__(self, *arguments, **options):
        return run_command(self.command, *arguments, cwd=self.directory, env=os.environ | self.env, **options)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_uv("build", "--wheel", "--python", sys.executable, "--out-dir", directory, ROOT)
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module", params=["highest", "lowest-direct"])
def installation(request, wheel, tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    run_uv("venv", "--python", sys.executable, directory / "venv")
    # Passing pyproject.toml makes its dependencies direct, so `lowest-direct` applies to them.
    install_arguments = [wheel, "--requirements", PYPROJECT_PATH, "--resolution", request.param]
    run_uv("pip", "install", "--python", directory / "venv", *WHEELS_ONLY, *install_arguments)
    yield Installation(directory)
    shutil.rmtree(directory)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_dependency_has_a_wheel(platform):
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    assert "onnxruntime==" in run_uv(
        "pip", "compile", PYPROJECT_PATH, *WHEELS_ONLY, "--python-platform", platform, env=env
    )


def test_wheel_contains_no_node_modules(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert [name for name in archive.namelist() if "node_modules" in name] == []


def test_dependency_lower_bounds_resolve_together():
    resolution_options = ["--resolution", "lowest-direct", "--no-annotate", "--no-header"]
    pins = dict(
        line.split("==")
        for line in run_uv("pip", "compile", PYPROJECT_PATH, *WHEELS_ONLY, *resolution_options).split()
    )
    for requirement in map(Requirement, tomllib.loads(PYPROJECT_PATH.read_text())["project"]["dependencies"]):
        [bound] = (clause.version for clause in requirement.specifier if clause.operator == ">=")
        assert Version(pins[canonicalize_name(requirement.name)]) == Version(bound), requirement


def test_cli_analyzes_real_speech(installation):
    natural, shifted, longer = map(
        examples.get_example_path, (examples.NATURAL, examples.SHIFTED, examples.LONG)
    )
    results = map(json.loads, installation("analyze", natural, shifted, "--format", "json").splitlines())
    assert [voice["disguise"]["verdict"] == "shifted" for voice in results] == [False, True]
    assert json.loads(installation("compare", natural, longer, "--format", "json"))["verdict"] == "same"
    [features] = csv.DictReader(installation("features", natural).splitlines())
    assert len(features) > 50


def test_cli_imports_retrains_backs_up_and_restores(installation, corpus, tmp_path):
    assert "12 added" in installation("corpus", "add", corpus)
    installation("retrain")
    methods = ["-c", "svm", "-c", "gmm"]
    runs = installation("experiment", "tiny", *methods, "--folds", "2", "--format", "json")
    assert len(runs.splitlines()) == len(methods) // 2
    assert "Clips: 12." in installation("backup", tmp_path / "backup")
    assert "Clips: 12." in installation("restore", tmp_path / "backup", "--replace")


def test_app_returns_verdicts_and_renders_every_page(installation, browser, corpus, home):
    installation("corpus", "add", corpus)
    audio_path = examples.get_example_path(examples.NATURAL)
    command = [installation.command, "serve", "--no-browser", "--port"]
    with (
        Server(home, command=command, cwd=installation.directory, env=installation.env) as server,
        browser.new_page(**DESKTOP) as page,
    ):
        page.goto(server.sign_in_link)
        upload_files(page, audio_path)
        expect(page.get_by_text("Model version:")).to_be_visible()
        expect(page.get_by_text("Mel spectrogram (Hz)")).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(253, 252, 250)")
        for name in (
            "live",
            "compare",
            "explore",
            "listen",
            "studies",
            "review",
            "library",
            "models",
            "experiments",
        ):
            page.goto(f"{server.url}/{name}")
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            wait_for_rerun(page)
            expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page.get_by_text("needs hmmlearn")).to_have_count(1)

        components_directory = ROOT / "pages/components"
        for module_path in components_directory.rglob("*.mjs"):
            module_url = f"{server.url}/modules/{module_path.relative_to(components_directory).as_posix()}"
            assert requests.get(module_url, timeout=60).content == module_path.read_bytes()

        headers = {"Authorization": f"Bearer {installation('tokens', 'add', 'test').strip()}"}
        files = {"file": audio_path.read_bytes()}
        [voice] = requests.post(f"{server.url}/api/analyze", files=files, headers=headers, timeout=60).json()
        assert voice["speech_s"] > 1
    assert "Traceback" not in server.log.read_text()
