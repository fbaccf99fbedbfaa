"""The papers' methods and claims under one protocol, and experiment speed. Tables are printed as Markdown."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.experiments import claims, speed, table, words
from benchmarks.experiments.cells import use_experiment_store
from benchmarks.report import Figure


def run(shared: Path) -> Iterator[Figure]:
    with use_experiment_store():
        yield from table.run(shared)
        claims.run(shared)
        yield from words.run(shared)
    yield from speed.run(shared)
