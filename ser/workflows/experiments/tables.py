"""Exports runs as tables for a paper."""

import io
import zipfile
from collections.abc import Iterable, Sequence

from db import clips
from ser.corpora.spreadsheet import format_csv_line
from ser.experiments import recipe_text
from ser.workflows.experiments import runs
from ser.workflows.experiments.results import Recall
from ser.workflows.experiments.runs import Run
from ser.workflows.store.transactions import read_transaction

_SCORE_COLUMNS = (
    "run", "data", "test", "method", "UA", "UA low", "UA high", "accuracy", "accuracy low", "accuracy high", "EER",
    "clips", "speakers", "clips and labels",
)  # fmt: skip
_PREDICTION_COLUMNS = ("semitones", "speaker", "fold", "label", "guess")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def _encode_csv(header: Sequence[str], rows: Iterable[Sequence[object]], *, for_excel: bool = True) -> bytes:
    """Encode a table as UTF-8 CSV. `for_excel` adds the byte order mark that Excel needs."""
    lines = (
        format_csv_line(round(cell, 4) if isinstance(cell, float) else cell for cell in row) + "\n"
        for row in (header, *rows)
    )
    return "".join(lines).encode("utf-8-sig" if for_excel else "utf-8")


def to_score_csv(selected_runs: Iterable[Run], *, for_excel: bool = True) -> bytes:
    """Return a CSV row for each finished run. Runs with equal `clips and labels` used the same data."""
    rows = (
        (
            run.id,
            recipe_text.format_dataset(run.recipe),
            run.protocol,
            run.title,
            *summary.ua,
            *summary.accuracy,
            summary.eer,
            summary.clips,
            summary.speakers,
            summary.fingerprint,
        )
        for run in selected_runs
        if (summary := run.summary)
    )
    return _encode_csv(_SCORE_COLUMNS, rows, for_excel=for_excel)


def to_latex(selected_runs: Iterable[Run]) -> str:
    """Return a booktabs table with each score's 95 % interval."""

    def format_row(*cells: object) -> str:
        return " & ".join(str(cell).translate(_LATEX_ESCAPES) for cell in cells) + r" \\"

    rows = (
        format_row(
            f"{recipe_text.format_dataset(run.recipe)} ({summary.fingerprint[:4]})",
            run.protocol,
            run.title,
            summary.ua,
            summary.accuracy,
        )
        for run in selected_runs
        if (summary := run.summary)
    )
    header = format_row("Data", "Test", "Method", "UA", "Accuracy")
    lines = [
        r"\begin{tabular}{lllll}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def export_run_tables(run: Run) -> bytes:
    """Return the tables of `run` as a zip. A clip that has since been deleted keeps its row, without its name."""
    details = runs.load_details(run)
    clip_ids = [prediction.clip_id for prediction in details.predictions if prediction.clip_id]
    with read_transaction() as session:
        names: dict[int | None, str] = {clip.id: clip.name for clip in clips.iter_clips(session, clip_ids)}
    prediction_rows = [
        (
            names.get(prediction.clip_id, prediction.path),
            *(getattr(prediction, name) for name in _PREDICTION_COLUMNS),
        )
        for prediction in details.predictions
    ]
    confusion_rows = [
        (label, *counts) for label, counts in zip(details.classes, details.confusion, strict=True)
    ]
    tables: dict[str, tuple[Sequence[str], Sequence[Sequence[object]]]] = {
        "predictions": (("file", *_PREDICTION_COLUMNS), prediction_rows),
        "confusion": (("label \\ guess", *details.classes), confusion_rows),
        "recalls": (Recall._fields, details.recalls),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("scores.csv", to_score_csv([run]))
        for name, (header, rows) in tables.items():
            if rows:
                archive.writestr(f"{name}.csv", _encode_csv(header, rows))
        archive.writestr("scores.tex", to_latex([run]))
    return buffer.getvalue()
