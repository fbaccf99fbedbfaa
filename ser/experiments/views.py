"""The representations of a clip that a classifier can read: a feature vector, a row per frame, or the waveform."""

import os
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache, partial

import numpy as np

from ser.array_types import Float32Array, Waveform
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.errors import AudioError, NoSpeechError
from ser.experiments.preprocessing import Preprocessing
from ser.experiments.segments import split_segments
from ser.features import cepstra
from ser.features.frames import HOP_LENGTH
from ser.features.pitch import track_pitch
from ser.features.sets import SETS
from ser.features.teager import compute_static_tecc
from ser.features.tracks import COEFFICIENT_COUNT, TRACKS, Tracks
from ser.models.clip_embedding import compute_clip_embedding
from ser.models.layout import EncoderLayers
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.runtime.memory import translate_memory_errors
from ser.runtime.settings import read_settings
from ser.text.sentences import split_sentences
from ser.text.transcript import build_segment
from ser.text.word_features import WORD_FEATURE_FAMILIES, WORD_FEATURES_VERSION, compute_word_features

_MIN_DURATION_S = 0.25
# Cached features belong to one version: increment it when a preprocessing step or a view in this file changes.
_CACHE_VERSION = 2
_ENCODER_GROUP = "experiment"
MEL_BANDS = 40


@dataclass(frozen=True)
class FeatureView:
    """A representation of a clip. `list_families` names each column's family, which is the unit of ablation."""

    key: str
    description: str
    extract: Callable[[Waveform], np.ndarray]
    list_families: Callable[[], Sequence[str]] = tuple
    detects_speech: bool = False  # it also normalises the level, whatever the preprocessing says
    cached: bool = True

    def adjust_preprocessing(self, requested: Preprocessing) -> Preprocessing:
        """Return `requested` without the steps that this view performs itself."""
        return replace(requested, remove_silence=False, normalise=False) if self.detects_speech else requested

    def build_cache_key(self, requested: Preprocessing) -> str:
        return " ".join(map(str, (self.key, _CACHE_VERSION, *astuple(self.adjust_preprocessing(requested)))))


class _TranscribedView(FeatureView):
    """A view whose cached features also depend on the transcription model."""

    def build_cache_key(self, requested: Preprocessing) -> str:
        model_checksum = zlib.crc32(os.fsencode(read_settings().transcriber))
        return f"{super().build_cache_key(requested)} {model_checksum:08x}"


def decode_loudest_channel(data: bytes, name: str) -> Waveform:
    """Return the waveform that experiments use of a file: the whole of its loudest channel."""
    channels = (channel.astype(np.float32, copy=False) for channel in decode(data, name=name).channels)
    return max(channels, key=lambda channel: float(channel.std()))


def extract_views(
    data: bytes, name: str, views: Sequence[FeatureView], requested: Preprocessing
) -> list[np.ndarray]:
    waveform = _pad_to_min_duration(decode_loudest_channel(data, name))
    variants = {view.adjust_preprocessing(requested) for view in views}
    waveforms = {preprocessing: _pad_to_min_duration(preprocessing(waveform)) for preprocessing in variants}
    return [view.extract(waveforms[view.adjust_preprocessing(requested)]) for view in views]


def try_extract_views(
    data: bytes, name: str, views: Sequence[FeatureView], requested: Preprocessing
) -> list[np.ndarray] | AudioError:
    """Return the features of `views`, or the `AudioError`, so that one unreadable file does not abort a batch."""
    try:
        with translate_memory_errors(name):
            return extract_views(data, name, views, requested)
    except AudioError as error:
        return error


def _pad_to_min_duration(waveform: Waveform) -> Waveform:
    return np.pad(waveform, (0, max(0, int(_MIN_DURATION_S * SAMPLE_RATE) - len(waveform))))


def select_encoder_columns(embedding: np.ndarray) -> np.ndarray:
    """Return the layers that the emotion head reads, and prosody. None of them was fitted on an emotion corpus."""
    return embedding[..., PRETRAINED_LAYOUT.get_columns(_ENCODER_GROUP)].astype(np.float16)


def _compute_encoder_features(waveform: Waveform) -> np.ndarray:
    try:
        return select_encoder_columns(
            compute_clip_embedding(
                Recording("clip", (waveform,)), load_pretrained_bundle(), ("speech", _ENCODER_GROUP)
            )
        )
    except NoSpeechError:
        return select_encoder_columns(np.full(PRETRAINED_LAYOUT.size, np.nan))


def _list_encoder_families() -> list[str]:
    layout = PRETRAINED_LAYOUT
    layers = [
        f"layer {layer}"
        for encoder_id, layer in layout.get_layers(_ENCODER_GROUP)
        for _ in layout.select_columns(EncoderLayers(encoder_id, [layer]))
    ]
    return layers + ["prosody"] * layout.feature_sizes["prosody"]


def _compute_moments(waveform: Waveform) -> Float32Array:
    from ser.experiments.mfcc_svm import compute_mfcc_statistics

    with np.errstate(invalid="ignore", divide="ignore"):
        return compute_mfcc_statistics(waveform)


_ORDERS = ("coefficients", "deltas", "double deltas")


def _list_moment_families() -> list[str]:
    return [
        f"{kind} of {order}"
        for kind, count in (("means", 13), ("correlations", 78))
        for order in _ORDERS
        for _ in range(count)
    ]


_FAMILY_PATTERNS = {
    "pitch": "f0_",
    "loudness": "loudness|intensity|level_",
    "timing": "syllables|articulation|pause|voiced_run|unvoiced_run",
    "voice quality": "jitter|shimmer|hnr|h1_h2|naq|periodicity",
    "formants": "formant",
    "spectral balance": r"alpha|hammarberg|\w+_slope_db",
    "spectral shape": "centroid|spread|rolloff|flatness|entropy|zero_crossings",
    "spectral flux": "flux",
    "mel bands": "mel_",
    "MFCCs": "mfcc",
}


@cache
def _list_set_families(name: str) -> list[str]:
    """Return each column's broad family. If all columns have the same one, each measure is a family instead."""
    columns = SETS[name].columns
    broad = [
        next((family for family, pattern in _FAMILY_PATTERNS.items() if re.match(pattern, column)), "other")
        for column in columns
    ]
    if len(set(broad)) > 1:
        return broad
    return [re.sub("(_delta)?_(mean|sd)$", "", column) for column in columns]


def _compute_cepstral_frames(name: str, waveform: Waveform) -> np.ndarray:
    return cepstra.append_deltas(Tracks(waveform)[name], normalise=False).astype(np.float16)


def _compute_teager_frames(waveform: Waveform) -> np.ndarray:
    static = np.concatenate(
        [compute_static_tecc(segment, cepstra.BAND_COUNT) for segment in split_segments(waveform)]
    )
    return cepstra.append_deltas(static).astype(np.float16)


def _list_cepstral_families(count: int) -> list[str]:
    low = count // 3
    static = [
        f"coefficients 0–{low}" if index <= low else f"coefficients {low + 1}–{count - 1}"
        for index in range(count)
    ]
    return static + [order for order in _ORDERS[1:] for _ in range(count)]


def _compute_log_mel(waveform: Waveform) -> np.ndarray:
    return np.log(cepstra.compute_mel_spectrogram(waveform, MEL_BANDS, 2 * HOP_LENGTH) + 1e-7).astype(
        np.float16
    )


def get_band_names(frequencies_hz: np.ndarray) -> np.ndarray:
    names = np.array(["below 500 Hz", "500–1,500 Hz", "1,500–3,500 Hz", "above 3,500 Hz"])
    return names[np.searchsorted([500, 1500, 3500], frequencies_hz)]


def _list_mel_families() -> list[str]:
    return list(get_band_names(cepstra.compute_mel_centres_hz(MEL_BANDS)))


def _compute_word_counts(waveform: Waveform) -> np.ndarray:
    from ser.text.whisper_transcriber import WhisperTranscriber

    try:
        voices = find_voices(Recording("clip", (waveform,)))
    except NoSpeechError:
        words = []
    else:
        words = WhisperTranscriber(read_settings().transcriber).transcribe(voices)
    return compute_word_features(list(map(build_segment, split_sentences(words)))).astype(np.float16)


def _compute_median_pitch(waveform: Waveform) -> np.ndarray:
    f0_hz = track_pitch(waveform).f0_hz
    return np.array([np.nan if np.isnan(f0_hz).all() else np.nanmedian(f0_hz)], np.float32)


VECTORS: dict[str, FeatureView] = {
    **{
        name: FeatureView(
            f"{name} {feature_set.version}",
            feature_set.description,
            feature_set,
            partial(_list_set_families, name),
        )
        for name, feature_set in SETS.items()
    },
    "moments": FeatureView(
        "moments",
        "Means and correlations of 13 MFCCs and their deltas",
        _compute_moments,
        _list_moment_families,
    ),
    "encoder": FeatureView(
        f"encoder {PRETRAINED_LAYOUT.get_version(_ENCODER_GROUP)}",
        "The layers of Earmark's encoder that its emotion head reads, and prosody",
        _compute_encoder_features,
        _list_encoder_families,
        detects_speech=True,
    ),
}
WORDS = _TranscribedView(
    f"words {WORD_FEATURES_VERSION}",
    "The words, letter trigrams and cues of a transcript",
    _compute_word_counts,
    partial(tuple, WORD_FEATURE_FAMILIES),
    detects_speech=True,
)
# The choices of `features`: each one's view of the sound, the words or both, by record field.
FEATURE_VIEWS: dict[str, dict[str, FeatureView]] = {
    **{name: {"vector": view} for name, view in VECTORS.items()},
    "words": {"words": WORDS},
    **{f"{name}+words": {"vector": VECTORS[name], "words": WORDS} for name in ("compact", "encoder")},
}
FEATURE_DESCRIPTIONS = {
    name: ". Fused with: ".join(view.description for view in views.values())
    for name, views in FEATURE_VIEWS.items()
}
FRAMES: dict[str, FeatureView] = {
    **{
        name: FeatureView(
            f"{name} frames {SETS[name].version}",
            f"{TRACKS[name].title}: {COEFFICIENT_COUNT} coefficients, with deltas and double deltas",
            partial(_compute_cepstral_frames, name),
            partial(_list_cepstral_families, COEFFICIENT_COUNT),
        )
        for name in ("mfcc", "lfcc", "cqcc", "gfcc", "lpcc", "plp", "tecc")
    },
    "tecc-40": FeatureView(
        f"tecc-40 frames {SETS['tecc'].version}",
        "The spoof paper's 40 Teager energy coefficients, less their mean",
        _compute_teager_frames,
        partial(_list_cepstral_families, 40),
    ),
    "mel": FeatureView("log mel", "40 log mel bands", _compute_log_mel, _list_mel_families),
}
FRAME_DESCRIPTIONS = {name: view.description for name, view in FRAMES.items()}
PITCH = FeatureView("median pitch", "median pitch", _compute_median_pitch)
WAVEFORM = FeatureView("waveform", "waveform", partial(np.asarray, dtype=np.float16), cached=False)
