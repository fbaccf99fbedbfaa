"""The one callback type through which long work reports its progress."""

from collections.abc import Callable
from typing import Self


class Progress(float):
    """The fraction of the work that is done, from 0 to 1. A callback that needs only that can use it as a float.

    Attributes:
        completed: How many units of work, such as clips, are done.
        total: How many units there are.
        stage: What is being done now, in words for the user, or "".
    """

    completed: float
    total: float
    stage: str

    def __new__(cls, completed: float, total: float = 1, stage: str = "") -> Self:
        progress = super().__new__(cls, completed / total)
        progress.completed = completed
        progress.total = total
        progress.stage = stage
        return progress


type ProgressCallback = Callable[[Progress], object]


def ignore_progress(_progress: Progress) -> None:
    """Do nothing. This is the default `ProgressCallback`."""
