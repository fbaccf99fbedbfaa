"""Generators of spoofed and pitch-shifted speech."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soxr
from numpy.random import Generator

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.audio.shift import shift_pitch
from training.data.suppression import apply_ffmpeg_filter
from training.hub import limit_hub_timeout

_MIMI_RATE = 24_000
# Each fold holds out one group of tools.
PITCH_SHIFTERS = (
    ("earmark", "librosa"),
    ("sox", "ffmpeg", "speed"),
    ("rubberband", "rubberband-formants"),
    ("soundstretch", "praat"),
)
_SHIFT_COMMANDS = {
    "sox": "sox -R in.wav out.wav pitch {cents}",
    "rubberband": "rubberband -q -p {semitones} in.wav out.wav",
    "rubberband-formants": "rubberband -q -F -p {semitones} in.wav out.wav",
    "soundstretch": "soundstretch in.wav out.wav -pitch={semitones}",
}
VOICES = {
    "piper": ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"),
    "espeak": ("en-us", "en-gb+f3", "en+m3", "en-us+f2", "en+klatt", "de", "en-gb-scotland+m1", "en+f4"),
    "flite": ("kal", "kal16", "awb", "rms", "slt"),
}
_SENTENCE_PARTS = (
    ("My sister", "The bank", "Your driver", "Nobody here", "A young doctor", "Our neighbour", "The office"),
    ("has changed", "never found", "will send", "asked about", "quickly checked", "forgot", "is holding"),
    ("the account number", "a yellow parcel", "both tickets", "your password", "some fresh bread"),
    ("this morning.", "before noon.", "on Thursday!", "again?", "without a word.", "near the bridge."),
)
# These words cover every English phoneme, so that a detector cannot identify an engine by its sentences.
_VOCABULARY = """
    about again air always answer apple arm beach because bird black boat book boy bring brother build busy
    camera carry chair change cheap child city cloud coin colour country cup dance dark dinner dog dream early
    earth easy edge eight enough evening eye face father few field finger fire flower follow food friend garden
    gentle give glass go good great happy head hear heavy help high house huge idea island judge jump keep king
    kitchen language laugh learn leaf letter light listen long loud machine many measure middle month moon
    mother mouth music narrow never night noise north number ocean often open orange other paper people picture
    place please pull push question quiet rain read river road rough sail school sharp shoe simple sing small
    smooth snow soft south special square star street strong sugar table teach thank these thick think three
    tomorrow tooth travel under usual valley very village voice walk warm watch weather wheel white wood young zero
    the the the a a of and and to in is was we you it that with for
"""


def run_audio_program(command: list[str], waveform: Waveform | None = None) -> Waveform:
    with TemporaryDirectory() as directory:
        if waveform is not None:
            Path(directory, "in.wav").write_bytes(to_wav(0.5 * waveform / np.abs(waveform).max()))
        subprocess.run(command, cwd=directory, capture_output=True, check=True)
        return decode(Path(directory, "out.wav")).channels[0]


def shift_pitch_with_tool(tool: str, waveform: Waveform, semitones: int) -> Waveform:
    ratio = 2 ** (semitones / 12)
    if tool == "earmark":
        return shift_pitch(waveform, semitones)
    if tool == "librosa":
        import librosa

        return librosa.effects.pitch_shift(waveform, sr=SAMPLE_RATE, n_steps=semitones)
    if tool == "speed":
        return np.asarray(soxr.resample(waveform, SAMPLE_RATE * ratio, SAMPLE_RATE))
    if tool == "ffmpeg":
        return apply_ffmpeg_filter(
            soxr.resample(waveform, SAMPLE_RATE * ratio, SAMPLE_RATE), "atempo", f"{1 / ratio:.5f}"
        )
    if tool == "praat":
        import parselmouth

        resampled = parselmouth.Sound(soxr.resample(waveform, SAMPLE_RATE * ratio, SAMPLE_RATE), SAMPLE_RATE)
        return np.asarray(resampled.lengthen(75 * ratio, 600 * ratio, ratio).values[0], np.float32)
    return run_audio_program(
        _SHIFT_COMMANDS[tool].format(semitones=semitones, cents=100 * semitones).split(), waveform
    )


def resynthesize_speech(vocoder: str, waveform: Waveform, rng: Generator) -> Waveform:
    if vocoder == "world":
        return apply_world_vocoder(waveform)
    return apply_mimi_codec(waveform, rng) if vocoder == "mimi" else apply_griffin_lim(waveform, rng)


def apply_mimi_codec(waveform: Waveform, rng: Generator) -> Waveform:
    """Encode and decode `waveform` with Kyutai's Mimi neural codec, using a random number of codebooks."""
    import torch

    model = _load_mimi()
    resampled = soxr.resample(0.5 * waveform / np.abs(waveform).max(), SAMPLE_RATE, _MIMI_RATE)
    with torch.inference_mode():
        output = model(
            torch.from_numpy(resampled)[None, None], num_quantizers=int(rng.choice([6, 8, 16, 32]))
        )
    return np.asarray(soxr.resample(output.audio_values[0, 0].numpy(), _MIMI_RATE, SAMPLE_RATE))


@cache
def _load_mimi() -> Any:
    from transformers import MimiModel

    limit_hub_timeout()
    return MimiModel.from_pretrained("kyutai/mimi")


def apply_world_vocoder(waveform: Waveform) -> Waveform:
    """Analyze and resynthesize `waveform` with the WORLD vocoder."""
    import pyworld

    waveform_float64 = waveform.astype(np.float64)
    return np.asarray(
        pyworld.synthesize(*pyworld.wav2world(waveform_float64, SAMPLE_RATE), SAMPLE_RATE), np.float32
    )


def apply_griffin_lim(waveform: Waveform, rng: Generator) -> Waveform:
    """Resynthesize `waveform` from its magnitude spectrogram with Griffin-Lim phase estimation."""
    import librosa

    fft_size = int(rng.choice([512, 1024]))
    magnitude = np.abs(librosa.stft(waveform, n_fft=fft_size))
    return librosa.griffinlim(magnitude, n_iter=int(rng.integers(12, 32)), random_state=rng)


def generate_random_words(rng: Generator) -> str:
    """Return random words, punctuated as a sentence."""
    text = " ".join(rng.choice(_VOCABULARY.split(), rng.integers(6, 13)))
    return text.capitalize() + rng.choice([*"...?!"])


def generate_sentence(rng: Generator) -> str:
    return " ".join(rng.choice(phrases) for phrases in _SENTENCE_PARTS)


def synthesize_speech(engine: str, voice: str, rng: Generator, text: str) -> Waveform:
    """Synthesize `text` with `voice`, which is one of `VOICES[engine]`."""
    if engine == "espeak":
        words_per_minute = str(rng.integers(140, 190))
        pitch = str(rng.integers(30, 70))
        return run_audio_program(
            ["espeak-ng", "-v", voice, "-s", words_per_minute, "-p", pitch, "-w", "out.wav", text]
        )
    if engine == "flite":
        return run_audio_program(["flite", "-voice", voice, "-t", text, "-o", "out.wav"])
    chunk = next(iter(_load_piper_voice(voice).synthesize(text)))
    return np.asarray(soxr.resample(chunk.audio_float_array, chunk.sample_rate, SAMPLE_RATE), np.float32)


@cache
def _load_piper_voice(voice: str) -> Any:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    limit_hub_timeout()
    stem = f"en/{voice.replace('-', '/')}/{voice}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", stem + suffix) for suffix in ("", ".json"))
    return PiperVoice.load(model, config)
