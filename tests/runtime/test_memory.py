"""Running out of memory fails only the affected file, wherever it happens."""

import json
import subprocess
import sys
from functools import partial

import av
import numpy as np
import pytest
from starlette.testclient import TestClient

from harness.voices import load_example_waveform
from ser.analysis.encoded_recording import EncodedRecording, encode_files
from ser.audio import channels
from ser.audio import decode as decoding
from ser.audio.decode import DEFAULT_LIMITS, SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.errors import AudioError, OutOfMemoryError
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.memory import translate_memory_errors
from ser.web.api import api
from ser.workflows.access.credentials import add_api_token
from ser.workflows.library.importing import add_corpus

MESSAGE = "There is not enough memory for {}. Close other programs or use a shorter recording, and try again."
MEMORY_LIMIT_SCRIPT = """
import resource, sys
import numpy as np, psutil
from ser.errors import OutOfMemoryError
from ser.encoders.whisper import WhisperEncoder
from ser.runtime.parallel import limit_to_one_core

def run_with_memory_limit(function, spare_mb):
    _, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    soft_limit = psutil.Process().memory_info().vms + spare_mb * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))
    try:
        function()
    except OutOfMemoryError as error:
        print(type(error.__cause__).__module__.partition(".")[0])
    resource.setrlimit(resource.RLIMIT_AS, (hard_limit, hard_limit))
    return function()

encoder = WhisperEncoder()
encoder.ensure_model_file()
with limit_to_one_core():
    run_with_memory_limit(lambda: encoder.encode(np.ones(1600, np.float32)), 20)
    print(run_with_memory_limit(lambda: encoder.encode(np.ones(30 * 16_000, np.float32)), 30)[0].shape)
"""


def exhaust_memory():
    return np.empty(2**60, np.uint8)


@pytest.fixture
def files(monkeypatch):
    """Return the bytes of two WAV files by name. Speech detection runs out of memory on big.wav."""
    original_find_voices = channels.find_voices

    def find_voices(recording):
        return exhaust_memory() if recording.name.endswith("big.wav") else original_find_voices(recording)

    for module in ("ser.analysis.encoding", "ser.models.clip_embedding"):
        monkeypatch.setattr(f"{module}.find_voices", find_voices)
    return {
        "big.wav": to_wav(load_example_waveform()[: 2 * SAMPLE_RATE]),
        "small.wav": to_wav(load_example_waveform()),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.slow
def test_encoder_raises_out_of_memory_error_and_recovers():
    result = subprocess.run([sys.executable, "-c", MEMORY_LIMIT_SCRIPT], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["onnxruntime", "onnxruntime", "(1500, 768)"]
    assert result.stderr == ""


def test_analyze_command_reports_file_and_continues(files, earmark, tmp_path):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    result = earmark("analyze", *(tmp_path / name for name in files), "--format", "json")
    big, small = map(json.loads, result.stdout.splitlines())
    assert big["error"] == MESSAGE.format(tmp_path / "big.wav")
    assert result.returncode == 1
    assert small["speech_s"] > 1


def test_page_batch_continues_and_releases_recording(files):
    big, small = encode_files(
        list(files.items()), load_pretrained_bundle(), DEFAULT_LIMITS, lambda _progress: None
    )
    assert str(big) == MESSAGE.format("big.wav")
    assert big.__traceback__ is None
    assert big.__cause__ is None
    assert isinstance(small, EncodedRecording)


def test_corpus_import_continues_after_out_of_memory(files):
    readers = {name: partial(bytes, data) for name, data in files.items()}
    imported = add_corpus({"unreadable.wav": exhaust_memory, **readers}, "Three")
    assert sorted(imported.failures) == [MESSAGE.format("big.wav"), MESSAGE.format("unreadable.wav")]
    assert imported.added_count == 1


def test_api_returns_503_when_out_of_memory(files):
    client = TestClient(api, headers={"Authorization": f"Bearer {add_api_token('test', 60)}"})
    big, small = (client.post("/analyze", files={"file": file}) for file in files.items())
    assert big.status_code == 503
    assert big.json() == {"error": MESSAGE.format("big.wav")}
    assert small.status_code == 200


def raise_ffmpeg_memory_error(*_, **__):
    raise av.error.MemoryError(12, "Cannot allocate memory")


def test_decode_reports_out_of_memory_on_open(monkeypatch):
    data = to_wav(load_example_waveform())
    monkeypatch.setattr(av, "open", raise_ffmpeg_memory_error)
    with pytest.raises(OutOfMemoryError, match=r"for a\.wav"):
        decode(data, name="a.wav")


def test_decode_does_not_truncate_when_out_of_memory(monkeypatch):
    class FailingPacket:
        duration = 0
        time_base = 0
        decode = raise_ffmpeg_memory_error

    data = to_wav(load_example_waveform())
    iter_packets = decoding._iter_packets
    monkeypatch.setattr(
        decoding, "_iter_packets", lambda containers: iter([*iter_packets(containers), (0, FailingPacket())])
    )
    with pytest.raises(OutOfMemoryError, match=r"for a\.wav"):
        decode(data, name="a.wav")


@pytest.mark.parametrize("error", [AudioError("bad_alloc.wav is empty."), RuntimeError("Invalid rank")])
def test_translate_memory_errors_passes_other_errors_through(error):
    with pytest.raises(type(error)) as raised, translate_memory_errors("a.wav"):
        raise error
    assert raised.value is error
