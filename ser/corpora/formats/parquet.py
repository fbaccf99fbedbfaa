"""Reads Parquet tables, such as audformat's and Hugging Face's."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ser.audio.decode import DEFAULT_LIMITS
from ser.corpora.formats.sheets import Row, Sheet, format_cell
from ser.corpora.sources import CorpusError

_BATCH_SIZE = 128


def read_parquet(data: bytes, name: str) -> list[Sheet]:
    import pyarrow.parquet

    with _translate_errors(name):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        headings = file.schema_arrow.names
        class_names = _read_class_names(file.schema_arrow.metadata or {})
        metadata = file.metadata
        size = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    if size > DEFAULT_LIMITS.max_bytes:
        raise CorpusError(
            f"{name} unpacks to {size / 2**20:,.0f} MB, over the limit of {DEFAULT_LIMITS.max_bytes / 2**20:g} MB."
        )

    def iter_rows() -> Iterator[Row]:
        yield 0, dict(enumerate(map(format_cell, headings)))
        with _translate_errors(name):
            batches = file.iter_batches(_BATCH_SIZE, use_threads=False)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                cells = {heading: format_cell(value) for heading, value in record.items()}
                named = (
                    class_names.get(heading, {}).get(cells[heading], cells[heading]) for heading in headings
                )
                yield number, dict(enumerate(named))

    return [Sheet(name, iter_rows, lambda: metadata.num_rows, has_header=True)]


def _read_class_names(metadata: dict[bytes, Any]) -> dict[str, dict[str, str]]:
    """Return the names of the integer classes in each of Hugging Face's ClassLabel columns."""
    with suppress(LookupError, ValueError, TypeError, AttributeError):
        return {
            heading: {str(index): format_cell(name) for index, name in enumerate(feature["names"])}
            for heading, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items()
            if "names" in feature
        }
    return {}


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise CorpusError(f"{name} cannot be read as Parquet: {error}") from error
