"""How many planted copies an audit groups with their originals, and how many other takes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.report import Figure
from ser.array_types import Waveform
from ser.audio.decode import decode
from ser.audio.effects import apply_codec
from ser.audio.encode import to_wav
from ser.features.duplicates import compute_packed_fingerprint, find_duplicate_groups

_COPIES_PER_CORPUS = 200
_BIT_RATES = {"mp3": 24_000, "aac": 24_000, "opus": 12_000}
# In these, actors repeat a few sentences. RAVDESS has two takes of each with the same emotion and intensity.
_SCRIPTED_CORPORA = ("emodb", "ravdess")
_KINDS = ("trimmed", "quieter", "recoded", "trimmed, quieter and recoded")


def _make_copy(waveform: Waveform, kind: str, rng: np.random.Generator) -> Waveform:
    if "trimmed" in kind:
        start, end = (rng.uniform(0.03, 0.2, 2) * len(waveform)).astype(int)
        waveform = waveform[start:-end]
    if "quieter" in kind:
        waveform = decode(to_wav(waveform * 10 ** (-rng.uniform(6, 26) / 20))).channels[0]
    if "recoded" in kind:
        codec = rng.choice(list(_BIT_RATES))
        waveform = apply_codec(waveform, codec, bit_rate=_BIT_RATES[codec])
    return waveform


def measure_planted_copies(directories: Sequence[Path]) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    outcomes = defaultdict(list)
    flagged_take_count = 0
    take_count = 0
    for directory in directories:
        waveforms = [
            decode(directory / name).channels[0] for name in pd.read_csv(directory / "labels.csv").file
        ]
        originals = rng.choice(len(waveforms), _COPIES_PER_CORPUS, replace=False)
        kinds = np.resize(_KINDS, len(originals))
        copies = [
            _make_copy(waveforms[index], kind, rng) for index, kind in zip(originals, kinds, strict=True)
        ]
        groups = find_duplicate_groups(list(map(compute_packed_fingerprint, waveforms + copies)))
        group_by_index = {index: group.indices for group in groups for index in group.indices}
        for copy_index, (index, kind) in enumerate(zip(originals, kinds, strict=True), len(waveforms)):
            outcomes[kind].append(copy_index in group_by_index.get(index, ()))
        if directory.name in _SCRIPTED_CORPORA:
            take_count += len(waveforms)
            flagged_take_count += sum(
                max(sum(index < len(waveforms) for index in group.indices) - 1, 0) for group in groups
            )
    for kind, is_detected in outcomes.items():
        yield Figure(
            f"{kind} copies found, of {len(is_detected)}",
            100 * np.mean(is_detected),
            "%",
            floor=95,
            target=99,
        )
    yield Figure(
        f"other takes of a sentence called copies: {flagged_take_count} of {take_count:,}",
        100 * flagged_take_count / take_count,
        "%",
        floor=0.5,
        target=0.1,
        lower_is_better=True,
    )
