"""Streams byte ranges of a file, from the Hugging Face hub or from disk."""

from collections import deque
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from pathlib import Path

_TIMEOUT_S = 120
_MAX_RESPONSES_WITHOUT_PROGRESS = 5


def iter_file_ranges(path: Path, byte_ranges: Iterable[range]) -> Iterator[bytes]:
    with path.open("rb") as file:
        for byte_range in byte_ranges:
            file.seek(byte_range.start)
            yield file.read(len(byte_range))


def iter_hub_ranges(url: str, byte_ranges: Iterable[range]) -> Iterator[bytes]:
    """Yield the bytes of `byte_ranges`, which are sorted and disjoint, in chunks.

    Adjacent ranges share a request, and a dropped connection is resumed. If the server ignores the Range header,
    one response serves all ranges, and is closed after the last. The hub's client retries a connection error, a
    429 and a 5xx status, and obeys Retry-After.
    """
    from huggingface_hub.utils import hf_raise_for_status, http_stream_backoff, httpx

    pending_ranges = _merge_adjacent_ranges(byte_ranges)
    failure_count = 0
    while pending_ranges:
        requested_range = pending_ranges[0]
        # The hub client's default headers are left out. They hold usage telemetry and the user's saved token, which
        # a public repository does not need, and rejects once it has expired.
        headers = {
            "Range": f"bytes={requested_range.start}-{requested_range.stop - 1}",
            "Accept-Encoding": "identity",
        }
        cause = None
        with http_stream_backoff("GET", url, headers=headers, timeout=_TIMEOUT_S) as response:
            hf_raise_for_status(response)
            offset = requested_range.start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
            try:
                yield from _consume_ranges(response.iter_bytes(), offset, pending_ranges)
            except httpx.TransportError as error:
                cause = error
        failure_count = failure_count + 1 if requested_range in pending_ranges else 0
        if failure_count == _MAX_RESPONSES_WITHOUT_PROGRESS:
            raise ConnectionError(
                f"{failure_count} responses in a row ended before byte {requested_range.start}"
            ) from cause


def _merge_adjacent_ranges(byte_ranges: Iterable[range]) -> deque[range]:
    merged_ranges: deque[range] = deque()
    for byte_range in filter(None, byte_ranges):
        if merged_ranges and merged_ranges[-1].stop == byte_range.start:
            merged_ranges[-1] = range(merged_ranges[-1].start, byte_range.stop)
        else:
            merged_ranges.append(byte_range)
    return merged_ranges


def _consume_ranges(chunks: Iterable[bytes], offset: int, pending_ranges: deque[range]) -> Iterator[bytes]:
    """Yield the parts of `chunks`, which start at `offset`, that lie in `pending_ranges`, and remove them from it."""
    for chunk in chunks:
        chunk_end = offset + len(chunk)
        while pending_ranges and pending_ranges[0].start < chunk_end:
            byte_range = pending_ranges.popleft()
            if byte_range.stop > chunk_end:
                pending_ranges.appendleft(range(chunk_end, byte_range.stop))
            yield chunk[byte_range.start - offset : byte_range.stop - offset]
        if not pending_ranges:
            return
        offset = chunk_end
