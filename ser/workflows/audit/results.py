"""The findings of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, overload

from ser.workflows.evaluation.analyzed_corpus import LabelledClip

type FindingKind = Literal["label", "duplicate", "speaker", "no_speech"]


@dataclass(frozen=True)
class Finding:
    """One likely fault.

    Attributes:
        files: The clips. For "speaker", those of both ids, starting with the most typical clip of each.
        score: From 0 to 1, higher for a likelier fault.
        description: The fault, as a sentence.
        column: For "label", the label's column. `label` is its value, and `suggestion` the likeliest other one.
        speakers: For "speaker", the two ids.
        clip_ids: The ids of `files` in the store. Empty for a directory or a zip file.
    """

    kind: FindingKind
    files: tuple[str, ...]
    score: float
    description: str
    column: str | None = None
    label: str | None = None
    suggestion: str | None = None
    speakers: tuple[str, ...] = ()
    clip_ids: tuple[int, ...] = ()

    @classmethod
    def from_clips(
        cls, kind: FindingKind, clips: Sequence[LabelledClip], score: float, description: str, **details: Any
    ) -> Self:
        clip_ids = tuple(clip.clip_id for clip in clips if clip.clip_id is not None)
        return cls(
            kind, tuple(clip.name for clip in clips), float(score), description, clip_ids=clip_ids, **details
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object, which has only the fields that apply to this finding."""
        return {name: value for name, value in vars(self).items() if value not in (None, ())}


@dataclass(frozen=True)
class Audit(Sequence[Finding]):
    """A corpus's `findings`, likeliest first. It is itself a sequence of them.

    `clips` counts the clips that were read, and `skipped` has a message for each one that could not be.
    `notes` says which checks were left out, and why.
    """

    corpus: str
    clips: int
    findings: tuple[Finding, ...]
    skipped: tuple[str, ...]
    notes: tuple[str, ...]

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Finding, ...]: ...
    def __getitem__(self, index: int | slice) -> Finding | tuple[Finding, ...]:
        return self.findings[index]

    def __len__(self) -> int:
        return len(self.findings)
