"""Noise suppressors of several designs, with strengths from mild to excessive."""

import av
import av.filter
import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from ser.array_types import Waveform
from ser.audio.cleanup import DENOISERS, denoise
from ser.audio.decode import SAMPLE_RATE


def apply_ffmpeg_filter(waveform: Waveform, name: str, options: str) -> Waveform:
    """Apply the FFmpeg audio filter `name` with `options`."""
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="mono"),
        graph.add(name, options),
        graph.add("aformat", "flt"),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(waveform[None], np.float32), "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    frame.pts = 0
    chunks = []
    graph.push(frame)
    graph.push(None)
    try:
        while isinstance(output_frame := graph.pull(), av.AudioFrame):
            chunks.append(output_frame.to_ndarray()[0])
    except av.EOFError:
        pass
    return np.concatenate(chunks, dtype=np.float32)


def _apply_ratio_mask(noisy: Waveform, clean: Waveform, rng: Generator) -> Waveform:
    """Simulate a neural suppressor with a blurred, noisy estimate of each bin's speech-to-total power ratio."""
    fft_size = int(rng.choice([320, 512, 1024]))
    noisy_stft, clean_stft = (signal.stft(waveform, nperseg=fft_size)[2] for waveform in (noisy, clean))
    floor = np.abs(clean_stft).max() ** 2 * 10 ** rng.uniform(-6, -4)
    blur = rng.uniform(0.3, 4), rng.uniform(0, 1)
    speech_power, noise_power = (
        ndimage.gaussian_filter(np.abs(part) ** 2, blur) for part in (clean_stft, noisy_stft - clean_stft)
    )
    errors = np.exp(ndimage.gaussian_filter(rng.normal(0, 3, noisy_stft.shape), 1.5))
    mask = (speech_power / (speech_power + errors * noise_power + floor)) ** rng.uniform(0.5, 1.5)
    return np.asarray(signal.istft(noisy_stft * mask)[1][: len(noisy)], np.float32)


def suppress_noise(noisy: Waveform, clean: Waveform, rng: Generator) -> Waveform:
    """Apply a random suppressor to `noisy`. `clean` is the same waveform before noise was added."""
    scale = np.float32(0.5 / np.abs(noisy).max())
    noisy = scale * noisy
    clean = scale * clean
    method = str(rng.choice([*DENOISERS, "gating", "gating", "afftdn", "afftdn", "anlmdn", "mask", "mask"]))
    if method == "gating":
        import noisereduce

        stationary = bool(rng.random() < 0.5)
        reduction = min(rng.uniform(0.7, 1.2), 1)
        gated = noisereduce.reduce_noise(
            noisy, SAMPLE_RATE, stationary, prop_decrease=reduction, padding=4000
        )
        # noisereduce divides by the signal level, which is 0 in digital silence.
        return np.nan_to_num(gated).astype(np.float32)
    if method == "afftdn":
        return apply_ffmpeg_filter(
            noisy, method, f"nr={rng.uniform(12, 60):.0f}:nf={rng.uniform(-45, -20):.0f}"
        )
    if method == "anlmdn":
        return apply_ffmpeg_filter(noisy, method, f"s={10 ** rng.uniform(-1, 1):.2f}")
    if method == "mask":
        return _apply_ratio_mask(noisy, clean, rng)
    return denoise(noisy, method, floor_db=rng.uniform(-45, -12))
