"""Run topics at a tiny size, and exit with status 1 unless each yields figures that are all finite."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.__main__ import TOPICS
from benchmarks.tiny.check import check_topic
from benchmarks.tiny.data import write_data_directory

# About half of the work. A fixed division keeps each topic's caches the same from run to run.
_SECOND_PROCESS_TOPICS = {"speed", "live", "annotation", "experiments", "load", "interfaces"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tiny", description=__doc__)
    parser.add_argument("topics", nargs="*", choices=TOPICS, help="default: all")
    topics = parser.parse_args().topics or TOPICS
    # Idle BLAS threads would spin on the other process's core.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    has_failure = False
    create_executor = partial(ProcessPoolExecutor, 1, get_context("spawn"))
    with TemporaryDirectory() as name, create_executor() as first, create_executor() as second:
        write_data_directory(Path(name, "data"))
        futures = [
            (second if topic in _SECOND_PROCESS_TOPICS else first).submit(check_topic, Path(name), topic)
            for topic in topics
        ]
        for future in as_completed(futures):
            has_passed, report = future.result()
            print(report, flush=True)
            has_failure |= not has_passed
    sys.exit(has_failure)


if __name__ == "__main__":
    main()
