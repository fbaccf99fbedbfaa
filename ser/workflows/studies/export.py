"""Export of studies' votes, consensus, listeners and labelled audio as publishable files."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd

from db.listeners import NOT_ADMITTED
from ser.corpora.spreadsheet import escape_formula
from ser.crowd.pairing import resolve_column_name
from ser.crowd.questions import StudyError
from ser.workflows.labels.results import PROFILE_COLUMNS, StudyResults, load_study_results
from ser.workflows.labels.study import Study
from ser.workflows.store.partial_copies import make_partial_directory
from ser.workflows.studies.export_annotations import build_span_table, iter_annotation_files
from ser.workflows.studies.export_card import format_data_card
from ser.workflows.studies.export_clips import (
    ExportedClip,
    iter_audio_files,
    list_study_clip_ids,
    make_audio_path,
    read_exported_clips,
    split_clips,
    to_consensus_column,
)
from ser.workflows.studies.export_typed_tables import iter_typed_tables, order_for_type_inference
from ser.workflows.studies.groups import compute_all_group_statistics, list_group_columns

PUBLIC_TABLES = ("votes", "consensus", "listeners")
PAYMENT_TABLES = ("payments", "outcomes")
SPANS_TABLE = "spans"
_WORKER_COLUMNS = ["platform", "worker_id", "submission_id"]
_TIME_COLUMNS = ["consented_at", "finished_at", "active_at"]
_PATH_COLUMNS = ["file_name", "other_file_name"]


@dataclass(frozen=True)
class ExportSummary:
    study_count: int
    clip_count: int
    clip_counts_by_split: dict[str, int]


@dataclass(frozen=True)
class _ExportContent:
    """What an export holds. With `corpus`, the studies' tables are restricted to `clips`."""

    all_results: list[StudyResults]
    clips: list[ExportedClip] = field(default_factory=list)
    title: str = "Earmark export"
    corpus: str | None = None
    splits: tuple[str, ...] = ()
    terms: str | None = None


def export_to_directory(
    output_directory: Path,
    studies: Sequence[Study],
    *,
    whole_store: bool,
    corpus: str | None = None,
    splits: Mapping[str, float] | None = None,
    terms: str | None = None,
    payments: bool = False,
    annotations: str | None = None,
    by: str | None = None,
) -> ExportSummary:
    """Write the export into `output_directory`, which must be new or empty. A failure leaves it as it was.

    Args:
        whole_store: Whether to include the clips that are in none of `studies`.
        corpus: Restricts the export to this corpus's clips, and to the studies and votes on them.
        splits: The share of the clips for each split, by name.
        terms: The terms of use, for the data card.
        annotations: The file suffix of a format in which to add each long recording's spans.
        by: A column of the clips by which to add group means and comparisons.
    """
    try:
        # An older export's leftovers could be clips that have since been withdrawn.
        if output_directory.exists() and any(output_directory.iterdir()):
            raise StudyError(f"{output_directory} is not empty. Export to a new folder.")
        content = replace(_read_content(studies, whole_store=whole_store, corpus=corpus), terms=terms)
        if splits:
            content = replace(content, clips=split_clips(content.clips, splits), splits=tuple(splits))
        group_files = _build_group_files(content, by) if by else []
        files = _iter_export_files(content, PUBLIC_TABLES + PAYMENT_TABLES if payments else PUBLIC_TABLES)
        spans = _iter_annotation_exports(content, annotations) if annotations else ()
        annotation_files = ((f"annotations/{name}", data) for name, data in spans)
        _write_directory(output_directory, chain(files, group_files, annotation_files))
    except OSError as error:
        raise StudyError(f"{output_directory} cannot be written: {error.strerror}.") from error
    split_counts = {
        split: sum(item.row["split"] == split for item in content.clips) for split in content.splits
    }
    return ExportSummary(len(content.all_results), len(content.clips), split_counts)


def _read_content(
    studies: Sequence[Study], *, whole_store: bool, corpus: str | None = None
) -> _ExportContent:
    all_results = [load_study_results(study) for study in studies]
    content = _ExportContent(
        all_results, read_exported_clips(all_results, whole_store=whole_store, corpus=corpus)
    )
    if corpus is None:
        return (
            content
            if whole_store
            else replace(content, title=", ".join(study.design.title for study in studies))
        )
    clip_ids = {item.clip.id for item in content.clips}
    corpus_results = [results for results in all_results if clip_ids & list_study_clip_ids(results)]
    return replace(content, all_results=corpus_results, title=corpus, corpus=corpus)


def _write_directory(output_directory: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Write `files` to a partial directory on the disk of `output_directory`, and move them there when all exist."""
    output_directory = output_directory.resolve()
    # An existing directory may be a mount point or a shell's working directory, so it is filled and not replaced.
    existing_directory = next(path for path in (output_directory, *output_directory.parents) if path.exists())
    with make_partial_directory(existing_directory / ".export") as partial_directory:
        staged_directory = partial_directory / output_directory.relative_to(existing_directory)
        (staged_directory / "audio").mkdir(parents=True)
        for name, data in files:
            (staged_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staged_directory / name).write_bytes(data)
        for path in list(partial_directory.iterdir()):
            path.rename(existing_directory / path.name)


def export_zip(file: IO[bytes], study: Study, annotations: str | None = None) -> None:
    """Write a ZIP of the whole study to `file`, or with the suffix `annotations` only its annotation files."""
    content = _read_content([study], whole_store=False)
    files = (
        _iter_annotation_exports(content, annotations)
        if annotations
        else _iter_export_files(content, PUBLIC_TABLES)
    )
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files:
            archive.writestr(name, data)


def export_table(study: Study, table: str) -> bytes:
    if table == SPANS_TABLE:
        return next(_iter_annotation_exports(_read_content([study], whole_store=False), "csv"))[1]
    return _build_csv(_ExportContent([load_study_results(study)]), table)


def escape_table_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with spreadsheet formulas escaped. Pages need this too, as their tables download as CSV."""
    table = table.rename(columns=escape_formula)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        if any(escape_formula(cell) is not cell for cell in table[name].unique()):
            table[name] = table[name].map(escape_formula)
    return table


def to_csv(table: pd.DataFrame, *, for_excel: bool = True) -> bytes:
    """Encode `table` as UTF-8 CSV. `for_excel` adds the byte order mark that Excel needs and loaders do not."""
    file = io.BytesIO()
    escape_table_formulas(table.round(4)).to_csv(
        file, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig" if for_excel else "utf-8"
    )
    return file.getvalue()


def _build_group_files(content: _ExportContent, column: str) -> list[tuple[str, bytes]]:
    """Return (file name, content) of means.csv and comparisons.csv, for the studies that have `column`."""
    with_questions = [study_results for study_results in content.all_results if study_results.aggregations]
    for study_results in with_questions:
        if content.corpus is not None and set(study_results.items.query("role == 'clip'").corpus) - {
            content.corpus
        }:
            raise StudyError(
                f"The means of {study_results.study.design.title} cover other corpora than {content.corpus}. "
                "Export them without --corpus."
            )
    if not with_questions:
        raise StudyError("No study has a question with answers to group.")
    selected = [
        study_results
        for study_results in with_questions
        if resolve_column_name(study_results.clips, column) in list_group_columns(study_results)
    ] or with_questions
    tables = [
        [
            _insert_study_columns(study_results, table)
            for table in compute_all_group_statistics(study_results, column)
        ]
        for study_results in selected
    ]
    names = ("means.csv", "comparisons.csv")
    return [
        (name, to_csv(pd.concat(study_tables))) for name, *study_tables in zip(names, *tables, strict=True)
    ]


def _iter_annotation_exports(content: _ExportContent, suffix: str) -> Iterator[tuple[str, bytes]]:
    rows = [(item.source, item.row) for item in content.clips if item.source]
    if suffix == "csv":
        yield f"{SPANS_TABLE}.csv", to_csv(build_span_table(rows))
    else:
        yield from iter_annotation_files(rows, suffix)


def _iter_export_files(content: _ExportContent, tables: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    if content.all_results:
        for table in tables:
            yield f"{table}.csv", _build_csv(content, table)
    yield from iter_audio_files(content.clips)
    metadata = pd.DataFrame([item.row for item in content.clips] or {"file_name": []})
    yield "metadata.csv", to_csv(order_for_type_inference(metadata), for_excel=False)
    choice_columns = [
        to_consensus_column(key)
        for results in content.all_results
        for key, aggregation in results.aggregations.items()
        if aggregation.question.kind == "choice"
    ]
    yield from iter_typed_tables(metadata, choice_columns, content.splits)
    card = format_data_card(content.title, content.clips, content.all_results, content.splits, content.terms)
    yield "README.md", card.encode(errors="replace")


def _restrict_table(table: pd.DataFrame, content: _ExportContent) -> pd.DataFrame:
    """Point the paths in `table` to the exported files, and drop the rows about other corpora than the exported one."""
    paths = {make_audio_path(item.clip.id, item.clip.name): item.row["file_name"] for item in content.clips}
    for column in table.columns.intersection(_PATH_COLUMNS):
        if content.corpus is not None:
            table = table[table[column].isna() | table[column].isin(paths)]
        if content.splits:
            table = table.assign(**{column: table[column].map(lambda path: paths.get(path, path))})
    return table


def _build_csv(content: _ExportContent, name: str) -> bytes:
    builders = {
        "votes": _build_votes_table,
        "consensus": _build_consensus_table,
        "listeners": _build_listeners_table,
        "payments": _build_payments_table,
        "outcomes": _build_outcomes_table,
    }
    tables = [_insert_study_columns(results, builders[name](results)) for results in content.all_results]
    table = _restrict_table(pd.concat(tables), content)
    for column in table.columns.intersection(["created_at", *_TIME_COLUMNS]):
        table[column] = pd.to_datetime(table[column].astype(float), unit="s").dt.strftime(
            "%Y-%m-%dT%H:%M:%SZ"
        )
    return to_csv(table)


def _insert_study_columns(study_results: StudyResults, table: pd.DataFrame) -> pd.DataFrame:
    """Insert the study's id and title into `table`. The slug is omitted, because it grants access to the study."""
    table.insert(0, "study", study_results.study.design.title)
    table.insert(0, "study_id", study_results.study.id)
    return table


def _build_clip_columns(study_results: StudyResults) -> pd.DataFrame:
    items = study_results.items
    table = pd.DataFrame({"original_name": items["clip"]})
    table.insert(0, "file_name", list(map(make_audio_path, items.clip_id, items["clip"], strict=True)))
    if study_results.study.design.is_pairwise:
        table["other_file_name"] = list(
            map(make_audio_path, items.other_clip_id, items.other_clip, strict=True)
        )
        table["other_original_name"] = items.other_clip
    return table


def _build_speaker_columns(study_results: StudyResults) -> pd.DataFrame:
    labels = [study_results.clips[clip_id] for clip_id in study_results.items.clip_id]
    return pd.DataFrame(labels, study_results.items.index, ["speaker", "sentence"]).dropna(axis=1, how="all")


def _build_votes_table(study_results: StudyResults) -> pd.DataFrame:
    clip_columns = _build_clip_columns(study_results)
    return study_results.votes.join(clip_columns, on="item")[[*clip_columns, *study_results.votes]].join(
        _build_speaker_columns(study_results), on="item"
    )


def _build_consensus_table(study_results: StudyResults) -> pd.DataFrame:
    item_columns = _build_clip_columns(study_results).join(study_results.items[["role", "reports"]])
    tables = []
    for key, aggregation in study_results.aggregations.items():
        proportions = pd.DataFrame(
            aggregation.proportions, item_columns.index, list(aggregation.question.options)
        )
        proportions = proportions[aggregation.table.votes > aggregation.table.cant_tell]
        tables.append(
            item_columns.assign(question=key).join(aggregation.table).join(proportions.add_prefix("share_"))
        )
    table = (
        pd.concat(tables or [item_columns])
        .query("role != 'practice'")
        .join(_build_speaker_columns(study_results))
    )
    return table.sort_index(kind="stable").reset_index()


def _build_listeners_table(study_results: StudyResults) -> pd.DataFrame:
    """Return the listeners' table, which identifies them by pseudonym only."""
    admitted = study_results.listeners[study_results.listeners.stage != NOT_ADMITTED]
    table = admitted.drop(columns=[*_WORKER_COLUMNS, *_TIME_COLUMNS, "code", "reviewed"])
    speaker_columns = [*PROFILE_COLUMNS, "recordings"]
    if study_results.study.design.prompts:
        return table[["stage", *speaker_columns, "outcome"]].reset_index()
    return table.drop(columns=speaker_columns).reset_index()


def _build_outcomes_table(study_results: StudyResults) -> pd.DataFrame:
    work_columns = ["stage", "answered", "recordings", "gold_score", "flagged", "excluded"]
    table = study_results.listeners[
        [*_WORKER_COLUMNS, *work_columns, *_TIME_COLUMNS, "outcome", "code", "reported_broken", "flagged_for"]
    ]
    return table.assign(consented_at=table.consented_at.where(table.stage != NOT_ADMITTED)).reset_index()


def _build_payments_table(study_results: StudyResults) -> pd.DataFrame:
    return _build_outcomes_table(study_results).query("outcome == 'finished'")
