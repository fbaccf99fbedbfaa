"""Kill a server 100 times while it accepts votes. In two of three kills it is also importing or retraining."""

import os
import random
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.report import Figure
from benchmarks.studies.scratch import use_temporary_home
from harness.crowds import SimulatedListener, open_study
from harness.kills import WORKLOADS, kill_server_during
from harness.postgres import PostgresServer
from harness.stores import add_studio_corpus
from harness.voting import Voter
from ser.workflows.library.corpora import list_corpora
from ser.workflows.models.versions import list_versions
from ser.workflows.retraining.schedule import Schedule, set_schedule

# Long enough for a clip to be imported, or a retraining to reach its last write.
_MAX_KILL_DELAY_S = {"votes": 0.3, "import": 0.6, "retraining": 3.0}
_SQLITE_KILL_COUNT = 70
_POSTGRESQL_KILL_COUNT = 30
_CLIP_COUNT = 3000


def run(shared: Path) -> Iterator[Figure]:
    with use_temporary_home() as home:
        yield from _measure_kills("SQLite", _SQLITE_KILL_COUNT, home)
    with use_temporary_home() as home, PostgresServer(durable=True) as postgres, postgres.database() as url:
        os.environ["EARMARK_DATABASE_URL"] = url
        yield from _measure_kills("PostgreSQL", _POSTGRESQL_KILL_COUNT, home)


def _measure_kills(database_name: str, count: int, home: Path) -> Iterator[Figure]:
    add_studio_corpus()
    set_schedule(Schedule(False, 24, 200))
    study = open_study(_CLIP_COUNT, emotion=None, clips_per_listener=None, stopping="fixed")
    voters = [Voter(SimulatedListener.join(study)) for _ in range(4)]
    rng = random.Random(0)
    violations = Counter[str]()
    for workload in islice(cycle(WORKLOADS), count):
        for name, violation_count in kill_server_during(
            workload, rng.uniform(0, _MAX_KILL_DELAY_S[workload]), home, study, voters
        ).items():
            violations[name] = max(violations[name], violation_count)
    acknowledged = sum(len(voter.acknowledged) for voter in voters)
    yield Figure(
        f"{count} kills of a server on {database_name}: votes acknowledged", acknowledged, floor=count
    )
    yield Figure(
        "  clips imported",
        sum(corpus.clips for corpus in list_corpora() if corpus.name == "imported"),
        floor=1,
    )
    yield Figure("  model versions kept", len(list_versions()) - 1, floor=1)
    for name, violation_count in violations.items():
        yield Figure(f"  {name}", violation_count, floor=0, lower_is_better=True)
