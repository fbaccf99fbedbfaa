import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster
from packaging.version import Version

from ser.runtime import cluster
from ser.runtime.version import get_version, read_source_version

PROJECT_ROOT = Path(__file__).parents[2]


def run_git(directory, *arguments, commit_date="2027-01-09T10:05:03+02:00"):
    environment = os.environ | {"GIT_COMMITTER_DATE": commit_date, "GIT_CONFIG_GLOBAL": os.devnull}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=directory, env=environment, text=True)


def run_get_version(source_root):
    script = "import runpy; print(runpy.run_path('ser/runtime/version.py')['get_version']())"
    return subprocess.check_output([sys.executable, "-c", script], cwd=source_root, text=True).strip()


@pytest.fixture
def repository(tmp_path):
    """A repository with the version module and two commits."""
    root = tmp_path / "repository"
    (root / "ser/runtime").mkdir(parents=True)
    for name in (".gitattributes", ".git_archival.txt", "ser/runtime/version.py"):
        shutil.copy(PROJECT_ROOT / name, root / name)
    run_git(root, "init")
    run_git(root, "add", ".")
    run_git(root, "commit", "--message", "First")
    run_git(root, "commit", "--allow-empty", "--message", "Second")
    return root


def test_version_is_normalized_utc_commit_time_and_hash(repository):
    expected = f"2027.1.9.80503+g{run_git(repository, 'rev-parse', 'HEAD')[:12]}"
    assert read_source_version(repository) == expected
    assert str(Version(expected)) == expected


def test_version_changes_with_each_commit_without_reinstalling(repository):
    previous_version = run_get_version(repository)
    run_git(repository, "commit", "--allow-empty", "--message", "In the same second")
    assert run_get_version(repository) != previous_version
    run_git(repository, "commit", "--allow-empty", "--message", "Later", commit_date="2027-01-10T00:00:00Z")
    assert Version(run_get_version(repository)) > Version(previous_version)


def test_shallow_clone_has_same_version(repository, tmp_path):
    run_git(tmp_path, "clone", "--depth=1", repository.as_uri(), "shallow")
    assert run_get_version(tmp_path / "shallow") == read_source_version(repository)


def test_archive_has_same_version_without_git(repository, tmp_path, monkeypatch):
    expected = read_source_version(repository)
    run_git(repository, "archive", "--output", tmp_path / "source.zip", "HEAD")
    shutil.unpack_archive(tmp_path / "source.zip", tmp_path / "source")
    monkeypatch.setenv("PATH", "")
    assert run_get_version(tmp_path / "source") == expected


def test_copy_ignores_enclosing_repository(repository):
    copy = shutil.copytree(repository, repository / "vendored", ignore=shutil.ignore_patterns(".git"))
    assert read_source_version(copy) is None


def test_installed_package_uses_metadata_inside_another_repository(repository):
    (repository / ".git_archival.txt").unlink()
    (repository / "earmark-7.dist-info").mkdir()
    (repository / "earmark-7.dist-info/METADATA").write_text("Name: earmark\nVersion: 7\n")
    assert run_get_version(repository) == "7"


def test_version_option_prints_version(earmark):
    result = earmark("--version")
    assert result.returncode == 0
    assert result.stdout == f"earmark {get_version()}\n"


def test_api_reports_version():
    from ser.web.api import api

    assert api.openapi()["info"]["version"] == get_version()


def test_run_file_of_another_version_reproduces(earmark, corpus, tmp_path):
    path = tmp_path / "run.json"
    earmark("experiment", corpus, "--folds", "2", "--save", path)
    content = json.loads(path.read_text())
    assert content["versions"]["earmark"] == get_version()
    content["versions"]["earmark"] = "0.1.0"
    path.write_text(json.dumps(content))
    assert "This reproduces the file's result." in earmark("experiment", "--from", path).stderr


@pytest.mark.slow
def test_cluster_rejects_worker_of_another_commit(repository, monkeypatch):
    client_version = read_source_version(repository)
    # The worker is a process of its own, so the patch below changes only the client's version.
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local_cluster:
        with cluster.connect_to_cluster(local_cluster.scheduler_address, abs) as connection:
            assert connection.submit(-3)() == 3
        monkeypatch.setattr(cluster, "get_version", lambda: client_version)
        with (
            pytest.raises(cluster.ClusterError) as error,
            cluster.connect_to_cluster(local_cluster.scheduler_address, abs) as connection,
        ):
            connection.submit(-3)()
    assert f"A worker has Earmark {get_version()}. Install {client_version} on each" in str(error.value)
