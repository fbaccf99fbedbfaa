"""Builds labelled spans from the tiers of one recording, and counts the annotations that label none."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ser.audio.spans import Span, sum_durations_s
from ser.corpora.clip_metadata import METADATA_COLUMNS, Labels
from ser.corpora.formats.tiers import SPAN_TIER
from ser.corpora.ignored_items import IgnoredItems
from ser.corpora.sources import CorpusError
from ser.corpora.span_matching import match_spans
from ser.corpora.speaker_names import to_speaker_key
from ser.corpora.tier_names import WORD_HEADING
from ser.corpora.tier_roles import TierRole
from ser.corpora.vocabulary import normalize_heading

# The speaker key, track and channel that a group of tiers has in common.
type _GroupKey = tuple[str, int, int]
# These tiers belong to no speaker, track or channel, so they may label the spans of any.
_SHARED_GROUP: _GroupKey = ("", 0, -1)
_CUTTING_PRIORITY = (SPAN_TIER, "emotion", "transcript", "speaker")
_SINGLE_VALUED_COLUMNS = (*METADATA_COLUMNS, "channel")
_MIN_SPAN_S = 0.002
_MAX_UTTERANCE_S = 30
_MIN_CLOSE_IOU = 0.8
_MAX_CUTTING_COLUMNS = 100


@dataclass(frozen=True)
class _Annotation(Span):
    text: str
    role: TierRole


@dataclass
class TierSpan:
    """A span with its texts by column. `channel` is -1 unless its tier states one."""

    times: Span
    channel: int
    cells: Labels = field(default_factory=dict)


@dataclass
class _Cut:
    """A span under construction: the annotation that defines it, and all annotations that match it."""

    source: _Annotation
    matches: list[_Annotation] = field(default_factory=list)


def build_tier_spans(
    roles: list[TierRole], offset_s: float, path: str, ignored: IgnoredItems
) -> tuple[list[TierSpan], Labels]:
    """Return the spans of the annotation file `path` and, if there are none, the labels of the whole recording.

    `offset_s` is added to all times. Every annotation with text is part of the result or is added to `ignored`.
    """
    groups: dict[_GroupKey, list[_Annotation]] = defaultdict(list)
    for role in roles:
        key = (to_speaker_key(role.tier.speaker), role.tier.track, role.tier.channel)
        groups[key] += _iter_annotations(role, offset_s, path, ignored)
    annotations = [annotation for group in groups.values() for annotation in group]
    cuts = _cut_groups(groups, path)
    used_ids: set[int] = set()
    spans = [_build_labelled_span(cut, used_ids) for cut in sorted(cuts, key=lambda cut: cut.source.start_s)]
    file_labels = {} if spans else _join_aligned_words(annotations, used_ids, path, ignored)
    matched_ids = {id(annotation) for cut in cuts for annotation in cut.matches}
    for annotation in annotations:
        if id(annotation) in used_ids or (not annotation.text and annotation.role.tier.name != SPAN_TIER):
            continue
        unit = "point" if annotation.duration_s < _MIN_SPAN_S else "annotation"
        reason = "in conflict within one span" if id(annotation) in matched_ids else "outside every span"
        ignored.add(1, unit, reason, f"{annotation.role.name} in {path}")
    return spans, file_labels


def _iter_annotations(
    role: TierRole, offset_s: float, path: str, ignored: IgnoredItems
) -> Iterator[_Annotation]:
    """Yield the intervals of a tier, shifted by `offset_s` and cut at the recording's start."""
    for interval in role.tier.intervals:
        start_s, end_s = (round(time_s + offset_s, 6) for time_s in (interval.start_s, interval.end_s))
        if end_s < start_s:
            raise CorpusError(
                f"{path} has an annotation from {interval.start_s:g} to {interval.end_s:g} s in the tier "
                f"{role.name}, which ends before it starts."
            )
        if start_s < 0 and end_s <= 0:
            ignored.add(1, "annotation", "before the recording's start", f"{role.name} in {path}")
        else:
            yield _Annotation(max(start_s, 0), end_s, interval.text, role)


def _cut_groups(groups: dict[_GroupKey, list[_Annotation]], path: str) -> list[_Cut]:
    """Cut each group on its own, so that overlapping speakers keep their labels, and then add the shared tiers."""
    shared = _distribute_shared_emotions(groups.pop(_SHARED_GROUP, []), groups, path)
    cuts = []
    for annotations in groups.values():
        group_cuts = _select_cuts(annotations, [], path)
        for annotation, indices in zip(annotations, _match_cuts(annotations, group_cuts, path), strict=True):
            for index in indices:
                group_cuts[index].matches.append(annotation)
        cuts += group_cuts
    # The first track of Earmark's own files has no number, and must not label the spans of the other tracks.
    has_span_tier = any(annotation.role.tier.name == SPAN_TIER for annotation in shared)
    shared_cuts = [] if has_span_tier else cuts.copy()
    new_cuts = _select_cuts(shared, shared_cuts, path)
    shared_cuts += new_cuts
    for annotation, indices in zip(shared, _match_cuts(shared, shared_cuts, path), strict=True):
        for index in _select_close_matches(annotation, indices, shared_cuts):
            shared_cuts[index].matches.append(annotation)
    return cuts + new_cuts


def _match_cuts(annotations: list[_Annotation], cuts: list[_Cut], path: str) -> list[list[int]]:
    return match_spans(annotations, [cut.source for cut in cuts], path)


def _select_close_matches(annotation: Span, indices: list[int], cuts: list[_Cut]) -> list[int]:
    """Return the cuts with nearly the times of `annotation`, if any, so that it does not label a short reply too."""
    close_indices = [
        index for index in indices if _compute_iou(annotation, cuts[index].source) >= _MIN_CLOSE_IOU
    ]
    return close_indices or indices


def _compute_iou(first: Span, second: Span) -> float:
    overlap_s = first.compute_overlap_s(second)
    return overlap_s / (first.duration_s + second.duration_s - overlap_s)


def _distribute_shared_emotions(
    shared: list[_Annotation], groups: dict[_GroupKey, list[_Annotation]], path: str
) -> list[_Annotation]:
    """Move each shared emotion that matches only one speaker to that speaker's group, and return the rest."""
    speaker_keys = [key for key in groups if key[0] and not key[1]]
    keyed_cuts = [(key, _Cut(turn)) for key in speaker_keys for turn in groups[key] if _can_cut(turn)]
    cuts = [cut for _, cut in keyed_cuts]
    remaining: list[_Annotation] = []
    for annotation, indices in zip(shared, _match_cuts(shared, cuts, path), strict=True):
        keys = {keyed_cuts[index][0] for index in _select_close_matches(annotation, indices, cuts)}
        is_movable = annotation.role.column == "emotion" and len(keys) == 1
        (groups[keys.pop()] if is_movable else remaining).append(annotation)
    return remaining


def _can_cut(annotation: _Annotation) -> bool:
    return annotation.role.can_cut and annotation.duration_s >= _MIN_SPAN_S


def _select_cuts(annotations: list[_Annotation], existing: list[_Cut], path: str) -> list[_Cut]:
    """Return the spans that `annotations` define. A column adds spans only where the columns before it have none."""
    columns: dict[tuple[str, bool], list[_Annotation]] = defaultdict(list)
    for annotation in filter(_can_cut, annotations):
        role = annotation.role
        columns[role.column, bool(role.tier.root_name) and role.column != "emotion"].append(annotation)
    if len(columns) > _MAX_CUTTING_COLUMNS:
        raise CorpusError(
            f"{path} has {len(columns)} different tiers for one speaker, over the limit of {_MAX_CUTTING_COLUMNS}."
        )
    cuts: dict[tuple[float, float], _Cut] = {}
    for candidates in _order_columns(columns):
        matches = _match_cuts(candidates, [*existing, *cuts.values()], path)
        for annotation, indices in zip(candidates, matches, strict=True):
            if not indices:
                cuts.setdefault((annotation.start_s, annotation.end_s), _Cut(annotation))
    return list(cuts.values())


def _order_columns(columns: dict[tuple[str, bool], list[_Annotation]]) -> list[list[_Annotation]]:
    """Sort the annotations, which are keyed by column and by whether they depend on a parent tier.

    Parents come first, in the order of `_CUTTING_PRIORITY`. Among other columns, the coarsest one that covers
    much of the recording with intervals as short as utterances is first.
    """
    durations_s = {
        key: sum_durations_s(span for span in spans if span.duration_s <= _MAX_UTTERANCE_S)
        for key, spans in columns.items()
    }
    threshold_s = max(durations_s.values(), default=0) / 2

    def compute_rank(key: tuple[str, bool]) -> tuple[int, ...]:
        column, is_dependent = key
        priority = (*_CUTTING_PRIORITY, column).index(column)
        return is_dependent, priority, durations_s[key] < threshold_s, len(columns[key])

    return [columns[key] for key in sorted(columns, key=compute_rank)]


def _build_labelled_span(cut: _Cut, used_ids: set[int]) -> TierSpan:
    """Return the span of `cut`, and add the ids of the annotations that it uses to `used_ids`."""
    source = cut.source
    span = TierSpan(Span(source.start_s, source.end_s), source.role.tier.channel)
    columns: dict[str, list[_Annotation]] = defaultdict(list)
    for annotation in cut.matches:
        columns[annotation.role.column].append(annotation)
    for column, annotations in columns.items():
        values = _select_values(column, span.times, annotations)
        # If tiers disagree on one span, the second value is kept in a column such as "emotion (2)".
        for number, (text, members) in enumerate(values.items(), 1):
            span.cells[column if number == 1 else f"{column} ({number})"] = text
            used_ids.update(map(id, members))
    used_ids.update(id(annotation) for annotation in cut.matches if not annotation.text)
    span.cells.pop(SPAN_TIER, "")
    speakers = (annotation.role.tier.speaker for annotation in [source, *cut.matches])
    if speaker := next(filter(None, speakers), ""):
        if to_speaker_key(span.cells.get("speaker", speaker)) != to_speaker_key(speaker):
            span.cells["participant"] = speaker
        span.cells.setdefault("speaker", speaker)
    return span


def _select_values(column: str, times: Span, annotations: list[_Annotation]) -> dict[str, list[_Annotation]]:
    """Return the distinct values of `column` for the span `times`, each with the annotations that give it."""
    values: dict[str, list[_Annotation]] = defaultdict(list)
    exact = [item for item in annotations if (item.start_s, item.end_s) == (times.start_s, times.end_s)]
    by_tier = defaultdict(list)
    for annotation in exact or annotations:
        if annotation.text:
            by_tier[id(annotation if exact else annotation.role)].append(annotation)
    for members in by_tier.values():
        texts = [annotation.text for annotation in sorted(members, key=lambda member: member.start_s)]
        if column not in _SINGLE_VALUED_COLUMNS:
            values[" ".join(texts)] += members
        elif len(set(map(str.casefold, texts))) == 1:
            values[texts[0]] += members
    return values


def _join_aligned_words(
    annotations: list[_Annotation], used_ids: set[int], path: str, ignored: IgnoredItems
) -> Labels:
    """Return the transcript of a recording that has only a forced alignment, and its speaker if it has one."""
    words = [
        annotation
        for annotation in annotations
        if annotation.role.is_alignment
        and WORD_HEADING.fullmatch(normalize_heading(annotation.role.tier.name))
    ]
    used_ids.update(map(id, words))
    speakers = {word.role.tier.speaker for word in words}
    if len(speakers) > 1:
        ignored.add(len(speakers - {""}), "speaker", "of an alignment, which cuts no span", path)
    transcript = " ".join(word.text for word in sorted(words, key=lambda word: word.start_s))
    return {"transcript": transcript, "speaker": speakers.pop() if len(speakers) == 1 else ""}
