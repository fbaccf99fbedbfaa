"""Temporary stores, so that a benchmark never modifies the user's store."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch


@contextmanager
def use_temporary_home() -> Iterator[Path]:
    """Make workflows and new processes use an empty SQLite store within the context."""
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory) / "home"
        with patch.dict(os.environ, EARMARK_HOME=str(home), EARMARK_DATABASE_URL="", EARMARK_PUBLIC_URL=""):
            yield home
