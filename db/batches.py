"""Batching of query parameters, since databases limit the number of values in one statement."""

from collections.abc import Iterator, Sequence
from itertools import batched

BATCH_SIZE = 500


def iter_batches[T](ids: Sequence[T]) -> Iterator[Sequence[T]]:
    return batched(ids, BATCH_SIZE, strict=False)
