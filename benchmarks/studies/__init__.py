"""Listening studies: agreement, stopping rules and spammers on CREMA-D's votes, server load and latency."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Figure
from benchmarks.studies import aggregation, false_flags, latency, load, scales, spammers, stopping
from benchmarks.studies.crowd import read_panels


def run(shared: Path) -> Iterator[Figure]:
    panels = read_panels(shared)
    yield from aggregation.run(panels)
    yield from stopping.run(panels.drop_ties(), shared)
    yield from spammers.run(panels.drop_ties())
    yield from scales.run()
    yield from false_flags.run()
    yield from load.run()
    yield from latency.run()
