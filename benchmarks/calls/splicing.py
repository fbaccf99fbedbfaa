"""Synthetic calls spliced from clips, with reference turns."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.speech import compute_speech_probability, find_speech_spans, normalise

CALM_EMOTIONS = ["", "neutral", "calm"]
# The settings were chosen on calls drawn with other seeds.
SEED = 1000

# (start_s, end_s, speaker)
Turn = tuple[float, float, object]


@cache
def load_utterance(path: str) -> Waveform:
    """Return the clip at `path`, trimmed to its speech and normalized in level."""
    return trim_silence(decode(path).channels[0])


def trim_silence(waveform: Waveform) -> Waveform:
    spans = find_speech_spans(compute_speech_probability(waveform))
    if not spans:
        return waveform[:0]
    start = int(spans[0].start_s * SAMPLE_RATE)
    end = int(spans[-1].end_s * SAMPLE_RATE)
    return normalise(waveform[start:end])


def load_utterances(paths: Iterable[str], min_duration_s: float) -> list[Waveform]:
    """Load `paths` in order until their total duration reaches `min_duration_s`."""
    utterances = []
    sample_count = 0
    for waveform in map(load_utterance, paths):
        if len(waveform):
            utterances.append(waveform)
        sample_count += len(waveform)
        if sample_count >= min_duration_s * SAMPLE_RATE:
            break
    return utterances


def compute_duration_s(utterances: Iterable[Waveform]) -> float:
    return sum(map(len, utterances)) / SAMPLE_RATE


def splice_call(
    utterances: Iterable[tuple[object, Waveform]], rng: np.random.Generator
) -> tuple[Waveform, list[Turn]]:
    """Join (speaker, waveform) pairs with pauses of up to 0.6 s, and return the waveform and its turns."""
    parts = []
    turns = []
    offset = 0
    for speaker, waveform in utterances:
        pause = int(rng.uniform(0, 0.6) * SAMPLE_RATE)
        parts.append(np.pad(waveform, (pause, 0)))
        turns.append(
            ((offset + pause) / SAMPLE_RATE, (offset + pause + len(waveform)) / SAMPLE_RATE, speaker)
        )
        offset += len(parts[-1])
    return np.concatenate(parts) + 5e-5 * rng.standard_normal(offset, np.float32), turns


def interleave_utterances(
    queues: Iterable[Iterable[Waveform]], rng: np.random.Generator
) -> list[tuple[int, Waveform]]:
    """Return (speaker, waveform) pairs in which the speakers alternate after one to three utterances."""
    queues = [list(queue) for queue in queues]
    utterances = []
    while any(queues):
        for speaker, queue in enumerate(queues):
            utterances += [(speaker, queue.pop(0)) for _ in range(min(rng.integers(1, 4), len(queue)))]
    return utterances


def sample_speakers(clips: pd.DataFrame, count: int, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Return the shuffled rows of `count` speakers from one corpus and fold.

    Larger corpora are sampled more often.
    """
    groups = [rows for _, rows in clips.groupby(["corpus", "fold"]) if rows.speaker.nunique() >= count]
    weights = np.sqrt([rows.speaker.nunique() for rows in groups])
    rows = groups[rng.choice(len(groups), p=weights / weights.sum())].sample(frac=1, random_state=rng)
    return [rows[rows.speaker == name] for name in rng.choice(rows.speaker.unique(), count, replace=False)]
