"""A parallel map over processes. The work is mostly Python code, which threads would not speed up."""

from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm


def map_in_processes[T](function: Callable[[Any], T], items: Sequence[Any], title: str) -> list[T]:
    results = Parallel(-1, return_as="generator", max_nbytes=None)(delayed(function)(item) for item in items)
    return list(tqdm(results, title, len(items), mininterval=10))
