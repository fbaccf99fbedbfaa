"""Derives from each tier's name, its parent and its times whose tier it is."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

from ser.audio.spans import sum_durations_s
from ser.corpora.corpus_scan import CorpusScan
from ser.corpora.formats.tiers import Interval, Tier
from ser.corpora.span_matching import match_spans
from ser.corpora.speaker_names import is_cluster_name, is_local_speaker, is_role_name, to_speaker_key
from ser.corpora.tier_names import (
    find_tier_column,
    has_emotion_texts,
    has_single_tokens,
    is_alignment_heading,
    is_alignment_tier,
    is_remark_heading,
)
from ser.corpora.vocabulary import is_known_emotion, normalize_heading

_NON_SPEAKER_HEADING = re.compile(
    r"(default|tier|track|layer|rater|annotator|coder|judge|topic|gloss|translation|laugh|laughter|valence|arousal"
    r"|dominance|intensity|sentiment|mood|tone|quality|confidence|intended|heard|perceived|segment|turn|task"
    r"|emotion|label|text|transcript|spanasgiven)s?\d*|r\d+"
)
_MAX_INFERRED_SPEAKERS = 16
_MAX_SPEAKER_OVERLAP = 0.75


def assign_tier_speakers(file_tiers: list[Tier], path: str, scan: CorpusScan) -> list[Tier]:
    """Return `file_tiers` with each speaker moved from the name to `Tier.speaker`.

    A tier of turns keeps the speaker as its name.
    """
    tiers = list(map(_split_explicit_speaker, file_tiers))
    transcribed_speakers = {tier.speaker for tier in tiers if find_tier_column(tier.name) == "transcript"}
    for index, tier in enumerate(tiers):
        if tier.speaker and tier.speaker not in transcribed_speakers and _is_utterance_tier(tier, scan):
            tiers[index] = replace(tier, name=tier.speaker)
            transcribed_speakers.add(tier.speaker)
    tiers = _infer_speakers(tiers, path, scan, has_shared_transcript="" in transcribed_speakers)
    speakers_by_name = {
        file_tier.name: tier.speaker for file_tier, tier in zip(file_tiers, tiers, strict=True)
    }
    speakers_by_number = {
        _split_number(tier.speaker)[1]: tier.speaker for tier in tiers if is_local_speaker(tier.speaker)
    }
    for index, tier in enumerate(tiers):
        heading, number = _split_number(tier.name)
        if tier.speaker:
            continue
        if tier.root_name:
            tiers[index] = replace(tier, speaker=speakers_by_name.get(tier.root_name, ""))
        # Beside the tier "speaker1", the tier "emotion1" is that speaker's.
        elif number and number in speakers_by_number and find_tier_column(heading):
            tiers[index] = replace(tier, name=heading, speaker=speakers_by_number[number])
    return tiers


def _split_number(name: str) -> tuple[str, str]:
    """Return `name` without its trailing number, and that number or ""."""
    heading = name.rstrip("0123456789")
    return heading.rstrip(" _-"), name[len(heading) :]


def _split_explicit_speaker(tier: Tier) -> Tier:
    """Handle ELAN's `emotion@Karl`, an aligner's `Karl - words`, and a name that repeats the tier's participant."""
    heading, separator, speaker = tier.name.rpartition("@")
    if not separator:
        speaker, separator, heading = tier.name.rpartition(" - ")
        separator = separator if is_alignment_heading(heading) else ""
    if separator and heading.strip() and speaker.strip():
        return replace(tier, name=heading.strip(), speaker=tier.speaker or speaker.strip())
    if not tier.speaker or is_local_speaker(tier.name):
        return tier
    participant = re.escape(tier.speaker)
    heading = re.sub(rf"^{participant}[\W_]+|[\W_]+{participant}\W*$", "", tier.name, flags=re.IGNORECASE)
    return replace(tier, name=_split_name(heading or tier.name)[1])


def _is_utterance_tier(tier: Tier, scan: CorpusScan) -> bool:
    """Return whether a participant's tier without a known meaning holds what they say."""
    has_meaning = find_tier_column(tier.name) or scan.get_column_override(tier.name)
    return not has_meaning and _is_possible_speaker(tier.name, tier) and not has_single_tokens(tier)


def _infer_speakers(
    tiers: list[Tier], path: str, scan: CorpusScan, *, has_shared_transcript: bool
) -> list[Tier]:
    """Return `tiers` with the speakers that are numbered, are known from other tiers, or take turns."""
    tiers = tiers.copy()
    known_speakers = {to_speaker_key(tier.speaker) for tier in tiers}
    has_speaker_tier = any(find_tier_column(tier.name) == "speaker" for tier in tiers)
    candidates: dict[str, dict[int, Tier]] = defaultdict(dict)
    for index, tier in enumerate(tiers):
        speaker, heading = _split_name(tier.name)
        if tier.speaker or not speaker or scan.get_column_override(tier.name):
            continue
        speaker_tier = replace(tier, name=heading, speaker=speaker)
        would_repeat_transcript = has_shared_transcript and heading == speaker and not has_emotion_texts(tier)
        if is_local_speaker(speaker) or to_speaker_key(speaker) in known_speakers:
            tiers[index] = speaker_tier
        elif _is_possible_speaker(speaker, tier) and not (has_speaker_tier or would_repeat_transcript):
            candidates[to_speaker_key(speaker)][index] = speaker_tier
    candidate_intervals = {
        key: max((tier.intervals for tier in members.values()), key=sum_durations_s)
        for key, members in candidates.items()
    }
    for key in _select_alternating_speakers(candidate_intervals, path) or _select_only_speaker(
        candidate_intervals
    ):
        for index, tier in candidates[key].items():
            tiers[index] = tier
    return tiers


def _split_name(name: str) -> tuple[str, str]:
    """Return the possible speaker and the heading of a name such as Karl_emotion, or Karl for both."""
    name = name.strip()
    if find_tier_column(name) or is_alignment_heading(name):
        return "", name
    if match := re.fullmatch(r"([^\W_]+)[\W_]++(.*[^\W_])\W*", name):
        if find_tier_column(match[1]) in ("emotion", "transcript") or is_alignment_heading(match[1]):
            return match[2], match[1]
        speaker, heading = re.split(r"[\W_]++(?=[^\W_]+\W*$)", name, maxsplit=1)
        if find_tier_column(heading) in ("emotion", "transcript") or is_alignment_heading(heading):
            return speaker, heading
    return name, name


def _is_possible_speaker(name: str, tier: Tier) -> bool:
    heading = normalize_heading(name)
    is_plain_tier = name == tier.name.strip()
    return not (
        tier.root_name
        or heading.isdigit()
        or is_known_emotion(name)
        or is_remark_heading(name)
        or _NON_SPEAKER_HEADING.fullmatch(heading)
        or (is_plain_tier and is_alignment_tier(tier))
    )


def _select_only_speaker(intervals_by_key: dict[str, list[Interval]]) -> list[str]:
    """Return the only key if it is a letter or a role, unless its tier holds ratings rather than words."""
    if len(intervals_by_key) != 1:
        return []
    [(key, intervals)] = intervals_by_key.items()
    has_words = any(character.isalpha() for interval in intervals for character in interval.text)
    return [key] if has_words and (is_cluster_name(key) or is_role_name(key)) else []


def _select_alternating_speakers(intervals_by_key: dict[str, list[Interval]], path: str) -> list[str]:
    """Return the most keys whose intervals mostly do not coincide with each other, if there are at least two.

    Speakers take turns, whereas tiers of different labels annotate the same time.
    """
    durations_s = {key: sum_durations_s(intervals) for key, intervals in intervals_by_key.items()}
    keys = [key for key, duration_s in durations_s.items() if duration_s]
    if len(keys) > _MAX_INFERRED_SPEAKERS:
        return []
    overlaps_s = {
        (first, second): _compute_overlap_s(intervals_by_key[first], intervals_by_key[second], path)
        for first, second in combinations(keys, 2)
    }

    def select_from(first_index: int) -> list[str]:
        selected_keys = [keys[first_index]]
        for key in keys[first_index + 1 :]:
            overlap_s = sum(overlaps_s[selected_key, key] for selected_key in selected_keys)
            turns_s = sum(map(durations_s.__getitem__, selected_keys))
            if overlap_s < _MAX_SPEAKER_OVERLAP * min(durations_s[key], turns_s):
                selected_keys.append(key)
        return selected_keys

    # The first tier may cover every turn, as one of scenes does, so each tier is tried as the first speaker's.
    best_keys = max(map(select_from, range(len(keys))), key=len, default=[])
    return best_keys if len(best_keys) > 1 else []


def _compute_overlap_s(first: list[Interval], second: list[Interval], path: str) -> float:
    return sum(
        interval.compute_overlap_s(second[index])
        for interval, indices in zip(first, match_spans(first, second, path), strict=True)
        for index in indices
    )
