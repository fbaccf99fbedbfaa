"""The record of everything in a corpus that was not read."""

from collections import Counter, defaultdict

_MAX_LISTED_SOURCES = 30


class IgnoredItems:
    """Counts of ignored files, rows, cells and annotations, by unit and reason, and then by source."""

    def __init__(self) -> None:
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def add(self, count: int, unit: str, reason: str, source: str) -> None:
        """Record `count` items of `source`. `reason` follows the singular or plural of `unit` in a sentence."""
        if count > 0:
            self.counts[unit, reason][source] += count

    def format_lines(self) -> list[str]:
        """Return one line for each reason, with its total and its sources, the largest first."""
        lines = []
        for (unit, reason), counts in self.counts.items():
            sources = [
                source if count in (1, counts.total()) else f"{source} ({count:,})"
                for source, count in counts.most_common(_MAX_LISTED_SOURCES)
            ]
            if len(counts) > len(sources):
                sources.append(f"and {len(counts) - len(sources):,} more")
            lines.append(f"{format_quantity(counts.total(), unit)} {reason}: {', '.join(sources)}")
        return lines


def format_quantity(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
