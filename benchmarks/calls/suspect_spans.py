"""Detection of short fake spans inside real speech, and false positives in long genuine calls."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.calls import unseen
from benchmarks.calls.splicing import (
    CALM_EMOTIONS,
    SEED,
    compute_duration_s,
    interleave_utterances,
    load_utterance,
    load_utterances,
    sample_speakers,
    splice_call,
    trim_silence,
)
from benchmarks.report import Figure
from benchmarks.verdicts import compute_percentage
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import merge_spans
from ser.errors import NoSpeechError
from training.cache import cached
from training.data import debian, detection, generators
from training.data.augmentations import Augmenter
from training.data.corpora import FOLD_COUNT, read_corpora
from training.data.speaker_groups import select_speaker_clips

_FAKE_S = 4
_TOLERANCE_S = 1
_FAKE_COUNT = 120
_GENUINE_COUNT = 40
_MIN_SPEAKER_CLIPS = 30
_AUGMENTATIONS = ("", "landline", "gsm", "codec", "noise+landline", "amr", "room+noise+codec", "low_opus")


def _is_detected_in_isolation(shared: Path, fold: int, waveform: Waveform, attack_type: str) -> bool:
    try:
        [voice] = unseen.analyze(shared, fold, waveform, speakers=1)
    except NoSpeechError:
        return False
    return len(waveform) >= _FAKE_S * SAMPLE_RATE and getattr(voice, attack_type).verdict in (
        "synthetic",
        "shifted",
    )


@cached
def _list_page_spoofs(shared: Path) -> list[list[str]]:
    """Return each fold's spoof paths, whose generators and speakers are held out from its detector."""
    table = detection.load_training_clips(shared).table
    long_spoofs = table[table.synthetic & (table.set == "pages") & (table.speech_s >= _FAKE_S)]
    return [
        long_spoofs.path[detection.select_test_rows(table, fold)[long_spoofs.index]].to_list()
        for fold in range(FOLD_COUNT)
    ]


def evaluate_fake_spans(shared: Path, count: int, seed: int = SEED) -> pd.DataFrame:
    """Evaluate `count` one-minute calls of one speaker, each with one fake span.

    The span is a spoof from a held-out page, or the speaker's utterances shifted by a held-out tool.
    """
    clips = select_speaker_clips(shared)
    spoofs = _list_page_spoofs(shared)
    rng = np.random.default_rng(seed)
    rows = []
    clips = clips[clips.groupby("speaker").speaker.transform("size") >= _MIN_SPEAKER_CLIPS]
    while len(rows) < count:
        [speaker_clips] = sample_speakers(clips, 1, rng)
        attack_type = ("spoof", "disguise")[len(rows) % 2]
        fold = speaker_clips.fold.iloc[0]
        paths = speaker_clips.path[
            (~speaker_clips.emotion.isin(CALM_EMOTIONS)).sort_values(kind="stable").index
        ]
        if attack_type == "spoof":
            fake = load_utterance(rng.choice(spoofs[fold]))
        else:
            tool = str(rng.choice(generators.PITCH_SHIFTERS[fold]))
            semitones = int(rng.integers(4, 9) * rng.choice([-1, 1]))
            fake = trim_silence(
                generators.shift_pitch_with_tool(
                    tool, np.concatenate(load_utterances(paths[::-1], _FAKE_S + 0.3)), semitones
                )
            )
        if _is_detected_in_isolation(shared, fold, fake, attack_type):
            utterances = [("real", waveform) for waveform in load_utterances(paths, 52)]
            utterances.insert(rng.integers(len(utterances) + 1), ("fake", fake))
            waveform, turns = splice_call(utterances, rng)
            [(start_s, end_s, _)] = [turn for turn in turns if turn[2] == "fake"]
            call = unseen.analyze(shared, fold, waveform)
            spans = merge_spans(
                (span for voice in call for span in getattr(voice, attack_type).spans), _TOLERANCE_S
            )
            rows.append(
                {
                    "attack_type": attack_type,
                    "corpus": speaker_clips.corpus.iloc[0],
                    "found": any(span.start_s < end_s and start_s < span.end_s for span in spans),
                    "placed": any(
                        max(abs(candidate.start_s - start_s), abs(candidate.end_s - end_s)) <= _TOLERANCE_S
                        for candidate in spans
                    ),
                    "cleared": all(
                        getattr(voice, attack_type).verdict in ("natural", "none") for voice in call
                    ),
                }
            )
    return pd.DataFrame(rows)


def _list_long_speaker_clips(shared: Path) -> pd.DataFrame:
    """Return the clips of speakers with five minutes of distinct utterances.

    These are all files of the Debian voices, and the largest corpora.
    """
    clips = select_speaker_clips(shared)
    debian_speakers = clips[clips.corpus.isin(["telephone", "fillets"])].groupby("speaker").head(1)
    debian_clips = debian_speakers.assign(
        path=[[str(path) for path in debian.list_files(name)] for name in debian_speakers.speaker]
    ).explode("path")
    debian_clips = debian_clips[~debian_clips.path.str.contains("tone|beep|silence|monkeys")]
    debian_clips = debian_clips[debian_clips.path.map(lambda path: soundfile.info(path).duration > 1)]
    return pd.concat([debian_clips, clips[clips.corpus.isin(["nemo", "tess"])]], ignore_index=True)


def evaluate_genuine_calls(shared: Path, count: int, seed: int = SEED) -> pd.DataFrame:
    """Evaluate `count` ten-minute calls of two speakers, cycling through `_AUGMENTATIONS`.

    Every fifth call is a concatenation of real conversations.
    """
    clips = _list_long_speaker_clips(shared)
    rng = np.random.default_rng(seed)
    rows = []
    conversation_fold = read_corpora(shared).query("corpus == 'conversations'").fold.iloc[0]
    for index in range(count):
        if index % 5 == 4:
            corpus = "conversations"
            fold = conversation_fold
            utterances = list(
                enumerate(map(load_utterance, rng.permutation(sorted(shared.glob("conversations/sarawak*")))))
            )
        else:
            speakers = sample_speakers(clips, 2, rng)
            corpus = speakers[0].corpus.iloc[0]
            fold = speakers[0].fold.iloc[0]
            utterances = interleave_utterances(
                [load_utterances(speaker_clips.path, 300) for speaker_clips in speakers], rng
            )
        augmentation = _AUGMENTATIONS[index % len(_AUGMENTATIONS)]
        waveform = Augmenter(shared / "acoustics", fold, rng)(
            splice_call(utterances, rng)[0][: 600 * SAMPLE_RATE], augmentation
        )
        metadata = {"corpus": corpus, "line": augmentation, "minutes": compute_duration_s([waveform]) / 60}
        call = unseen.analyze(shared, fold, waveform)
        suspect = any(voice.spoof.spans or voice.disguise.spans for voice in call)
        rows.append(metadata | {"voices": len(call), "suspect": suspect})
    return pd.DataFrame(rows)


def run(shared: Path) -> Iterator[Figure]:
    fakes = evaluate_fake_spans(shared, _FAKE_COUNT)
    genuine = evaluate_genuine_calls(shared, _GENUINE_COUNT)
    name = f"{len(fakes)} fake stretches inside a minute: found and placed within 1 s"
    yield Figure(name, compute_percentage(fakes.placed), "%", floor=80, target=95)
    for attack_type, rows in fakes.groupby("attack_type"):
        yield Figure(
            f"  {attack_type} (peer: found at all)",
            compute_percentage(rows.placed),
            "%",
            compute_percentage(rows.found),
        )
    yield Figure("  every voice called natural, or not shifted", compute_percentage(fakes.cleared), "%")
    name = f"{len(genuine)} honest calls of {genuine.minutes.mean():.1f} minutes: any suspect stretch"
    yield Figure(name, compute_percentage(genuine.suspect), "%", floor=3, target=1, lower_is_better=True)
    spliced = genuine[genuine.corpus != "conversations"]
    yield Figure("  the spliced ones: two voices found", compute_percentage(spliced.voices == 2), "%")
