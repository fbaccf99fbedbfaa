"""A measured figure with its peer value, floor and target, and tables in Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    peer: float | str | None = None
    floor: float | None = None
    target: float | None = None
    lower_is_better: bool = False

    def _meets_bound(self, bound: float) -> bool:
        return bool(self.value <= bound if self.lower_is_better else self.value >= bound)

    @property
    def missed(self) -> bool:
        return self.floor is not None and not self._meets_bound(self.floor)

    def __str__(self) -> str:
        notes = [] if self.peer is None else [f"peer {_format_number(self.peer)}"]
        if self.floor is not None:
            notes.append(f"floor {_format_number(self.floor)} {'MISSED' if self.missed else 'met'}")
        if self.target is not None:
            notes.append(
                f"target {_format_number(self.target)} {'met' if self._meets_bound(self.target) else 'not met'}"
            )
        return f"{self.name:<76} {_format_number(self.value):>8} {self.unit:<4} {', '.join(notes)}".rstrip()


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def _format_number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
