"""Earmark's version, derived from the git commit.

The build backend runs this file on its own, so it imports only the standard library.
"""

import re
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

_SOURCE_ROOT = Path(__file__).resolve().parents[2]
# `git archive` writes the commit into this file, as .gitattributes tells it to.
_ARCHIVAL_FILE_NAME = ".git_archival.txt"
_COMMIT_PATTERN = re.compile(r"(?P<timestamp>\d+) (?P<hash>[0-9a-f]{12})")


@cache
def get_version() -> str:
    """Return the version of the running code, such as "2027.1.9.125332+g0123456789ab".

    The source tree takes precedence, because `git pull` does not update an editable install's metadata.
    """
    return read_source_version() or metadata.version("earmark")


def read_source_version(source_root: Path = _SOURCE_ROOT) -> str | None:
    """Return the version of the clone or git archive at `source_root`, or None if it is neither.

    The version is the commit's UTC date and time, then its hash. Neither needs tags or history, so a shallow
    clone and an archive give the same version as a full clone.
    """
    archival_file = source_root / _ARCHIVAL_FILE_NAME
    # An installed wheel has no such file, and a repository around it belongs to another project.
    if not archival_file.is_file():
        return None
    commit = _COMMIT_PATTERN.match(
        _read_head_commit(source_root) or archival_file.read_text(encoding="utf-8")
    )
    if commit is None:
        return None
    time = datetime.fromtimestamp(int(commit["timestamp"]), UTC)
    # PEP 440's normal form has no leading zeros.
    return f"{time.year}.{time.month}.{time.day}.{int(time.strftime('%H%M%S'))}+g{commit['hash']}"


def _read_head_commit(source_root: Path) -> str:
    """Return HEAD's timestamp and hash, or "" if `source_root` has no .git or git is not installed."""
    command = [
        "git",
        f"--git-dir={source_root / '.git'}",
        "rev-list",
        "--timestamp",
        "--max-count=1",
        "HEAD",
        "--",
    ]
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout.decode()
    except OSError, subprocess.CalledProcessError:
        return ""
