"""The result of scanning a corpus: each audio file's labels, and a summary of how they were read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ser.audio.spans import LabelledSpan
from ser.corpora.clip_metadata import METADATA_COLUMNS, Labels
from ser.corpora.ignored_items import IgnoredItems, format_quantity
from ser.corpora.sources import CorpusError, FileReaders
from ser.corpora.speaker_names import to_speaker_key
from ser.corpora.vocabulary import (
    COLUMNS,
    describe_ambiguity,
    find_exported_column,
    find_standard_column,
    is_fallback_heading,
    is_known_emotion,
    is_placeholder_label,
    match_time_heading,
    normalize_cell,
    normalize_emotion,
    normalize_heading,
    normalize_labels,
    normalize_word,
)

# A heading maps to one of `COLUMNS`, or to one of these three meanings.
KEEP = "keep"  # an extra column, stored for exports
IGNORE = "ignore"
TURNS = "turns"  # a tier that is named after a speaker and holds their transcript
MEANINGS = (*COLUMNS, KEEP, IGNORE, TURNS)
_MAX_LISTED_ITEMS = 12


@dataclass(frozen=True)
class LabelMapping:
    """The user's overrides.

    `columns` maps a heading to one of `MEANINGS`. `words` maps a word to an emotion, or to "" if it is not
    one.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)


@dataclass
class FileEntry:
    """An audio file's labels. If it has `spans`, each is a clip; channel -1 selects the loudest channel."""

    labels: Labels = field(default_factory=dict)
    spans: list[LabelledSpan] = field(default_factory=list)


@dataclass
class CorpusScan:
    """The labels read from a corpus.

    `columns` and `words` are as in `LabelMapping`, but cover every heading and word encountered. If
    `rejection_reason` is set, nothing may be stored. `read_paths` holds the files that a reader has accounted for.
    """

    mapping: LabelMapping = field(default_factory=LabelMapping)
    entries: dict[str, FileEntry] = field(default_factory=dict)
    sources: Counter[str] = field(default_factory=Counter)
    columns: dict[str, str] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)
    ignored: IgnoredItems = field(default_factory=IgnoredItems)
    read_paths: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    rejection_reason: str = ""
    _skipped_word_counts: Counter[str] = field(default_factory=Counter)

    def list_unread_paths(self, files: FileReaders, suffixes: tuple[str, ...]) -> list[str]:
        return [path for path in files if path.lower().endswith(suffixes) and path not in self.read_paths]

    def get_column_override(self, heading: str) -> str | None:
        """Return the meaning that the user has assigned to `heading`, if any."""
        for mapped_heading, meaning in self.mapping.columns.items():
            if normalize_heading(mapped_heading) == normalize_heading(heading):
                return meaning
        return None

    def resolve_headings(self, headings: list[str], name: str, *, is_export: bool = False) -> dict[str, str]:
        """Return the meaning of each heading of the file `name`, and record it in `columns`.

        If several headings map to one column, a user's override takes precedence over an exact name (`emotion`),
        and an exact name over a synonym (`label`). The others become extra columns, and so does every synonym
        if the file `is_export`.
        """
        find_column = find_exported_column if is_export else find_standard_column
        meanings = {
            heading: self.get_column_override(heading) or find_column(heading) or KEEP for heading in headings
        }
        # An offset is a start, as in NeMo's manifests, unless there is an onset too.
        if "start" not in meanings.values():
            meanings |= {
                heading: "start"
                for heading, meaning in meanings.items()
                if "offset" in normalize_heading(heading)
                and meaning == "end"
                and not self.get_column_override(heading)
            }
        priorities = {
            heading: (
                bool(self.get_column_override(heading)),
                normalize_heading(heading) == meaning,
                normalize_heading(heading).startswith(meaning),
                not is_fallback_heading(heading),
                # ELAN's tables give each time in several units, and any of them will do.
                match["unit"] if (match := match_time_heading(heading)) else "",
            )
            for heading, meaning in meanings.items()
        }
        self.columns |= meanings
        for column in COLUMNS:
            candidates = [heading for heading in meanings if meanings[heading] == column]
            candidates.sort(key=priorities.__getitem__)
            is_tie = len(candidates) > 1 and priorities[candidates[-1]] == priorities[candidates[-2]]
            if is_tie and column not in ("transcript", "note", "duration"):
                raise CorpusError(
                    f"{name} has two columns that give the {column}: {candidates[-2]} and {candidates[-1]}. "
                    "Remove or rename one."
                )
            meanings |= dict.fromkeys(candidates[:-1], KEEP)
        self.columns |= meanings
        return meanings

    def parse_labels(self, cells: Mapping[str, str], location: str, source: str) -> Labels:
        """Return normalized labels for `cells`, which is keyed by column.

        An ambiguous emotion word, or a marker such as N/A, is omitted and counted under the file `source`.
        """
        labels = normalize_labels(cells, location)
        for column, cell in cells.items():
            if column not in labels and cell.strip() and not normalize_cell(column, cell):
                self.ignored.add(1, "marker", "of a missing value", f"{column} in {source}")
        word = labels.pop("emotion", "")
        emotion = self.resolve_emotion(word) if word else ""
        if emotion:
            labels["emotion"] = emotion
        return labels

    def add_missing_labels(self, labels: Labels, new_labels: Labels, source: str) -> None:
        """Add the columns of `new_labels` that `labels` lacks, and count each value of `source` that differs."""
        for column, value in new_labels.items():
            if labels.setdefault(column, value) != value:
                self.ignored.add(1, "value", "in conflict with an earlier one", f"{column} in {source}")

    def count_unused_transcript(self, path: str) -> None:
        """Count the transcript of the whole file `path`, if it has one, when its spans do not inherit it."""
        if "transcript" in self.entries[path].labels:
            self.ignored.add(1, "transcript", "of a whole recording that is cut into spans", path)

    def iter_speakers(self) -> Iterator[str]:
        """Yield the speaker of each clip that has one."""
        return (labels["speaker"] for labels in self.iter_clip_labels() if "speaker" in labels)

    def respell_speakers(self, spellings: Mapping[str, str]) -> None:
        """Replace each speaker's name with its entry in `spellings`, which is keyed by `to_speaker_key`."""
        for entry in self.entries.values():
            if speaker := entry.labels.get("speaker"):
                entry.labels["speaker"] = spellings.get(to_speaker_key(speaker), speaker)
            entry.spans = [
                replace(span, speaker=spellings.get(to_speaker_key(span.speaker), span.speaker))
                for span in entry.spans
            ]

    def resolve_emotion(self, word: str) -> str:
        overrides = {
            normalize_word(mapped_word): emotion for mapped_word, emotion in self.mapping.words.items()
        }
        key = normalize_word(word)
        if key in overrides:
            self.words[key] = normalize_emotion(overrides[key])
        elif is_known_emotion(word):
            return normalize_emotion(word)
        elif self.words.get(key) == key:
            return key
        elif is_placeholder_label(word) or describe_ambiguity(word):
            self.words[key] = ""
            self._skipped_word_counts[key] += 1
        else:
            self.words[key] = key
        return self.words[key]

    def describe_ambiguous_words(self) -> list[str]:
        return [
            f"“{word}” is {describe_ambiguity(word)}, "
            f"so {count:,} {'clips have' if count > 1 else 'clip has'} no emotion. "
            "Say which it means."
            for word, count in self._skipped_word_counts.items()
            if not is_placeholder_label(word)
        ]

    def describe_ignored_items(self) -> str:
        words = [
            f"the word “{word}” ({count:,})"
            for word, count in self._skipped_word_counts.items()
            if is_placeholder_label(word)
        ]
        return "; ".join([*words, *self.ignored.format_lines()])

    def list_omissions(self) -> list[str]:
        """Return the failures and the ignored items, for callers that show no summary."""
        ignored = self.describe_ignored_items()
        return [*self.failures, f"Ignored: {ignored}"] if ignored else self.failures

    def iter_clip_labels(self) -> Iterator[Labels]:
        for entry in self.entries.values():
            if not entry.spans:
                yield entry.labels
            for span in entry.spans:
                yield merge_span_labels(entry, span)

    def summarize_by_topic(self) -> dict[str, str]:
        """Return a text for each topic of the scan. Empty topics are omitted."""
        clips = list(self.iter_clip_labels())
        span_count = sum(len(entry.spans) for entry in self.entries.values())
        summary = {
            "Audio": format_quantity(len(self.entries), "file"),
            "Labels from": _format_counts(self.sources)
            or "nowhere: no table, annotation file, known name or folder",
        }
        if span_count:
            summary["Audio"] += f", with {format_quantity(span_count, 'span')}"
        for column, title in (("emotion", "Emotions"), ("origin", "Origins"), ("speaker", "Speakers")):
            counts = Counter(labels[column] for labels in clips if column in labels)
            unlabelled_count = len(clips) - counts.total()
            summary[title] = _format_counts(counts)
            if counts and unlabelled_count:
                summary[title] += f"; {unlabelled_count:,} without"
        new_emotions = {
            emotion for emotion in self.words.values() if emotion and not is_known_emotion(emotion)
        }
        summary["New emotions"] = ", ".join(sorted(new_emotions))
        summary["Kept, to export and to learn"] = ", ".join(
            heading for heading, meaning in self.columns.items() if meaning == KEEP
        )
        summary["Times"] = " ".join(self.notes)
        summary["Ignored"] = self.describe_ignored_items()
        return {topic: text for topic, text in summary.items() if text}


def to_column_name(heading: str, meaning: str) -> str:
    """Return the label column for `heading`. An extra column is renamed if it would collide with a standard one."""
    if meaning != KEEP:
        return meaning
    return (
        f"{heading} (as given)"
        if heading in (*METADATA_COLUMNS, "file", "start", "end", "channel")
        else heading
    )


def attach_labels(span: LabelledSpan, labels: Labels) -> LabelledSpan:
    other_labels = {column: value for column, value in labels.items() if column != "speaker"}
    return LabelledSpan(span.start_s, span.end_s, span.channel, labels.get("speaker", ""), other_labels)


def select_inherited_labels(file_labels: Labels, *, is_only_span: bool = False) -> Labels:
    """Return the `file_labels` that hold for a span. The words of a whole recording are not those of a part."""
    return {column: value for column, value in file_labels.items() if is_only_span or column != "transcript"}


def merge_span_labels(entry: FileEntry, span: LabelledSpan) -> Labels:
    """Return the labels that `span` inherits from the file `entry`, overridden by its speaker and labels."""
    inherited_labels = select_inherited_labels(entry.labels, is_only_span=len(entry.spans) == 1)
    return inherited_labels | ({"speaker": span.speaker} if span.speaker else {}) | dict(span.labels)


def format_truncated_list(items: list[str], separator: str = "; ") -> str:
    """Join the first `_MAX_LISTED_ITEMS` of `items`, followed by a count of the rest."""
    if len(items) > _MAX_LISTED_ITEMS:
        items = [*items[:_MAX_LISTED_ITEMS], f"and {len(items) - _MAX_LISTED_ITEMS:,} more"]
    return separator.join(items)


def _format_counts(counts: Counter[str]) -> str:
    most_common = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return format_truncated_list([f"{name} ({count:,})" for name, count in most_common], ", ")
