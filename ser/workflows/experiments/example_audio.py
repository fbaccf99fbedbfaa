"""The audio of the clips that illustrate a run's confusion matrix."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from db import clips
from ser.audio.encode import to_wav
from ser.corpora.sources import open_corpus_files
from ser.errors import EarmarkError
from ser.experiments.views import decode_loudest_channel
from ser.workflows.experiments.results import ConfusionExample
from ser.workflows.store.transactions import read_transaction


def load_confusion_example_audio(examples: Sequence[ConfusionExample]) -> dict[ConfusionExample, int | bytes]:
    """Return a stored clip's id, or a directory's file as WAV, for each of `examples` that still exists.

    Only the admin can see runs on directories.
    """
    with read_transaction() as session:
        existing_ids = {
            clip.id
            for clip in clips.iter_clips(
                session, [example.clip_id for example in examples if example.clip_id]
            )
        }
    audio: dict[ConfusionExample, int | bytes] = {
        example: example.clip_id for example in examples if example.clip_id in existing_ids
    }
    for directory in {example.folder for example in examples} - {""}:
        with suppress(EarmarkError), open_corpus_files(Path(directory)) as files:
            for example in examples:
                if example.folder == directory and example.path in files:
                    audio[example] = to_wav(decode_loudest_channel(files[example.path](), example.path))
    return audio
