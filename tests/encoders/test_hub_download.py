"""The download of a checkpoint's tensors over an unreliable network."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.mock_hub import run_mock_hub
from ser.encoders import download
from ser.encoders.byte_ranges import iter_hub_ranges
from ser.encoders.download import Checkpoint
from ser.errors import EncoderError
from ser.text.whisper_files import HUB_MODELS
from training.hub import limit_hub_timeout

TENSOR_BYTES = 40_000
ALL_TENSORS = {
    f"layers.{layer}.{name}": np.random.default_rng([layer, index]).random((100, 100), np.float32)
    for layer in range(6)
    for index, name in enumerate(("bias", "weight"))
}
# The selected tensors form two runs of bytes, with a gap between them.
PREFIXES = ("layers.0.", "layers.1.", "layers.4.")
TENSORS = {name: tensor for name, tensor in ALL_TENSORS.items() if name.startswith(PREFIXES)}
CHECKPOINT = Checkpoint(
    repository="lab/model",
    revision="1" * 40,
    module_prefix="",
    tensor_prefixes=PREFIXES,
    sha256=hashlib.sha256(b"".join(tensor.tobytes() for tensor in TENSORS.values())).hexdigest(),
    local_path="model.safetensors",
)
FILE = safetensors.numpy.save(ALL_TENSORS)
HEADER_BYTES = len(FILE) - len(ALL_TENSORS) * TENSOR_BYTES
HEADER_REQUEST_COUNT = 2


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path / "cache")
    with run_mock_hub(tmp_path / "hub") as hub:
        hub.data = FILE
        yield hub


@pytest.fixture
def retry_delays_s(monkeypatch):
    delays_s = []
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=delays_s.append))
    return delays_s


def check_read_tensors(**options):
    np.testing.assert_equal(CHECKPOINT.read_tensors(**options), TENSORS)


def write_hub_cache_file(tmp_path, commit, data):
    repository_directory = tmp_path / "hub" / "models--lab--model"
    (repository_directory / "snapshots" / commit).mkdir(parents=True)
    (repository_directory / "snapshots" / commit / "model.safetensors").write_bytes(data)
    (repository_directory / "refs").mkdir()
    (repository_directory / "refs" / "main").write_text(commit)


def test_read_tensors_fetches_only_the_selected_bytes_and_sends_no_token(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    check_read_tensors()
    assert hub.sent_bytes == HEADER_BYTES + len(TENSORS) * TENSOR_BYTES
    assert len(hub.requests) == HEADER_REQUEST_COUNT + 2
    assert not any("Authorization" in headers for headers in hub.requests)
    assert not list(tmp_path.glob("cache/*.partial"))


def test_read_tensors_reads_one_response_from_a_mirror_that_ignores_ranges(hub):
    hub.supports_ranges = False
    check_read_tensors()
    assert len(hub.requests) == HEADER_REQUEST_COUNT + 1


def test_read_tensors_resumes_a_dropped_connection(hub):
    hub.max_body_bytes = 15_001
    check_read_tensors()
    assert hub.sent_bytes == HEADER_BYTES + len(TENSORS) * TENSOR_BYTES


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_read_tensors_resumes_after_a_failed_call(hub, supports_ranges):
    received_bytes = 100_001
    hub.byte_limit = HEADER_BYTES + received_bytes
    with pytest.raises(ConnectionError, match=f"ended before byte {hub.byte_limit}"):
        CHECKPOINT.read_tensors()
    hub.byte_limit = 2**40
    hub.supports_ranges = supports_ranges
    hub.requests.clear()
    progress_values = []
    check_read_tensors(progress=progress_values.append)
    assert hub.requests[HEADER_REQUEST_COUNT]["Range"].startswith(f"bytes={HEADER_BYTES + received_bytes}-")
    assert progress_values[0].completed > received_bytes
    assert progress_values[-1] == 1


def test_read_tensors_retries_a_429_after_the_requested_delay(hub, retry_delays_s):
    hub.statuses = [429, 503]
    check_read_tensors()
    assert len(retry_delays_s) == 2
    assert retry_delays_s[0] >= 30


def test_read_tensors_starts_again_after_corrupt_bytes(hub):
    hub.data = FILE[:HEADER_BYTES] + bytes(len(FILE) - HEADER_BYTES)
    with pytest.raises(EncoderError, match="checksum"):
        CHECKPOINT.read_tensors()
    hub.data = FILE
    check_read_tensors()


def test_read_tensors_rejects_a_sign_in_page(hub):
    hub.data = b"<html>Sign in to use this network.</html>"
    hub.supports_ranges = False
    with pytest.raises(EncoderError, match=r"not a safetensors file.*Check the connection"):
        CHECKPOINT.read_tensors()


@pytest.mark.parametrize("commit", [CHECKPOINT.revision, "2" * 40])
def test_read_tensors_uses_a_copy_in_the_hub_cache(hub, tmp_path, commit):
    write_hub_cache_file(tmp_path, commit, FILE)
    check_read_tensors()
    assert not hub.requests


@pytest.mark.parametrize("size", [0, 20, HEADER_BYTES + 5])
def test_read_tensors_ignores_a_truncated_copy_in_the_hub_cache(hub, tmp_path, size):
    write_hub_cache_file(tmp_path, CHECKPOINT.revision, FILE[:size])
    check_read_tensors()


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, len(FILE)), max_size=8), st.integers(30_000, len(FILE)), st.booleans())
def test_iter_hub_ranges_yields_exactly_the_ranges(hub, bounds, max_body_bytes, supports_ranges):
    from huggingface_hub import hf_hub_url

    bounds = sorted(bounds)
    byte_ranges = list(map(range, bounds[::2], bounds[1::2], strict=False))
    hub.supports_ranges = supports_ranges
    hub.max_body_bytes = max_body_bytes if supports_ranges else len(FILE)
    chunks = iter_hub_ranges(hf_hub_url("lab/model", "file"), byte_ranges)
    assert b"".join(chunks) == b"".join(FILE[part.start : part.stop] for part in byte_ranges)


def test_downloads_work_with_an_etag_timeout_that_overflows_a_socket(hub, tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**12)
    check_read_tensors()
    HUB_MODELS["tiny"].download_files(["config.json"], tmp_path)
    assert (tmp_path / "config.json").read_bytes() == FILE
    limit_hub_timeout()
    with open(hf_hub_download("lab/model", "voice.onnx"), "rb") as file:
        assert file.read() == FILE
