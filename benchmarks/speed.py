"""Speed and memory compared with wav2vec2-base in transformers, the usual emotion classifier backbone."""

import os
import random
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import psutil
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits
from torch.nn.utils.rnn import pad_sequence
from transformers import Wav2Vec2Config, Wav2Vec2Model
from transformers.utils import logging

import ser
from benchmarks.clock import measure_seconds
from benchmarks.interfaces.server import SERVER_ENVIRONMENT
from benchmarks.report import Figure
from benchmarks.timing import measure_interleaved, run_python
from harness.server import BROWSERS, Server, launch_chromium
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.errors import NoSpeechError
from ser.runtime.parallel import CORE_COUNT
from training.hub import limit_hub_timeout

PEER = "facebook/wav2vec2-base-960h"
_LOAD_PEER = (
    f"from transformers import Wav2Vec2Model; Wav2Vec2Model.from_pretrained('{PEER}', local_files_only=True)"
)
# The architecture of XLS-R 300M, the usual body of a spoof detector. Its weights do not affect its speed.
_XLS_R_CONFIG = Wav2Vec2Config(
    hidden_size=1024,
    num_hidden_layers=24,
    num_attention_heads=16,
    intermediate_size=4096,
    conv_bias=True,
    feat_extract_norm="layer",
    do_stable_layer_norm=True,
)
# Earmark runs two encoders, and this peer stands for only the one that classifies emotion.
_FLOAT32_BOUNDS = {"floor": 2, "target": 4}
_MB = 2**20
_DIRECTORY_CLIP_COUNT = 1000
_PEER_BATCH_SIZES = (1, 2, 4, 8, 16)
_CALL_MINUTES = (6, 60)
_COMPARED_CALL_MINUTES = 2
_PAGE_UPLOAD_COUNT = 100


def run(shared: Path) -> Iterator[Figure]:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    limit_hub_timeout()
    peer = Wav2Vec2Model.from_pretrained(PEER).eval()

    def forward(waveform: Waveform) -> None:
        with torch.inference_mode():
            peer(torch.tensor(waveform)[None])

    utterances = [
        decode(path).channels[0] for path in sorted(shared.glob("corpora/librispeech/audio/*"))[:120]
    ]
    # Cut from the middle of sentences, so that there is no silence for Earmark to skip.
    clips = [
        utterance[SAMPLE_RATE : 4 * SAMPLE_RATE]
        for utterance in utterances
        if len(utterance) > 5 * SAMPLE_RATE
    ]
    with TemporaryDirectory() as name:
        directory = Path(name)
        os.environ["EARMARK_HOME"] = str(directory / "home")
        yield from _compare_with_quantized_peers(clips, peer, directory)
        yield from _measure_short_clips(clips, forward, directory)
        yield from _measure_directory(shared, peer, directory)
        yield from _measure_calls(utterances, forward, directory)
        yield from _measure_server(clips, directory)


def _quantize_peer(peer: Wav2Vec2Model, directory: Path) -> Callable[[Waveform], object]:
    """Return the peer's fastest form: ONNX Runtime with int8 matrix products. Int8 convolutions are slower."""
    exported_path = directory / "peer.onnx"
    quantized_path = directory / "peer-int8.onnx"
    torch.onnx.export(
        peer, (torch.zeros(1, 3 * SAMPLE_RATE),), exported_path, input_names=["samples"], dynamo=False
    )
    quantize_dynamic(exported_path, quantized_path, ["MatMul"], weight_type=QuantType.QInt8)
    options = onnxruntime.SessionOptions()
    # As in Earmark's own session, so that neither one's idle threads take time from the other.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(quantized_path, options)
    return lambda waveform: session.run(None, {"samples": waveform[None]})


def _compare_with_quantized_peers(
    clips: list[Waveform], peer: Wav2Vec2Model, directory: Path
) -> Iterator[Figure]:
    files = cycle([to_wav(clip) for clip in clips])
    waveforms = cycle(clips)
    run_base = _quantize_peer(peer, directory)
    run_xls_r = _quantize_peer(Wav2Vec2Model(_XLS_R_CONFIG).eval(), directory)
    ser.analyze(next(files))
    earmark_s, base_s, xls_r_s = measure_interleaved(
        lambda: ser.analyze(next(files)),
        lambda: run_base(next(waveforms)),
        lambda: run_xls_r(next(waveforms)),
        rounds=40,
    )
    yield Figure("3 s clip, all verdicts (peer: int8 wav2vec2-base)", 1000 * earmark_s, "ms", 1000 * base_s)
    yield Figure("  faster", base_s / earmark_s, "×", floor=1.3, target=2.5)
    yield Figure(
        "  faster than it and int8 XLS-R 300M", (base_s + xls_r_s) / earmark_s, "×", floor=4, target=8
    )


def _measure_short_clips(
    clips: list[Waveform],
    forward: Callable[[Waveform], None],
    directory: Path,
) -> Iterator[Figure]:
    files = cycle([to_wav(clip) for clip in clips])
    waveforms = cycle(clips)
    # Earmark holds BLAS to one thread, which must not slow the peer.
    ser.analyze(to_wav(clips[-1]))
    threadpool_limits(os.cpu_count(), user_api="openmp")
    earmark_s, peer_s = measure_interleaved(
        lambda: ser.analyze(next(files)), lambda: forward(next(waveforms)), rounds=40
    )
    yield Figure("3 s clip, warm, from bytes to all verdicts", 1000 * earmark_s, "ms", 1000 * peer_s)
    yield Figure("  faster than one forward pass of the peer", peer_s / earmark_s, "×", **_FLOAT32_BOUNDS)

    clip = directory / "clip.wav"
    clip.write_bytes(to_wav(clips[0]))
    earmark_s, peer_s = measure_interleaved(
        lambda: run_python("-m", "ser", "analyze", clip), lambda: run_python("-c", _LOAD_PEER), rounds=3
    )
    yield Figure("first `earmark analyze` in a new process", earmark_s, "s", peer_s)
    yield Figure("  faster than importing and loading the peer", peer_s / earmark_s, "×", floor=2)


def _measure_directory(shared: Path, peer: Wav2Vec2Model, directory: Path) -> Iterator[Figure]:
    """Time the whole Earmark command against only the peer's forward passes, over clips sorted by length."""
    files = [file for file in sorted(shared.glob("corpora/*/audio/**/*")) if file.is_file()]
    clip_directory = directory / "clips"
    clip_directory.mkdir()
    random.Random(0).shuffle(files)
    durations = ((file, _measure_speech_duration(file)) for file in files)
    with_speech = ((file, speech_s) for file, speech_s in durations if speech_s)
    speech_s_by_file = dict(islice(with_speech, _DIRECTORY_CLIP_COUNT))
    for index, file in enumerate(speech_s_by_file):
        shutil.copy(file, clip_directory / f"{index}{file.suffix}")
    waveforms = sorted((torch.tensor(decode(file).channels[0]) for file in clip_directory.iterdir()), key=len)

    def time_peer(waveforms: list[torch.Tensor], batch_size: int, thread_count: int) -> float:
        def forward(start: int) -> None:
            torch.set_num_threads(thread_count)
            with torch.inference_mode():
                peer(pad_sequence(waveforms[start : start + batch_size], batch_first=True))

        with ThreadPoolExecutor(CORE_COUNT // thread_count) as pool:
            return measure_seconds(lambda: list(pool.map(forward, range(0, len(waveforms), batch_size))))

    # The peer's best batch size and thread count (all cores or one per batch) are chosen on median-length clips.
    median_clips = waveforms[len(waveforms) // 2 - 16 : len(waveforms) // 2 + 16]
    time_peer(median_clips[:4], 1, 1)
    batch_size, thread_count = min(
        product(_PEER_BATCH_SIZES, (1, CORE_COUNT)), key=lambda settings: time_peer(median_clips, *settings)
    )
    # The peer takes every fourth batch, half before Earmark's run and half after, and is scaled up by length.
    batches = [waveforms[start : start + batch_size] for start in range(0, len(waveforms), batch_size)]
    before = list(chain(*batches[2::8]))
    after = list(chain(*batches[6::8]))
    peer_s = time_peer(before, batch_size, thread_count)
    earmark_s, peak_mb = run_python("-m", "ser", "analyze", clip_directory, "--format", "json")
    peer_s += time_peer(after, batch_size, thread_count)
    peer_s *= sum(map(len, waveforms)) / sum(map(len, before + after))
    torch.set_num_threads(CORE_COUNT)
    length = f"{np.mean([len(waveform) for waveform in waveforms]) / SAMPLE_RATE:.1f} s"
    yield Figure(
        f"{len(waveforms):,} clips of {length} (peer: batches of {batch_size}, threads for each: {thread_count})",
        earmark_s,
        "s",
        peer_s,
    )
    yield Figure("  faster than the peer", peer_s / earmark_s, "×", **_FLOAT32_BOUNDS)
    yield Figure(
        "  speech in a clip, which is all that Earmark encodes", np.mean(list(speech_s_by_file.values())), "s"
    )
    yield Figure("  peak memory", peak_mb, "MB")


def _measure_speech_duration(file: Path) -> float:
    try:
        return sum(voice.speech_s for voice in ser.analyze(file))
    except NoSpeechError:
        return 0


def _make_call(utterances: list[Waveform], minutes: float) -> bytes:
    """Return a stereo 8 kHz WAV file, as phone systems save it, of two parties who alternate without pauses."""
    speech = np.resize(np.concatenate(utterances), round(minutes * 60) * SAMPLE_RATE)
    active_channel = np.arange(len(speech) // 2) // (4 * SAMPLE_RATE) % 2
    narrowband = (speech[::2] + speech[1::2]) / 2
    return to_wav(
        np.stack([narrowband * (active_channel == 0), narrowband * (active_channel == 1)]),
        rate=SAMPLE_RATE // 2,
    )


def _measure_calls(
    utterances: list[Waveform], forward: Callable[[Waveform], None], directory: Path
) -> Iterator[Figure]:
    measured = []
    for minutes in _CALL_MINUTES:
        call = directory / "call.wav"
        call.write_bytes(_make_call(utterances, minutes))
        measured.append(run_python("-m", "ser", "analyze", call))
        yield Figure(f"{minutes}-minute call, `earmark analyze`", measured[-1][0], "s")
    (short_s, _), (long_s, peak_mb) = measured
    yield Figure("  60 minutes against 6", long_s / short_s, "×", floor=12, lower_is_better=True)
    yield Figure("  peak memory for 60 minutes", peak_mb, "MB", floor=1200, target=700, lower_is_better=True)

    call = _make_call(utterances, _COMPARED_CALL_MINUTES)
    windows = np.array_split(np.add(*decode(call).channels), round(6 * _COMPARED_CALL_MINUTES))
    earmark_s, peer_s = measure_interleaved(
        lambda: ser.analyze(call), lambda: list(map(forward, windows)), rounds=2
    )
    earmark_ms, peer_ms = 1000 * np.array([earmark_s, peer_s]) / (60 * _COMPARED_CALL_MINUTES)
    yield Figure("per second of a call (peer: both parties mixed, 10 s windows)", earmark_ms, "ms", peer_ms)
    yield Figure("  faster than the peer", peer_s / earmark_s, "×", **_FLOAT32_BOUNDS)


def _measure_server(clips: list[Waveform], directory: Path) -> Iterator[Figure]:
    with Server(directory / "home", env=SERVER_ENVIRONMENT) as server, sync_playwright() as playwright:
        page = launch_chromium(playwright, next(filter(None, map(shutil.which, BROWSERS)))).new_page()
        page.set_default_timeout(120_000)
        page.goto(server.url)
        for index in range(_PAGE_UPLOAD_COUNT):
            file = {
                "name": f"{index}.wav",
                "mimeType": "audio/wav",
                "buffer": to_wav(clips[index % len(clips)]),
            }
            page.locator("input[type=file]").first.set_input_files(file)
            page.get_by_text("Model version").wait_for()
            page.get_by_test_id("stFileChipDeleteBtn").locator("button").click()
            page.get_by_text("Model version").wait_for(state="detached")
        memory_mb = psutil.Process(server.process.pid).memory_info().rss / _MB
    yield Figure(
        "server's memory after 100 analyses on the page", memory_mb, "MB", floor=700, lower_is_better=True
    )
