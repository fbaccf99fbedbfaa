"""Diarization and suspect span detection in real conversations and spliced calls."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.calls import conversations, length, speakers, suspect_spans
from benchmarks.report import Figure


def run(shared: Path) -> Iterator[Figure]:
    for part in (conversations, speakers, suspect_spans, length):
        yield from part.run(shared)
