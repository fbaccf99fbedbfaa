"""50 simulated listeners in 5 processes vote as fast as they can, through two servers on one SQLite file."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from harness.crowds import SimulatedListener, open_study
from harness.server import Server
from harness.voting import Voter, audit_votes

_PROCESS_COUNT = 5
_LISTENER_COUNT = 50
_VOTES_PER_LISTENER = 200
_CLIP_COUNT = 2100
_VOTES_PER_CLIP = 5


def run() -> Iterator[Figure]:
    with use_temporary_home() as home:
        study = open_study(
            _CLIP_COUNT,
            votes_wanted=_VOTES_PER_CLIP,
            clips_per_listener=_VOTES_PER_LISTENER,
            stopping="fixed",
        )
        crowd = [Voter(SimulatedListener.join(study)) for _ in range(_LISTENER_COUNT)]
        with (
            Server(home) as first_server,
            Server(home) as second_server,
            ProcessPoolExecutor(_PROCESS_COUNT, get_context("spawn")) as pool,
        ):
            start = time.perf_counter()
            groups = [crowd[index::_PROCESS_COUNT] for index in range(_PROCESS_COUNT)]
            voters = list(
                chain(*pool.map(partial(_vote_concurrently, [first_server.url, second_server.url]), groups))
            )
            elapsed_s = time.perf_counter() - start
            lock_error_count = sum(
                server.log.read_text().count("database is locked") for server in (first_server, second_server)
            )
        violations = audit_votes(study, voters)

    violations["failed requests, and “database is locked”"] = lock_error_count + sum(
        voter.failures for voter in voters
    )
    vote_count = sum(len(voter.acknowledged) for voter in voters)
    yield Figure(
        "50 listeners at once: votes acknowledged", vote_count, floor=_LISTENER_COUNT * _VOTES_PER_LISTENER
    )
    for name, count in violations.items():
        yield Figure(f"  {name}", count, floor=0, lower_is_better=True)
    yield Figure("  votes a second", vote_count / elapsed_s)


def _vote_concurrently(urls: list[str], group: list[Voter]) -> list[Voter]:
    with ThreadPoolExecutor(len(group)) as pool:
        return list(pool.map(lambda voter: voter.vote(urls), group))
