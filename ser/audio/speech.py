"""Finds the speech in one channel, with the Silero voice-activity detector."""

import numpy as np
import soxr
from numpy.typing import NDArray

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import Span
from ser.audio.voice_activity import VAD_SAMPLE_RATE, detect_voice_activity

STEP_LENGTH = 512
STEP_S = STEP_LENGTH / SAMPLE_RATE
# A span extends over the steps above the lower threshold, and must have `_MIN_SPAN_STEPS` above the upper one.
SPEECH_THRESHOLD = 0.5
_CONTINUATION_THRESHOLD = 0.2
_MIN_SPAN_STEPS = 4
_MIN_PAUSE_STEPS = 10
_PAD_STEPS = 3
_SILENCE_THRESHOLD = 1e-6
_VAD_INPUT_LEVEL = 0.1
_SLOWDOWN_FACTORS = (1.5, 1.9)
_SPEEDUP_FACTOR = 0.58
_MIN_MISSED_STEPS = 8
# Beside voiced speech, a shorter unvoiced sound is more often a breath or a noise than a whisper.
_MIN_WHISPER_STEPS = 24
_MAX_WHISPER_PERIODICITY = 0.36
_PULSE_RATE_HZ = 130
_PULSE_SHARPNESS = 16
# A channel clearly has a voice if this many of its steps are above `SPEECH_THRESHOLD`.
MIN_VOICE_STEPS = 9


def normalise(samples: Waveform, *, rms: float = 0.05) -> Waveform:
    """Remove the DC offset of `samples` and scale them to the level `rms`. Silence stays silent."""
    centred = samples.astype(np.float64)
    centred -= centred.mean()
    return np.asarray(centred * (rms / max(centred.std(), 1e-12)), np.float32)


def split_into_steps(waveform: Waveform) -> Float32Array:
    """Return a view of shape (step_count, STEP_LENGTH). A shorter remainder is dropped."""
    return waveform[: len(waveform) // STEP_LENGTH * STEP_LENGTH].reshape(-1, STEP_LENGTH)


def compute_envelope(waveform: Waveform) -> Float32Array:
    """Return the RMS of each step, without its DC offset."""
    blocks = np.array_split(split_into_steps(waveform), 1 + len(waveform) // 2**20)
    return np.concatenate([block.std(axis=1, dtype=np.float64) for block in blocks]).astype(np.float32)


def compute_active_level(rms: Float32Array) -> float:
    """Return the typical RMS of the loud steps of the envelope `rms`, robust to long silence and clicks."""
    if not len(rms):
        return 0.0
    loud_rms = np.sort(rms)[-min(len(rms), 8)]
    return float(np.quantile(rms[rms >= loud_rms / 30], 0.8))


def compute_speech_probability(waveform: Waveform) -> Float32Array:
    """Return the speech probability of each step, independent of the recording's level."""
    rms = compute_envelope(waveform)
    level = compute_active_level(rms)
    probability = np.zeros(len(rms), np.float32)
    if level < _SILENCE_THRESHOLD:
        return probability
    step_frames = split_into_steps(waveform)
    for start, end in find_runs(_dilate_mask(rms > level / 1000, 8)):
        probability[start:end] = _run_vad(step_frames[start:end], level)

    def retry_missed_steps(min_step_count: int, *, slowdown: float = 1, add_pitch: bool = False) -> None:
        missed = (rms > level / 3) & (probability < SPEECH_THRESHOLD)
        for start, end in find_runs(_dilate_mask(missed, 12)):
            missed_frames = step_frames[start:end][missed[start:end]]
            # A pitch would make music pass too.
            if len(missed_frames) >= min_step_count and (not add_pitch or _is_aperiodic(missed_frames)):
                retried = _run_vad(step_frames[start:end], level, slowdown=slowdown, add_pitch=add_pitch)
                probability[start:end] = np.maximum(probability[start:end], retried)

    # Silero misses many screams and very high voices, but detects them when they are slowed down.
    for slowdown in _SLOWDOWN_FACTORS:
        retry_missed_steps(_MIN_MISSED_STEPS, slowdown=slowdown)
    # Speeding up does the same for voices shifted far down, and a pitch for whispers.
    if not has_voice(probability):
        retry_missed_steps(_MIN_MISSED_STEPS, slowdown=_SPEEDUP_FACTOR)
    retry_missed_steps(_MIN_WHISPER_STEPS if has_voice(probability) else _MIN_SPAN_STEPS, add_pitch=True)
    # Breaths and soft endings adjacent to speech are part of it, and carry much of its emotion.
    min_level = max(level / 20, 3 * float(np.quantile(rms, 0.1)))
    is_adjacent = _dilate_mask(probability > SPEECH_THRESHOLD, 8) & (rms > min_level)
    return np.maximum(probability, is_adjacent * np.float32(SPEECH_THRESHOLD))


def has_voice(probability: Float32Array) -> bool:
    """Return whether `probability` has enough speech steps to show a voice clearly."""
    return bool((probability > SPEECH_THRESHOLD).sum() >= MIN_VOICE_STEPS)


def _is_aperiodic(step_frames: Float32Array) -> bool:
    """Return whether most of `step_frames` lack an autocorrelation peak at a lag of 4 to 16 ms."""
    sample = step_frames[:: 1 + len(step_frames) // 256]
    power = np.abs(np.fft.rfft(sample - sample.mean(axis=1, keepdims=True), 2 * STEP_LENGTH)) ** 2
    autocorrelation = np.fft.irfft(power)
    peaks = autocorrelation[:, STEP_LENGTH // 8 : STEP_LENGTH // 2].max(axis=1) / autocorrelation[:, 0]
    return bool(np.median(peaks) < _MAX_WHISPER_PERIODICITY)


def _run_vad(
    step_frames: Float32Array, level: float, *, slowdown: float = 1, add_pitch: bool = False
) -> Float32Array:
    """Return the speech probability of each of `step_frames`.

    The audio is first slowed down by the factor `slowdown`. With `add_pitch`, it is multiplied by a pulse train.
    """
    # The detector gets the telephone band alone, so a phone line does not change where speech is found.
    stream = soxr.ResampleStream(SAMPLE_RATE, VAD_SAMPLE_RATE * slowdown, 1, quality="LQ")
    parts = np.array_split(step_frames, 1 + len(step_frames) // 2048)
    resampled = np.concatenate(
        [stream.resample_chunk(part.ravel().astype(np.float32), last=part is parts[-1]) for part in parts]
    )
    resampled -= resampled.mean()
    resampled *= _VAD_INPUT_LEVEL / level
    if add_pitch:
        phases = np.linspace(0, np.pi, VAD_SAMPLE_RATE // _PULSE_RATE_HZ, endpoint=False, dtype=np.float32)
        pulse = np.cos(phases) ** _PULSE_SHARPNESS
        resampled *= np.resize(pulse / np.sqrt(np.mean(pulse**2)), len(resampled))
    probability = detect_voice_activity(resampled)
    return np.interp(np.arange(len(step_frames)) * slowdown, np.arange(len(probability)), probability).astype(
        np.float32
    )


def _dilate_mask(mask: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    return np.asarray(np.convolve(mask, np.ones(2 * radius + 1))[radius:-radius] > 0)


def find_runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return the start and the exclusive end of each run of true values in `mask`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def find_speech_spans(
    probability: Float32Array, is_bleed: NDArray[np.bool_] | None = None
) -> tuple[Span, ...]:
    """Return the speech spans, with short pauses bridged.

    Each span is padded by about 0.1 s, but not into a step where `is_bleed` is true.
    """
    merged_runs: list[list[int]] = []
    for start, end in find_runs(probability > _CONTINUATION_THRESHOLD):
        if merged_runs and start - merged_runs[-1][1] < _MIN_PAUSE_STEPS:
            merged_runs[-1][1] = end
        else:
            merged_runs.append([start, end])
    is_available = np.ones(len(probability), bool) if is_bleed is None else ~is_bleed

    def count_padding_steps(adjacent_steps: NDArray[np.bool_]) -> int:
        return int(adjacent_steps[:_PAD_STEPS].cumprod().sum())

    return tuple(
        Span(
            (start - count_padding_steps(is_available[:start][::-1])) * STEP_S,
            (end + count_padding_steps(is_available[end:])) * STEP_S,
        )
        for start, end in merged_runs
        if (probability[start:end] > SPEECH_THRESHOLD).sum() >= _MIN_SPAN_STEPS
    )
