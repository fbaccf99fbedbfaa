"""Starts work in a separate process, at a lower priority than the pages."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import ser

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def start_background_process(
    module: str, *arguments: str, niceness: int = 5, **options: Any
) -> subprocess.Popen[str]:
    """Start `python -m module` with one BLAS thread and reduced priority.

    The default `niceness` is moderate, because at the lowest priority a busy server would starve the process.
    """
    search_path = os.pathsep.join([str(Path(ser.__file__).parent.parent), *filter(None, sys.path)])
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=os.environ
        | _SINGLE_THREAD_ENVIRONMENT
        | {"PYTHONIOENCODING": "utf-8", "PYTHONPATH": search_path},
        encoding="utf-8",
        **options,
    )
    with suppress(psutil.Error):
        psutil.Process(process.pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", niceness))
    return process
