"""The tables through which Hugging Face's `datasets` loads an export with the right column types."""

import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

# The loader rejects a directory with both metadata.csv and metadata.parquet, so this one has another name.
_UNSPLIT_TABLE = "clips.parquet"
_CLASS_COLUMNS = ("emotion", "intended_emotion", "origin", "disguise", "sex")
_TEXT_COLUMNS = (
    "file_name",
    "corpus",
    "original_name",
    "source",
    "speaker",
    "generator",
    "transcript",
    "note",
)
# A leading zero marks an id, and a float64 holds only 15 digits exactly.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(rf"{_INTEGER.pattern}(\.[0-9]+)?")
# The loader opens the values of such a column as audio files.
_RESERVED_COLUMN = re.compile(r"file_names|.*_file_names?", re.DOTALL)
# The loader infers a CSV file's types from this many rows.
_INFERENCE_ROW_COUNT = 10_000


def iter_typed_tables(
    table: pd.DataFrame, choice_columns: Collection[str], splits: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the content of a Parquet copy of metadata.csv's `table`, or of one for each of `splits`."""
    if splits:
        table = table.assign(file_name=[PurePosixPath(path).name for path in table.file_name])
    arrays = {}
    features = {}
    for column, values in table.items():
        name = f"{column}_" if _RESERVED_COLUMN.fullmatch(column) else column
        cells = [None if pd.isna(value) else value for value in values]
        arrays[name], features[name] = _encode_column(
            column, cells, column in (*_CLASS_COLUMNS, *choice_columns)
        )
    typed_table = pa.table(arrays, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    if not splits:
        yield _UNSPLIT_TABLE, _to_parquet(typed_table)
    for split in splits:
        yield (
            f"audio/{split}/metadata.parquet",
            _to_parquet(typed_table.filter((table["split"] == split).to_numpy())),
        )


def _encode_column(column: str, cells: list[Any], is_class: bool) -> tuple[pa.Array, dict[str, Any]]:
    """Return a column's values, and its feature in the form that `datasets` stores in a Parquet schema."""
    texts = [None if cell is None else str(cell) for cell in cells]
    distinct_texts = sorted({text for text in texts if text is not None})
    if is_class and distinct_texts:
        indices = {name: index for index, name in enumerate(distinct_texts)}
        array = pa.array([None if text is None else indices[text] for text in texts], pa.int64())
        return array, {"_type": "ClassLabel", "names": distinct_texts}
    if column in _TEXT_COLUMNS or not distinct_texts:
        dtype = "string"
    elif set(distinct_texts) <= {"True", "False"}:
        dtype = "bool"
    elif all(map(_INTEGER.fullmatch, distinct_texts)):
        dtype = "int64"
    elif all(map(_DECIMAL.fullmatch, distinct_texts)):
        dtype = "float64"
    else:
        dtype = "string"
    return pa.array(texts, pa.string()).cast(dtype), {"_type": "Value", "dtype": dtype}


def _to_parquet(table: pa.Table) -> bytes:
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def format_loader_config(splits: Sequence[str]) -> str:
    """Return the YAML header of README.md, which directs `load_dataset` to the audio and the typed tables."""
    lines = ["---", "task_categories: [audio-classification]", "configs:", "- config_name: default"]
    if splits:
        lines += ["  data_files:", *(f"  - {{split: {split}, path: 'audio/{split}/*'}}" for split in splits)]
    else:
        # The most frequent suffix selects the loader, and Parquet wins a tie, so the audio is listed twice.
        lines += [
            f"  data_files: ['audio/*', 'audio/*', {_UNSPLIT_TABLE}]",
            f"  metadata_filenames: [{_UNSPLIT_TABLE}]",
        ]
    return "\n".join([*lines, "---"])


def order_for_type_inference(table: pd.DataFrame) -> pd.DataFrame:
    """Move a row that shows each column's type to the top of a `table` that is too long to be inferred whole."""
    if len(table) <= _INFERENCE_ROW_COUNT:
        return table
    example_rows = []
    for _, values in table.items():
        if len(texts := values.dropna().astype(str)):
            numbers = pd.to_numeric(texts, errors="coerce")
            ranks = pd.DataFrame(
                {"is_text": numbers.isna(), "is_float": numbers % 1 > 0, "length": texts.str.len()}
            )
            example_rows.append(ranks.sort_values(list(ranks), ascending=False).index[0])
    return table.iloc[(~table.index.isin(example_rows)).argsort(kind="stable")]
