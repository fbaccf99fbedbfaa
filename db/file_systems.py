"""Detection of network file systems."""

from pathlib import Path

import psutil

_NETWORK_TYPES = {
    "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "gpfs", "lustre", "nfs", "nfs4", "smb3", "smbfs", "webdav",
    "fuse.ceph-fuse", "fuse.gcsfuse", "fuse.glusterfs", "fuse.gvfsd-fuse", "fuse.rclone", "fuse.s3fs", "fuse.sshfs",
}  # fmt: skip


def is_on_network(path: Path) -> bool:
    path = path.resolve()
    # Windows lists only the shares that have a drive letter.
    if path.drive.startswith("\\\\"):
        return True
    parent_mounts = [
        mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)
    ]
    # Of two mounts on one directory, the later hides the earlier.
    innermost = sorted(parent_mounts, key=lambda mount: len(mount.mountpoint))[-1:]
    return any(mount.fstype in _NETWORK_TYPES or "remote" in mount.opts.split(",") for mount in innermost)
