"""Cues from the words, in Earmark's own transcripts of robocalls, readings and meetings.

cue_labels.csv has each robocall's kinds of cue, model-labelled from the publisher's transcript. Calls that share 30 %
of their word trigrams have one `script`, and the scripts, ordered by size, alternate between the two splits.

written_scripts.csv has model-written and model-labelled messages, since no robocall has a `demand`. No pattern or
training sentence was written for its test split. To learn from that split's errors, move it to development, and write
a new one.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.report import Figure
from benchmarks.transcribed_files import transcribe_files
from ser.text.cues import CUE_TITLES, find_cues
from ser.text.sentences import split_sentences
from ser.text.transcript import TranscriptSegment, Word, build_segment

_LABELS_PATH = Path(__file__).with_name("cue_labels.csv")
_WRITTEN_SCRIPTS_PATH = Path(__file__).with_name("written_scripts.csv")
_READING_COUNT = 100
_WORD_DURATION_S = 0.4


def find_cue_kinds(paths: Iterable[Path]) -> list[set[str]]:
    return [{cue.kind for voice in voices for cue in voice.cues or ()} for voices in transcribe_files(paths)]


def build_transcript(text: str) -> list[TranscriptSegment]:
    """Return the segments that a transcription of `text` would have, spoken at a constant rate."""
    words = [
        Word(index * _WORD_DURATION_S, (index + 1) * _WORD_DURATION_S, f" {word}", channel=0, language="en")
        for index, word in enumerate(text.split())
    ]
    return list(map(build_segment, split_sentences(words)))


def list_ordinary_files(shared: Path) -> dict[str, list[Path]]:
    """Return readings by distinct speakers, and the English meetings."""
    directory = shared / "corpora" / "librispeech"
    readings = (
        pd.read_csv(directory / "labels.csv")
        .drop_duplicates("speaker")
        .sample(_READING_COUNT, random_state=0)
    )
    return {
        "LibriSpeech readings": [directory / file for file in readings.file],
        "English meetings": sorted((shared / "conversations").glob("ami-*")),
    }


def run(shared: Path) -> Iterator[Figure]:
    calls = pd.read_csv(_LABELS_PATH, keep_default_na=False).merge(
        pd.read_csv(shared / "robocalls" / "calls.csv", usecols=["file", "language"])
    )
    calls["detected"] = find_cue_kinds(shared / "robocalls" / file for file in calls.file)
    test_calls = calls.query("split == 'test' and language == 'en'")
    for title, subset in (
        ("robocalls, in any language", calls),
        ("English robocalls of the test scripts", test_calls),
    ):
        yield Figure(
            f"{len(subset)} {title}: with a cue", _to_percent(subset.detected), "%", floor=85, target=97
        )
    for title, paths in list_ordinary_files(shared).items():
        percent = _to_percent(find_cue_kinds(paths))
        yield Figure(
            f"{len(paths)} {title}: with a cue", percent, "%", floor=5, target=1, lower_is_better=True
        )
    for kind in CUE_TITLES:
        yield from _score_kind(test_calls, kind, "test calls")
    messages = pd.read_csv(_WRITTEN_SCRIPTS_PATH, keep_default_na=False).query("split == 'test'")
    messages = messages.assign(
        script=messages.index,
        detected=[{cue.kind for cue in find_cues(build_transcript(text))} for text in messages.text],
    )
    for kind in CUE_TITLES:
        yield from _score_kind(messages, kind, "written messages")


def _to_percent(values: Sequence[object]) -> float:
    return 100 * float(np.mean(list(map(bool, values))))


def _score_kind(calls: pd.DataFrame, kind: str, noun: str) -> Iterator[Figure]:
    is_expected = np.array([kind in kinds.split() for kinds in calls.cues])
    is_detected = np.array([kind in kinds for kinds in calls.detected])
    if not is_expected.any():
        yield Figure(f"{kind}, in none of the {noun}: false positives", is_detected.sum())
        return
    title = f"{kind}, in {is_expected.sum()} {noun} of {calls.script[is_expected].nunique()} scripts"
    precision = _to_percent(is_expected[is_detected]) if is_detected.any() else 0
    yield Figure(f"{title}: precision", precision, "%", floor=85, target=95)
    yield Figure(f"{title}: recall", _to_percent(is_detected[is_expected]), "%", floor=70, target=90)
