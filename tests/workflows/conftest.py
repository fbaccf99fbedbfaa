"""Fixtures for the files that a past release wrote. The test module names the release in `RELEASE_COMMIT`."""

import shutil

import pytest

from harness.stores import extract_release
from ser.workflows.recovery.backups import restore_backup


@pytest.fixture(scope="module")
def release_directory(request, tmp_path_factory):
    """Return the directory of the release's files. The module's tests share it, so none may write to it."""
    return extract_release(request.module.RELEASE_COMMIT, tmp_path_factory.mktemp("release"))


@pytest.fixture
def released_store(release_directory, home):
    """Make a copy of the release's SQLite file the test's store."""
    home.mkdir()
    shutil.copy(release_directory / "earmark.sqlite", home)


@pytest.fixture(params=["store", "backup", pytest.param("backup into PostgreSQL", marks=pytest.mark.slow)])
def each_released_store(request, release_directory, monkeypatch):
    """Run the test on the release's store, and on its backup restored into SQLite and into PostgreSQL."""
    if request.param == "store":
        request.getfixturevalue("released_store")
        return
    if request.param == "backup into PostgreSQL":
        monkeypatch.setenv("EARMARK_DATABASE_URL", request.getfixturevalue("postgres_url"))
    restore_backup(release_directory / "store.backup")
