"""Saved cases: how often a recording is found, and how the time of each search grows with the store."""

import csv
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import recordings, scaling
from benchmarks.cases.stores import add_filler_cases, make_filler_source, prepare_robocall, use_store
from benchmarks.report import Figure
from harness.postgres import PostgresServer
from ser.workflows.cases.storage import count_cases, save_case

SMALL_CASE_COUNT = 1000
LARGE_CASE_COUNT = 10_000


def run(shared: Path) -> Iterator[Figure]:
    with (shared / "robocalls/calls.csv").open(encoding="utf-8") as file:
        transcripts = {shared / "robocalls" / row["file"]: row["transcript"] for row in csv.DictReader(file)}
    # The fingerprint's settings were chosen with the even-numbered calls saved.
    saved_files = sorted(transcripts)[1::2]
    calls = [prepare_robocall(path, transcripts[path]) for path in saved_files]
    filler_source = make_filler_source(calls, list(transcripts.values()))

    with TemporaryDirectory() as directory, PostgresServer() as server:
        with server.database() as small_url, server.database() as large_url:
            urls_by_database = {
                "SQLite": [f"sqlite:///{directory}/{name}.sqlite" for name in ("small", "large")],
                "PostgreSQL": [small_url, large_url],
            }
            for database, urls in urls_by_database.items():
                for url, case_count in zip(urls, (SMALL_CASE_COUNT, LARGE_CASE_COUNT), strict=True):
                    with use_store(url):
                        for call in calls:
                            save_case([call], "A real call")
                        add_filler_cases(filler_source, case_count - count_cases())
                yield from scaling.measure_growth(database, urls, calls, server.process.pid)
        with use_store(urls_by_database["SQLite"][1]):
            yield from recordings.measure_saved_calls(shared, calls)
            yield from recordings.measure_unsaved_recordings(shared, saved_files, transcripts)
    yield from recordings.measure_short_clips(shared)
