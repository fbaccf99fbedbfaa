"""Train the small networks in PyTorch and export them as NumPy arrays for inference."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from ser.array_types import Float32Array
from ser.learning.fitting import standardiser
from ser.models.scorers import Linear, Network

# Maps outputs and targets to a loss for each output of each row.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def compute_binary_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return binary cross-entropy with label smoothing, since a few labels are wrong."""
    return nn.functional.binary_cross_entropy_with_logits(logits, 0.01 + 0.98 * targets, reduction="none")


def _train_model(
    model: nn.Module,
    make_batch: Callable[[np.ndarray], torch.Tensor],
    targets: np.ndarray,
    weights: np.ndarray,
    loss: Loss,
    *,
    steps: int,
    batch_size: int,
    learning_rate: float,
    decay: float,
    seed: int,
) -> None:
    """Train `model`. `weights` is per row or per output, and rows are sampled in proportion to their total weight."""
    target_tensor = torch.tensor(np.asarray(targets, np.float32).reshape(len(targets), -1))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, total_steps=steps, pct_start=0.15
    )
    weights = np.asarray(weights, np.float64).reshape(len(targets), -1)
    probabilities = weights.sum(axis=1)
    output_weights = torch.tensor(weights / probabilities.clip(min=1e-30)[:, None], dtype=torch.float32)
    for rows in np.random.default_rng(seed).choice(
        len(targets), (steps, batch_size), p=probabilities / probabilities.sum()
    ):
        optimizer.zero_grad()
        inputs = make_batch(rows)
        with torch.autocast("cpu", enabled=inputs.dtype == torch.bfloat16):
            outputs = model(inputs)
        (loss(outputs.float(), target_tensor[rows]) * output_weights[rows]).sum(dim=1).mean().backward()
        optimizer.step()
        schedule.step()
    model.eval()


def _to_array(tensor: torch.Tensor) -> Float32Array:
    return tensor.detach().numpy().copy()


def _to_bfloat16(values: Float32Array) -> torch.Tensor:
    return torch.from_numpy(values).bfloat16()


def fit_network(
    embeddings: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    loss: Loss = compute_binary_loss,
    *,
    hidden: int = 64,
    steps: int = 1000,
    noise: float = 0.5,
    decay: float = 1.0,
    seed: int = 0,
) -> Network:
    """Fit one hidden layer on noisy z-scores."""
    torch.manual_seed(seed)
    inputs = standardiser(embeddings, columns)
    rng = np.random.default_rng(seed)
    z = torch.cat(
        [_to_bfloat16(inputs(block)) for block in np.array_split(embeddings, 1 + len(embeddings) // 256)]
    )
    # Drawing fresh noise for every batch would take longer than the training.
    noise_pool = noise * rng.standard_normal((2048, len(columns)), np.float32)
    noises = _to_bfloat16(noise_pool)
    hidden_layer = nn.Linear(len(columns), hidden)
    output_layer = nn.Linear(hidden, targets[0].size, bias=False)
    model = nn.Sequential(hidden_layer, nn.ReLU(), nn.Dropout(0.2), output_layer)

    def make_batch(rows: np.ndarray) -> torch.Tensor:
        noise = noises[rng.integers(len(noises) - len(rows)) :][: len(rows)]
        return z.index_select(0, torch.from_numpy(rows)).add_(noise)

    learning_rate = 0.08 / len(columns) ** 0.5
    _train_model(
        model,
        make_batch,
        targets,
        weights,
        loss,
        steps=steps,
        batch_size=256,
        learning_rate=learning_rate,
        decay=decay,
        seed=seed,
    )
    return Network(
        Linear(inputs, _to_array(hidden_layer.weight).T.astype(np.float16), _to_array(hidden_layer.bias)),
        _to_array(output_layer.weight).T,
    )
