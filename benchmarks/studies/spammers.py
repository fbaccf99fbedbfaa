"""Simulated studies in which 30 % of the listeners are spammers, compared with the same studies without them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmarks.report import Figure
from benchmarks.studies.crowd import Panels, simulate_careful_answers, simulate_spammer_answers
from ser.crowd.design import Design
from ser.crowd.reliability import Reliability, compute_reliability
from ser.crowd.stopping import count_votes_to_decide
from ser.crowd.votes import Float64Array, Indices, Votes

_RUN_COUNT = 10
_CLIP_COUNT = 2000
_SPAMMER_PROPORTION = 0.3


@dataclass
class _Study:
    """A study simulated on arrays. It has no gold clips, so spammers are detected from their votes alone."""

    panels: Float64Array
    spammer_proportion: float
    stop_early: bool
    rng: np.random.Generator
    sessions: list[tuple[Indices, Indices]] = field(default_factory=list)  # each listener's clips and answers
    spammers: list[bool] = field(default_factory=list)
    excluded: list[int] = field(default_factory=list)

    def collect_votes(self) -> None:
        """Add listeners until no clip needs a vote."""
        counts = self.select_counted_votes().count_by_item() if self.sessions else np.zeros_like(self.panels)
        needed = np.array([self._needs_votes(row) for row in counts])
        while needed.any():
            priority = counts.sum(axis=1) + self.rng.random(len(counts))
            clips = np.flatnonzero(needed)[np.argsort(priority[needed])][: Design.clips_per_listener]
            self.spammers.append(self.rng.random() < self.spammer_proportion)
            simulate = simulate_spammer_answers if self.spammers[-1] else simulate_careful_answers
            answers = simulate(self.panels[clips], self.rng)
            self.sessions.append((clips, answers))
            counts[clips, answers] += 1
            needed[clips] = [self._needs_votes(row) for row in counts[clips]]

    def replace_flagged(self) -> None:
        while flagged := set(np.flatnonzero(self.estimate_reliability().careless)) - set(self.excluded):
            self.excluded += flagged
            self.collect_votes()

    def build_votes(self) -> Votes:
        item, answer = map(np.concatenate, zip(*self.sessions, strict=True))
        listener = np.repeat(np.arange(len(self.sessions)), [len(clips) for clips, _ in self.sessions])
        return Votes(item, listener, answer, len(self.panels), len(self.sessions), self.panels.shape[1])

    def select_counted_votes(self) -> Votes:
        votes = self.build_votes()
        return votes.where(~np.isin(votes.listener, self.excluded))

    def estimate_reliability(self) -> Reliability:
        return compute_reliability(self.build_votes(), ignored=np.array(self.excluded, int))

    def compute_accuracy(self) -> float:
        """Return the percentage of clips whose label is the real panel's winner. Ties are broken at random."""
        counts = self.select_counted_votes().count_by_item()
        labels = (counts + 1e-9 * self.rng.random(counts.shape)).argmax(axis=1)
        return 100 * np.mean(labels == self.panels.argmax(axis=1))

    def _needs_votes(self, counts: Float64Array) -> bool:
        return counts.sum() < Design.votes_wanted and (
            not self.stop_early or count_votes_to_decide(counts) > 0
        )


def run(panels: Panels) -> Iterator[Figure]:
    for stop_early, rule in ((True, "a lead of two"), (False, "9 votes a clip")):
        clean, spammed = (
            _simulate_studies(panels, proportion, stop_early) for proportion in (0, _SPAMMER_PROPORTION)
        )
        yield Figure(
            f"30 % spammers, {rule}: labels that match the real panel (peer: none)",
            spammed["replaced"],
            "%",
            clean["replaced"],
        )
        yield Figure("  points lost", clean["replaced"] - spammed["replaced"], floor=2, lower_is_better=True)
        yield Figure("  votes a clip, the spammers' included", spammed["votes"], peer=clean["votes"])
        yield Figure(
            "  points lost if their votes are not replaced", clean["plurality"] - spammed["plurality"]
        )
        yield Figure("  spammers' votes that were excluded", spammed["caught"], "%")
        yield Figure(
            "  careful listeners who were excluded",
            spammed["wronged"],
            "%",
            clean["wronged"],
            floor=1,
            lower_is_better=True,
        )


def _simulate_studies(panels: Panels, spammer_proportion: float, stop_early: bool) -> dict[str, float]:
    runs = []
    for seed in range(_RUN_COUNT):
        rng = np.random.default_rng(seed)
        study = _Study(
            rng.choice(panels.counts, _CLIP_COUNT, replace=False), spammer_proportion, stop_early, rng
        )
        study.collect_votes()
        scores = {"plurality": study.compute_accuracy()}
        study.replace_flagged()
        spammer = np.array(study.spammers)
        listener = study.build_votes().listener
        excluded = np.isin(np.arange(len(spammer)), study.excluded)
        scores["replaced"] = study.compute_accuracy()
        scores["votes"] = len(listener) / _CLIP_COUNT
        scores["caught"] = 100 * (spammer & excluded)[listener].sum() / max(1, spammer[listener].sum())
        scores["wronged"] = 100 * excluded[~spammer].mean()
        runs.append(scores)
    return {name: float(np.mean([scores[name] for scores in runs])) for name in runs[0]}
