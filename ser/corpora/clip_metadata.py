"""Clip metadata and its conversion to and from label dictionaries."""

from collections.abc import Mapping
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class ClipMetadata:
    """The ground-truth metadata of a clip. A field is None if its value is unknown."""

    speaker: str | None = None
    sex: str | None = None
    age: str | None = None
    language: str | None = None
    emotion: str | None = None
    origin: str | None = None
    generator: str | None = None
    disguise: str | None = None


METADATA_COLUMNS = tuple(field.name for field in fields(ClipMetadata))
# Values by column. The columns of `ClipMetadata` are normalized; all others are stored as they were written.
Labels = dict[str, str]


def metadata_to_labels(metadata: ClipMetadata) -> Labels:
    return {column: value for column, value in vars(metadata).items() if value}


def labels_to_metadata(labels: Mapping[str, str]) -> ClipMetadata:
    return ClipMetadata(**{column: labels[column] for column in METADATA_COLUMNS if column in labels})


def select_extra_labels(labels: Mapping[str, str]) -> Labels:
    """Return the labels whose columns are not fields of `ClipMetadata`."""
    return {column: value for column, value in labels.items() if column not in METADATA_COLUMNS}


def casefold_text(text: str) -> str:
    """Case-fold `text` and collapse its whitespace, to compare column names or answers."""
    return " ".join(text.casefold().split())
