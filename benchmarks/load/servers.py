"""Two servers share one PostgreSQL database while 100 simulated listeners vote and both servers retrain."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import requests

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from harness.crowds import SimulatedListener
from harness.postgres import PostgresServer
from harness.server import Server
from harness.stores import add_studio_corpus
from harness.voting import Voter, audit_votes
from harness.waiting import wait_until
from ser.crowd.design import Design
from ser.workflows.models import versions
from ser.workflows.retraining import schedule
from ser.workflows.studies import manage

_LISTENER_COUNT = 100
_VOTES_PER_LISTENER = 50
_TAKE_COUNT = 23
_SCHEDULER_TIMEOUT_S = 120


def run(shared: Path) -> Iterator[Figure]:
    with use_temporary_home() as home, PostgresServer(durable=True) as postgres, postgres.database() as url:
        os.environ["EARMARK_DATABASE_URL"] = url
        design = Design(
            "Two servers", votes_wanted=5, clips_per_listener=_VOTES_PER_LISTENER, stopping="fixed"
        )
        study = manage.create_study(design, add_studio_corpus(speakers=12, takes=_TAKE_COUNT))
        manage.set_state(study.slug, "open")
        voters = [Voter(SimulatedListener.join(study)) for _ in range(_LISTENER_COUNT)]
        # Each server has a separate data directory, as on two machines.
        with (
            Server(home) as first_server,
            Server(home.with_name("other")) as second_server,
            ThreadPoolExecutor(_LISTENER_COUNT + 2) as threads,
        ):
            urls = [first_server.url, second_server.url]
            start = time.perf_counter()
            schedule.set_schedule(schedule.Schedule(True, 24, 100))
            # An admin on each server also asks for a retraining, at the same moment.
            retrain_futures = [threads.submit(schedule.retrain_in_subprocess) for _ in urls]
            list(threads.map(lambda voter: voter.vote(urls), voters))
            elapsed_s = time.perf_counter() - start
            rejected_count = sum("Another retraining" in future.result() for future in retrain_futures)
            deadline = time.perf_counter() + _SCHEDULER_TIMEOUT_S
            while schedule.get_retraining_status().due and time.perf_counter() < deadline:
                time.sleep(0.5)
            # A request may have been turned away for the scheduler's run, which can still be going on.
            wait_until(lambda: len(versions.list_versions()) > 1, timeout_s=300)
            *trained, pretrained = versions.list_versions()
            stale = _count_stale_responses(
                urls, [version.name for version in (trained[0], pretrained, trained[-1])]
            )
            errors = sum(
                server.log.read_text().count("Traceback") for server in (first_server, second_server)
            )
        violations = audit_votes(study, voters)

    runs = sorted((version.details["started_at"], version.created_at.timestamp()) for version in trained)
    violations["failed requests, and errors in the logs"] = errors + sum(voter.failures for voter in voters)
    violations["retrainings that overlapped"] = sum(
        later[0] < earlier[1] for earlier, later in pairwise(runs)
    )
    violations["answers from a version no longer in use"] = stale
    vote_count = sum(len(voter.acknowledged) for voter in voters)
    yield Figure(
        "two servers, one PostgreSQL, 100 listeners: votes acknowledged",
        vote_count,
        floor=_LISTENER_COUNT * _VOTES_PER_LISTENER,
    )
    yield Figure("  votes a second", vote_count / elapsed_s)
    yield Figure("  retrainings", len(runs), floor=2)
    yield Figure("  retrainings turned away while another ran", rejected_count, floor=1)
    for name, count in violations.items():
        yield Figure(f"  {name}", count, floor=0, lower_is_better=True)


def _count_stale_responses(urls: list[str], names: list[str]) -> int:
    stale = 0
    for name in names:
        versions.activate_version(name)
        stale += sum(requests.get(f"{url}/api/health", timeout=60).json()["model"] != name for url in urls)
    return stale
