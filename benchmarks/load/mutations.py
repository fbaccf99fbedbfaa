"""Check that each reader returns a result or an error for mutated files, and never crashes or hangs."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import Figure
from harness.mutations import fuzz_reader

_CASE_COUNTS = {"audio": 1500, "csv": 3000, "zip": 12_000, "model": 300, "backup": 60}


def run(shared: Path) -> Iterator[Figure]:
    for reader, count in _CASE_COUNTS.items():
        outcomes, crashes = fuzz_reader(reader, count)
        for seed, error_output in crashes.items():
            print(f"python -m harness.mutations {reader} {seed} {seed + 1}\n{error_output}", file=sys.stderr)
        name = f"{count:,} damaged {reader} files ({outcomes['read']:,} read): crashes and hangs"
        yield Figure(name, len(crashes), floor=0, lower_is_better=True)
