"""The outcome of an import or of its preview."""

from dataclasses import dataclass, field

from ser.corpora.corpus_scan import (
    CorpusScan,
    format_truncated_list,
)
from ser.workflows.library.relabelling import Relabelling

_LONG_CLIP_THRESHOLD_S = 60


@dataclass
class ImportResult:
    """The outcome of an import. `clip_ids` includes new clips and duplicates. A span counts as a clip."""

    parsed_corpus: CorpusScan
    relabelling: Relabelling = field(default_factory=Relabelling)
    clip_ids: list[int] = field(default_factory=list)
    paths: dict[int, str] = field(default_factory=dict)  # by clip id, of the files that the store had already
    added_count: int = 0
    duplicate_count: int = 0
    recording_count: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        return self.relabelling.conflicts + self.notes

    def note_file_problems(self, path: str, duration_s: float, unusable_count: int, *, is_cut: bool) -> None:
        """Add the notes on a new file, in which `unusable_count` clips do not have exactly one voice."""
        if unusable_count:
            subject = f"{unusable_count} of the spans in {path} have" if is_cut else f"{path} has"
            self.notes.append(
                f"{subject} too little speech, or several voices. "
                "Listeners can hear it; models will not learn from it."
            )
        if not is_cut and duration_s >= _LONG_CLIP_THRESHOLD_S:
            self.notes.append(
                f"{path} is stored as one clip of {duration_s:.0f} s. It can be split on import."
            )

    def describe_import(self) -> dict[str, str]:
        changes = {
            "Changes": format_truncated_list(self.relabelling.changes),
            "Stays as it is": format_truncated_list(self.relabelling.conflicts, " "),
        }
        return self.parsed_corpus.summarize_by_topic() | {
            topic: text for topic, text in changes.items() if text
        }

    def format_summary(self) -> str:
        text = f"{self.added_count} added, {self.duplicate_count} already in the store, {len(self.failures)} failed."
        if self.recording_count:
            noun = "recordings" if self.recording_count > 1 else "recording"
            text += f" {self.recording_count} {noun} cut into spans."
        if changed_count := len(self.relabelling.changes):
            noun = "labels" if changed_count > 1 else "label"
            text += f" {changed_count} {noun} changed."
        return text
