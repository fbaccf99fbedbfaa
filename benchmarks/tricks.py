"""Origin verdicts under the edits that a class tries, on sources that the detector never met."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import soxr
from scipy import signal

from benchmarks.calls import unseen
from benchmarks.report import Figure
from benchmarks.verdicts import NO_SPEECH, compute_percentage
from ser.array_types import Waveform
from ser.audio import effects
from ser.audio.decode import SAMPLE_RATE, decode
from ser.errors import NoSpeechError
from training.data import detection
from training.data.augmentations import Augmenter
from training.data.corpora import FOLD_COUNT

_RECENT_CORPUS = "new_generators"
_CLIP_COUNT = 60
_ROBOCALL_COUNT = 40
_ROBOCALL_S = 20
_JOINED_CLIP_COUNT = 5
_HIGH_PASS_FILTER = signal.butter(4, 300, "highpass", fs=SAMPLE_RATE, output="sos")
_SPEED_FACTOR = 1.3


def run(shared: Path) -> Iterator[Figure]:
    table = detection.load_training_clips(shared).table
    clips = table[detection.select_test_rows(table, *range(FOLD_COUNT)) & (table.set == "pages")]
    clips = clips.sample(frac=1, random_state=0)
    yield from _measure_reverb(shared, clips[clips.synthetic & (clips.corpus == _RECENT_CORPUS)])
    yield from _measure_speed_change(shared, clips[clips.real])
    yield from _measure_duration(shared, clips)
    yield from _measure_robocall_copies(shared)


def _classify_waveform(shared: Path, fold: int, waveform: Waveform) -> dict[str, str]:
    """Return the main voice's verdicts from the heads that were fitted without `fold`."""
    with suppress(NoSpeechError):
        voice = max(unseen.analyze(shared, fold, waveform), key=lambda voice: voice.speech_s)
        return {"spoof": voice.spoof.verdict, "disguise": voice.disguise.verdict}
    return {"spoof": NO_SPEECH, "disguise": NO_SPEECH}


def _classify_edited_clips(
    shared: Path, clips: pd.DataFrame, edit: Callable[[Waveform, int], Waveform]
) -> pd.DataFrame:
    """Classify the first `_CLIP_COUNT` of `clips` after `edit`, which takes a waveform and its fold."""
    return pd.DataFrame(
        _classify_waveform(shared, clip.fold, edit(decode(clip.path).channels[0], clip.fold))
        for clip in clips[:_CLIP_COUNT].itertuples()
    )


def _measure_reverb(shared: Path, spoofs: pd.DataFrame) -> Iterator[Figure]:
    rng = np.random.default_rng(0)

    def add_reverb_and_filter(waveform: Waveform, fold: int) -> Waveform:
        reverberant = Augmenter(shared / "acoustics", fold, rng).add_reverb(waveform)
        return np.asarray(signal.sosfilt(_HIGH_PASS_FILTER, reverberant), np.float32)

    verdicts = _classify_edited_clips(shared, spoofs, add_reverb_and_filter).spoof
    name = f"{len(verdicts)} recent spoofs with reverb and a high-pass filter, called natural"
    yield Figure(name, compute_percentage(verdicts == "natural"), "%", floor=20, lower_is_better=True)
    yield Figure("  called synthetic", compute_percentage(verdicts == "synthetic"), "%")


def _measure_speed_change(shared: Path, real_clips: pd.DataFrame) -> Iterator[Figure]:
    verdicts = _classify_edited_clips(
        shared,
        real_clips,
        lambda waveform, _: soxr.resample(waveform, _SPEED_FACTOR * SAMPLE_RATE, SAMPLE_RATE),
    )
    is_missed = (verdicts.spoof == "natural") & (verdicts.disguise == "none")
    name = f"{len(verdicts)} real clips played {_SPEED_FACTOR} times as fast, called natural and not shifted"
    yield Figure(name, compute_percentage(is_missed), "%", floor=20, lower_is_better=True)
    yield Figure("  called shifted", compute_percentage(verdicts.disguise == "shifted"), "%")


def _measure_duration(shared: Path, clips: pd.DataFrame) -> Iterator[Figure]:
    """Compare one clip of a voice with several joined, over a landline."""
    voices = [
        rows[:_JOINED_CLIP_COUNT]
        for _, rows in clips.groupby(["page", "speaker", "generator"], sort=False)
        if len(rows) >= _JOINED_CLIP_COUNT
    ]
    for clip_count in (1, _JOINED_CLIP_COUNT):
        results = []
        for rows in voices[:_CLIP_COUNT]:
            waveform = np.concatenate([decode(path).channels[0] for path in rows.path[:clip_count]])
            verdict = _classify_waveform(shared, rows.fold.iloc[0], effects.simulate_phone_line(waveform))
            results.append((verdict["spoof"], "synthetic" if rows.synthetic.iloc[0] else "natural"))
        verdicts, expected = pd.DataFrame(results).to_numpy().T
        name = f"{len(results)} voices over a landline, {clip_count} clips joined: right"
        yield Figure(name, 100 * np.mean(verdicts == expected), "%")
        yield Figure("  unsure", 100 * np.mean(verdicts == "unsure"), "%")


def _measure_robocall_copies(shared: Path) -> Iterator[Figure]:
    """Compare each call's verdict with that of a quieter MP3 copy that starts later."""
    calls = sorted(shared.glob("robocalls/**/*.opus"))
    pairs = []
    for path in calls[:: max(len(calls) // _ROBOCALL_COUNT, 1)]:
        original = decode(path).channels[0][: _ROBOCALL_S * SAMPLE_RATE]
        copy = effects.apply_codec(original[SAMPLE_RATE // 3 :] / 2, "mp3", bit_rate=32_000)
        pairs.append({_classify_waveform(shared, 0, waveform)["spoof"] for waveform in (original, copy)})
    verdict_sets = pd.Series(pairs)
    name = f"{len(pairs)} robocalls and their copies get the same verdict"
    yield Figure(name, compute_percentage(verdict_sets.map(len) == 1), "%")
    is_opposite = verdict_sets.map({"natural", "synthetic"}.issubset)
    yield Figure("  opposite verdicts", compute_percentage(is_opposite), "%", floor=0, lower_is_better=True)
