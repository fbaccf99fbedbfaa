"""Speaker counting in spliced calls and meetings, for one speaker with several emotions, and in repeated audio."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calls import unseen
from benchmarks.calls.splicing import (
    CALM_EMOTIONS,
    SEED,
    compute_duration_s,
    interleave_utterances,
    load_utterances,
    sample_speakers,
    splice_call,
)
from benchmarks.report import Figure
from benchmarks.verdicts import compute_percentage
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.effects import simulate_phone_line
from ser.errors import NoSpeechError
from training.data.speaker_groups import select_speaker_clips

_SPEECH_PER_SPEAKER_S = 25
_MIN_SPEECH_S = 10
_EMOTION_S = 8
_MESSAGE_S = 20
_CALL_COUNT = 150
_MEETING_COUNT = 40
_REPEAT_COUNT = 60
_LONG_MEETING_SIZE = 8
_MIN_CORPUS_CALLS = 8


def evaluate_two_speaker_calls(shared: Path, count: int, seed: int = SEED) -> pd.DataFrame:
    """Evaluate `count` calls of two calm speakers from one corpus, who often share a room and a microphone."""
    clips = select_speaker_clips(shared).query(f"emotion in {CALM_EMOTIONS}")
    rng = np.random.default_rng(seed)
    rows = []
    while len(rows) < count:
        speakers = sample_speakers(clips, 2, rng)
        utterances = [
            load_utterances(speaker_clips.path, _SPEECH_PER_SPEAKER_S) for speaker_clips in speakers
        ]
        first = speakers[0].iloc[0]
        second = speakers[1].iloc[0]
        if min(map(compute_duration_s, utterances)) >= _MIN_SPEECH_S:
            waveform, reference_turns = splice_call(interleave_utterances(utterances, rng), rng)
            call = unseen.analyze(shared, first.fold, simulate_phone_line(waveform))
            metadata = {"corpus": first.corpus, "voices": len(call), "one sex": first.sex == second.sex}
            rows.append(
                metadata | unseen.compute_diarization_errors(reference_turns, unseen.list_turns(call))
            )
    return pd.DataFrame(rows)


def evaluate_single_actor_calls(shared: Path, count: int, seed: int = SEED) -> pd.DataFrame:
    """Evaluate `count` calls of one actor with three to five emotions.

    Every third call shuffles its utterances; the others group them by emotion.
    """
    clips = select_speaker_clips(shared).query("emotion != ''")
    rng = np.random.default_rng(seed)
    rows = []
    while len(rows) < count:
        [speaker_clips] = sample_speakers(clips, 1, rng)
        emotions = speaker_clips.emotion.unique()[: rng.integers(3, 6)]
        if len(emotions) >= 3:
            utterances = [
                (0, utterance)
                for name in emotions
                for utterance in load_utterances(
                    speaker_clips.path[speaker_clips.emotion == name], _EMOTION_S
                )
            ]
            shuffled = len(rows) % 3 == 0
            if shuffled:
                rng.shuffle(utterances)
            call = unseen.analyze(shared, speaker_clips.fold.iloc[0], splice_call(utterances, rng)[0])
            rows.append({"corpus": speaker_clips.corpus.iloc[0], "voices": len(call), "shuffled": shuffled})
    return pd.DataFrame(rows)


def evaluate_meetings(shared: Path, count: int, seed: int = SEED) -> pd.DataFrame:
    """Evaluate `count` recordings of four to eight calm speakers from one corpus."""
    clips = select_speaker_clips(shared).query(f"emotion in {CALM_EMOTIONS}")
    rng = np.random.default_rng(seed)
    rows = []
    while len(rows) < count:
        speakers = sample_speakers(clips, rng.integers(4, 9), rng)
        utterances = [
            load_utterances(speaker_clips.path, _SPEECH_PER_SPEAKER_S) for speaker_clips in speakers
        ]
        if min(map(compute_duration_s, utterances)) >= _MIN_SPEECH_S:
            waveform, _ = splice_call(interleave_utterances(utterances, rng), rng)
            call = unseen.analyze(shared, speakers[0].fold.iloc[0], waveform)
            rows.append({"corpus": speakers[0].corpus.iloc[0], "people": len(speakers), "voices": len(call)})
    return pd.DataFrame(rows)


def count_long_meeting_speakers(shared: Path) -> tuple[float, int]:
    """Return the minutes and the speaker count of eight RAVDESS actors who take turns with all of their lines."""
    rng = np.random.default_rng(SEED)
    speakers = sample_speakers(
        select_speaker_clips(shared).query("corpus == 'ravdess'"), _LONG_MEETING_SIZE, rng
    )
    utterances = [load_utterances(speaker_clips.path, np.inf) for speaker_clips in speakers]
    waveform, _ = splice_call(interleave_utterances(utterances, rng), rng)
    return len(waveform) / SAMPLE_RATE / 60, len(unseen.analyze(shared, speakers[0].fold.iloc[0], waveform))


def evaluate_repeats(shared: Path, count: int) -> pd.DataFrame:
    """Count the speakers in the start of `count` robocalls, played once and played twice."""
    calls = sorted(shared.glob("robocalls/**/*.opus"))
    rows = []
    for path in calls[:: len(calls) // count][:count]:
        once = decode(path).channels[0][: _MESSAGE_S * SAMPLE_RATE]
        twice = np.concatenate([once, np.zeros(SAMPLE_RATE // 3, np.float32), once])
        with suppress(NoSpeechError):
            rows.append(
                {"once": len(unseen.analyze(shared, 0, once)), "twice": len(unseen.analyze(shared, 0, twice))}
            )
    return pd.DataFrame(rows)


def _report_worst_corpus(rows: pd.DataFrame, correct: pd.Series) -> Figure:
    by_corpus = correct.groupby(rows.corpus).agg(compute_percentage)[
        rows.groupby("corpus").size() >= _MIN_CORPUS_CALLS
    ]
    return Figure(f"  worst corpus: {by_corpus.idxmin()}", by_corpus.min(), "%")


def run(shared: Path) -> Iterator[Figure]:
    calls = evaluate_two_speaker_calls(shared, _CALL_COUNT)
    actors = evaluate_single_actor_calls(shared, _CALL_COUNT)
    correct = calls.voices == 2
    yield Figure(
        f"{len(calls)} two-person landline calls: count right",
        compute_percentage(correct),
        "%",
        floor=85,
        target=97,
    )
    yield Figure("  two of one sex", compute_percentage(correct[calls["one sex"]]), "%")
    yield _report_worst_corpus(calls, correct)
    confusion = 100 * calls.confusion.sum() / calls.total.sum()
    yield Figure(
        "  speech given to the wrong person", confusion, "%", floor=6, target=2, lower_is_better=True
    )
    correct = actors.voices == 1
    yield Figure(
        f"{len(actors)} actors through several emotions: one voice",
        compute_percentage(correct),
        "%",
        floor=90,
        target=98,
    )
    yield Figure("  a new emotion with each line", compute_percentage(correct[actors.shuffled]), "%")
    yield _report_worst_corpus(actors, correct)
    meetings = evaluate_meetings(shared, _MEETING_COUNT)
    is_near = (meetings.voices - meetings.people).abs() <= 1
    name = f"{len(meetings)} recordings of four to eight people: count within one"
    yield Figure(name, compute_percentage(is_near), "%", floor=80, target=95)
    minutes, speaker_count = count_long_meeting_speakers(shared)
    yield Figure(f"  speakers in {minutes:.0f} minutes of eight actors", speaker_count, floor=6, target=8)
    repeats = evaluate_repeats(shared, _REPEAT_COUNT)
    changed = compute_percentage(repeats.once != repeats.twice)
    yield Figure(
        f"{len(repeats)} robocalls: a repeat changes the count",
        changed,
        "%",
        floor=3,
        target=0,
        lower_is_better=True,
    )
