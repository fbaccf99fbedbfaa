"""A base class for encoders that are built from a checkpoint as an int8 ONNX graph."""

import os
import threading
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from ser.array_types import Float32Array, Waveform
from ser.encoders.background_download import run_shared_download
from ser.encoders.download import Checkpoint
from ser.encoders.interface import SpeechEncoder
from ser.errors import EncoderError, OutOfMemoryError
from ser.runtime.memory import translate_memory_errors
from ser.runtime.onnx_session import InferenceSession, create_session
from ser.runtime.parallel import CORE_COUNT, has_all_cores
from ser.runtime.progress import ProgressCallback, ignore_progress
from ser.runtime.settings import read_settings

# Each encoder has its own lock, so that one can run while another is downloaded.
_session_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
# The process's sessions by file name and thread count, so that an unpickled encoder reuses them.
_sessions: defaultdict[str, dict[int, InferenceSession]] = defaultdict(dict)


class OnnxEncoder(SpeechEncoder):
    """A subclass names its checkpoint, builds the graph from the tensors, and computes the graph's inputs.

    Attributes:
        checkpoint: The pretrained tensors.
        file_name: The name of the built graph in the user cache directory. Change it whenever the graph changes.
    """

    checkpoint: Checkpoint
    file_name: str

    @abstractmethod
    def build_graph(self, tensors: Mapping[str, Float32Array]) -> bytes:
        """Return a serialized ONNX model with one output for each layer."""

    @abstractmethod
    def compute_inputs(self, waveform: Waveform) -> dict[str, Float32Array]:
        """Return the graph's inputs by name."""

    def encode(self, waveform: Waveform) -> list[Float32Array]:
        thread_count = CORE_COUNT if has_all_cores() else 1
        with _session_locks[self.file_name]:
            sessions = _sessions[self.file_name]
            if thread_count not in sessions:
                sessions[thread_count] = self.load_session(thread_count)
        with translate_memory_errors():
            return list(sessions[thread_count].run(None, self.compute_inputs(waveform)))

    def wait_for_download(self, progress: ProgressCallback = ignore_progress) -> None:
        # A loaded session goes on working if the user's cache directory is emptied.
        if not _sessions[self.file_name]:
            self.ensure_model_file(progress)

    def load_session(self, thread_count: int) -> InferenceSession:
        """Create a new session. Raises `EncoderError` if the model file is damaged."""
        model_path = self.ensure_model_file()
        try:
            with translate_memory_errors():
                return create_session(model_path, thread_count=thread_count)
        except OutOfMemoryError:
            raise
        # ONNX Runtime's exceptions share no base class.
        except Exception as error:
            raise EncoderError(
                f"The speech encoder at {model_path} is damaged. Delete it and try again."
            ) from error

    def ensure_model_file(self, progress: ProgressCallback = ignore_progress) -> Path:
        """Return the graph's path in the `EARMARK_ENCODER` directory, or else in the cache, building it if needed."""
        local_directory = read_settings().encoder
        if local_directory and (local_directory / self.file_name).is_file():
            return local_directory / self.file_name
        if local_directory and not (local_directory / self.checkpoint.local_path).is_file():
            if not any(local_directory.glob("*.onnx")) and not any(local_directory.glob("*.safetensors")):
                raise EncoderError(
                    f"EARMARK_ENCODER names {local_directory}, which holds neither {self.file_name} nor "
                    f"{self.checkpoint.repository}'s weights as {self.checkpoint.local_path}. "
                    "Put one of them there, or unset EARMARK_ENCODER to download the encoder."
                )
            # The directory holds another encoder only.
            local_directory = None
        model_path = user_cache_path("earmark") / self.file_name
        if not model_path.is_file():
            task = partial(self._fetch_model_file, model_path, local_directory)
            run_shared_download(self.file_name, task, progress)
        return model_path

    def _fetch_model_file(
        self, model_path: Path, local_directory: Path | None, progress: ProgressCallback
    ) -> None:
        try:
            with translate_memory_errors():
                self._write_model_file(model_path, local_directory, progress)
        except EncoderError, OutOfMemoryError:
            raise
        # The hub client raises the exceptions of several libraries, which share no base class.
        except Exception as error:
            raise EncoderError(
                f"The speech encoder could not be fetched ({error}). {self.checkpoint.download_advice}"
            ) from error

    def _write_model_file(
        self, model_path: Path, local_directory: Path | None, progress: ProgressCallback
    ) -> None:
        from filelock import FileLock

        model_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(model_path.with_suffix(".lock")):
            if model_path.is_file():
                return
            graph = self.build_graph(self.checkpoint.read_tensors(local_directory, progress))
            # Only a complete file ever has the final name.
            partial_path = model_path.with_suffix(".partial")
            with partial_path.open("wb") as file:
                file.write(graph)
                os.fsync(file.fileno())
            partial_path.replace(model_path)
