"""Time of feature extraction and an SVM on EmoDB with an empty cache, and then of a second classifier."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from benchmarks.timing import time_python


def run(shared: Path) -> Iterator[Figure]:
    corpus_directory = shared.resolve() / "corpora" / "emodb"
    time_experiment = partial(
        time_python, "-m", "ser", "experiment", corpus_directory, "--format", "json", "--classifier"
    )
    time_python(
        "-c", "import benchmarks.opensmile_peer, ser.cli, ser.workflows.experiments.worker, alembic.command"
    )
    peer_s, peer_output = time_python("-m", "benchmarks.opensmile_peer", corpus_directory)
    with use_temporary_home():
        first_s, first = time_experiment("svm")
        second_s, second = time_experiment("logistic")
    first = json.loads(first)
    second = json.loads(second)
    yield Figure("EmoDB, features + SVM by speaker, UA", first["ua"]["value"], "%", peer=float(peer_output))
    yield Figure("the whole command, from an empty cache", first_s, "s", peer=peer_s)
    yield Figure("faster than openSMILE + scikit-learn", peer_s / first_s, "×", floor=1, target=2)
    yield Figure("a second classifier, the whole command with Python's start", second_s, "s")
    first_s, second_s = (result["features_s"] + result["fitting_s"] for result in (first, second))
    yield Figure("a second classifier, the run's own time", second_s, "s")
    yield Figure("faster than the first run", first_s / second_s, "×", floor=10)
    with use_temporary_home():
        first_s, second_s = map(
            float, time_python("-m", "benchmarks.experiments.queued", corpus_directory)[1].split()
        )
    yield Figure("through the page's queue, on one core, from an empty cache", first_s, "s")
    yield Figure("a second classifier through the queue", second_s, "s")
    yield Figure("faster than the first run", first_s / second_s, "×", floor=10)
