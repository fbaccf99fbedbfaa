"""Export of consensus labels as one annotation file per long recording, or as one table of spans."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

import pandas as pd

from db.tables import Recording
from ser.audio.spans import LabelledSpan
from ser.corpora.annotation_writers import WRITERS
from ser.runtime.printable import is_printable

# Columns of metadata.csv that are not labels of a span's audio.
_NON_LABEL_COLUMNS = (
    "file_name",
    "corpus",
    "original_name",
    "source",
    "start_s",
    "end_s",
    "channel",
    "speaker",
)


def _extract_labels(row: Mapping[str, object]) -> dict[str, str]:
    skipped = set(_NON_LABEL_COLUMNS)
    if row.get("intended_emotion") == row.get("emotion"):
        skipped.add("intended_emotion")
    return {
        column: str(round(value, 4) if isinstance(value, float) else value)
        for column, value in row.items()
        if column not in skipped and pd.notna(value) and value != "" and value is not False
    }


def iter_annotation_files(
    rows: Sequence[tuple[Recording, Mapping]], suffix: str
) -> Iterator[tuple[str, bytes]]:
    """Yield (file name, content) for each recording in `rows`, which pair a recording with a metadata.csv row.

    Each file is named after its recording, so that it can be stored next to it. Recordings of one name keep
    their directories.
    """
    spans: dict[Recording, list[LabelledSpan]] = defaultdict(list)
    for recording, row in rows:
        spans[recording].append(
            LabelledSpan(
                row["start_s"], row["end_s"], row["channel"] - 1, row["speaker"] or "", _extract_labels(row)
            )
        )
    candidates = {recording: _list_candidate_stems(recording) for recording in spans}
    stem_counts = Counter(stem.casefold() for stems in candidates.values() for stem in set(stems))
    for recording, recording_spans in spans.items():
        unique_stems = (stem for stem in candidates[recording] if stem_counts[stem.casefold()] == 1)
        stem = next(unique_stems, f"recording-{recording.id}/{candidates[recording][0]}")
        yield (
            f"{stem}.{suffix}",
            WRITERS[suffix](recording.name, recording_spans, recording.duration_s).encode(),
        )


def _list_candidate_stems(recording: Recording) -> list[str]:
    """Return safe relative paths that name `recording`, shortest first."""
    parts = [
        "".join(
            character if is_printable(character) and character not in '\\:*?"<>|' else "_"
            for character in part
        )
        for part in recording.name.split("/")
        if part.strip(". ")
    ]
    path = PurePosixPath(*parts or ["recording"])
    return [path.stem, str(path.parent / path.stem), str(path)]


def build_span_table(rows: Sequence[tuple[Recording, Mapping]]) -> pd.DataFrame:
    """Return `rows` as a table of spans in the format that the corpus import reads."""
    return pd.DataFrame(
        [
            {"file": recording.name, "start": row["start_s"], "end": row["end_s"], "channel": row["channel"]}
            | {"speaker": row["speaker"]}
            | _extract_labels(row)
            for recording, row in rows
        ]
        or {"file": [], "start": [], "end": []}
    )
