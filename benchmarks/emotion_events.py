"""Emotion event detection in spliced calls, with heads that were fitted without the speaker's corpus."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.report import Figure
from ser.analysis.emotion_events import find_emotion_events
from ser.array_types import Float32Array
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.models.embedding import EMOTION_GROUPS, embed_windows
from ser.models.emotion_head import EmotionHead
from ser.models.pretrained import load_pretrained_bundle
from ser.models.thresholds import DecisionThresholds
from training.cache import cached
from training.data.corpora import read_corpora
from training.data.seeds import derive_seed

# nEMO and TESS are reserved for choosing the emotion event thresholds.
_TEST_CORPORA = ("emodb", "ravdess")
_NEUTRAL_CLIPS = 12
_FEARFUL_CLIPS = 4
_TOLERANCE_S = 3


@cached
def _splice_call(shared: Path, speaker: str) -> dict[str, np.ndarray]:
    """Splice neutral clips and then fearful ones.

    Return the windows' spans and embeddings, and the time in seconds at which the fearful clips begin.
    """
    speaker_clips = (
        read_corpora(shared).query("speaker == @speaker").sample(frac=1, random_state=derive_seed(speaker))
    )
    neutral = speaker_clips[speaker_clips.emotion.isin(["neutral", "calm"])][:_NEUTRAL_CLIPS]
    fearful = speaker_clips[speaker_clips.emotion == "fearful"]

    def concatenate_clips(rows: pd.DataFrame) -> Float32Array:
        return np.concatenate([np.pad(decode(path).channels[0], (0, SAMPLE_RATE // 2)) for path in rows.path])

    before = concatenate_clips(neutral)
    after = concatenate_clips(fearful[:_FEARFUL_CLIPS])
    [voice] = find_voices(Recording(speaker, (np.concatenate([before, after]),)))
    windows = voice.split_into_windows()
    return {
        "spans": np.array(
            [
                (index, span.start_s, span.end_s)
                for index, window in enumerate(windows)
                for span in window.spans
            ]
        ),
        "embeddings": np.array(list(embed_windows(windows, load_pretrained_bundle(), groups=EMOTION_GROUPS))),
        "change_s": np.array(
            next(span.start_s for span in voice.spans if span.end_s > len(before) / SAMPLE_RATE)
        ),
    }


def iter_spliced_calls(shared: Path, corpus: str) -> Iterator[tuple[list[SpeechWindow], Float32Array, float]]:
    clips = read_corpora(shared).query("corpus == @corpus and emotion == 'fearful'")
    for speaker, count in clips.speaker.value_counts().items():
        if count >= _FEARFUL_CLIPS:
            call = _splice_call(shared, speaker)
            groups = pd.DataFrame(call["spans"]).groupby(0)
            windows = [
                SpeechWindow(
                    0, np.zeros(0, np.float32), tuple(Span(*bounds) for bounds in group[[1, 2]].values)
                )
                for _, group in groups
            ]
            yield windows, call["embeddings"], float(call["change_s"])


def run(
    shared: Path, heads: dict[str, EmotionHead], corpora: tuple[str, ...] = _TEST_CORPORA
) -> Iterator[Figure]:
    detected = []
    false_positive_count = 0
    neutral_s = 0.0
    for corpus in corpora:
        for windows, embeddings, change_s in iter_spliced_calls(shared, corpus):
            events = find_emotion_events(heads[corpus], DecisionThresholds(), windows, embeddings)
            detected.append(
                any(
                    candidate.state == "fright" and abs(candidate.start_s - change_s) <= _TOLERANCE_S
                    for candidate in events
                )
            )
            false_positive_count += sum(event.start_s < change_s - _TOLERANCE_S for event in events)
            neutral_s += change_s
    yield Figure(
        f"neutral-to-fear changes marked within 3 s, {len(detected)} calls",
        100 * np.mean(detected),
        "%",
        target=70,
    )
    yield Figure(
        "  false marks a minute of neutral speech",
        60 * false_positive_count / neutral_s,
        target=0.5,
        lower_is_better=True,
    )
