"""Time two classifiers through the page's queue, in a separate process so that the worker exits with it."""

import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.clock import measure_seconds
from ser.experiments.recipe import Recipe
from ser.workflows.experiments import runs, worker


def _run_queued_experiment(corpus_directory: Path, classifier: str) -> None:
    [run_id] = runs.submit_runs(
        [Recipe(folders=(str(corpus_directory),), classifier=classifier)], runs.ADMIN_VIEWER
    )
    worker.ensure_worker()
    while not (run := runs.find_run(run_id, runs.ADMIN_VIEWER)) or not run.finished:
        time.sleep(0.05)
    assert run.summary, run.message


if __name__ == "__main__":
    print(
        *(
            measure_seconds(partial(_run_queued_experiment, Path(sys.argv[1]), name))
            for name in ("svm", "logistic")
        )
    )
