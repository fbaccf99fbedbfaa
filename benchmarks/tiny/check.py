"""Runs one topic in this process, with the tiny sizes and the substitutes."""

import faulthandler
import io
import math
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path

from benchmarks.studies.scratch import use_temporary_home
from benchmarks.tiny import sizes, substitutes

_TOPIC_TIMEOUT_S = 900


def check_topic(directory: Path, topic: str) -> tuple[bool, str]:
    """Return whether `topic` passed, and a line on it. After a failure, all that the topic printed follows."""
    substitutes.install_substitutes(directory)
    start_s = time.perf_counter()
    output = io.StringIO()
    faulthandler.dump_traceback_later(_TOPIC_TIMEOUT_S, exit=True)
    try:
        with redirect_stdout(output), redirect_stderr(output), use_temporary_home():
            module = import_module(f"benchmarks.{topic}")
            with sizes.use_tiny_sizes(), substitutes.use_topic_substitutes(topic):
                figures = list(module.run(directory / "data"))
    except Exception, SystemExit:
        return False, f"{topic}: FAILED\n{output.getvalue()}{traceback.format_exc()}"
    finally:
        faulthandler.cancel_dump_traceback_later()
    invalid_figures = [str(figure) for figure in figures if not math.isfinite(figure.value)]
    if invalid_figures or not figures:
        return False, "\n".join(
            [f"{topic}: FAILED, with {len(figures)} figures. Not finite:", *invalid_figures]
        )
    return True, f"{topic}: {len(figures)} figures in {time.perf_counter() - start_s:.0f} s"
