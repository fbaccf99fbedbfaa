"""Keeps each encoder's float32 tensors in the user cache directory, for the comparison with transformers.

Run as a program, it builds each missing model file from that cache, so that tests download a checkpoint only once.
"""

from pathlib import Path
from unittest.mock import patch

import safetensors.numpy
from filelock import FileLock
from platformdirs import user_cache_path

from ser.array_types import Float32Array
from ser.encoders.download import Checkpoint
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.text.whisper_files import ensure_model_directory
from ser.workflows.models.loading import download_encoders

_read_tensors = Checkpoint.read_tensors


def read_cached_tensors(
    checkpoint: Checkpoint, local_directory: Path | None = None, progress: ProgressCallback = ignore_progress
) -> dict[str, Float32Array]:
    """Return `checkpoint.read_tensors(local_directory)`, which is called only if the cache has no copy."""
    path = user_cache_path("earmark") / f"tensors-{checkpoint.sha256}.safetensors"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.is_file():
            partial_path = path.with_suffix(".partial")
            safetensors.numpy.save_file(_read_tensors(checkpoint, local_directory, progress), partial_path)
            partial_path.replace(path)
    return safetensors.numpy.load_file(path)


def build_model_files() -> None:
    with patch.object(Checkpoint, "read_tensors", read_cached_tensors):
        download_encoders()
    ensure_model_directory("tiny")


if __name__ == "__main__":
    build_model_files()
