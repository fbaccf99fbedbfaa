"""Directories for copies of the store that are still being written, and cleanup after a killed process.

Such a directory may be on any disk, so a marker file in the data directory holds its path. The writing process
holds the marker's lock.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ser.runtime.settings import read_settings


@contextmanager
def make_partial_directory(sibling: Path) -> Iterator[Path]:
    """Yield a private directory next to `sibling`, deleted at the end of the block or else at the next start."""
    remove_abandoned_copies()
    marker = read_settings().home / f"{secrets.token_hex(8)}.partial-copy"
    directory = sibling.parent.absolute() / f"{sibling.name}{_make_suffix(marker)}"
    with ExitStack() as cleanup:
        # A backup to another disk matters most when the store's own is full.
        with suppress(OSError):
            marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            cleanup.callback(_remove_marker, marker)
            cleanup.enter_context(_make_lock(marker))
            with marker.open("wb") as file:
                file.write(os.fsencode(directory))
                file.flush()
                os.fsync(file.fileno())
        directory.mkdir(mode=0o700)
        cleanup.callback(shutil.rmtree, directory)
        yield directory


def remove_abandoned_copies() -> bool:
    """Remove each partial directory whose process has ended, and return whether there was one."""
    removed = False
    for marker in read_settings().home.glob("*.partial-copy"):
        # The marker stays if it is locked, or if its directory is unreachable, as on an unplugged disk.
        with suppress(OSError):
            with _make_lock(marker):
                directory = Path(os.fsdecode(marker.read_bytes()))
                # A truncated marker names some other directory.
                if not directory.name.endswith(_make_suffix(marker)):
                    continue
                shutil.rmtree(directory)
                removed = True
            _remove_marker(marker)
    return removed


def _make_suffix(marker: Path) -> str:
    return f".partial-{marker.stem}"


def _make_lock(marker: Path) -> FileLock:
    return FileLock(f"{marker}.lock", timeout=0)


def _remove_marker(marker: Path) -> None:
    with suppress(OSError):
        Path(f"{marker}.lock").unlink(missing_ok=True)
        marker.unlink()
