from dataclasses import replace

import numpy as np

from harness.encoders import get_fake_encoder
from harness.voices import load_example_waveform
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.models.embedding import compute_embedding
from ser.models.pretrained import load_pretrained_bundle


def test_fake_encoder_is_deterministic_depends_on_audio_and_passes_as_speech():
    pretrained = load_pretrained_bundle()
    bundle = replace(pretrained, encoders=tuple(map(get_fake_encoder, pretrained.encoders)))
    embeddings = np.array(
        [
            compute_embedding(load_example_waveform(title)[: 2 * SAMPLE_RATE], bundle, ["speech"])
            for title in (examples.NATURAL, examples.NATURAL, examples.SYNTHETIC)
        ]
    )
    assert np.array_equal(embeddings[0], embeddings[1])
    assert not np.allclose(embeddings[0], embeddings[2], atol=0.01)
    assert bundle.detect_speech(embeddings).all()
