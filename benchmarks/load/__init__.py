"""Server load, multiple servers, and robustness to killed processes and corrupt files."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.load import api, kills, mutations, servers, visitors
from benchmarks.report import Figure


def run(shared: Path) -> Iterator[Figure]:
    for part in (visitors, api, servers, kills, mutations):
        yield from part.run(shared)
