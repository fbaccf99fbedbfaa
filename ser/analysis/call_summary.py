"""Summarizes a recording in a few sentences, each with the span that it refers to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ser.analysis.conditions import join_phrases
from ser.analysis.results import Analysis, Segment, SuspectSpan
from ser.analysis.wording import format_shift
from ser.audio.spans import Span, format_timestamp, intersect_spans, merge_spans, sum_durations_s
from ser.text.cues import CUE_TITLES

_ADJECTIVE_BY_EMOTION = {"angry": "angry", "sad": "sad", "fearful": "frightened", "happy": "elated"}
_ADJECTIVE_BY_STATE = {"fright": "frightened", "elation": "elated"}
_SPEAKER_COUNT_PHRASES = (
    "One person speaks",
    *(f"{number} people speak" for number in ("Two", "Three", "Four", "Five", "Six", "Seven", "Eight")),
)
# An emotion is reported if its windows of grade "clear" have this total duration.
_MIN_CLEAR_S = 1.5
# It is also reported if its windows of grade "clear" or "leans" have this total duration.
_MIN_LEANING_S = 12.0
_MAX_GAP_S = 10.0
_MAX_EVENTS = 3


class SummaryEvent(NamedTuple):
    """`cue_title` is set for a cue from the words, whose `text` is the quote."""

    span: Span
    speaker: int
    text: str
    suspect: bool = False
    cue_title: str = ""


def format_speakers(analyses: Sequence[Analysis], names: Sequence[str]) -> str:
    count_phrase = (
        _SPEAKER_COUNT_PHRASES[len(analyses) - 1]
        if len(analyses) <= len(_SPEAKER_COUNT_PHRASES)
        else f"{len(analyses)} people speak"
    )
    if len(analyses) > 1:
        return f"{count_phrase}: {join_phrases(names)}."
    return f"{count_phrase}, for {format_timestamp(round(analyses[0].speech_s))} in all."


def summarize_call(analyses: Sequence[Analysis], names: Sequence[str]) -> list[SummaryEvent]:
    """Return the first cue of each kind, a sentence for each speaker, the suspect spans, and then the emotions."""
    cue_events = list_cue_events(analyses, names)
    first_event_by_title = {event.cue_title: event for event in reversed(cue_events)}
    first_cues = [
        first_event_by_title[title] for title in CUE_TITLES.values() if title in first_event_by_title
    ]
    speakers = list(zip(analyses, names, strict=True))
    introductions = [_summarize_speaker(*speaker) for speaker in speakers] if len(analyses) > 1 else []
    suspect_events = [event for speaker in speakers for event in _summarize_suspect_spans(*speaker)]
    emotion_events = [event for speaker in speakers for event in _summarize_emotions(*speaker)]
    emotion_events.sort(key=lambda event: event.span.start_s)
    return [*first_cues, *introductions, *suspect_events, *emotion_events]


def list_cue_events(analyses: Sequence[Analysis], names: Sequence[str]) -> list[SummaryEvent]:
    """Return every speaker's cues from the words, in time order. With several speakers, each quote names its own."""
    events = [
        SummaryEvent(
            cue,
            voice.speaker,
            f"“{cue.text}” ({name})" if len(analyses) > 1 else f"“{cue.text}”",
            cue_title=CUE_TITLES[cue.kind],
        )
        for voice, name in zip(analyses, names, strict=True)
        for cue in voice.cues or ()
    ]
    return sorted(events, key=lambda event: event.span.start_s)


def list_unsearched_notes(analyses: Sequence[Analysis], names: Sequence[str]) -> list[str]:
    """Return a sentence for each speaker whose language the cues do not cover."""
    return [
        f"{name} was not searched for cues: only English is covered, and the language is “{voice.language}”."
        for voice, name in zip(analyses, names, strict=True)
        if voice.transcript and not voice.cues_searched
    ]


def format_cue_notes(analyses: Sequence[Analysis], names: Sequence[str]) -> str:
    """Return what the search for cues covered and found. It is empty if nothing was transcribed."""
    sentences = list_unsearched_notes(analyses, names)
    if any(voice.cues for voice in analyses):
        sentences.append(
            "These are cues to listen for yourself, never a verdict of fraud: honest calls have them too."
        )
    elif any(voice.cues_searched for voice in analyses):
        sentences.append("No cue was found in the English words.")
    return " ".join(sentences)


def _summarize_speaker(voice: Analysis, name: str) -> SummaryEvent:
    turns = f"{len(voice.turns)} turns" if len(voice.turns) > 1 else f"{len(voice.turns)} turn"
    manner = "whispers" if voice.is_whispered else f"sounds like a {voice.voice.type}"
    text = (
        f"{name} speaks for {format_timestamp(round(sum_durations_s(voice.turns)))} in {turns}, and {manner}."
    )
    return SummaryEvent(max(voice.turns, key=lambda turn: turn.duration_s), voice.speaker, text)


def _summarize_suspect_spans(voice: Analysis, name: str) -> Iterator[SummaryEvent]:
    attacks: list[tuple[tuple[SuspectSpan, ...], bool, str]] = [
        (voice.spoof.spans, voice.spoof.partial, "seems synthetic"),
        (voice.disguise.spans, voice.disguise.partial, f"seems {format_shift(voice.disguise.semitones)}"),
    ]
    for spans, is_partial, claim in attacks:
        longest = sorted(spans, key=lambda span: -span.duration_s)[: _MAX_EVENTS if is_partial else 1]
        extent = "here" if is_partial else "throughout"
        if is_partial and len(spans) > _MAX_EVENTS:
            extent += f", one of {len(spans)} such stretches"
        for span in sorted(longest, key=lambda span: span.start_s):
            yield SummaryEvent(span, voice.speaker, f"{name} {claim} {extent}.", suspect=True)


def _summarize_emotions(voice: Analysis, name: str) -> list[SummaryEvent]:
    weighted_events: list[tuple[float, SummaryEvent]] = []
    for emotion, adjective in _ADJECTIVE_BY_EMOTION.items():
        segments = [
            segment for segment in voice.timeline if segment.emotion == emotion and segment.grade != "unsure"
        ]
        emotion_events = [
            emotion_event
            for emotion_event in voice.moments
            if _ADJECTIVE_BY_STATE[emotion_event.state] == adjective
        ]
        for span in _merge_episodes([*segments, *emotion_events], voice.timeline, emotion):
            clear_s = sum_durations_s(
                intersect_spans([segment for segment in segments if segment.confident], span)
            )
            leaning_s = sum_durations_s(intersect_spans(segments, span))
            if (
                clear_s >= _MIN_CLEAR_S
                or leaning_s >= _MIN_LEANING_S
                or intersect_spans(emotion_events, span)
            ):
                earlier_s = sum_durations_s(intersect_spans(voice.turns, Span(0, span.start_s)))
                clear_verb, hedged_verb = (
                    ("sounds", "may be") if earlier_s < 3 else ("becomes", "seems to become")
                )
                verb = clear_verb if clear_s >= _MIN_CLEAR_S else hedged_verb
                text = f"{name} {verb} {adjective}."
                weighted_events.append(
                    (3 * clear_s + span.duration_s, SummaryEvent(span, voice.speaker, text))
                )
    return [event for _, event in sorted(weighted_events, key=lambda pair: -pair[0])[:_MAX_EVENTS]]


def _merge_episodes(spans: Sequence[Span], timeline: Sequence[Segment], emotion: str) -> list[Span]:
    """Join `spans` across gaps in which no window is clear for, or leans to, another emotion."""
    other_segments = [
        segment for segment in timeline if segment.grade != "unsure" and segment.emotion != emotion
    ]
    episodes: list[Span] = []
    for span in merge_spans(spans):
        gap = Span(episodes[-1].end_s, span.start_s) if episodes else None
        if gap and gap.duration_s <= _MAX_GAP_S and not intersect_spans(other_segments, gap):
            span = Span(episodes.pop().start_s, span.end_s)
        episodes.append(span)
    return episodes
