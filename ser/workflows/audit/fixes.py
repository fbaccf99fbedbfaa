"""The edits that resolve findings in the store. Each returns a function that undoes it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from db import clips
from ser.corpora.clip_metadata import casefold_text
from ser.errors import AudioError
from ser.workflows.evaluation.stored import read_deciding_consensus
from ser.workflows.library.relabelling import get_clip_labels, set_labels
from ser.workflows.store.transactions import write_transaction
from ser.workflows.studies.items import set_ruling

type Undo = Callable[[], object]
_DELETED_MESSAGE = "A clip of this finding has been deleted. Run the audit again."


def relabel_clip(clip_id: int, column: str, value: str) -> Undo:
    """Set the clip's label in `column`. Where a study decides that label, this is a ruling in that study."""
    if consensus := read_deciding_consensus().get(column, {}).get(clip_id):
        set_ruling(consensus.item_id, column, value)
        return partial(
            set_ruling, consensus.item_id, column, consensus.label if consensus.is_ruling else None
        )
    return partial(_replace_labels, column, _replace_labels(column, {clip_id: value}))


def merge_speakers(clip_ids: Sequence[int], speaker: str) -> Undo:
    """Give each clip the id `speaker`."""
    return partial(_replace_labels, "speaker", _replace_labels("speaker", dict.fromkeys(clip_ids, speaker)))


def exclude_clips(clip_ids: Sequence[int]) -> Undo:
    """Revoke the clips' approval. They leave exports, experiments and retraining, and wait on the Review page."""
    return partial(_replace_approvals, _replace_approvals(dict.fromkeys(clip_ids, False)))


def _replace_labels(column: str, values: Mapping[int, str]) -> dict[int, str]:
    """Set `values`, by clip id, in the case-folded `column`, and return the previous ones. "" is a blank."""
    previous_values = {}
    with write_transaction() as session:
        for clip in list(clips.iter_clips(session, list(values))):
            labels = get_clip_labels(clip)
            heading = next((name for name in labels if casefold_text(name) == column), column)
            previous_values[clip.id] = labels.get(heading, "")
            labels[heading] = values[clip.id]
            set_labels(clip, {name: value for name, value in labels.items() if value})
    if not previous_values:
        raise AudioError(_DELETED_MESSAGE)
    return previous_values


def _replace_approvals(approvals: Mapping[int, bool]) -> dict[int, bool]:
    previous_approvals = {}
    with write_transaction() as session:
        for clip in clips.iter_clips(session, list(approvals)):
            previous_approvals[clip.id] = clip.approved
            clip.approved = approvals[clip.id]
    return previous_approvals
