"""Turns the heads' scores into verdicts. `weights` has a weight for each window of a voice, and sums to 1."""

from typing import Literal

import numpy as np

from ser.analysis.results import Answer, Emotion, VoiceType
from ser.array_types import Embedding, Float32Array, Logits
from ser.models.emotion_head import EmotionHead
from ser.models.heads import VOICE_TYPES, ChoiceHead
from ser.models.question_head import UNSURE, QuestionHead
from ser.models.scorers import Scorer, softmax
from ser.models.thresholds import DecisionThresholds


def round_float(value: float | np.floating | Float32Array, digits: int = 3) -> float:
    """Round `value` to a Python float that is never -0.0."""
    return round(float(value), digits) + 0.0


def classify_emotion(
    head: EmotionHead,
    thresholds: DecisionThresholds,
    embeddings: Embedding,
    weights: Float32Array,
    baseline: Embedding | None = None,
) -> Emotion:
    probabilities = head.predict_probabilities(embeddings, baseline)
    valence_arousal = weights @ head.predict_valence_arousal(probabilities, embeddings, baseline)
    return grade_emotion(
        head, thresholds, weights @ probabilities, valence_arousal, relative=baseline is not None
    )


def grade_emotion(
    head: EmotionHead,
    thresholds: DecisionThresholds,
    probabilities: Float32Array,
    valence_arousal: Float32Array,
    *,
    relative: bool,
    is_whispered: bool = False,
) -> Emotion:
    """Build an `Emotion` from one row of `probabilities` and of `valence_arousal`.

    The head was not fitted on whispers, so they get the lowest grade, and no reliability.
    """
    valence, arousal = valence_arousal
    ranked = _rank_classes(head.classes, probabilities)
    (label, top_probability), (second_label, second_probability), *_ = ranked.items()
    grade = head.grades[-1] if is_whispered else head.get_grade(label, top_probability)
    has_runner_up = (
        grade.name != "clear"
        and second_probability >= thresholds.runner_up_min_ratio * top_probability
        and top_probability + second_probability >= thresholds.runner_up_min_total
    )
    return Emotion(
        label=label,
        confident=grade.name == "clear",
        probabilities=ranked,
        valence=round_float(valence),
        arousal=round_float(arousal),
        grade=grade.name,
        reliability=None if head.adapters or is_whispered else round_float(grade.reliability, 2),
        runner_up=second_label if has_runner_up else "",
        arousal_level=_classify_arousal(arousal, thresholds),
        baseline=relative,
    )


def _classify_arousal(
    arousal: float, thresholds: DecisionThresholds
) -> Literal["calm", "animated", "agitated"]:
    if arousal < thresholds.animated_min_arousal:
        return "calm"
    if arousal < thresholds.agitated_min_arousal:
        return "animated"
    return "agitated"


def _rank_classes(classes: tuple[str, ...], probabilities: Float32Array) -> dict[str, float]:
    return {classes[index]: round_float(probabilities[index], 4) for index in np.argsort(-probabilities)}


def classify_voice_type(scorer: Scorer, embeddings: Embedding, weights: Float32Array) -> VoiceType:
    ranked = _rank_classes(VOICE_TYPES, weights @ softmax(scorer(embeddings)))
    return VoiceType(next(iter(ranked)), ranked)


def classify_choice(head: ChoiceHead, embeddings: Embedding, weights: Float32Array) -> Answer:
    ranked = _rank_classes(head.classes, weights @ softmax(head.logits(embeddings)))
    label, probability = next(iter(ranked.items()))
    return Answer(label if probability >= head.sure_from else "unsure", ranked)


def answer_question(
    head: QuestionHead,
    thresholds: DecisionThresholds,
    embeddings: Embedding,
    emotion_logits: Logits,
    weights: Float32Array,
) -> Answer:
    """Answer a user's own question from `head.compute_scores`, the output on which the head was evaluated."""
    scores = head.compute_scores(embeddings, emotion_logits)
    out_of_domain_answer = Answer(
        UNSURE, {}, None, "This sound is unlike the clips that it learnt from.", head.test_record
    )
    if head.scale_range:
        _, in_domain_weight = head.adapter.compute_outputs(embeddings, emotion_logits)
        is_in_domain = weights @ in_domain_weight[:, 0] >= thresholds.scale_min_in_domain_weight
        value = round_float(float(np.interp(weights @ scores[:, 0], (-1, 1), head.scale_range)), 2)
        return Answer(f"{value:g}", {}, value, "", head.test_record) if is_in_domain else out_of_domain_answer
    probabilities = weights @ softmax(scores)
    if probabilities.argmax() == 0:
        return out_of_domain_answer
    ranked = _rank_classes(head.answers, probabilities[1:] / probabilities[1:].sum())
    label, probability = next(iter(ranked.items()))
    if probability < thresholds.choice_min_margin + (1 - thresholds.choice_min_margin) / len(ranked):
        return Answer(UNSURE, ranked, None, "No answer stands out.", head.test_record)
    return Answer(label, ranked, None, "", head.test_record)
