"""Waveforms for tests: the app's examples, and synthetic signals with known measurements."""

from functools import cache
from itertools import pairwise

import numpy as np

from ser import examples
from ser.analysis.encoded_recording import encode_recording
from ser.analysis.report import render_report_html
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.effects import simulate_phone_line
from ser.audio.encode import to_wav
from ser.audio.spans import Span
from ser.audio.speech import normalise
from ser.models.pretrained import load_pretrained_bundle


@cache
def load_example_waveform(title=examples.NATURAL):
    samples = decode(examples.get_example_path(title)).channels[0]
    samples.flags.writeable = False
    return samples


def make_silence(seconds):
    return np.zeros(int(seconds * SAMPLE_RATE), np.float32)


def make_tone(hz, seconds=1.0):
    sample_indices = np.arange(int(seconds * SAMPLE_RATE))
    return (0.3 * np.sin(2 * np.pi * hz * sample_indices / SAMPLE_RATE)).astype(np.float32)


def make_harmonic_tone(f0_hz, seconds=1.0):
    """Return the harmonics of `f0_hz` below 4 kHz, with amplitudes that decay as in a voice."""
    return sum(make_tone(f0_hz * harmonic, seconds) / harmonic for harmonic in range(1, int(4000 / f0_hz)))


def make_noise(seconds, seed=0):
    return np.random.default_rng(seed).standard_normal(int(seconds * SAMPLE_RATE), np.float32) / 10


def make_stereo_call():
    """Return a two-channel waveform: natural speech on the first channel, then synthetic speech on the second."""
    natural = load_example_waveform()
    synthetic = load_example_waveform(examples.SYNTHETIC)
    return np.stack([np.concatenate([natural, 0 * synthetic]), np.concatenate([0 * natural, synthetic])])


def concatenate_turns(*waveforms):
    """Return the normalised `waveforms` joined with 0.25 s pauses, and the span of each."""
    parts = [np.pad(normalise(waveform), (0, SAMPLE_RATE // 4)) for waveform in waveforms]
    edges = np.cumsum([0, *map(len, parts)]) / SAMPLE_RATE
    return np.concatenate(parts), [Span(start, end - 0.25) for start, end in pairwise(edges)]


def make_conversation(woman):
    """Return a telephone-band waveform of a man and a woman with three turns each, and the turns' spans."""
    man = np.array_split(load_example_waveform(examples.LONG), 3)
    samples, spans = concatenate_turns(
        *(waveform for index in range(3) for waveform in (man[index], woman(index)))
    )
    return simulate_phone_line(samples), spans


def render_test_report(samples, baseline=None):
    original = to_wav(samples)
    recording = encode_recording(decode(original), load_pretrained_bundle())
    return render_report_html(
        recording, recording.build_analyses(baseline), original=original, playable=(b"", "audio/wav")
    )


def synthesize_vowel(
    f0_hz=120, formants_hz=(700, 1200, 2600, 3500, 4500), *, jitter=0.0, shimmer=0.0, seconds=1.0
):
    """Return a pulse train filtered by formant resonators.

    `jitter` and `shimmer` are the mean differences between consecutive cycles, as proportions of the period
    and of the amplitude.
    """
    perturbation = np.random.default_rng(0).uniform(-1, 1, int(seconds * f0_hz) - 2)
    perturbation = (perturbation - perturbation.mean()) / np.abs(np.diff(perturbation)).mean()
    times_s = np.cumsum(1 + jitter * perturbation) / f0_hz
    hz = np.fft.rfftfreq(int(seconds * SAMPLE_RATE), 1 / SAMPLE_RATE)
    spectrum = np.exp(-2j * np.pi * hz[:, None] * times_s).sum(axis=1) / (1 + 1j * hz / 50)
    for centre_hz in formants_hz:
        pole = np.exp((-np.pi * 130 + 2j * np.pi * centre_hz) / 11_000)
        delay = np.exp(-2j * np.pi * hz / 11_000)
        spectrum /= (1 - pole * delay) * (1 - pole.conjugate() * delay)
    waveform = np.fft.irfft(spectrum * (hz > 30) * (hz < 5500))
    # The gain is applied after the filters, whose tails would mix one pulse's amplitude into the next cycle's.
    cycle_ends_s = (times_s[:-1] + times_s[1:]) / 2
    cycle_indices = np.searchsorted(cycle_ends_s, np.arange(len(waveform)) / SAMPLE_RATE)
    waveform *= 1 + shimmer * perturbation[cycle_indices]
    return (0.5 * waveform / np.abs(waveform).max()).astype(np.float32)
