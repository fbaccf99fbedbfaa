"""The data card of an export: what it holds, where that came from and how it was labelled."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from ser.corpora.downloads import DOWNLOADS
from ser.crowd.agreement import compute_alpha
from ser.runtime.version import get_version
from ser.workflows.labels.results import StudyResults
from ser.workflows.labels.study import OPEN_SLUG
from ser.workflows.labels.vote_aggregation import VoteAggregation
from ser.workflows.studies.export_clips import ExportedClip
from ser.workflows.studies.export_typed_tables import format_loader_config

_COUNTED_COLUMNS = ("emotion", "origin", "disguise", "sex", "language")
_MAX_LISTED_VALUES = 30
_TERMS_COLUMN = re.compile(r"licen[cs]e|terms", re.IGNORECASE)
_NO_TERMS = "Not recorded. Ask the owner before you use or share these clips."


def format_data_card(
    title: str,
    exported_clips: Sequence[ExportedClip],
    all_results: Sequence[StudyResults],
    splits: Sequence[str],
    terms: str | None,
) -> str:
    """Return README.md. It names no listener or annotator."""
    sections = [
        format_loader_config(splits),
        f"# {_escape_markdown(title)}",
        f"Exported by Earmark {get_version()}. `metadata.csv` has a row for each file in `audio/`. Load it with "
        "`earmark corpus add DIR`, or with Hugging Face's `datasets.load_dataset(DIR)`.",
        "## Counts",
        *_iter_count_blocks(exported_clips, splits),
        "## Sources and terms",
        *([_escape_markdown(terms)] if terms else []),
        _format_table(
            ["corpus", "clips", "of which spans", "from recordings", "given by their speakers", "terms"],
            _iter_source_rows(exported_clips, "As stated above." if terms else _NO_TERMS),
        ),
        "## Who labelled",
        "The number of clips whose label in each column has each source. Tied votes leave the cell blank.",
        _format_table(
            ["column", "imported", "entered in Earmark", "votes", "tied votes", "ruling"],
            _iter_label_source_rows(exported_clips),
        ),
        "## Agreement and assistance",
        *_iter_agreement_blocks(exported_clips, all_results),
    ]
    return "\n\n".join(sections) + "\n"


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|#&]", r"\\\g<0>", " ".join(text.split()))


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def format_row(cells: Sequence[object]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else _escape_markdown(str(cell)) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([format_row(headings), "|---" * len(headings) + "|", *map(format_row, rows)])


def _iter_count_blocks(exported_clips: Sequence[ExportedClip], splits: Sequence[str]) -> Iterator[str]:
    subsets = {"all": exported_clips} | {
        split: [item for item in exported_clips if item.row["split"] == split] for split in splits
    }
    rows: list[list[object]] = [
        ["clips", *map(len, subsets.values())],
        [
            "minutes",
            *(f"{sum(item.clip.duration_s for item in items) / 60:.1f}" for items in subsets.values()),
        ],
        [
            "named speakers",
            *(
                len({item.clip.speaker.casefold() for item in items if item.clip.speaker})
                for items in subsets.values()
            ),
        ],
        [
            "clips without a speaker",
            *(sum(not item.clip.speaker for item in items) for items in subsets.values()),
        ],
    ]
    for column in _COUNTED_COLUMNS:
        counters = [Counter(item.row[column] or "(blank)" for item in items) for items in subsets.values()]
        if set(counters[0]) != {"(blank)"}:
            values = [value for value, _ in counters[0].most_common(_MAX_LISTED_VALUES)]
            rows += [[f"{column}: {value}", *(counter[value] for counter in counters)] for value in values]
    yield _format_table(["", *subsets], rows)
    if splits:
        yield (
            "No named speaker is in two splits, and copies that an audio fingerprint finds share a split. "
            "Clips without a speaker are grouped by their recording and by the "
            "similarity of their voices, which can miss that two clips are of one person."
        )


def _iter_source_rows(exported_clips: Sequence[ExportedClip], default_terms: str) -> Iterator[list[object]]:
    clips_by_corpus = defaultdict(list)
    for item in exported_clips:
        clips_by_corpus[item.clip.corpus].append(item)
    for corpus, items in sorted(clips_by_corpus.items()):
        recording_ids = [item.source.id for item in items if item.source]
        term_counts = Counter(
            value
            for item in items
            for column, value in item.clip.extra.items()
            if _TERMS_COLUMN.fullmatch(column)
        )
        terms = "; ".join(
            f"{value} ({count:,} clips)" for value, count in term_counts.most_common(_MAX_LISTED_VALUES)
        )
        if not terms and (download := DOWNLOADS.get(corpus.casefold())):
            terms = f"If this is {download.title}: {download.terms}"
        contributed_count = sum(item.clip.contributed for item in items)
        yield [
            corpus,
            len(items),
            len(recording_ids),
            len(set(recording_ids)),
            contributed_count,
            terms or default_terms,
        ]


def _iter_label_source_rows(exported_clips: Sequence[ExportedClip]) -> Iterator[list[object]]:
    columns = [
        "emotion",
        "origin",
        "disguise",
        "transcript",
        *(name for item in exported_clips for name in item.consensus),
    ]
    for column in dict.fromkeys(columns):
        sources = Counter(_get_label_source(item, column) for item in exported_clips)
        counts = [sources[source] for source in ("imported", "entered", "votes", "tie", "ruling")]
        if any(counts):
            yield [column, *counts]


def _get_label_source(item: ExportedClip, column: str) -> str | None:
    if consensus := item.consensus.get(column):
        if consensus.is_ruling:
            return "ruling"
        return "tie" if consensus.label is None else "votes"
    if not (value := item.row.get(column)):
        return None
    # A clip that was imported before imports were recorded has None, but so has a span drawn in the editor.
    if item.clip.imported is None:
        return "entered" if item.clip.contributed or item.source else "imported"
    return "imported" if item.clip.imported.get(column) == value else "entered"


def _iter_agreement_blocks(
    exported_clips: Sequence[ExportedClip], all_results: Sequence[StudyResults]
) -> Iterator[str]:
    clip_ids = {item.clip.id for item in exported_clips}
    rows = []
    for results in all_results:
        items = results.items
        is_exported = items.clip_id.isin(clip_ids) & (
            items.other_clip_id.isna() | items.other_clip_id.isin(clip_ids)
        )
        votes = results.votes.query("status == 'counted' and role != 'practice' and not excluded")
        votes = votes[votes["item"].isin(items.index[is_exported])]
        title = results.study.design.title + (
            " (anonymous visitors)" if results.study.slug == OPEN_SLUG else ""
        )
        for key, aggregation in results.aggregations.items():
            if len(answers := votes[votes[key].notna()]):
                alpha = _compute_exported_alpha(aggregation, items, is_exported)
                alpha_text = "undefined" if math.isnan(alpha) else f"{alpha:.2f}"
                rows.append(
                    [
                        title,
                        key,
                        answers.listener.nunique(),
                        len(answers),
                        int(answers.assisted.sum()),
                        alpha_text,
                    ]
                )
    if not rows:
        yield "No listener or annotator voted on these clips in Earmark, so no agreement was measured."
        return
    yield _format_table(
        ["study", "question", "people", "votes", "assisted votes", "Krippendorff's alpha"], rows
    )
    assisted_count = sum(item.row["assisted"] for item in exported_clips)
    yield (
        "Alpha is 1 for full agreement and 0 for chance, and leaves out gold clips and excluded listeners. "
        f"An assisted vote was cast with the model's prediction in view. Clips with such a vote: {assisted_count:,}. "
        "The `assisted` column marks them."
    )


def _compute_exported_alpha(
    aggregation: VoteAggregation, items: pd.DataFrame, is_exported: pd.Series
) -> float:
    is_regular_clip = items.role == "clip"
    if is_exported[is_regular_clip].all():
        return aggregation.alpha[0]
    if aggregation.question.kind == "choices":
        return math.nan
    counts = aggregation.counts[(is_exported & is_regular_clip).to_numpy()]
    return compute_alpha(counts, is_scale=aggregation.question.is_scale)
