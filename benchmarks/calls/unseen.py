"""Analysis with heads that were trained without one fold, and its diarization error."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from benchmarks import verdicts
from benchmarks.calls.splicing import Turn
from ser.analysis import analyze_recording
from ser.analysis.results import Analysis
from ser.array_types import Waveform
from ser.audio.decode import Recording
from ser.models.bundle import ModelBundle
from training.cache import cached
from training.data import detection
from training.data.corpora import FOLD_COUNT
from training.recipes import diarization, speech

# pyannote's collar is the whole width around a boundary.
_COLLAR_S = 0.25


@cached
def _fit_detectors(shared: Path) -> list[ModelBundle]:
    clips = detection.load_training_clips(shared)
    speech_clips = speech.load_training_clips(shared)
    return [verdicts.fit_held_out_bundle(clips, speech_clips, fold) for fold in range(FOLD_COUNT)]


@cache
def build_held_out_bundle(shared: Path, fold: int) -> ModelBundle:
    bundle = _fit_detectors(shared)[fold]
    return replace(bundle, heads=replace(bundle.heads, diarization=diarization.build_head(shared, fold)))


def analyze(shared: Path, fold: int, waveform: Waveform, **options: Any) -> list[Analysis]:
    return analyze_recording(Recording("call", (waveform,)), build_held_out_bundle(shared, fold), **options)


def list_turns(call: Sequence[Analysis]) -> list[Turn]:
    return [(turn.start_s, turn.end_s, voice.speaker) for voice in call for turn in voice.turns]


def compute_diarization_errors(
    reference_turns: Sequence[Turn], predicted_turns: Sequence[Turn]
) -> dict[str, float]:
    """Return the seconds of `confusion`, `missed detection`, `false alarm` and `total` speech."""
    reference, hypothesis = (
        Annotation.from_records(
            (Segment(start_s, end_s), track, str(speaker))
            for track, (start_s, end_s, speaker) in enumerate(turns)
        )
        for turns in (reference_turns, predicted_turns)
    )
    evaluation_map = Timeline([Segment(0, max(end for _, end, _ in [*reference_turns, *predicted_turns]))])
    return DiarizationErrorRate(collar=_COLLAR_S)(reference, hypothesis, uem=evaluation_map, detailed=True)
