"""Formats verdicts as plain text, and assigns their colours, for the pages and the report."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from ser.analysis.comparison import ClipSummary, Comparison, Ranking, explain_incomparable
from ser.analysis.conditions import format_conditions, join_phrases
from ser.analysis.results import Analysis, Answer, Disguise, Emotion, Spoof, SuspectSpan
from ser.models.heads import VOICE_TYPES
from ser.models.thresholds import DecisionThresholds

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_EMOTION_COLOURS = {
    "neutral": "#8c8c8c",
    "happy": "#e69f00",
    "sad": "#0072b2",
    "angry": "#d55e00",
    "fearful": "#cc79a7",
    "disgusted": "#009e73",
    "surprised": "#d9c800",
    "bored": "#56b4e9",
}
_MAX_LISTED_SPANS = 3
_DEFAULT_EMOTION_COLOUR = "#7a5c46"
_SPEAKER_COLOURS = ("#14929f", "#8856c7", "#a6761d", "#3b6fd4", "#5c8a1f", "#c2478f", "#6b7b8c", "#b5523b")
SUSPECT_COLOUR = "#d7191c"
EMOTION_CAVEAT = "Emotions are cues to listen for yourself, never a verdict of fraud."
VOICE_CLONE_CAVEAT = "The best voice clones can pass as natural, so this is no proof that a person spoke."


class VerdictText(NamedTuple):
    headline: str
    detail: str


def get_emotion_colour(emotion: str) -> str:
    return _EMOTION_COLOURS.get(emotion, _DEFAULT_EMOTION_COLOUR)


def get_speaker_colour(speaker: int) -> str:
    return _SPEAKER_COLOURS[speaker % len(_SPEAKER_COLOURS)]


def format_emotion_headline(emotion: Emotion) -> str:
    """Return a headline such as "Angry", "Leans angry", "Leans angry or happy" or "Hard to tell"."""
    names = " or ".join(filter(None, [emotion.label, emotion.runner_up]))
    return {"clear": names.capitalize(), "leans": f"Leans {names}", "unsure": "Hard to tell"}[emotion.grade]


def format_emotion(emotion: Emotion) -> VerdictText:
    sentences = []
    if emotion.grade == "unsure":
        if emotion.runner_up:
            sentences.append(f"The best guesses are {emotion.label} and {emotion.runner_up}.")
        else:
            sentences.append(f"The best guess is {emotion.label}.")
    if emotion.reliability is not None:
        claim = "A first guess" if emotion.runner_up or emotion.grade == "unsure" else "A verdict"
        sentences.append(f"{claim} this sure is right {emotion.reliability:.0%} of the time.")
    return VerdictText(
        format_emotion_headline(emotion), " ".join([*sentences, f"The voice is {emotion.arousal_level}."])
    )


def format_spoof(spoof: Spoof) -> VerdictText:
    if spoof.partial:
        return VerdictText(
            "Partly synthetic",
            f"Bears the marks of a speech synthesiser at {_format_span_list(spoof.spans)}.",
        )
    return {
        "natural": VerdictText(
            "Natural", "Sounds like a person, live or recorded. The best voice clones can pass too."
        ),
        "synthetic": VerdictText("Synthetic", "Bears the marks of a speech synthesiser or voice converter."),
        "replayed": VerdictText("Replayed", "Sounds like a recording played through a loudspeaker."),
        "unsure": VerdictText("Unsure", spoof.reason),
    }[spoof.verdict]


def format_shift(semitones: float) -> str:
    size = max(round(abs(semitones)), 1)
    direction = "raised" if semitones > 0 else "lowered"
    unit = "semitones" if size > 1 else "semitone"
    return f"{direction} by about {size} {unit}"


def format_disguise(disguise: Disguise) -> VerdictText:
    shift = format_shift(disguise.semitones).capitalize()
    if disguise.partial:
        return VerdictText("Partly shifted", f"{shift} at {_format_span_list(disguise.spans)}.")
    return {
        "none": VerdictText("Not shifted", "No sign that software changed the pitch."),
        "shifted": VerdictText("Shifted", f"{shift} with software."),
        "unsure": VerdictText("Unsure", disguise.reason),
    }[disguise.verdict]


def format_comparison(comparison: Comparison) -> VerdictText:
    headline = {"same": "Same speaker", "different": "Different speakers", "unsure": "Unsure"}[
        comparison.verdict
    ]
    probability = min(max(comparison.score, 0.01), 0.99)
    detail = f"From even odds, the chance that one person spoke both is {probability:.0%}."
    return VerdictText(headline, comparison.reason or detail)


def explain_unsure_ranking(ranking: Ranking, clip: ClipSummary, thresholds: DecisionThresholds) -> str:
    """Return why the `ranking` of `clip` is "unsure", or an empty string if it has a verdict."""
    if ranking.verdict != "unsure":
        return ""
    return (
        explain_incomparable(thresholds, clip)
        or f"{ranking.matches[0].name} is the closest, but the evidence is too weak to say."
    )


def list_unsure_reasons(voice: Analysis | ClipSummary) -> list[str]:
    """Return a line for each of the verdicts on origin and pitch that is "unsure"."""
    reasons = {"origin": voice.spoof.reason, "pitch": voice.disguise.reason}
    return [f"{question}: {reason}" for question, reason in reasons.items() if reason]


def format_answer(answer: Answer) -> VerdictText:
    sentences = [answer.reason]
    if answer.probabilities:
        label, probability = next(iter(answer.probabilities.items()))
        sentences.append(f"The likeliest answer is {label}, at {probability:.0%}.")
    if answer.tested and not answer.reason:
        test_set = (
            "unseen speakers" if answer.tested.held_out == "speakers" else "other takes of its own voices"
        )
        score = answer.tested.score
        performance = (
            f"right {score:.0f}% of the time"
            if answer.value is None
            else f"off by {100 - score:.0f}% of the scale"
        )
        sentences.append(f"On {test_set} it was {performance}.")
    return VerdictText(answer.label.capitalize(), " ".join(filter(None, sentences)))


def format_verdicts(analysis: Analysis) -> dict[str, VerdictText]:
    built_in = {
        "Emotion": format_emotion(analysis.emotion),
        "Natural or synthetic": format_spoof(analysis.spoof),
        "Pitch disguise": format_disguise(analysis.disguise),
    }
    answers = {question.capitalize(): format_answer(answer) for question, answer in analysis.answers.items()}
    return built_in | {
        f"{title} (answer)" if title in built_in else title: text for title, text in answers.items()
    }


def format_voice_notes(analysis: Analysis) -> str:
    text = format_conditions(analysis.conditions)
    is_shifted = analysis.disguise.verdict == "shifted"
    subject = "As shifted, the" if is_shifted and not analysis.disguise.partial else "The"
    if analysis.voice.type in VOICE_TYPES:
        text += f" {subject} voice sounds like a {analysis.voice.type}'s, which says nothing of who the speaker is."
    if analysis.voice.type == "child":
        text += " The emotion model was not validated on children."
    if is_shifted:
        text += " The emotion is read with the pitch shift undone."
    if analysis.emotion.baseline:
        text += (
            " The emotion is read against the baseline, a neutral voice that is taken to be this speaker's."
        )
    return text


def get_speaker_names(analyses: Sequence[Analysis], custom_names: Sequence[str] = ()) -> list[str]:
    """Return each speaker's custom or default name. Default names count from 1, whereas JSON counts from 0."""
    has_several_channels = len({analysis.channel for analysis in analyses}) > 1
    default_names = []
    for analysis in analyses:
        channel_suffix = f" (channel {analysis.channel + 1})" if has_several_channels else ""
        default_names.append(f"Speaker {analysis.speaker + 1}{channel_suffix}")
    if len(analyses) <= 1:
        default_names = ["The voice"]
    return [
        custom_name or default_name for custom_name, default_name in zip_longest(custom_names, default_names)
    ]


def _format_span_list(spans: Sequence[SuspectSpan]) -> str:
    phrases = [span.timestamp_range for span in spans[:_MAX_LISTED_SPANS]]
    if len(spans) > _MAX_LISTED_SPANS:
        phrases.append(f"{len(spans) - _MAX_LISTED_SPANS} more")
    return join_phrases(phrases)
