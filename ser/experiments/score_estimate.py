"""A score with its confidence interval."""

from typing import NamedTuple


class ScoreEstimate(NamedTuple):
    """A score and its interval. `low` and `high` are None if there is only one speaker."""

    value: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return f"{self.value:.1f}" + ("" if self.low is None else f" ({self.low:.1f} to {self.high:.1f})")
