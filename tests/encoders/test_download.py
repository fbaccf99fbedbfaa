"""The download of a second encoder while the first is in use."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.pending_encoder import create_pending_bundle
from harness.voices import load_example_waveform
from harness.waiting import wait_until
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.encoders import onnx_encoder
from ser.encoders.background_download import abandon_downloads, has_running_download
from ser.encoders.whisper import WhisperEncoder
from ser.errors import EncoderError
from ser.models.embedding import EMOTION_GROUPS, compute_embedding
from ser.runtime.parallel import CORE_COUNT, parallel_map

WAVEFORM = load_example_waveform(examples.NATURAL)[:SAMPLE_RATE]


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.delenv("EARMARK_ENCODER", raising=False)
    with create_pending_bundle(tmp_path / "cache") as bundle:
        yield bundle


@pytest.fixture
def encoder(bundle):
    return bundle.encoders[1]


@pytest.fixture
def executor(encoder):
    with ThreadPoolExecutor(CORE_COUNT + 1) as executor:
        yield executor
        encoder.may_finish.set()


def test_callers_share_one_download_and_its_error(encoder, executor):
    encoder.error = ConnectionError("offline")
    progress_lists = [], []
    futures = [executor.submit(encoder.wait_for_download, values.append) for values in progress_lists]
    wait_until(lambda: all(0.25 in values for values in progress_lists))
    encoder.may_finish.set()
    for future in futures:
        with pytest.raises(EncoderError, match=r"offline.*w2v-bert-2\.0/model\.safetensors"):
            future.result()
    assert encoder.download_count == 1
    assert not has_running_download()


def test_analyses_that_wait_for_a_download_do_not_block_emotion(bundle, encoder, executor, monkeypatch):
    waiting_calls = []
    run_shared_download = onnx_encoder.run_shared_download

    def record_call(*arguments):
        waiting_calls.append(arguments)
        run_shared_download(*arguments)

    monkeypatch.setattr(onnx_encoder, "run_shared_download", record_call)
    analyses = [executor.submit(compute_embedding, WAVEFORM, bundle) for _ in range(CORE_COUNT)]
    wait_until(lambda: len(waiting_calls) == CORE_COUNT)
    assert executor.submit(compute_embedding, WAVEFORM, bundle, EMOTION_GROUPS).result(30).any()
    encoder.may_finish.set()
    assert all(analysis.result(30).any() for analysis in analyses)


def test_an_interrupted_parallel_map_does_not_wait_for_a_download(bundle, executor):
    def embed_file(window_count):
        return list(
            parallel_map(lambda waveform: compute_embedding(waveform, bundle), [WAVEFORM] * window_count)
        )

    results = parallel_map(embed_file, [0, 2])
    assert next(results) == []
    wait_until(has_running_download)
    executor.submit(results.close).result(30)
    assert has_running_download()


def test_abandon_downloads_releases_a_waiting_thread(encoder, executor):
    future = executor.submit(encoder.wait_for_download)
    wait_until(has_running_download)
    abandon_downloads()
    with pytest.raises(EncoderError, match="server stopped"):
        future.result(30)


@pytest.mark.parametrize("has_local_weights", [False, True])
def test_encoder_directory_is_read_only_for_the_encoders_that_it_holds(
    encoder, tmp_path, monkeypatch, has_local_weights
):
    monkeypatch.setenv("EARMARK_ENCODER", str(tmp_path))
    (tmp_path / WhisperEncoder.checkpoint.local_path).touch()
    if has_local_weights:
        (tmp_path / "w2v-bert-2.0").mkdir()
        (tmp_path / "w2v-bert-2.0" / "model.safetensors").touch()
    encoder.may_finish.set()
    assert encoder.ensure_model_file().read_text() == str(tmp_path if has_local_weights else None)
