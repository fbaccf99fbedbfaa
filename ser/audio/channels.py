"""Finds the channels that carry distinct speech, as opposed to a copy or the bleed of another channel."""

from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from ser.array_types import Float32Array
from ser.audio.decode import Recording
from ser.audio.speech import (
    MIN_VOICE_STEPS,
    SPEECH_THRESHOLD,
    compute_active_level,
    compute_envelope,
    compute_speech_probability,
    find_speech_spans,
    has_voice,
)
from ser.audio.speech_windows import MIN_SPEECH_S, SpeechWindow
from ser.errors import NoSpeechError
from ser.runtime.parallel import parallel_map

_SAME_SIGNAL_CORRELATION_THRESHOLD = 0.7
# Two microphones on one speaker differ in level by a nearly constant factor.
_MAX_SAME_SIGNAL_RATIO_RANGE = 3.0
# Speech belongs to a channel if its level is this many times the bleed that is expected there.
_MIN_SPEECH_TO_BLEED_RATIO = 3.0
_SMOOTHING_STEPS = 9
# A call's echo can be 0.8 s late.
_MAX_ECHO_DELAY_STEPS = 25
_MIN_ECHO_CORRELATION = 0.1


def find_voices(recording: Recording) -> list[SpeechWindow]:
    """Return the speech of each channel that has distinct speech. Ordinary stereo counts as one channel."""
    envelopes = [compute_envelope(waveform) for waveform in recording.channels]
    groups: list[list[int]] = []
    for index, rms in enumerate(envelopes):
        matching_group = next((group for group in groups if _is_same_signal(envelopes[group[0]], rms)), None)
        if matching_group:
            matching_group.append(index)
        else:
            groups.append([index])

    # The loudest channel represents its group, because a mix would cancel or comb-filter the voice.
    loudest_indices = [
        max(group, key=lambda index: compute_active_level(envelopes[index])) for group in groups
    ]
    waveforms = [recording.channels[index] for index in loudest_indices]
    probabilities = list(parallel_map(compute_speech_probability, waveforms))
    bleed_masks = _detect_bleed([envelopes[index] for index in loudest_indices], probabilities)
    masked_probabilities = np.array(probabilities) * ~bleed_masks
    # A single word may be too short to be a clear voice. It counts unless another channel has one.
    has_clear_voice = any(map(has_voice, masked_probabilities))
    voices = [
        SpeechWindow(group[0], waveform, find_speech_spans(probability, is_bleed))
        for group, waveform, probability, is_bleed in zip(
            groups, waveforms, masked_probabilities, bleed_masks, strict=True
        )
        if has_voice(probability) or not has_clear_voice
    ]
    usable_voices = [voice for voice in voices if voice.split_into_windows()]
    if usable_voices:
        return usable_voices
    if recording.duration_s < MIN_SPEECH_S or any(map(find_speech_spans, probabilities)):
        raise NoSpeechError(f"{recording.name} has too little speech to judge. Record a whole sentence.")
    raise make_no_speech_error(recording)


def make_no_speech_error(recording: Recording) -> NoSpeechError:
    return NoSpeechError(f"{recording.name} has no speech in it. Use a recording of someone talking.")


def _normalize_envelope(rms: Float32Array) -> Float32Array:
    return rms / max(compute_active_level(rms), 1e-12)


def _smooth_envelope(rms: Float32Array) -> Float32Array:
    """Smooth an envelope over enough steps that a room's delay and echo do not matter."""
    power = np.convolve(np.square(rms, dtype=np.float64), np.ones(_SMOOTHING_STEPS) / _SMOOTHING_STEPS)
    return np.asarray(np.sqrt(power[_SMOOTHING_STEPS // 2 :][: len(rms)]) + 1e-12)


def _is_same_signal(first: Float32Array, second: Float32Array) -> bool:
    """Return whether two envelopes rise and fall together, regardless of phase and small delays."""
    first = _normalize_envelope(first)
    second = _normalize_envelope(second)
    active = np.maximum(first, second) > 0.1
    if active.sum() < 2 or first[active].std() == 0 or second[active].std() == 0:
        return False
    loud = np.maximum(first, second) > 0.3
    low, high = np.quantile((_smooth_envelope(first) / _smooth_envelope(second))[loud], [0.05, 0.95])
    correlation = np.corrcoef(first[active], second[active])[0, 1]
    return bool(
        correlation > _SAME_SIGNAL_CORRELATION_THRESHOLD and high < _MAX_SAME_SIGNAL_RATIO_RANGE * low
    )


def _detect_bleed(envelopes: list[Float32Array], probabilities: list[Float32Array]) -> NDArray[np.bool_]:
    """Return a (channel_count, step_count) mask of the steps whose level is due to another channel's speaker."""
    is_bleed = np.zeros(np.shape(envelopes), bool)
    if len(envelopes) == 1:
        return is_bleed
    levels = [_smooth_envelope(rms) for rms in envelopes]
    speech_masks = [
        (probability > SPEECH_THRESHOLD) & (_normalize_envelope(level) > 0.1)
        for level, probability in zip(levels, probabilities, strict=True)
    ]

    def estimate_bleed(source: int, target: int) -> tuple[Float32Array, float]:
        """Return the level of channel `source` as it arrives in `target`, and its gain there."""
        delay = _estimate_delay(envelopes[source], envelopes[target])
        delayed_steps = (np.arange(len(levels[source])) - delay).clip(0)
        level = levels[source][delayed_steps]
        is_speech = speech_masks[source][delayed_steps]
        # The lowest ratios are those of the steps in which only the source's speaker talks.
        return level, float(
            np.quantile((levels[target] / level)[is_speech], 0.05)
        ) if is_speech.any() else 1e-12

    active_channels = [index for index, mask in enumerate(speech_masks) if mask.sum() >= MIN_VOICE_STEPS]
    bleed = {pair: estimate_bleed(*pair) for pair in permutations(active_channels, 2)}
    for (source, target), (source_level, inward_ratio) in bleed.items():
        _, outward_ratio = bleed[target, source]
        # If the microphones are close together, the limit is the geometric mean of the two speakers' ratios.
        max_ratio = min(_MIN_SPEECH_TO_BLEED_RATIO * inward_ratio, np.sqrt(inward_ratio / outward_ratio))
        is_bleed[target] |= (levels[target] < max_ratio * source_level) & (
            _normalize_envelope(source_level) > 0.01
        )
    return is_bleed


def _estimate_delay(source_rms: Float32Array, target_rms: Float32Array) -> int:
    """Return the number of steps by which an echo of `source_rms` lags in `target_rms`, or 0 if there is none."""
    source, target = (np.diff(np.log(_normalize_envelope(rms) + 0.03)) for rms in (source_rms, target_rms))
    delays = range(min(_MAX_ECHO_DELAY_STEPS, len(source) // 2) + 1)
    covariances = np.array([source[: len(source) - delay] @ target[delay:] for delay in delays])
    has_echo = covariances.max() > _MIN_ECHO_CORRELATION * np.linalg.norm(source) * np.linalg.norm(target)
    return int(covariances.argmax()) if has_echo else 0
