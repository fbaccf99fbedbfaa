"""Turns a recording into voices: one encoder pass, diarization, and the verdicts on origin and disguise."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import numpy as np

from ser.analysis.attack_verdicts import classify_attacks, mask_whispered_scores
from ser.analysis.conditions import detect_whispers, find_conditions
from ser.analysis.diarization import MAX_SPEAKERS
from ser.analysis.repeats import diarize_windows
from ser.analysis.results import Disguise, Spoof
from ser.analysis.speaker_merging import merge_same_speakers
from ser.analysis.suspect_spans import isolate_suspect_windows
from ser.analysis.windows import (
    EncodedWindow,
    encode_windows,
    filter_speech_windows,
    regroup_windows,
    stack_embeddings,
)
from ser.array_types import Embedding, Float32Array
from ser.audio.channels import find_voices, make_no_speech_error
from ser.audio.decode import Recording
from ser.audio.shift import shift_pitch
from ser.audio.speech_windows import MIN_SPEECH_S, SpeechWindow
from ser.errors import EarmarkError
from ser.models.bundle import ModelBundle
from ser.models.detector import DetectorScores
from ser.models.diarization_head import ClusterLabels
from ser.models.embedding import compute_duration_weights, embed_windows
from ser.runtime.memory import translate_memory_errors
from ser.runtime.priority import get_job_priority
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress

# The approximate progress after speech detection, and after the first encoder pass.
_DETECTION_PROGRESS = 0.15
_ENCODING_PROGRESS = 0.9
# The groups of the built-in heads that read a voice with its pitch shift reversed.
_RESTORED_GROUPS = ("emotion", "speaker")
# A shorter non-speech sound is a cough or a click, and is not reported.
_MIN_NON_SPEECH_S = 1.0
# A longer recording takes over a second on two cores.
_LONG_JOB_THRESHOLD_S = 60


@dataclass(frozen=True, eq=False)
class EncodedVoice:
    """One speaker on one channel.

    `unshifted_embeddings` maps the index of each pitch-shifted window to its embedding with the shift reversed.
    """

    encoded_windows: list[EncodedWindow]
    detector_scores: DetectorScores
    conditions: tuple[str, ...]
    disguise: Disguise
    spoof: Spoof
    other_sounds: bool
    unshifted_embeddings: dict[int, Float32Array]

    @property
    def windows(self) -> list[SpeechWindow]:
        return [window.voice for window in self.encoded_windows]

    @property
    def voice(self) -> SpeechWindow:
        return SpeechWindow.merge(self.windows)

    @property
    def duration_weights(self) -> Float32Array:
        return compute_duration_weights(self.windows)

    @property
    def embeddings(self) -> Embedding:
        return stack_embeddings(self.encoded_windows)

    @property
    def restored_embeddings(self) -> Embedding:
        """The windows' embeddings, with any pitch shift reversed."""
        return np.array(
            [
                self.unshifted_embeddings.get(index, window.embedding)
                for index, window in enumerate(self.encoded_windows)
            ]
        )


def encode_voices(
    recording: Recording,
    bundle: ModelBundle,
    progress: ProgressCallback | None = None,
    *,
    speakers: int | None = None,
) -> list[EncodedVoice]:
    """Return each speaker's voice, ordered by channel and then by start time. `progress` receives 0 to 1.

    `speakers` is the total number of speakers. Each channel with speech of its own has at least one.
    """
    if speakers is not None and not 1 <= speakers <= MAX_SPEAKERS:
        raise EarmarkError(f"speakers must be from 1 to {MAX_SPEAKERS}, got {speakers}.")
    if recording.duration_s > _LONG_JOB_THRESHOLD_S:
        get_job_priority().is_long = True
    report_progress = progress or ignore_progress
    report_progress(Progress(0))
    with translate_memory_errors(recording.name):
        voices = find_voices(recording)
        cumulative_speech_s = list(accumulate((voice.speech_s for voice in voices), initial=0.0))
        progress_bounds = [
            _DETECTION_PROGRESS
            + (_ENCODING_PROGRESS - _DETECTION_PROGRESS) * (seconds / cumulative_speech_s[-1])
            for seconds in cumulative_speech_s
        ]
        all_channels = [
            _encode_channel(
                voice, bundle, _scale_progress(report_progress, *progress_bounds[index : index + 2])
            )
            for index, voice in enumerate(voices)
        ]
        channels = [channel for channel in all_channels if _sum_speech_s(channel[0]) >= MIN_SPEECH_S]
        if not channels:
            raise make_no_speech_error(recording)
        encoded_voices = separate_speakers(
            channels,
            bundle,
            _scale_progress(report_progress, _ENCODING_PROGRESS, _ENCODING_PROGRESS),
            speakers,
        )
    report_progress(Progress(1))
    return encoded_voices


def _scale_progress(report_progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    return lambda fraction: report_progress(Progress(min(start + (end - start) * fraction, end)))


def _sum_speech_s(windows: Sequence[EncodedWindow]) -> float:
    return sum(window.voice.speech_s for window in windows)


# A channel's windows with speech, and whether it has other sounds.
EncodedChannel = tuple[list[EncodedWindow], bool]


def _encode_channel(voice: SpeechWindow, bundle: ModelBundle, progress: ProgressCallback) -> EncodedChannel:
    windows = encode_windows(
        voice.split_into_windows(),
        bundle,
        progress,
        with_block_embeddings=voice.speech_s >= bundle.thresholds.diarization_min_speech_s,
    )
    speech_windows = filter_speech_windows(windows, bundle)
    other_windows = set(windows) - set(speech_windows)
    has_other_sounds = any(window.voice.speech_s >= _MIN_NON_SPEECH_S for window in other_windows)
    return speech_windows, has_other_sounds


def group_by_channel(voices: Sequence[EncodedVoice]) -> list[EncodedChannel]:
    """Return the channels that `separate_speakers` made `voices` from."""
    channels = []
    for _, group in groupby(voices, lambda encoded: encoded.voice.channel):
        channel_voices = list(group)
        windows = [window for encoded in channel_voices for window in encoded.encoded_windows]
        windows.sort(key=lambda window: window.voice.start_s)
        channels.append((windows, channel_voices[0].other_sounds))
    return channels


def separate_speakers(
    channels: Sequence[EncodedChannel], bundle: ModelBundle, progress: ProgressCallback, speakers: int | None
) -> list[EncodedVoice]:
    voices = []
    channel_labels = _diarize_channels([windows for windows, _ in channels], bundle, speakers)
    for (windows, other_sounds), labels in zip(channels, channel_labels, strict=True):
        windows_by_speaker = (
            list(regroup_windows(windows, labels, bundle, progress).values()) if labels.any() else [windows]
        )
        if speakers is None:
            windows_by_speaker = merge_same_speakers(windows_by_speaker, bundle)
        for speaker_windows in windows_by_speaker:
            detector_scores = bundle.heads.detector(stack_embeddings(speaker_windows))
            split_windows = isolate_suspect_windows(speaker_windows, detector_scores, bundle, progress)
            voice = build_encoded_voice(
                split_windows,
                bundle,
                other_sounds=other_sounds,
                detector_scores=detector_scores if split_windows == speaker_windows else None,
            )
            voices.append(reverse_pitch_shift(voice, bundle, progress))
    return voices


def _diarize_channels(
    channels: list[list[EncodedWindow]], bundle: ModelBundle, speakers: int | None
) -> list[ClusterLabels]:
    """Return each block's speaker label, for each channel."""

    def diarize_channel(windows: list[EncodedWindow], count: int | None) -> ClusterLabels:
        if count == 1 or not len(windows[0].block_embeddings):
            return np.zeros(1, np.intp)
        return diarize_windows(windows, bundle, count)

    if speakers is None or len(channels) == 1:
        return [diarize_channel(windows, speakers) for windows in channels]
    # Speakers go first to channels below their estimated count, and then to those with the most speech per speaker.
    estimates = [diarize_channel(windows, None).max() + 1 for windows in channels]
    counts = [1] * len(channels)
    for _ in range(speakers - len(channels)):
        priorities = [
            (count < estimate, _sum_speech_s(windows) / count)
            for count, estimate, windows in zip(counts, estimates, channels, strict=True)
        ]
        counts[priorities.index(max(priorities))] += 1
    return [diarize_channel(windows, count) for windows, count in zip(channels, counts, strict=True)]


def build_encoded_voice(
    encoded_windows: list[EncodedWindow],
    bundle: ModelBundle,
    *,
    other_sounds: bool = False,
    detector_scores: DetectorScores | None = None,
) -> EncodedVoice:
    """Classify one speaker's windows, reusing `detector_scores` if given. A pitch shift is not yet reversed."""
    windows = [window.voice for window in encoded_windows]
    embeddings = stack_embeddings(encoded_windows)
    weights = compute_duration_weights(windows)
    is_whispered = detect_whispers(embeddings, bundle)
    detector_scores = mask_whispered_scores(
        detector_scores or bundle.heads.detector(embeddings), is_whispered
    )
    conditions = find_conditions(
        weights @ detector_scores.conditions,
        bundle.thresholds,
        speech_s=_sum_speech_s(encoded_windows),
        other_sounds=other_sounds,
        is_whispered=bool(weights @ is_whispered > 1 / 2),
    )
    spoof, disguise = classify_attacks(windows, detector_scores, conditions, bundle.thresholds)
    return EncodedVoice(encoded_windows, detector_scores, conditions, disguise, spoof, other_sounds, {})


def reverse_pitch_shift(voice: EncodedVoice, bundle: ModelBundle, progress: ProgressCallback) -> EncodedVoice:
    spans = voice.disguise.spans
    shifted_windows = {
        index: window
        for index, window in enumerate(voice.windows)
        if any(span.compute_overlap_s(window.extent) > window.extent.duration_s / 2 for span in spans)
    }
    groups = None if bundle.heads.choices else _RESTORED_GROUPS
    embeddings = embed_unshifted_windows(
        list(shifted_windows.values()), bundle, progress, voice.disguise.semitones, groups
    )
    return replace(voice, unshifted_embeddings=dict(zip(shifted_windows, embeddings, strict=True)))


def embed_unshifted_windows(
    windows: list[SpeechWindow],
    bundle: ModelBundle,
    progress: ProgressCallback,
    semitones: float = 0,
    groups: Collection[str] | None = None,
) -> Float32Array:
    """Return each window's embedding, with a pitch shift of `semitones` reversed. `groups` is as in `run_encoders`."""
    embeddings = []
    for embedding in embed_windows(
        windows, bundle, lambda window: shift_pitch(window.extract_speech(), -semitones), groups
    ):
        embeddings.append(embedding)
        progress(Progress(len(embeddings), len(windows)))
    return np.array(embeddings)
