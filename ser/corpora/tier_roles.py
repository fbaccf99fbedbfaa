"""Decides which column each tier gives, and whether it cuts spans."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from ser.corpora.corpus_scan import IGNORE, KEEP, TURNS, CorpusScan, to_column_name
from ser.corpora.formats.tiers import SPAN_TIER, Tier
from ser.corpora.speaker_names import is_local_speaker, to_speaker_key
from ser.corpora.tier_names import (
    find_tier_column,
    has_emotion_texts,
    is_alignment_heading,
    is_alignment_tier,
    is_remark_heading,
)
from ser.corpora.tier_speakers import assign_tier_speakers
from ser.corpora.vocabulary import LOCATOR_COLUMNS, find_exported_column, normalize_heading

_PAUSE_MARKERS = {"sil", "sp", "<sil>", "<eps>", "<p:>"}


@dataclass
class TierRole:
    """A tier with its meaning.

    `name` is the tier's name in the file, and `column` is the label that its text gives. Unless it `can_cut`, it
    only labels the spans of other tiers.
    """

    name: str
    tier: Tier
    column: str
    can_cut: bool
    is_alignment: bool


def assign_tier_roles(all_tiers: list[Tier], path: str, scan: CorpusScan) -> list[TierRole]:
    """Return the role of each tier that has annotations, with `Tier.speaker` and `Tier.track` filled in."""
    file_tiers = [tier for tier in all_tiers if tier.intervals]
    if any(tier.name == SPAN_TIER for tier in file_tiers):
        tiers = _assign_track_numbers(file_tiers)
    else:
        tiers = assign_tier_speakers(file_tiers, path, scan)
    meanings = _resolve_meanings(tiers, scan)
    roles = []
    for file_tier, tier in zip(file_tiers, tiers, strict=True):
        name = file_tier.name
        meaning = scan.get_column_override(name) or meanings[tier.name]
        if meaning == IGNORE:
            scan.ignored.add(len(tier.intervals), "annotation", "in an ignored tier", f"{name} in {path}")
            continue
        if meaning == TURNS:
            tier = replace(tier, speaker=tier.speaker or tier.name)
            meaning = "emotion" if has_emotion_texts(tier) else "transcript"
        column = to_column_name(tier.name, KEEP if meaning in LOCATOR_COLUMNS else meaning)
        is_alignment = meaning == KEEP and tier.name != SPAN_TIER and is_alignment_tier(tier)
        if is_alignment and is_alignment_heading(tier.name):
            spoken = [interval for interval in tier.intervals if interval.text not in _PAUSE_MARKERS]
            scan.ignored.add(
                len(tier.intervals) - len(spoken), "pause", "in an alignment", f"{name} in {path}"
            )
            tier = replace(tier, intervals=spoken)
        is_remark = meaning in (KEEP, "note") and is_remark_heading(tier.name)
        roles.append(TierRole(name, tier, column, not (is_alignment or is_remark), is_alignment))
    return roles


def _assign_track_numbers(tiers: list[Tier]) -> list[Tier]:
    """Undo Earmark's naming of overlapping spans, in which "emotion (2)" belongs to the tier "span (2)"."""
    names = {tier.name for tier in tiers}
    numbered_tiers = []
    for tier in tiers:
        match = re.fullmatch(r"(.*) \((\d{1,9})\)", tier.name, re.DOTALL)
        if match and not tier.track and f"{SPAN_TIER} ({match[2]})" in names:
            tier = replace(tier, name=match[1], track=int(match[2]))
        numbered_tiers.append(tier)
    return numbered_tiers


def _resolve_meanings(tiers: list[Tier], scan: CorpusScan) -> dict[str, str]:
    """Return the meaning of each tier name. Unlike a table's columns, several tiers may give the same column."""
    is_export = {SPAN_TIER, "channel"} <= {tier.name for tier in tiers}
    meanings = {SPAN_TIER: KEEP}
    for tier in tiers:
        if tier.name in meanings:
            continue
        default: str | None
        if tier.speaker and (
            to_speaker_key(tier.name) == to_speaker_key(tier.speaker) or is_local_speaker(tier.name)
        ):
            default = TURNS
        elif is_export and not find_exported_column(tier.name):
            default = KEEP
        else:
            default = find_tier_column(tier.name)
        meanings[tier.name] = scan.get_column_override(tier.name) or default or KEEP
    # A synonym such as "label" yields to a tier that has the column's own name or is mapped to it.
    exact_names = {
        name
        for name, meaning in meanings.items()
        if scan.get_column_override(name) or normalize_heading(name).startswith(meaning) or meaning == TURNS
    }
    exact_columns = {meanings[name] for name in exact_names}
    meanings |= {name: KEEP for name in meanings.keys() - exact_names if meanings[name] in exact_columns}
    if not is_export:
        meanings |= dict.fromkeys(_find_unnamed_emotion_tiers(tiers, meanings, scan), "emotion")
    scan.columns |= {name: meaning for name, meaning in meanings.items() if name != SPAN_TIER}
    return meanings


def _find_unnamed_emotion_tiers(tiers: list[Tier], meanings: dict[str, str], scan: CorpusScan) -> list[str]:
    """Return the names, such as ELAN's "default", of the extra tiers that hold their speaker's only emotions."""
    names_by_speaker = defaultdict(set)
    for tier in tiers:
        if meanings[tier.name] == "emotion" or (
            has_emotion_texts(tier) and not is_alignment_heading(tier.name)
        ):
            names_by_speaker[tier.speaker].add(tier.name)
    shared_names = names_by_speaker.get("", set())
    return [
        name
        for names in names_by_speaker.values()
        for name in names
        if len(names | shared_names) == 1 and meanings[name] == KEEP and not scan.get_column_override(name)
    ]
