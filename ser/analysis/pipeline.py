"""Assembles every verdict on a voice into an `Analysis`."""

from dataclasses import replace
from functools import partial

from ser.analysis.baseline import find_baseline_voice
from ser.analysis.conditions import WHISPER_CONDITION, detect_whispers
from ser.analysis.emotion_events import find_emotion_events
from ser.analysis.encoding import EncodedVoice, encode_voices
from ser.analysis.results import Analysis, Segment
from ser.analysis.transcription import transcribe_analyses
from ser.analysis.turns import find_overlaps, find_turns
from ser.analysis.verdicts import (
    answer_question,
    classify_choice,
    classify_voice_type,
    grade_emotion,
    round_float,
)
from ser.array_types import Embedding
from ser.audio.decode import Recording
from ser.audio.spans import Span
from ser.models.bundle import ModelBundle
from ser.models.scorers import sigmoid
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.text.transcriber import Transcriber

# The verdicts' approximate part of the time that an analysis with a transcript takes.
_ENCODING_PROGRESS_WEIGHT = 0.25


def analyze_recording(
    recording: Recording,
    bundle: ModelBundle,
    *,
    baseline: Embedding | None = None,
    progress: ProgressCallback | None = None,
    speakers: int | None = None,
    transcriber: Transcriber | None = None,
) -> list[Analysis]:
    """Return one analysis for each voice. `baseline` is from `make_baseline`; `speakers` is the speaker count."""
    report_progress = progress or ignore_progress
    encoding_weight = _ENCODING_PROGRESS_WEIGHT if transcriber else 1
    voices = encode_voices(
        recording,
        bundle,
        lambda fraction: report_progress(Progress(encoding_weight * fraction)),
        speakers=speakers,
    )
    analyses = build_analyses(recording, voices, bundle, baseline)
    if transcriber is None:
        return analyses
    return transcribe_analyses(
        analyses,
        voices,
        transcriber,
        lambda fraction: report_progress(Progress(1 - (1 - encoding_weight) * (1 - fraction))),
    )


def build_analyses(
    recording: Recording, voices: list[EncodedVoice], bundle: ModelBundle, baseline: Embedding | None
) -> list[Analysis]:
    baseline_voice = None if baseline is None else find_baseline_voice(voices, bundle, baseline)
    return [
        _build_analysis(
            recording,
            encoded,
            bundle,
            baseline if encoded is baseline_voice else None,
            speaker,
            turns,
            overlaps,
        )
        for speaker, (encoded, turns, overlaps) in enumerate(
            zip(voices, find_turns(voices), find_overlaps(voices, bundle.thresholds), strict=True)
        )
    ]


def _build_analysis(
    recording: Recording,
    encoded: EncodedVoice,
    bundle: ModelBundle,
    baseline: Embedding | None,
    speaker: int,
    turns: tuple[Span, ...],
    overlaps: tuple[Span, ...],
) -> Analysis:
    embeddings = encoded.restored_embeddings
    weights = encoded.duration_weights
    probabilities = bundle.heads.emotion.predict_probabilities(embeddings, baseline)
    valence_arousal = bundle.heads.emotion.predict_valence_arousal(probabilities, embeddings, baseline)
    is_whispered = WHISPER_CONDITION in encoded.conditions
    to_emotion = partial(
        grade_emotion, bundle.heads.emotion, bundle.thresholds, relative=baseline is not None
    )
    window_emotions = [
        to_emotion(window_probabilities, window_rating, is_whispered=is_window_whispered)
        for window_probabilities, window_rating, is_window_whispered in zip(
            probabilities, valence_arousal, detect_whispers(encoded.embeddings, bundle), strict=True
        )
    ]
    voice_type = classify_voice_type(bundle.heads.voice_type, encoded.embeddings, weights)
    answers = {head.name: classify_choice(head, embeddings, weights) for head in bundle.heads.choices}
    for head in bundle.heads.questions:
        emotion_logits = bundle.heads.emotion.logits(embeddings)
        answers[head.name] = answer_question(head, bundle.thresholds, embeddings, emotion_logits, weights)
    timeline = zip(
        encoded.windows,
        window_emotions,
        sigmoid(encoded.detector_scores.synthetic),
        sigmoid(encoded.detector_scores.shifted),
        strict=True,
    )
    return Analysis(
        file=recording.name,
        channel=encoded.voice.channel,
        duration_s=round_float(recording.duration_s, 2),
        speech_s=round_float(encoded.voice.speech_s, 2),
        emotion=to_emotion(weights @ probabilities, weights @ valence_arousal, is_whispered=is_whispered),
        spoof=encoded.spoof,
        disguise=encoded.disguise,
        voice=replace(voice_type, type="unsure") if is_whispered else voice_type,
        timeline=tuple(
            Segment(
                start_s=round_float(window.start_s, 2),
                end_s=round_float(window.end_s, 2),
                emotion=emotion.label,
                confident=emotion.confident,
                arousal=emotion.arousal,
                spoof_score=round_float(spoof_score, 4),
                disguise_score=round_float(disguise_score, 4),
                grade=emotion.grade,
            )
            for window, emotion, spoof_score, disguise_score in timeline
        ),
        moments=()
        if is_whispered
        else find_emotion_events(
            bundle.heads.emotion, bundle.thresholds, encoded.windows, embeddings, baseline
        ),
        model=bundle.heads.version,
        base=bundle.identity,
        answers=answers,
        conditions=encoded.conditions,
        speaker=speaker,
        turns=turns,
        overlaps=overlaps,
    )
