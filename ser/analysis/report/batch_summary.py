"""Orders and counts the recordings of a batch report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ser.analysis.results import Analysis

_PREDICATE_BY_FINDING: dict[str, Callable[[Analysis], bool]] = {
    "Cues from the words": lambda voice: bool(voice.cues),
    "Synthetic": lambda voice: voice.spoof.verdict == "synthetic",
    "Replayed": lambda voice: voice.spoof.verdict == "replayed",
    "Shifted": lambda voice: voice.disguise.verdict == "shifted",
    "Unsure of origin or pitch": lambda voice: "unsure" in (voice.spoof.verdict, voice.disguise.verdict),
}


@dataclass(frozen=True)
class BatchEntry:
    """One file of a batch: its `analyses` and speaker `names`, or its `error`.

    `report_name` is the file name of its own report, if that is in the same directory.
    """

    file: str
    analyses: Sequence[Analysis] = ()
    names: Sequence[str] = ()
    error: str = ""
    report_name: str = ""


def sort_entries(entries: Sequence[BatchEntry]) -> list[BatchEntry]:
    """Return the analysed entries: first by their number of cue kinds, then by their highest detector score."""

    def get_priority(entry: BatchEntry) -> tuple[int, float]:
        kinds = {cue.kind for voice in entry.analyses for cue in voice.cues or ()}
        return len(kinds), max(
            max(voice.spoof.score, voice.spoof.replay_score, voice.disguise.score) for voice in entry.analyses
        )

    return sorted((entry for entry in entries if entry.analyses), key=get_priority, reverse=True)


def count_findings(entries: Sequence[BatchEntry]) -> dict[str, int]:
    """Return the number of recordings with each finding. Cues are left out if no recording was transcribed."""
    counts = {
        finding: sum(any(map(predicate, entry.analyses)) for entry in entries)
        for finding, predicate in _PREDICATE_BY_FINDING.items()
    }
    if all(voice.cues is None for entry in entries for voice in entry.analyses):
        del counts["Cues from the words"]
    return counts
