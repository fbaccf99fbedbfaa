"""Compares two runs with a paired test."""

from dataclasses import dataclass

import numpy as np

from ser.experiments import ExperimentError, scores
from ser.experiments.score_estimate import ScoreEstimate
from ser.workflows.experiments.runs import Run, load_details


@dataclass(frozen=True)
class RunComparison:
    """The first run's UA minus the second's."""

    first: int
    second: int
    gain: ScoreEstimate
    p: float
    speakers: int

    def __str__(self) -> str:
        better = self.first if self.gain.value > 0 else self.second
        verdict = f"Run {better} is better." if self.p < 0.05 else "That could be chance."
        return (
            f"Run {self.first} less run {self.second}: {self.gain} points of UA, p = {self.p:.3f}, "
            f"by a paired permutation test over {self.speakers:,} speakers. {verdict}"
        )


def compare_runs(first: Run, second: Run) -> RunComparison:
    first_table, second_table = (load_details(run).predictions for run in (first, second))
    for run, table in ((first, first_table), (second, second_table)):
        if not table:
            raise ExperimentError(f"Run {run.id} kept no prediction for each clip. Run it again.")
    fingerprints = {run.summary and run.summary.fingerprint for run in (first, second)}
    if len(fingerprints) > 1 or [clip.row for clip in first_table] != [clip.row for clip in second_table]:
        raise ExperimentError(
            f"Runs {first.id} and {second.id} were not tested on the same clips and labels."
        )
    counts = [
        scores.count_correct_by_speaker(
            *np.array([(clip.label, clip.guess, str(clip.speaker)) for clip in table]).T
        )
        for table in (first_table, second_table)
    ]
    return RunComparison(
        first.id, second.id, scores.estimate_gain(*counts), scores.compute_p_value(*counts), len(counts[0])
    )
