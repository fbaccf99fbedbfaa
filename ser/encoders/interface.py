"""The interface that the rest of the library sees of a pretrained speech model."""

from abc import ABC, abstractmethod
from pathlib import Path

from ser.array_types import Float32Array, Waveform
from ser.runtime.progress import ProgressCallback, ignore_progress


class SpeechEncoder(ABC):
    """Maps a waveform to the hidden states of each layer.

    An instance must be picklable, since it is sent to cluster workers, and safe to call from several threads.

    Attributes:
        id: Names the encoder in an `EmbeddingLayout`.
        layer_sizes: The dimension of each hidden state. Layer 0 is the input to the first transformer layer. An
            encoder may append inner activations as further layers.
        frame_shift_s: The time between two frames of layer 0. Higher layers may have fewer frames.
    """

    id: str
    layer_sizes: tuple[int, ...]
    frame_shift_s: float

    @abstractmethod
    def ensure_model_file(self) -> Path:
        """Return the path of the model's file, downloading it first if this machine does not have it."""

    def wait_for_download(self, progress: ProgressCallback = ignore_progress) -> None:
        """Return once `encode` needs no download. `progress` is called only while one runs, in the calling thread."""
        self.ensure_model_file()

    @abstractmethod
    def encode(self, waveform: Waveform) -> list[Float32Array]:
        """Return one array of shape (frame_count, layer_size) for each layer, for up to 30 s of audio."""
