"""Block embeddings of speaker groups that share a recording setup, and calls simulated from them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser.array_types import Float32Array, Waveform
from ser.audio import effects
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.speech import compute_active_level, compute_envelope, normalise
from ser.models.embedding import DIARIZATION_GROUPS, pool_over_blocks, run_encoders
from ser.models.pretrained import PRETRAINED_ENCODER_BUNDLE
from ser.runtime.blas import limit_blas_threads
from ser.runtime.parallel import limit_to_one_core
from training.cache import cached
from training.data.augmentations import apply_seeded_steps
from training.data.corpora import EMOTION_CORPORA, FOLD_COUNT, read_corpora
from training.data.seeds import derive_seed
from training.data.speech import extract_speech
from training.processes import map_in_processes

_READ_SPEECH_CORPORA = (
    "speechocean762",
    "hyke",
    "vcc2016",
    "vcc2020",
    "asvspoof2019_la",
    "yourtts",
    "fillets",
    "telephone",
)
_MIN_CLIPS = 5
_MAX_CLIPS = 21
_MAX_CORPUS_CLIPS = 1000
_GROUP_SIZE = 8
_MIXTURE_COUNT = 700
_CLIP_S = 4.5
_SAME_SEX_PROBABILITY = 0.6
# In these corpora a speaker's clips come from many recording sessions, unlike those of one call.
_MULTI_SESSION_CORPORA = ("eyase", "fillets")
_SETUPS = ("landline", "", "room+noise+codec", "landline", "noise+line", "")


def select_speaker_clips(data_directory: Path) -> pd.DataFrame:
    """Return the natural clips of speakers who have at least `_MIN_CLIPS` clips."""
    clips = read_corpora(data_directory)
    clips = clips[clips.corpus.isin([*EMOTION_CORPORA, *_READ_SPEECH_CORPORA]) & (clips.origin == "natural")]
    return clips[clips.groupby(["corpus", "speaker"]).speaker.transform("size") >= _MIN_CLIPS]


def _build_plan(data_directory: Path) -> pd.DataFrame:
    """Assign clips to groups, each with one corpus, fold and `setup`. A small corpus is used twice."""
    clips = select_speaker_clips(data_directory).sample(frac=1, random_state=0)
    groups: list[pd.DataFrame] = []
    for (corpus, _), rows in clips.groupby(["corpus", "fold"]):
        speakers = rows.speaker.unique()
        clip_count = _MAX_CORPUS_CLIPS // clips.speaker[clips.corpus == corpus].nunique()
        rows = rows.groupby("speaker").head(min(clip_count, _MAX_CLIPS))
        repeat_count = 2 if len(speakers) <= _GROUP_SIZE + 2 else 1
        for selected in np.array_split(speakers, max(len(speakers) // _GROUP_SIZE, 1)) * repeat_count:
            setup = _SETUPS[len(groups) % len(_SETUPS)]
            groups.append(rows[rows.speaker.isin(selected)].assign(group=len(groups), setup=setup))
    return pd.concat(groups, ignore_index=True)


def _apply_setup(data_directory: Path, waveform: Waveform, row: dict[str, Any]) -> Waveform:
    if row["setup"] == "landline":
        return effects.simulate_phone_line(waveform)
    return apply_seeded_steps(
        data_directory / "acoustics", waveform, row["setup"], row["fold"], str(row["group"])
    )


def _load_clip(path: str) -> Waveform:
    return decode(path).channels[0][: int(_CLIP_S * SAMPLE_RATE)]


def _pool_blocks(speech: Waveform) -> np.ndarray:
    if not len(speech):
        return np.zeros(0, np.float16)
    with limit_to_one_core(), limit_blas_threads():
        output = run_encoders(speech, PRETRAINED_ENCODER_BUNDLE, DIARIZATION_GROUPS)
        return pool_over_blocks(output, PRETRAINED_ENCODER_BUNDLE).astype(np.float16)


def _encode_blocks(data_directory: Path, row: dict[str, Any]) -> np.ndarray:
    return _pool_blocks(extract_speech(_apply_setup(data_directory, _load_clip(row["path"]), row)))


def _plan_mixtures(data_directory: Path) -> pd.DataFrame:
    """Pair clips of two speakers of one group."""
    plan = _build_plan(data_directory)
    others = plan.sample(frac=1, random_state=1).sort_values("group", kind="stable").reset_index()
    plan = plan.assign(other_path=others.path)[plan.speaker != others.speaker]
    return plan.sample(min(_MIXTURE_COUNT, len(plan)), random_state=0)


def _encode_mixture(data_directory: Path, row: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return the blocks of two partly simultaneous utterances, and the proportion of each in which both are audible."""
    rng = np.random.default_rng(derive_seed("mixture", row["clip"]))
    first, second = (extract_speech(_load_clip(row[key])) for key in ("path", "other_path"))
    if not len(first) or not len(second):
        return np.zeros(0, np.float16), np.zeros(0)
    offset = int(rng.uniform(0.1, 0.8) * len(first))
    sources = np.zeros((2, max(len(first), offset + len(second))), np.float32)
    sources[0, : len(first)] = first
    sources[1, offset : offset + len(second)] = second * 10 ** (rng.uniform(-8, 8) / 20)
    blocks = _pool_blocks(normalise(_apply_setup(data_directory, sources.sum(axis=0), row)))
    envelopes = map(compute_envelope, sources)
    is_overlapped = np.all([rms > compute_active_level(rms) / 8 for rms in envelopes], axis=0)
    return blocks, np.array([steps.mean() for steps in np.array_split(is_overlapped, len(blocks))])


@cached
def encode_mixtures(data_directory: Path) -> pd.DataFrame:
    """Return one row per mixture, with its `blocks` and each block's `overlap` proportion."""
    plan = _plan_mixtures(data_directory)
    results = map_in_processes(partial(_encode_mixture, data_directory), plan.to_dict("records"), "mixtures")
    plan = plan.assign(blocks=[blocks for blocks, _ in results], overlap=[overlap for _, overlap in results])
    return plan[plan.blocks.map(len) > 0].reset_index(drop=True)


@cached
def encode_speaker_clips(data_directory: Path) -> pd.DataFrame:
    """Return one row per clip with speech, with its block embeddings in the column `blocks`."""
    plan = _build_plan(data_directory)
    plan["blocks"] = map_in_processes(
        partial(_encode_blocks, data_directory), plan.to_dict("records"), "speaker groups"
    )
    return plan[plan.blocks.map(len) > 0].reset_index(drop=True)


def _sample_utterances(
    call_type: str, speaker_clips: pd.DataFrame, rng: np.random.Generator, *, is_aside: bool
) -> list[Float32Array]:
    """Return the block embeddings of one speaker's utterances in a call of `call_type`."""
    speaker_clips = speaker_clips.iloc[rng.permutation(len(speaker_clips))]
    emotions = list(speaker_clips.emotion.unique())
    if call_type == "actor":
        # Most speakers keep one emotion for several utterances.
        ordered = speaker_clips.sort_values("emotion", key=lambda names: names.map(emotions.index))
        if rng.random() < 0.6:
            speaker_clips = ordered
        clip_count = rng.integers(6, _MAX_CLIPS)
        speaker_clips = speaker_clips[: clip_count if len(emotions) > 2 else 0]
    elif "calm" in call_type or rng.random() < 0.4:
        speaker_clips = speaker_clips[speaker_clips.emotion.isin(["", "neutral", "calm"])]
    elif rng.random() < 0.5:
        speaker_clips = speaker_clips[speaker_clips.emotion.isin(emotions[: rng.integers(1, 3)])]
    max_count = rng.integers(1, 4) if is_aside or "short" in call_type else None
    return list(speaker_clips.blocks[:max_count])


def simulate_calls(
    clips: pd.DataFrame, counts: dict[str, int], *, seed: int
) -> Iterator[tuple[Float32Array, np.ndarray, np.ndarray]]:
    """Yield each call's block embeddings, whether each block follows a pause, and each block's speaker.

    `counts` maps a call type to its number of calls over all folds.
    """
    rng = np.random.default_rng(seed)
    clips = clips[~clips.corpus.isin(_MULTI_SESSION_CORPORA)]
    groups = [
        [speaker_clips for _, speaker_clips in rows.groupby("speaker")] for _, rows in clips.groupby("group")
    ]
    corpora = pd.Series([speakers[0].corpus.iloc[0] for speakers in groups])
    probabilities = corpora.map(corpora.value_counts() ** -0.5)
    for call_type, count in counts.items():
        if call_type == "three":
            speaker_count = 3
        elif "many" in call_type:
            speaker_count = _GROUP_SIZE
        elif "two" in call_type or call_type == "aside":
            speaker_count = 2
        else:
            speaker_count = 1
        call_count = 0
        while call_count < count / FOLD_COUNT:
            speakers = groups[rng.choice(len(groups), p=probabilities / probabilities.sum())]
            selected = rng.permutation(len(speakers))
            if rng.random() < _SAME_SEX_PROBABILITY:
                selected = np.array(
                    [
                        index
                        for index in selected
                        if speakers[index].sex.iloc[0] == speakers[selected[0]].sex.iloc[0]
                    ]
                )
            selected = selected[:speaker_count]
            utterances = [
                _sample_utterances(
                    call_type, speakers[index], rng, is_aside=call_type == "aside" and index != selected[0]
                )
                for index in selected
            ]
            # One person often does most of the talking.
            utterances[1:] = [
                speaker_utterances[: max(round(len(speaker_utterances) * rng.choice([1, 0.5, 0.3])), 3)]
                for speaker_utterances in utterances[1:]
            ]
            min_first_blocks = 9 if "short" in call_type else 32
            min_other_blocks = 9 if "short" in call_type or call_type == "aside" else 16
            min_block_counts = [min_first_blocks, *[min_other_blocks] * _GROUP_SIZE]
            if len(utterances) >= min(speaker_count, 4) and all(
                sum(map(len, speaker_utterances)) >= min_block_count
                for speaker_utterances, min_block_count in zip(utterances, min_block_counts, strict=False)
            ):
                call_count += 1
                yield _interleave_turns(
                    utterances, max_turn_length=int(rng.choice([1, 2, 3, 3, 5, 20])), rng=rng
                )


def _interleave_turns(
    utterances: list[list[Float32Array]], *, max_turn_length: int, rng: np.random.Generator
) -> tuple[Float32Array, np.ndarray, np.ndarray]:
    sequence = []
    proportions = [len(speaker_utterances) / max(map(len, utterances)) for speaker_utterances in utterances]
    while any(utterances):
        for speaker, (speaker_utterances, proportion) in enumerate(zip(utterances, proportions, strict=True)):
            count = max(round(proportion * (rng.integers(max_turn_length) + 1)), 1)
            sequence += [
                (speaker, speaker_utterances.pop()) for _ in range(min(count, len(speaker_utterances)))
            ]
    return (
        np.concatenate([blocks for _, blocks in sequence]),
        np.concatenate([np.arange(len(blocks)) == 0 for _, blocks in sequence]),
        np.concatenate([np.full(len(blocks), speaker) for speaker, blocks in sequence]),
    )
