"""Merging a clip's labels with those of a repeated import."""

from dataclasses import dataclass, field

from sqlalchemy.orm import object_session

from db import studies
from db.tables import Clip
from ser.corpora.clip_metadata import METADATA_COLUMNS, Labels, select_extra_labels
from ser.crowd.questions import to_question_key


@dataclass
class Relabelling:
    """Messages about a repeated import.

    `changes` describes the labels that it sets or would set, and `conflicts` those that stay although it differs.
    """

    changes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def merge_labels(self, clip: Clip, new_labels: Labels, name: str, *, same_file: bool) -> Labels:
        """Return the clip's labels after importing `new_labels`, and record each change and conflict.

        The same file overwrites the labels of its last import, unless someone has edited them since. A copy of the
        file only fills in missing labels.
        """
        labels = get_clip_labels(clip)
        previous_labels: Labels = {}
        if same_file:
            previous_labels = labels if clip.imported is None else clip.imported
        for column, value in new_labels.items():
            old_value = labels.get(column)
            if old_value == value:
                continue
            if old_value == previous_labels.get(column):
                labels[column] = value
                action = f"from {old_value} to" if old_value else "set to"
                self.changes.append(f"{name}: {column} {action} {value}")
            elif same_file:
                self.conflicts.append(
                    f"{name}: {column} stays {old_value or 'blank'}, as it was corrected here, not {value}."
                )
            else:
                self.conflicts.append(
                    f"{name} is a copy of {clip.name} in {clip.corpus}, whose {column} stays {old_value}, not {value}."
                )
        return labels


def get_clip_labels(clip: Clip) -> Labels:
    return {column: value for column in METADATA_COLUMNS if (value := getattr(clip, column))} | clip.extra


def set_labels(clip: Clip, labels: Labels) -> None:
    """Replace all of a clip's labels. Those before its first edit are saved in `imported`, for the next import."""
    previous_labels = get_clip_labels(clip)
    _clear_expected_answers(clip, {column for column, _ in previous_labels.items() ^ labels.items()})
    if clip.imported is None:
        clip.imported = previous_labels
    clip.extra = select_extra_labels(labels)
    for column in METADATA_COLUMNS:
        setattr(clip, column, labels.get(column))


def _clear_expected_answers(clip: Clip, columns: set[str]) -> None:
    """Clear the expected answers of gold and practice items for `columns`, since a new label overrides them."""
    if columns and (session := object_session(clip)):
        questions = {"same_speaker" if column == "speaker" else to_question_key(column) for column in columns}
        for item in studies.list_gold_and_practice_items(session, clip.id):
            item.known = {key: answer for key, answer in item.known.items() if key not in questions}
