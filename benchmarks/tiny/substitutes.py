"""Cheap replacements for what a tiny run cannot afford: the training sets, downloads, peers and new processes."""

import io
import os
import runpy
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd

from benchmarks import clock, timing
from harness.encoder_cache import encode_with_cache
from harness.encoders import get_fake_encoder
from harness.fake_transcriber import FakeTranscriber
from harness.stores import make_synthetic_embeddings
from ser.audio.decode import decode
from ser.audio.shift import shift_pitch
from ser.encoders.onnx_encoder import OnnxEncoder
from ser.models.pretrained import PRETRAINED_ENCODERS, load_pretrained_bundle
from ser.text.whisper_transcriber import WhisperTranscriber
from training import cache as training_cache
from training.data import debian, generators, sets
from training.data.seeds import derive_seed

# These train on audio, which the fake encoders give nothing to learn from.
_REAL_ENCODER_TOPICS = ("interfaces", "retraining")
_IN_PROCESS_MODULES = ("ser", "benchmarks.python_call", "benchmarks.opensmile_peer")
_SAMPLE_DIVISOR = 30
_TRAINING_STEP_COUNT = 20


@cache
def install_substitutes(directory: Path) -> None:
    """Replace, for the rest of this process, what modules import by name. No topic may have been imported yet."""
    os.environ["TEST_ENCODER_CACHE"] = str(directory)
    joblib.parallel_config(backend="sequential")
    sample_across_corpora = sets._sample_across_corpora
    memory = joblib.Memory(directory / f"cache-{os.getpid()}", verbose=0)
    transcriber = FakeTranscriber()
    replacements = [
        (
            timing,
            "measure_interleaved",
            lambda *functions, rounds: np.array([*map(clock.measure_seconds, functions)]),
        ),
        (timing, "time_python", partial(_run_in_process, timing.time_python)),
        (timing, "run_python", lambda *arguments: (timing.time_python(*arguments)[0], 1.0)),
        (training_cache, "CACHE_DIRECTORY", directory),
        (
            training_cache,
            "_get_or_compute",
            memory.cache(training_cache._get_or_compute.func, ignore=["compute"]),
        ),
        (training_cache, "_get_code_fingerprint", lambda module: []),
        (training_cache, "_hash_contents", str),
        (debian, "list_files", partial(_list_debian_files, directory / "data")),
        (generators, "VOICES", {"espeak": ("en-us",)}),
        (
            generators,
            "shift_pitch_with_tool",
            lambda tool, waveform, semitones: shift_pitch(waveform, semitones),
        ),
        (
            sets,
            "_sample_across_corpora",
            lambda clips, count, key: sample_across_corpora(clips, count // _SAMPLE_DIVISOR, key),
        ),
        (WhisperTranscriber, "load", transcriber.load),
        (WhisperTranscriber, "iter_chunks", transcriber.iter_chunks),
    ]
    for owner, name, replacement in replacements:
        patch.object(owner, name, replacement).start()
    patch("training.data.speech.extract_set_speech", _extract_set_speech).start()
    patch("training.data.clips._embed_set", _embed_set).start()
    sys.modules["resemblyzer"] = SimpleNamespace(
        VoiceEncoder=lambda *_, **__: SimpleNamespace(embed_utterance=_embed_utterance),
        preprocess_wav=lambda waveform, rate: waveform,
        normalize_volume=lambda waveform, *_, **__: waveform,
    )


@contextmanager
def use_topic_substitutes(topic: str) -> Iterator[None]:
    """Replace the encoders, and what belongs to the modules that the topics have imported."""
    with ExitStack() as stack:
        if topic in _REAL_ENCODER_TOPICS:
            stack.enter_context(patch.object(OnnxEncoder, "encode", encode_with_cache))
        else:
            for encoder in PRETRAINED_ENCODERS:
                stack.enter_context(patch.object(type(encoder), "encode", get_fake_encoder(encoder).encode))
        for target, make_replacement in _TOPIC_REPLACEMENTS.items():
            module_name, name = target.rsplit(".", 1)
            if module := sys.modules.get(module_name):
                stack.enter_context(patch.object(module, name, make_replacement(getattr(module, name))))
        yield


def _run_in_process(time_python: Callable[..., tuple[float, str]], *arguments: object) -> tuple[float, str]:
    """Do what `time_python` does, but for `_IN_PROCESS_MODULES` without importing the libraries again."""
    _, module_name, *module_arguments = map(str, arguments)
    if module_name not in _IN_PROCESS_MODULES:
        return time_python(*arguments)
    start_s = time.perf_counter()
    with (
        patch.object(sys, "argv", [module_name, *module_arguments]),
        redirect_stdout(io.StringIO()) as output,
    ):
        try:
            runpy.run_module(module_name, run_name="__main__")
        except SystemExit as error:
            if error.code:
                raise RuntimeError(
                    f"Python with arguments {arguments} exited with status {error.code}."
                ) from None
    return time.perf_counter() - start_s, output.getvalue()


def _list_debian_files(data_directory: Path, name: str) -> list[Path]:
    pattern = "librispeech/audio/*" if name in debian.MUSIC_COLLECTIONS else "hyke/audio/0-*"
    return sorted((data_directory / "corpora").glob(pattern))


def _extract_set_speech(data_directory: Path, name: str) -> list[np.ndarray]:
    """Return an excerpt of one reading for each row of the set, without generating or augmenting anything."""
    reading = decode(min(data_directory.glob("corpora/librispeech/audio/*"))).channels[0].astype(np.float16)
    return [reading[100 * index :][:8000] for index in range(len(sets.build_plan(data_directory, name)))]


@cache
def _embed_set(data_directory: Path, name: str, *_encoder_files: Path) -> tuple[np.ndarray, pd.DataFrame]:
    """Return made-up embeddings, in which each emotion, speaker and kind of attack has an offset.

    Each is mixed with another, so that a head is unsure of some. nEMO's offsets differ, so that retraining gains.
    """
    rng = np.random.default_rng(derive_seed(name))
    plan = (
        sets.build_plan(data_directory, name)
        .reindex(columns=["corpus", "speaker", "origin", "emotion"])
        .fillna("")
    )
    attacks = (plan.origin + ("shifted" if name == "shifted" else "")).tolist()
    emotions = plan.emotion.replace("", "neutral").to_numpy(object)
    emotions = emotions + np.where(plan.corpus == "nemo", " in Polish", "")
    embeddings = make_synthetic_embeddings(emotions, plan.speaker, seed=derive_seed(name), traces=attacks)
    weights = rng.uniform(0.25, 1, (len(plan), 1)).astype(np.float32)
    embeddings = weights * embeddings + (1 - weights) * rng.permutation(embeddings)
    durations_s = rng.uniform(2.5, 6.5, len(plan))
    return embeddings.astype(np.float16), pd.DataFrame({"speech_s": durations_s, "digest": name})


def _embed_utterance(waveform: np.ndarray, return_partials: bool = False, rate: int = 1) -> object:
    """Return random embeddings in the form of Resemblyzer's method."""
    slices = [slice(start, start + 16_000) for start in range(0, len(waveform), 16_000 // rate)]
    embeddings = np.random.default_rng(len(waveform)).normal(size=(len(slices), 8))
    return (embeddings[0], embeddings, slices) if return_partials else embeddings[0]


def _make_small_wav2vec2(model_class: type) -> object:
    """Return what stands for `Wav2Vec2Model`: any configuration or name gives one narrow layer."""
    from transformers import Wav2Vec2Config

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}

    def create_model(_source: object) -> object:
        return model_class(Wav2Vec2Config(conv_dim=(4,) * 7, **sizes))

    create_model.from_pretrained = create_model
    return create_model


# Maps a module's attribute to a function from its value to its replacement.
_TOPIC_REPLACEMENTS = {
    "benchmarks.speed.Wav2Vec2Model": _make_small_wav2vec2,
    "benchmarks.speed._LOAD_PEER": lambda _: "",
    "benchmarks.interfaces.floors.extract_release": lambda _: lambda _directory: Path(__file__).parents[2],
    # The real function would overwrite the published scores.
    "benchmarks.experiments.table.save_scores": lambda save_scores: partial(
        save_scores, path=Path(os.devnull)
    ),
    "benchmarks.transcripts.HUB_MODELS": lambda models: dict.fromkeys(
        models, SimpleNamespace(download_files=lambda *_: None)
    ),
    "benchmarks.transcripts.measure_speed": lambda _: lambda *_arguments: (),
    # Heads that are fitted to made-up embeddings would find no speech in audio, and no fake for a call to hold.
    "benchmarks.calls.unseen.build_held_out_bundle": lambda _: lambda *_arguments: load_pretrained_bundle(),
    "benchmarks.calls.suspect_spans._is_detected_in_isolation": lambda _: lambda *_arguments: True,
    "training.voice_conversion.UnpaddedWhisperEncoder": lambda _: (
        lambda: get_fake_encoder(PRETRAINED_ENCODERS[0])
    ),
    "training.recipes.networks._train_model": lambda train_model: (
        lambda *arguments, **options: train_model(*arguments, **options | {"steps": _TRAINING_STEP_COUNT})
    ),
}
