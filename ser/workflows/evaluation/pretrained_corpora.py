"""Recognizes the public corpora that the pretrained heads have learnt from, which the model card lists."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from ser.corpora.layouts import list_named_corpora
from ser.models.model_file import ATTACK_TYPE_BY_TASK, RATING_TASKS

_EMOTION_CORPORA = (
    "EmoDB", "RAVDESS", "nEMO", "CREMA-D", "BanglaSER", "ASED", "EYASE", "TESS", "AESDD", "BAVED", "Common Voice",
    "Hyke", "Sarawak", "AMI", "Indic DiarBench", "LibriSpeech", "speechocean762",
)  # fmt: skip
_VOICE_CORPORA = (
    *_EMOTION_CORPORA, "BESD", "VCC 2016", "VCC 2020", "ASVspoof 2019", "ARCTIC", "YourTTS",
    "HiFi-GAN", "VITS", "FreeVC", "DiffVC", "BigVGAN", "Edge TTS", "Fillets", "Asterisk",
)  # fmt: skip
# The demo pages hold natural and cloned speech of the speakers of VCTK and LJ Speech.
_DETECTOR_CORPORA = (
    *_VOICE_CORPORA, "VoxCeleb", "CETUC", "VCTK", "LJ Speech", "demo_pages", "recent_pages", "new_generators",
)  # fmt: skip
# These are also the names of people and of toolkits, so they count only as a corpus's whole name.
_AMBIGUOUS_NAMES = ("nEMO", "TESS", "AMI", "VITS", "Asterisk")
# The file stems of the corpora that the import has no layout for.
_STEM_PATTERNS = {
    "nEMO": r"[a-z]{2}\d_(anger|fear|happiness|sadness|surprised|neutral)_\d+",
    "ASED": r"[nfhsa]\d(-\d\d){4}",
    "Common Voice": r"common_voice_[a-z-]+_\d+",
    "LibriSpeech": r"\d{2,4}-\d{3,6}-0\d{3}",
    "ASVspoof 2019": r"la_[tde]_\d{7}",
    "VCTK": r"p[23]\d\d_\d{3}(_mic[12])?",
    "LJ Speech": r"lj0\d\d-\d{4}",
}
_MAX_NAME_TOKENS = 3


def find_pretrained_corpora(
    task: str, corpus: str, files: Collection[str], speakers: Collection[str]
) -> list[str]:
    """Return the corpora of the pretrained head for `task` that `corpus`, `files` or `speakers` are named after."""
    stems = {PurePosixPath(file).stem.lower() for file in files}
    names = list_named_corpora(files) | {
        name for name, pattern in _STEM_PATTERNS.items() if any(re.fullmatch(pattern, stem) for stem in stems)
    }
    # An id such as tess-OAF starts with its corpus.
    whole_keys = {_to_key(corpus.lower().removesuffix(".zip"))} | {
        _to_key(match[1]) for speaker in speakers if (match := re.match(r"([^\W_]+)[-_]", speaker))
    }
    partial_keys = set(_iter_partial_keys(corpus))
    return [
        name
        for name in _get_task_corpora(task)
        if name in names
        or _to_key(name) in whole_keys
        or (name not in _AMBIGUOUS_NAMES and _to_key(name) in partial_keys)
    ]


def _get_task_corpora(task: str) -> tuple[str, ...]:
    if task in ("emotion", *RATING_TASKS):
        return _EMOTION_CORPORA
    if task in ATTACK_TYPE_BY_TASK:
        return _DETECTOR_CORPORA
    return _VOICE_CORPORA if task == "voice" else ()


def _split_tokens(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())


def _to_key(name: str) -> str:
    return "".join(_split_tokens(name))


def _iter_partial_keys(name: str) -> Iterator[str]:
    """Yield the key of each short run of tokens in `name`, such as "cremad" for my-CREMA-D-subset."""
    tokens = _split_tokens(name)
    for start in range(len(tokens)):
        for length in range(1, _MAX_NAME_TOKENS + 1):
            yield "".join(tokens[start : start + length])
