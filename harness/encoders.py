"""A cheap replacement for the pretrained speech encoders in tests."""

from functools import cache
from pathlib import Path

import numpy as np

from ser.array_types import Float32Array, Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.encoders.interface import SpeechEncoder
from ser.learning.reference import load_reference
from ser.models.layout import STATISTICS, EmbeddingLayout
from ser.models.pretrained import PRETRAINED_LAYOUT

_BAND_COUNT = 32
# How far a clip's spectrum moves a layer's mean, in standard deviations over time.
_SPECTRUM_WEIGHT = 0.3


class FakeEncoder(SpeechEncoder):
    """Replaces `encoder` with fixed random projections of each frame's log spectrum.

    Each layer is centred on the reference embeddings of natural speech, so the pretrained speech head accepts
    any audio. Equal audio gives equal states, and similar spectra give similar ones. Verdicts are arbitrary,
    and retraining takes different clips of speech for copies.
    """

    def __init__(self, encoder: SpeechEncoder, layout: EmbeddingLayout) -> None:
        self.id = encoder.id
        self.layer_sizes = encoder.layer_sizes
        self.frame_shift_s = encoder.frame_shift_s
        reference = load_reference()
        mean_embedding = reference.embeddings[reference.origin == "natural"].mean(axis=0)
        rng = np.random.default_rng(0)
        self._layers = []
        for layer, layer_size in enumerate(self.layer_sizes):
            # A statistic that the embedding does not hold can have any value.
            mean, standard_deviation = (
                mean_embedding[columns].astype(np.float32)
                if columns
                else np.full(layer_size, default, np.float32)
                for statistic, default in zip(STATISTICS, (0.9, 0.05), strict=True)
                for columns in [layout.column_ranges.get((self.id, layer, statistic))]
            )
            projection = rng.standard_normal((_BAND_COUNT, layer_size), np.float32) / _BAND_COUNT**0.5
            self._layers.append((mean, projection * standard_deviation))

    def ensure_model_file(self) -> Path:
        return Path(__file__)

    def encode(self, waveform: Waveform) -> list[Float32Array]:
        frame_length = round(self.frame_shift_s * SAMPLE_RATE)
        frames = np.pad(waveform, (0, -len(waveform) % frame_length)).reshape(-1, frame_length)
        # The lowest bins resolve the pitch and the first formant.
        log_power = np.log(np.abs(np.fft.rfft(frames)[:, 1 : _BAND_COUNT + 1]) ** 2 + 1e-6)
        mean_spectrum = log_power.mean(axis=0)
        features = _standardize(log_power - mean_spectrum) + _SPECTRUM_WEIGHT * _standardize(mean_spectrum)
        return [mean + features @ projection for mean, projection in self._layers]


def _standardize(values: np.ndarray) -> Float32Array:
    return ((values - values.mean()) / (values.std() + 1e-6)).astype(np.float32)


@cache
def get_fake_encoder(encoder: SpeechEncoder) -> FakeEncoder:
    return FakeEncoder(encoder, PRETRAINED_LAYOUT)
