"""The time of each kind of search in a large store, relative to a small one."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import psutil

from benchmarks.cases.stores import use_store
from benchmarks.report import Figure
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.cases import search
from ser.workflows.cases.preparation import PreparedCall

# One page of results.
_LIMIT = 10
_QUERY_COUNT = 8
_ROUND_COUNT = 3
# PostgreSQL's CPU time is counted in steps of 10 ms.
_MIN_BLOCK_S = 0.25
_TEXTS_BY_KIND = {
    "a common word": ["press", "your", "account", "call"],
    "a rarer word": ["Marriott", "warranty", "consulate", "contraband"],
    "a word that nobody says": ["zebra", "kettle"],
    "a phrase": ["social security number", "press one", "your Amazon account", "student loan"],
    "common words that form no phrase": ["account the press", "you to your"],
}


def measure_growth(
    database: str, urls: Sequence[str], calls: Sequence[PreparedCall], server_id: int
) -> Iterator[Figure]:
    """Compare the small and the large store at `urls`. `server_id` is the process id of the PostgreSQL server."""
    bundle = load_pretrained_bundle()
    queries = calls[:: len(calls) // _QUERY_COUNT]
    excerpts = [decode(call.original).channels[0][SAMPLE_RATE : 6 * SAMPLE_RATE] for call in queries]
    searches_by_kind = {
        **{
            kind: [partial(search.search_text, text) for text in texts]
            for kind, texts in _TEXTS_BY_KIND.items()
        },
        "a voice, once encoded": [
            partial(search.search_voices, call.profile.speakers, bundle) for call in queries
        ],
        "5 s of a recording": [partial(search.search_recording, Recording("", (part,))) for part in excerpts],
        "a new call's matches": [
            partial(search.find_related_calls, call.profile, bundle) for call in queries[:4]
        ],
    }
    server = psutil.Process(server_id)
    for kind, searches in searches_by_kind.items():
        rounds = [[_measure_cpu_s(url, searches, server) for url in urls] for _ in range(_ROUND_COUNT)]
        small_s, large_s = np.median(rounds, axis=0)
        yield Figure(
            f"{database}, {kind}: {1000 * large_s:.1f} ms in 10,000 cases, over 1,000",
            large_s / small_s,
            "×",
            floor=3,
            target=1.5,
            lower_is_better=True,
        )


def _measure_cpu_s(url: str, searches: Sequence[Callable[[int], object]], server: psutil.Process) -> float:
    """Return the mean CPU time of a search, in this process and the database server, after a warm-up."""
    with use_store(url):
        searches[0](_LIMIT)
        backends = [child for child in server.children() if "earmark" in " ".join(child.cmdline())]

        def read_cpu_s() -> float:
            return time.process_time() + sum(sum(backend.cpu_times()[:2]) for backend in backends)

        start_s = read_cpu_s()
        process_start_s = time.process_time()
        search_count = 0
        while time.process_time() - process_start_s < _MIN_BLOCK_S:
            for run_search in searches:
                run_search(_LIMIT)
            search_count += len(searches)
        return (read_cpu_s() - start_s) / search_count
