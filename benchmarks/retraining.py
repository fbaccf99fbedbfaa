"""Gains from labels, the acceptance checks and retraining time, all measured through a real store."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.learning import acceptance, gains, speed, train_command
from benchmarks.report import Figure


def run(shared: Path) -> Iterator[Figure]:
    yield from gains.measure_label_gains(shared)
    yield from gains.measure_vote_gains(shared)
    yield from gains.measure_bad_labels(shared)
    yield from acceptance.run(shared)
    yield from speed.run(shared)
    yield from train_command.run(shared)
