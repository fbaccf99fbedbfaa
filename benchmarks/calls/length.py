"""Time and memory of `earmark analyze` on long calls."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks.calls.conversations import iter_conversations
from benchmarks.report import Figure
from benchmarks.timing import run_python
from ser.audio.decode import SAMPLE_RATE

_SHORT_MINUTES = 6
_LONG_MINUTES = 60
_MINUTE_S = 60


def run(shared: Path) -> Iterator[Figure]:
    speech = np.concatenate(
        [waveform for file, waveform, _ in iter_conversations(shared) if file.startswith("sarawak")]
    )
    with TemporaryDirectory() as directory:

        def measure_call(minutes: int, channels: int = 1) -> tuple[float, float]:
            """Return seconds and peak megabytes for a call whose active channel changes every minute."""
            path = Path(directory, "call.flac")
            with soundfile.SoundFile(path, "w", SAMPLE_RATE, channels) as file:
                for minute, part in enumerate(np.resize(speech, (minutes, _MINUTE_S * SAMPLE_RATE))):
                    file.write(np.outer(part, np.arange(channels) == minute % channels))
            return run_python("-m", "ser", "analyze", path)

        short_s, _ = measure_call(_SHORT_MINUTES)
        long_s, peak_mb = measure_call(_LONG_MINUTES)
        _, multichannel_mb = measure_call(_LONG_MINUTES, 8)
    lower = {"lower_is_better": True}
    yield Figure(
        f"an hour's call ({long_s:.0f} s) against six minutes",
        long_s / short_s,
        "×",
        floor=12,
        target=10,
        **lower,
    )
    yield Figure("  peak memory", peak_mb / 1000, "GB", floor=1.2, target=0.6, **lower)
    yield Figure("  on eight channels", multichannel_mb / 1000, "GB")
