"""Decides whether two recordings are of the same speaker, after any pitch shift is reversed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ser.analysis.attack_verdicts import TOO_SHORT_REASON
from ser.analysis.conditions import WHISPER_CONDITION, WHISPER_REASON, format_lean, format_unsure_reason
from ser.analysis.encoding import EncodedVoice, encode_voices
from ser.analysis.results import Analysis, Disguise, Spoof
from ser.analysis.verdicts import classify_voice_type, round_float
from ser.array_types import Float32Array
from ser.audio.decode import Recording
from ser.audio.spans import format_timestamp
from ser.audio.speech_windows import SpeechWindow
from ser.errors import AudioError
from ser.models.bundle import ModelBundle
from ser.models.scorers import sigmoid, softmax
from ser.models.speaker_head import (
    DIFFERENT_LLR,
    SpeakerHead,
    SpeakerProfiles,
    SpeakerVerdict,
    classify_pair,
    compute_similarities,
)
from ser.models.thresholds import DecisionThresholds
from ser.runtime.progress import ProgressCallback

MIN_NORMAL_S = 4.0
# Selects a recording's speech: a `speaker` index of its analysis, "all" of it, or by default its main voice.
type SpeakerSelection = int | Literal["all"] | None


def _make_ambiguous_speaker_error(file: str, descriptions: Sequence[str]) -> AudioError:
    speaker_list = "; ".join(f"{index}, who {description}" for index, description in enumerate(descriptions))
    speaker_noun = "speakers" if len(descriptions) > 1 else "speaker"
    return AudioError(
        f"{file} has {len(descriptions)} {speaker_noun}: {speaker_list}. "
        "Say which is meant, or use a recording of that person alone."
    )


@dataclass(frozen=True)
class ClipSummary:
    file: str
    speech_s: float
    spoof: Spoof
    disguise: Disguise
    conditions: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """`score` is the probability of one speaker under an even prior; `similarity` is the cosine similarity.

    `reason` explains an "unsure" verdict, and is empty otherwise. `unsure_range` has the similarity below which this
    pair is "different", and the one from which it is "same".
    """

    verdict: SpeakerVerdict
    score: float
    similarity: float
    first: ClipSummary
    second: ClipSummary
    model: str
    base: str
    reason: str
    unsure_range: tuple[float, float]


@dataclass(frozen=True, eq=False)
class SpeakerSample:
    """One voice of one recording, with the mean embedding that comparisons use."""

    summary: ClipSummary
    embedding: Float32Array


@dataclass(frozen=True)
class Match:
    name: str
    probability: float
    similarity: float


@dataclass(frozen=True)
class Ranking:
    """The most probable enrolled speakers, in descending order, and the probability that it is none of them."""

    verdict: Literal["match", "none", "unsure"]
    matches: tuple[Match, ...]
    unenrolled_probability: float


def describe_voice(encoded: EncodedVoice, bundle: ModelBundle) -> str:
    """Return a phrase that distinguishes this voice from the others in its recording."""
    voice = encoded.voice
    voice_type = classify_voice_type(
        bundle.heads.voice_type, encoded.embeddings, encoded.duration_weights
    ).type
    return (
        f"sounds like a {voice_type}, {voice.speech_s:.0f} s of speech from {format_timestamp(voice.start_s)}"
    )


def find_main_voice(voices: Sequence[EncodedVoice], thresholds: DecisionThresholds) -> int | None:
    """Return the index of the voice with nearly all of the speech, or None if there is none."""
    durations_s = np.array([encoded.voice.speech_s for encoded in voices])
    if durations_s.max() >= thresholds.main_speaker_min_proportion * durations_s.sum():
        return int(durations_s.argmax())
    return None


def to_speaker_sample(file: str, encoded: EncodedVoice) -> SpeakerSample:
    summary = ClipSummary(
        file, round_float(encoded.voice.speech_s, 2), encoded.spoof, encoded.disguise, encoded.conditions
    )
    return SpeakerSample(summary, encoded.duration_weights @ encoded.restored_embeddings)


def encode_speaker_sample(
    recording: Recording,
    bundle: ModelBundle,
    progress: ProgressCallback | None = None,
    *,
    selection: SpeakerSelection = None,
) -> SpeakerSample:
    return to_speaker_sample(recording.name, encode_selected_voice(recording, bundle, progress, selection))


def encode_selected_voice(
    recording: Recording, bundle: ModelBundle, progress: ProgressCallback | None, selection: SpeakerSelection
) -> EncodedVoice:
    voices = encode_voices(recording, bundle, progress, speakers=1 if selection == "all" else None)
    speaker_index = selection if isinstance(selection, int) else find_main_voice(voices, bundle.thresholds)
    if speaker_index is None or not 0 <= speaker_index < len(voices):
        raise _make_ambiguous_speaker_error(
            recording.name, [describe_voice(encoded, bundle) for encoded in voices]
        )
    return voices[speaker_index]


def build_speaker_profiles(samples: Sequence[SpeakerSample], head: SpeakerHead) -> SpeakerProfiles:
    embeddings = np.array([sample.embedding for sample in samples])
    return head.build_profiles(embeddings, [sample.summary.speech_s for sample in samples])


def explain_incomparable(thresholds: DecisionThresholds, *voices: ClipSummary | Analysis) -> str:
    """Return why `voices` cannot get a verdict on their speaker, or an empty string if they can."""
    if any(WHISPER_CONDITION in voice.conditions for voice in voices):
        return WHISPER_REASON
    return (
        TOO_SHORT_REASON if min(voice.speech_s for voice in voices) < thresholds.min_verdict_speech_s else ""
    )


def compare_speakers(first: SpeakerSample, second: SpeakerSample, bundle: ModelBundle) -> Comparison:
    head = bundle.heads.speaker
    profiles = build_speaker_profiles([first, second], head)
    llr = float(head.compute_llr(*profiles))
    reason = explain_incomparable(bundle.thresholds, first.summary, second.summary)
    verdict = "unsure" if reason else classify_pair(llr)
    if verdict == "unsure" and not reason:
        reason = format_unsure_reason(
            format_lean(llr, ("towards two speakers", "towards one speaker")),
            first.summary.conditions + second.summary.conditions,
            speech_s=min(first.summary.speech_s, second.summary.speech_s),
        )
    lower, upper = head.compute_thresholds(*profiles)
    return Comparison(
        verdict,
        round_float(sigmoid(llr), 4),
        round_float(compute_similarities(*profiles)),
        first.summary,
        second.summary,
        bundle.heads.version,
        bundle.identity,
        reason,
        (round_float(lower), round_float(upper)),
    )


def compute_self_similarity(
    voice: SpeechWindow, sample: SpeakerSample, bundle: ModelBundle, progress: ProgressCallback | None = None
) -> tuple[float, float]:
    """Return the similarity between the two halves of `voice`, and their mean similarity to `sample`.

    The difference between the two measures how well `sample` is disguised.
    """
    if voice.speech_s < MIN_NORMAL_S:
        raise AudioError(
            f"The normal voice has under {MIN_NORMAL_S:g} seconds of speech. Read two or three sentences."
        )
    halves = [
        encode_speaker_sample(Recording("The normal voice", (half,)), bundle, progress, selection="all")
        for half in np.array_split(voice.extract_speech(), 2)
    ]
    first, second, query = bundle.heads.speaker.embed_speakers(
        np.array([speaker.embedding for speaker in (*halves, sample)])
    )
    return round_float(first @ second), round_float((first + second) @ query / 2)


def compute_posteriors(llr: Float32Array, thresholds: DecisionThresholds) -> Float32Array:
    """Return the probability of each enrolled speaker, and last that of none of them, which has half of the prior.

    A longer list thus needs a closer match. A clear lead over the second speaker can offset that, and no more.
    """
    list_penalty = np.log(len(llr))
    adjusted = llr - list_penalty
    if len(llr) > 1:
        second, best = np.argsort(llr)[-2:]
        adjusted[best] += min(thresholds.identification_lead_weight * (llr[best] - llr[second]), list_penalty)
    return softmax(np.append(adjusted, 0))


def rank_enrolled_speakers(
    query: SpeakerSample,
    names: list[str],
    enrolled_profiles: SpeakerProfiles,
    bundle: ModelBundle,
    *,
    top: int = 10,
) -> Ranking:
    head = bundle.heads.speaker
    query_profile = build_speaker_profiles([query], head)
    llr = head.compute_llr(query_profile, enrolled_profiles)
    *probabilities, unenrolled_probability = compute_posteriors(llr, bundle.thresholds)
    top_indices = np.argsort(-llr)[:top]
    verdict: Literal["match", "none", "unsure"] = "unsure"
    if not explain_incomparable(bundle.thresholds, query.summary):
        best_verdict = classify_pair(llr[top_indices[0]])
        min_probability = bundle.thresholds.identification_min_probability
        if best_verdict == "same" and probabilities[top_indices[0]] >= min_probability:
            verdict = "match"
        elif best_verdict == "different" or unenrolled_probability > sigmoid(-DIFFERENT_LLR):
            verdict = "none"
    similarities = compute_similarities(query_profile, enrolled_profiles)
    matches = tuple(
        Match(names[index], round_float(probabilities[index], 4), round_float(similarities[index]))
        for index in top_indices
    )
    return Ranking(verdict, matches, round_float(unenrolled_probability, 4))
