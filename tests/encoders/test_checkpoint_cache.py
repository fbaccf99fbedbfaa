import hashlib
from dataclasses import replace

import numpy as np
import safetensors.numpy

from harness import checkpoints
from harness.mock_hub import run_mock_hub
from ser.encoders import download, onnx_encoder
from ser.encoders.w2v_bert import W2vBertEncoder
from ser.encoders.whisper import WhisperEncoder


def test_model_file_and_comparison_share_one_download(tmp_path, monkeypatch):
    bias = np.arange(4, dtype=np.float32)
    data = safetensors.numpy.save({"model.encoder.conv1.bias": bias})
    checkpoint = replace(WhisperEncoder.checkpoint, sha256=hashlib.sha256(bias.tobytes()).hexdigest())
    monkeypatch.delenv("EARMARK_ENCODER", raising=False)
    for module in (checkpoints, download, onnx_encoder):
        monkeypatch.setattr(module, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(WhisperEncoder, "checkpoint", checkpoint)
    monkeypatch.setattr(WhisperEncoder, "build_graph", lambda _, tensors: tensors["conv1.bias"].tobytes())
    monkeypatch.setattr(W2vBertEncoder, "ensure_model_file", lambda _: tmp_path)
    monkeypatch.setattr(checkpoints, "ensure_model_directory", lambda _: tmp_path)

    with run_mock_hub(tmp_path / "hub") as hub:
        hub.data = data
        checkpoints.build_model_files()
        assert (tmp_path / WhisperEncoder.file_name).read_bytes() == bias.tobytes()
        assert checkpoints.read_cached_tensors(checkpoint)["conv1.bias"].tolist() == bias.tolist()
    assert hub.sent_bytes == len(data)
