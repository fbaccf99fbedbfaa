from types import SimpleNamespace

import psutil
import pytest

from db.file_systems import is_on_network
from ser.workflows.store.transactions import get_database


@pytest.fixture
def mount(monkeypatch):
    """Provide `mount(directory, file_system_type)`, which adds a mount to those that psutil reports."""
    mounts = psutil.disk_partitions(all=True)
    # Without `all`, psutil leaves out every file system that has no device.
    monkeypatch.setattr(psutil, "disk_partitions", lambda all=False: mounts if all else [])
    return lambda directory, file_system_type, options="rw": mounts.append(
        SimpleNamespace(mountpoint=str(directory), fstype=file_system_type, opts=options)
    )


@pytest.mark.parametrize("mount_arguments", [("nfs4",), ("smbfs",), ("fuse.sshfs",), ("NTFS", "rw,remote")])
def test_store_on_a_network_mount_is_rejected_before_any_write(mount_arguments, mount, earmark, home):
    mount(home.parent, *mount_arguments)
    result = earmark("tokens", "add", "script")
    assert result.returncode == 1
    assert not home.exists()
    assert f"{home} is on a network file system" in result.stderr


def test_is_on_network_uses_the_innermost_visible_mount(mount, tmp_path):
    mount(tmp_path / "share/disk", "ext4")
    mount(tmp_path / "share", "autofs")
    mount(tmp_path / "share", "nfs")
    (tmp_path / "link").symlink_to(tmp_path / "share")
    directories = ("share", "link", "share/disk", "shared")
    assert [is_on_network(tmp_path / name / "store") for name in directories] == [True, True, False, False]


def test_backup_and_restore_accept_a_network_mount(mount, earmark, tmp_path):
    (tmp_path / "share").mkdir()
    mount(tmp_path / "share", "nfs")
    get_database()
    assert earmark("backup", tmp_path / "share/backup").returncode == 0
    assert earmark("restore", tmp_path / "share/backup").returncode == 0
