"""Small networks in PyTorch, sized to train in seconds on one core. Each maps (clips, steps, values) to logits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn

from ser.experiments.segments import split_segments

_BATCH_SIZE = 32
_CROPS_PER_SEGMENT = 24  # about 30 s
_MIN_EPOCHS = 15
_MAX_EPOCHS = 60


@contextmanager
def _use_one_thread() -> Iterator[None]:
    """Limit PyTorch to one thread, because training amplifies the rounding differences between thread counts."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


def _build_output_layer(input_size: int, class_count: int) -> nn.Module:
    return nn.Sequential(nn.Dropout(0.3), nn.Linear(input_size, class_count))


def _build_convolutions(*sizes: int, strides: tuple[int, ...], dimensions: int) -> nn.Sequential:
    convolution, norm = {1: (nn.Conv1d, nn.BatchNorm1d), 2: (nn.Conv2d, nn.BatchNorm2d)}[dimensions]
    layers: list[nn.Module] = []
    for in_channels, out_channels, stride in zip(sizes, sizes[1:], strides, strict=False):
        kernel_size = 3 if layers else 5
        layers += [
            convolution(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False),
            norm(out_channels),
            nn.ReLU(),
        ]
    return nn.Sequential(*layers)


class Cnn(nn.Module):
    """Three layers of two-dimensional convolutions over the spectrogram, averaged over time."""

    def __init__(self, input_size: int, class_count: int) -> None:
        super().__init__()
        self.body = _build_convolutions(1, 16, 32, 48, strides=(2, 2, 2), dimensions=2)
        self.body.to(memory_format=torch.channels_last)
        self.output = _build_output_layer(48 * -(-input_size // 8), class_count)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.output(self.body(x[:, None]).mean(dim=2).flatten(1))


class Lstm(nn.Module):
    """One LSTM layer that reads two frames at a time, with its states averaged."""

    def __init__(self, input_size: int, class_count: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(2 * input_size, 96, batch_first=True)
        self.output = _build_output_layer(96, class_count)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pairs = x[:, : x.shape[1] // 2 * 2].reshape(len(x), -1, 2 * x.shape[2])
        return self.output(self.lstm(pairs)[0].mean(dim=1))


class AttentionNetwork(nn.Module):
    """Convolutions over time, an LSTM in each direction, and a learnt weight for each step."""

    def __init__(self, input_size: int, class_count: int) -> None:
        super().__init__()
        self.body = _build_convolutions(input_size, 96, 96, strides=(2, 2), dimensions=1)
        self.lstm = nn.LSTM(96, 48, batch_first=True, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(96, 32), nn.Tanh(), nn.Linear(32, 1), nn.Softmax(dim=1))
        self.output = _build_output_layer(96, class_count)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        states = self.lstm(self.body(x.mT).mT)[0]
        return self.output((states * self.attention(states)).sum(dim=1))


class EndToEndNetwork(nn.Module):
    """Learnt filters of 10 ms on the raw samples, their log energy every 20 ms, convolutions and an LSTM."""

    def __init__(self, input_size: int, class_count: int) -> None:
        super().__init__()
        self.filters = nn.Linear(160, 48, bias=False)
        self.norm = nn.BatchNorm1d(48)
        self.body = _build_convolutions(48, 64, 64, strides=(2, 2), dimensions=1)
        self.lstm = nn.LSTM(64, 64, batch_first=True)
        self.output = _build_output_layer(64, class_count)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # A strided convolution, written as a product because that is several times faster on a CPU.
        bands = self.filters(x[..., 0].unfold(1, 160, 80))
        energy = bands[:, : bands.shape[1] // 4 * 4].square().unflatten(1, (-1, 4)).mean(dim=2)
        states = self.lstm(self.body(self.norm((energy + 1e-4).log().mT)).mT)[0]
        return self.output(states.mean(dim=1))


# name: (module class, the number of input steps in a crop of 1.3 s)
_NETWORKS: dict[str, tuple[type[nn.Module], int]] = {
    "cnn": (Cnn, 64),
    "lstm": (Lstm, 64),
    "attention": (AttentionNetwork, 64),
    "waveform": (EndToEndNetwork, 20_560),
}


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Trains on class-balanced random crops and classifies whole clips.

    It takes an object array of clips. The number of training steps is `batches`, clamped to between 15 and 60
    epochs.
    """

    def __init__(self, architecture: str, batches: int = 700, random_state: int = 0) -> None:
        self.architecture = architecture
        self.batches = batches
        self.random_state = random_state

    def _repeat_short_clips(self, clips: np.ndarray) -> list[np.ndarray]:
        crop_length = _NETWORKS[self.architecture][1]
        matrices = (clip.reshape(len(clip), -1) for clip in clips)
        return [
            np.resize(clip, (crop_length, clip.shape[1])) if len(clip) < crop_length else clip
            for clip in matrices
        ]

    def _compute_logits(self, batch: np.ndarray) -> torch.Tensor:
        return self.network_((torch.from_numpy(batch).float() - self.mean_) / self.scale_)

    def _compute_clip_logits(self, clip: np.ndarray) -> torch.Tensor:
        """Return the mean of the logits of the segments of `clip`, shape (1, class_count)."""
        segments = split_segments(clip, _CROPS_PER_SEGMENT * _NETWORKS[self.architecture][1])
        return torch.stack([self._compute_logits(segment[None]) for segment in segments]).mean(dim=0)

    @_use_one_thread()
    def fit(self, clips: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        sample = np.concatenate([clip.reshape(len(clip), -1)[::7] for clip in clips], dtype=np.float32)
        self.mean_ = torch.tensor(sample.mean(axis=0))
        self.scale_ = torch.tensor(sample.std(axis=0) + 1e-6)
        padded_clips = self._repeat_short_clips(clips)
        architecture, crop_length = _NETWORKS[self.architecture]
        batches_per_epoch = len(clips) / _BATCH_SIZE
        batches = (
            int(np.clip(self.batches, _MIN_EPOCHS * batches_per_epoch, _MAX_EPOCHS * batches_per_epoch)) + 10
        )

        torch.manual_seed(self.random_state)
        self.network_ = architecture(sample.shape[1], len(self.classes_))
        optimiser = torch.optim.AdamW(self.network_.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=batches, pct_start=0.2)
        rng = np.random.default_rng(self.random_state)
        targets = torch.from_numpy(codes)
        for rows in rng.choice(len(clips), (batches, _BATCH_SIZE), p=1 / counts[codes] / len(counts)):
            crops = np.stack(
                [
                    padded_clips[row][rng.integers(len(padded_clips[row]) - crop_length + 1) :][:crop_length]
                    for row in rows
                ]
            )
            optimiser.zero_grad()
            logits = self._compute_logits(crops)
            nn.functional.cross_entropy(logits, targets[rows], label_smoothing=0.1).backward()
            optimiser.step()
            schedule.step()
        self.network_.eval()
        return self

    @_use_one_thread()
    def predict_proba(self, clips: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            logits = [self._compute_clip_logits(clip) for clip in self._repeat_short_clips(clips)]
            return torch.cat(logits).softmax(dim=1).numpy()

    def predict(self, clips: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(clips).argmax(axis=1)]
