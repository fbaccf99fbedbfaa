"""Clip set definitions and their augmentations. Random draws are seeded per clip, so sets are reproducible."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soxr
from scipy import signal

from ser.array_types import Waveform
from ser.audio import effects
from ser.audio.decode import SAMPLE_RATE, decode
from training.data import generators
from training.data.augmentations import AUGMENTATIONS, Augmenter, read_excerpt, sample_augmentation_chain
from training.data.corpora import (
    AROUSAL_CORPUS,
    CHILDREN_CORPUS,
    EMOTION_CORPORA,
    EVALUATION_ONLY,
    FOLD_COUNT,
    MULTI_SESSION_CORPUS,
    NON_OPUS_CORPORA,
    NON_SPEECH_CORPORA,
    PAGE_CORPORA,
    RESERVED_CORPORA,
    UNACTED_CORPORA,
    VOICE_CORPORA,
    WORD_CORPUS,
    read_corpora,
)
from training.data.seeds import derive_seed
from training.data.sessions import plan_sessions, simulate_session
from training.data.voice_changes import change_vocal_tract, simulate_whisper

# The maximum duration of a clip, which is the longest that the product encodes as one window.
FULL_DURATION_S = 7.0
UNAUGMENTED_SETS = ("acted", "talk", "pages", "voices", "natural", "interviews", "children", "evaluation")
# The emotion head's copies, each of which passes through a random recording setup.
_SETUP_SETS = ("acted-anywhere", "talk-anywhere")
_SETUP_DURATION_S = 4.5
# Other augmented copies are excerpts with a random duration in this range.
_EXCERPT_RANGE_S = (2.2, 6.0)
_WORD_RANGE_S = (0.3, 0.8)
COMBINED_AUGMENTATIONS = "several"
# The relative frequency of each augmentation among generated clips; "" means none.
_AUGMENTATION_FREQUENCIES = dict.fromkeys(AUGMENTATIONS, 1) | {
    "": 7,
    COMBINED_AUGMENTATIONS: 5,
    "landline": 3,
}


def _sample_across_corpora(clips: pd.DataFrame, count: int, key: str) -> pd.DataFrame:
    """Sample `count` clips, oversampling small corpora and those with many speakers or no Opus encoding.

    A larger `count` extends the sample, and leaves its first rows unchanged.
    """
    weights = clips.groupby("corpus").corpus.transform("size").to_numpy() ** -0.7
    weights *= np.where(clips.corpus.isin([*NON_OPUS_CORPORA, "speechocean762", "common_voice"]), 2, 1)
    priorities = np.random.default_rng(derive_seed(key)).exponential(size=len(clips)) / weights
    return clips.iloc[np.argsort(priorities)[:count]]


def _plan_augmented(clips: pd.DataFrame, unit_count: int) -> pd.DataFrame:
    """Plan `unit_count` copies with each augmentation, and more with a landline or with several."""
    multiples = dict.fromkeys(AUGMENTATIONS, 1) | {"": 1, "landline": 2, COMBINED_AUGMENTATIONS: 4}
    return pd.concat(
        _sample_across_corpora(clips, multiple * unit_count, kind).assign(kind=kind)
        for kind, multiple in multiples.items()
    )


def _assign_augmentations(
    clips: pd.DataFrame, frequencies: dict[str, int] = _AUGMENTATION_FREQUENCIES
) -> pd.DataFrame:
    probabilities = np.array([*frequencies.values()]) / sum(frequencies.values())
    return clips.assign(kind=np.random.default_rng(0).choice([*frequencies], len(clips), p=probabilities))


def _plan_pitch_shifted(clips: pd.DataFrame) -> pd.DataFrame:
    """Plan pitch-shifted copies. Only a fold's held-out tools can test it, so they shift most of its clips."""
    tools = []
    semitones = []
    for clip, fold in zip(clips["clip"], clips.fold, strict=True):
        rng = np.random.default_rng(derive_seed("shift", clip))
        group = fold if rng.random() < 0.4 else rng.integers(FOLD_COUNT)
        tools.append(str(rng.choice(generators.PITCH_SHIFTERS[group])))
        semitones.append(rng.integers(2, 12) * rng.choice([-1, 1]))
    return _assign_augmentations(clips).assign(tool=tools, semitones=semitones)


def _plan_resynthesized(natural: pd.DataFrame) -> pd.DataFrame:
    counts = {"world": 200, "griffin-lim": 120, "mimi": 500}
    plans = (
        _assign_augmentations(_sample_across_corpora(natural, count, name)).assign(generator=name)
        for name, count in counts.items()
    )
    return pd.concat(plans).assign(origin="vocoded")


def _plan_text_to_speech() -> pd.DataFrame:
    take_counts = {"piper": 50, "espeak": 15, "flite": 25}
    clips = pd.DataFrame(
        {
            "clip": f"{voice}/{take}",
            "generator": engine,
            "speaker": voice,
            "fold": derive_seed(voice) % FOLD_COUNT,
        }
        for engine, voices in generators.VOICES.items()
        for voice in voices
        for take in range(take_counts[engine])
    )
    return _assign_augmentations(clips).assign(corpus="text-to-speech", origin="tts", speaker_fold=clips.fold)


def _plan_childlike(acted: pd.DataFrame) -> pd.DataFrame:
    """Plan copies with a child's pitch and formants. A fifth stay adults, so that the tool's traces predict nothing."""
    rows = _sample_across_corpora(acted[acted.sex != ""], 1500, "childlike")
    return rows.assign(to_child=np.arange(len(rows)) % 5 > 0)


def _add_replayed_copies(clips: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([clips, clips.assign(origin="replay")])


def build_plan(data_directory: Path, name: str) -> pd.DataFrame:
    """Return the rows of the set `name`, with that name in the column `set`.

    The `augmentations` column holds a row's augmentation names, joined by "+". The `kind` column is the same, or
    `COMBINED_AUGMENTATIONS`.
    """
    clips = read_corpora(data_directory)
    acted = clips.corpus.isin([*EMOTION_CORPORA, AROUSAL_CORPUS])
    talk = clips.corpus.isin(UNACTED_CORPORA)
    pages = clips.corpus.isin(PAGE_CORPORA)
    voices = clips.corpus.isin(VOICE_CORPORA)
    real = clips.origin == "natural"
    non_speech = clips[clips.corpus.isin(NON_SPEECH_CORPORA)].assign(origin="")
    others = clips[(acted | talk | voices) & real]
    natural = pd.concat([others, clips[pages & real]])
    plans: dict[str, Callable[[], pd.DataFrame]] = {
        "acted": lambda: clips[acted],
        "talk": lambda: clips[talk],
        "pages": lambda: clips[pages],
        "voices": lambda: clips[voices],
        "evaluation": lambda: clips[clips.corpus.isin(EVALUATION_ONLY)],
        "natural": lambda: pd.concat(
            [
                clips[clips.corpus == "hyke"],
                _sample_across_corpora(clips[clips.corpus.isin(RESERVED_CORPORA)], 500, "natural"),
                _sample_across_corpora(others[others.corpus != "hyke"], 1600, "natural"),
            ]
        ),
        "interviews": lambda: clips[clips.corpus == MULTI_SESSION_CORPUS],
        "children": lambda: clips[clips.corpus == CHILDREN_CORPUS],
        "acted-anywhere": lambda: _sample_across_corpora(clips[acted], 2400, "anywhere"),
        "talk-anywhere": lambda: _sample_across_corpora(clips[talk], 300, "anywhere"),
        "acted-childlike": lambda: _plan_childlike(clips[clips.corpus.isin(EMOTION_CORPORA)]),
        "words": lambda: _assign_augmentations(_sample_across_corpora(others, 900, "words")),
        "recorded-words": lambda: _assign_augmentations(clips[clips.corpus == WORD_CORPUS]),
        "short-sounds": lambda: _assign_augmentations(non_speech),
        "whispered": lambda: _sample_across_corpora(others, 400, "whispered"),
        "real-augmented": lambda: _plan_augmented(others, 260),
        "pages-augmented": lambda: pd.concat(
            [_plan_augmented(clips[pages & real], 220), _plan_augmented(clips[pages & ~real], 400)]
        ),
        "sessions": lambda: plan_sessions(clips),
        "spoofs": lambda: _assign_augmentations(_sample_across_corpora(clips[voices & ~real], 900, "spoofs")),
        "resynthesized": lambda: _plan_resynthesized(natural),
        "text-to-speech": _plan_text_to_speech,
        "in-room": lambda: _add_replayed_copies(
            _assign_augmentations(
                _sample_across_corpora(natural, 500, "room"), _AUGMENTATION_FREQUENCIES | {"": 30}
            )
        ),
        "staged": lambda: _add_replayed_copies(
            _sample_across_corpora(natural, 150, "staged").assign(kind="")
        ),
        "shifted": lambda: pd.concat(
            [
                _plan_pitch_shifted(_sample_across_corpora(natural, 7000, "shifted")),
                _plan_pitch_shifted(_sample_across_corpora(clips[pages & ~real], 250, "shifted")),
            ]
        ),
        "sounds": lambda: pd.concat(
            [
                non_speech.assign(kind=""),
                _assign_augmentations(non_speech, _AUGMENTATION_FREQUENCIES | {"": 0}),
            ]
        ),
        # This set bypasses the voice-activity detector, so that it retains every clip.
        "sounds-whole": lambda: _assign_augmentations(non_speech),
    }
    rows = plans[name]().assign(set=name).reset_index(drop=True)
    if "kind" not in rows:
        return rows.assign(kind="" if name in UNAUGMENTED_SETS else COMBINED_AUGMENTATIONS, augmentations="")
    return rows.assign(
        augmentations=[
            sample_augmentation_chain(np.random.default_rng(derive_seed("chain", name, clip)))
            if kind == COMBINED_AUGMENTATIONS
            else kind
            for clip, kind in zip(rows["clip"], rows.kind, strict=True)
        ]
    )


def _load_source_waveform(row: dict[str, Any], rng: np.random.Generator) -> Waveform:
    if row["corpus"] == "text-to-speech":
        text = (
            generators.generate_random_words(rng) if rng.random() < 0.7 else generators.generate_sentence(rng)
        )
        return generators.synthesize_speech(row["generator"], row["speaker"], rng, text)
    start_s = float(row["start_s"] or 0)
    end_s = float(row["end_s"] or FULL_DURATION_S)
    if row["corpus"] == "music":
        return read_excerpt(row["path"], start_s, end_s - start_s)
    return decode(row["path"]).channels[0][int(start_s * SAMPLE_RATE) : int(end_s * SAMPLE_RATE)]


def _cut_random_excerpt(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    length = int(rng.uniform(*_EXCERPT_RANGE_S) * SAMPLE_RATE)
    return waveform[rng.integers(max(len(waveform) - length, 0) + 1) :][:length]


def _cut_loudest_word(waveform: Waveform, rng: np.random.Generator) -> Waveform:
    """Return an excerpt of a word's duration around the loudest sample, faded in and out, and padded with silence."""
    length = int(rng.uniform(*_WORD_RANGE_S) * SAMPLE_RATE)
    start = max(int(np.abs(waveform).argmax() - rng.uniform(0.2, 0.6) * length), 0)
    word = waveform[start:][:length]
    padding = rng.integers(SAMPLE_RATE // 4, size=2)
    return np.pad(word * signal.windows.tukey(len(word), 0.2).astype(np.float32), padding)


def generate_waveform(data_directory: Path, row: dict[str, Any]) -> Waveform:
    """Return the waveform for one `row` of a plan."""
    name = row["set"]
    rng = np.random.default_rng(
        derive_seed(name, row["clip"], row["augmentations"] or None, row["generator"])
    )
    waveform = _load_source_waveform(row, rng)
    if name in UNAUGMENTED_SETS:
        return waveform
    acoustics_directory = data_directory / "acoustics"
    setup_length = int(_SETUP_DURATION_S * SAMPLE_RATE)
    if name in _SETUP_SETS:
        augmenter = Augmenter(acoustics_directory, row["speaker_fold"], rng)
        return augmenter.simulate_random_setup(waveform[:setup_length])
    if name in ("acted-childlike", "whispered"):
        waveform = waveform[:setup_length]
        if name == "whispered":
            waveform = simulate_whisper(waveform, rng)
        else:
            waveform = change_vocal_tract(waveform, row["sex"], rng, to_child=row["to_child"])
        return Augmenter(acoustics_directory, row["fold"], rng)(
            waveform, str(rng.choice(["anywhere", "codec"]))
        )
    if name == "sessions":
        return simulate_session(acoustics_directory, waveform, row)

    augmenter = Augmenter(acoustics_directory, row["fold"], rng)
    if name == "recorded-words":
        # These are few speakers, so a change of speed makes more.
        waveform = soxr.resample(waveform, SAMPLE_RATE * rng.uniform(0.75, 1.25), SAMPLE_RATE)
        return augmenter(waveform, row["augmentations"])
    if name in ("words", "short-sounds"):
        return augmenter(_cut_loudest_word(waveform, rng), row["augmentations"])
    waveform = _cut_random_excerpt(waveform, rng)
    # A small speed change moves the corpora's Opus artifacts, so that their absence cannot indicate a spoof.
    if rng.random() < (0.4 if row["augmentations"] else 1) and name.endswith("augmented"):
        waveform = soxr.resample(waveform, SAMPLE_RATE * rng.uniform(0.95, 1.05), SAMPLE_RATE)
    if name == "resynthesized":
        waveform = generators.resynthesize_speech(row["generator"], waveform[: 4 * SAMPLE_RATE], rng)
    elif name == "shifted":
        waveform = generators.shift_pitch_with_tool(row["tool"], waveform[:setup_length], row["semitones"])
    elif name == "staged":
        waveform = augmenter.simulate_measured_setup(waveform, replayed=row["origin"] == "replay")
    elif name == "in-room":
        is_replay = row["origin"] == "replay"
        waveform = augmenter.simulate_microphone(
            augmenter.simulate_loudspeaker(waveform) if is_replay else waveform
        )
    is_generated = name in ("resynthesized", "text-to-speech", "shifted", "in-room")
    if is_generated and row["corpus"] not in NON_OPUS_CORPORA and rng.random() < 0.5:
        waveform = effects.apply_codec(waveform, "opus", bit_rate=26_000)
    return augmenter(waveform, row["augmentations"])
