"""The models that ship with Earmark. `PRETRAINED_LAYOUT` is the only table of layer numbers outside the encoders.

Only workflows load these. The library below them takes a `ModelBundle` as a parameter.
"""

import hashlib
from functools import cache, partial
from pathlib import Path

from ser.encoders.w2v_bert import FEED_FORWARD_LAYERS, W2vBertEncoder
from ser.encoders.whisper import WhisperEncoder
from ser.models.bundle import EncoderBundle, ModelBundle
from ser.models.embedding import ACOUSTIC_FEATURE_SIZES
from ser.models.heads import Heads
from ser.models.layout import MEANS, STANDARD_DEVIATIONS, EmbeddingLayout, EncoderLayers
from ser.models.thresholds import DecisionThresholds
from ser.runtime import serialization

HEADS_FILE = Path(__file__).with_name("weights") / "shipped.safetensors"
PRETRAINED_ENCODERS = (WhisperEncoder(), W2vBertEncoder())

_whisper = partial(EncoderLayers, WhisperEncoder.id)
_w2v_bert = partial(EncoderLayers, W2vBertEncoder.id)
PRETRAINED_LAYOUT = EmbeddingLayout(
    encoder_versions={WhisperEncoder.id: "whisper-small-10/2", W2vBertEncoder.id: "w2v-bert-4/1"},
    layer_sizes={encoder.id: encoder.layer_sizes for encoder in PRETRAINED_ENCODERS},
    pooled_layers=(
        _whisper(range(11)),
        _w2v_bert(range(1, 5), MEANS),
        _w2v_bert(FEED_FORWARD_LAYERS, STANDARD_DEVIATIONS),
    ),
    feature_sizes=ACOUSTIC_FEATURE_SIZES,
    groups={
        # What each head reads.
        "emotion": (_whisper(range(4, 11), MEANS),),
        "speech": (_whisper(range(8, 11)),),
        "speaker": (_whisper(range(1, 6), MEANS),),
        "voice_type": (_whisper(range(1, 11), MEANS), "prosody"),
        "synthesis": (_w2v_bert(FEED_FORWARD_LAYERS, STANDARD_DEVIATIONS),),
        "recording": (_whisper((1, 3, 5, 7), MEANS), _w2v_bert(range(1, 5), MEANS), *ACOUSTIC_FEATURE_SIZES),
        # Diarization pools these layers over short blocks, not over the window.
        "diarization_speaker": (_whisper(range(1, 6), MEANS), _w2v_bert(range(1, 5), MEANS)),
        "diarization_emotion": (_whisper(range(8, 11), MEANS),),
        # Retraining and experiments.
        "spoof_adapter": (
            _whisper((1, 3), MEANS),
            _w2v_bert((2, 4), MEANS),
            _w2v_bert(FEED_FORWARD_LAYERS[:1], STANDARD_DEVIATIONS),
            "prosody",
            "spectrum",
        ),
        "fingerprint": (_whisper(range(5, 8)),),
        "experiment": (_whisper(range(4, 11)), "prosody"),
    },
)
# Training uses this, since the heads' file cannot be loaded after a head's fields have changed.
PRETRAINED_ENCODER_BUNDLE = EncoderBundle(PRETRAINED_ENCODERS, PRETRAINED_LAYOUT)


@cache
def load_pretrained_bundle() -> ModelBundle:
    """Return the pretrained models, with no adapters. Encoders are downloaded and loaded on their first use."""
    heads_data = HEADS_FILE.read_bytes()
    return ModelBundle(
        encoders=PRETRAINED_ENCODERS,
        layout=PRETRAINED_LAYOUT,
        heads=serialization.deserialize(Heads, heads_data),
        thresholds=DecisionThresholds(),
        weights_digest=hashlib.sha256(heads_data).hexdigest(),
    )
