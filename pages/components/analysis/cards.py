"""Verdict cards, which convey a verdict by colour, icon and meter as well as by text."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

import streamlit as st

from ser.analysis import Analysis, wording
from ser.analysis.results import Emotion
from ser.analysis.wording import VerdictText

_NEGATIVE_COLOUR = "#1a8a5a"
_UNSURE_COLOUR = "#7d8a8c"
_EMOTION_ICONS = {
    "neutral": "sentiment_neutral",
    "happy": "sentiment_very_satisfied",
    "sad": "sentiment_sad",
    "angry": "sentiment_extremely_dissatisfied",
    "fearful": "sentiment_stressed",
    "disgusted": "sick",
    "surprised": "sentiment_excited",
    "bored": "sentiment_dissatisfied",
}


@dataclass(frozen=True)
class CardStyle:
    """The style of a card. `icon` names a Material symbol, and `meter_value` is from 0 to 1."""

    colour: str = "#14929f"
    icon: str = "graphic_eq"
    meter_label: str = ""
    meter_value: float = 0


def _build_detector_style(verdict: str, positive_icon: str, meter_label: str, score: float) -> CardStyle:
    if verdict == "unsure":
        return CardStyle(_UNSURE_COLOUR, "question_mark", meter_label, score)
    if verdict in ("natural", "none"):
        return CardStyle(_NEGATIVE_COLOUR, "check", meter_label, score)
    return CardStyle(wording.SUSPECT_COLOUR, positive_icon, meter_label, score)


def build_emotion_style(emotion: Emotion) -> CardStyle:
    is_confident = emotion.grade != "unsure"
    return CardStyle(
        wording.get_emotion_colour(emotion.label) if is_confident else _UNSURE_COLOUR,
        _EMOTION_ICONS.get(emotion.label, "face") if is_confident else "question_mark",
        emotion.label.capitalize(),
        emotion.probabilities[emotion.label],
    )


def show_verdicts(analysis: Analysis) -> None:
    spoof = analysis.spoof
    disguise = analysis.disguise
    if spoof.verdict == "replayed":
        spoof_style = _build_detector_style(spoof.verdict, "speaker", "Replay score", spoof.replay_score)
    else:
        spoof_style = _build_detector_style(spoof.verdict, "smart_toy", "Synthetic score", spoof.score)
    disguise_style = _build_detector_style(disguise.verdict, "theater_comedy", "Shift score", disguise.score)
    styles = [build_emotion_style(analysis.emotion)]
    if not analysis.is_whispered:
        styles += [spoof_style, disguise_style]
    sentences = wording.format_verdicts(analysis)
    show_cards(sentences, dict(zip(sentences, styles, strict=False)))


def show_cards(sentences: Mapping[str, VerdictText], styles: Mapping[str, CardStyle] | None = None) -> None:
    cards = (
        _build_card_html(title, sentence, (styles or {}).get(title)) for title, sentence in sentences.items()
    )
    st.html(f'<div class="verdicts">{"".join(cards)}</div>')


def _build_card_html(title: str, sentence: VerdictText, style: CardStyle | None) -> str:
    if style is None:
        style = CardStyle(_UNSURE_COLOUR, "question_mark") if sentence.headline == "Unsure" else CardStyle()
    meter_html = ""
    if style.meter_label:
        meter_html = (
            f'<div class="meter">{escape(style.meter_label)}'
            f'<span class="bar"><i style="width: {style.meter_value:.0%}"></i></span>'
            f"{style.meter_value:.0%}</div>"
        )
    return (
        f'<div class="verdict" style="--ink: {style.colour}">'
        f'<span class="icon" data-icon="{style.icon}" aria-hidden="true"></span>'
        f"<div><small>{escape(title)}</small><h3>{escape(sentence.headline)}</h3></div>"
        f"{meter_html}<p>{escape(sentence.detail)}</p></div>"
    )
