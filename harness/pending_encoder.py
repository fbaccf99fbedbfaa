"""An encoder whose download lasts until a test lets it end."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

from harness.encoders import get_fake_encoder
from harness.waiting import wait_until
from ser.encoders import onnx_encoder
from ser.encoders.background_download import has_running_download
from ser.encoders.w2v_bert import W2vBertEncoder
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.progress import Progress


class PendingEncoder(W2vBertEncoder):
    """Its download stops at 25 % until `may_finish` is set. It then raises `error`, if there is one."""

    file_name = "pending.onnx"

    def __init__(self, fake_encoder):
        self.checkpoint = SimpleNamespace(
            local_path=self.checkpoint.local_path,
            download_advice=self.checkpoint.download_advice,
            read_tensors=self._read_tensors,
        )
        self.may_finish = threading.Event()
        self.error = None
        self.download_count = 0
        self._fake_encoder = fake_encoder

    def _read_tensors(self, local_directory, progress):
        self.download_count += 1
        progress(Progress(1, 4))
        assert self.may_finish.wait(60)
        if self.error:
            raise self.error
        return local_directory

    def build_graph(self, tensors):
        return str(tensors).encode()

    def encode(self, waveform):
        self.ensure_model_file()
        return self._fake_encoder.encode(waveform)


@contextmanager
def create_pending_bundle(cache_directory):
    """Yield a bundle of fake encoders, the second of which is a `PendingEncoder`."""
    bundle = load_pretrained_bundle()
    emotion_encoder, fake_encoder = map(get_fake_encoder, bundle.encoders)
    pending_encoder = PendingEncoder(fake_encoder)
    with patch.object(onnx_encoder, "user_cache_path", lambda _: cache_directory):
        try:
            yield replace(bundle, encoders=(emotion_encoder, pending_encoder))
        finally:
            pending_encoder.may_finish.set()
            wait_until(lambda: not has_running_download())
