"""Writes a made-up data directory in the layout of the real one. Its speech is eSpeak's, and its labels are false."""

import subprocess
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from training.data.corpora import EMOTION_CORPORA, EVALUATION_ONLY, FOLD_COUNT

_VOICES = ("m1", "f1", "m3", "f3", "m7", "f4")
_SENTENCES = (
    "The kettle is on the stove in the small kitchen.",
    "We missed the last train and walked all the way home.",
    "Nobody told me that the meeting had been moved.",
    "She left the keys under the mat by the back door.",
)
# eSpeak's pitch and words a minute.
_STYLES = {
    "neutral": (45, 170),
    "angry": (90, 200),
    "sad": (10, 140),
    "happy": (75, 160),
    "fearful": (60, 215),
}
# The emotion and the sentence of each of an actor's clips. Two in a row are takes of one line.
_ACTED_LINES = [*product(_STYLES, (0, 1)), ("neutral", 2), ("neutral", 3)]
_VOTED_EMOTIONS = ("angry", "disgusted", "fearful", "happy", "neutral", "sad")
_COLUMNS = ["file", "speaker", "sex", "age", "language", "emotion", "origin", "generator"]
_ROBOCALL_COUNT = 6


@cache
def speak(voice_index: int, emotion: str = "neutral", sentence_index: int = 0) -> Waveform:
    """Return about 2.5 s of speech. Even voices are male."""
    pitch, speed = _STYLES[emotion]
    options = ["-v", f"en+{_VOICES[voice_index]}", "-p", str(pitch), "-s", str(speed), "--stdout"]
    return decode(subprocess.check_output(["espeak-ng", *options, _SENTENCES[sentence_index]])).channels[0]


def _read_aloud(voice_index: int) -> Waveform:
    """Return about 10 s of speech."""
    return np.concatenate([speak(voice_index, "neutral", index) for index in range(len(_SENTENCES))])


def write_data_directory(directory: Path) -> None:
    rng = np.random.default_rng(0)

    def write_audio(path: Path, waveform: Waveform) -> None:
        """Write a WAV file, whatever the suffix of `path`. The gain makes each file distinct."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_wav(waveform * np.float32(rng.uniform(0.5, 1))))

    for corpus, rows in pd.DataFrame(_iter_clips()).groupby("corpus"):
        corpus_directory = directory / "corpora" / corpus
        for file, waveform in zip(rows.file, rows.waveform, strict=True):
            write_audio(corpus_directory / file, waveform)
        rows.drop(columns=["corpus", "waveform"]).dropna(axis="columns", how="all").to_csv(
            corpus_directory / "labels.csv", index=False
        )
    for kind, index in product(("rooms", "loudspeakers", "microphones", "noise"), range(FOLD_COUNT)):
        noise = rng.normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
        decay = 1 if kind == "noise" else np.exp(-np.arange(SAMPLE_RATE, dtype=np.float32) / 200)
        write_audio(directory / "acoustics" / kind / f"made{index}-up.wav", noise * decay)

    calls = pd.DataFrame({"file": [f"{index:03}.opus" for index in range(_ROBOCALL_COUNT)]})
    for index, file in enumerate(calls.file):
        write_audio(directory / "robocalls" / file, _read_aloud(index))
    calls.assign(language="en", transcript=" ".join(_SENTENCES)).to_csv(
        directory / "robocalls/calls.csv", index=False
    )

    turns = []
    for file in ("sarawak-talk_1.opus", "indic-talk_1.opus", "ami-talk_1.opus"):
        first, second = _read_aloud(0), _read_aloud(1)
        write_audio(directory / "conversations" / file, np.concatenate([first, second]))
        change_s, end_s = np.cumsum([len(first), len(second)]) / SAMPLE_RATE
        turns += [(file, 0, change_s + 0.5, 1), (file, change_s, end_s, 2)]
    pd.DataFrame(turns, columns=["file", "start_s", "end_s", "speaker"]).to_csv(
        directory / "conversations/turns.csv", index=False
    )
    _write_votes(directory, rng)


def _iter_clips() -> Iterator[dict]:
    def make_row(corpus: str, name: str, speaker_index: int, waveform: Waveform, **labels: object) -> dict:
        values = [f"audio/{name}.wav", f"{corpus}-{speaker_index + 1:02}", "mf"[speaker_index % 2], "", "en"]
        row = dict(zip(_COLUMNS, [*values, "", "natural", ""], strict=True))
        return row | labels | {"corpus": corpus, "waveform": waveform}

    for corpus, actor, (line, (emotion, sentence)) in product(
        (*EMOTION_CORPORA, "besd"), range(len(_VOICES)), enumerate(_ACTED_LINES)
    ):
        # An experiment across corpora would leave out RAVDESS's clips as copies of EmoDB's.
        waveform = speak(actor, emotion, -1 - sentence if corpus == "ravdess" else sentence)
        row = make_row(corpus, f"{actor}-{line}", actor, waveform, emotion=emotion)
        if corpus == "ravdess":
            row["file"] = f"audio/Actor_{actor + 1:02}/line{line // 2}-{line % 2 + 1:02}-{actor + 1:02}.opus"
        yield row | {"age": "9" if corpus == "besd" else ""}
    for corpus, speaker_count in {"speechocean762": 32, "hyke": 4, "baved": 3, "interviews": 8}.items():
        for speaker, sentence in product(range(speaker_count), range(6 if corpus != "speechocean762" else 5)):
            labels = {
                "speechocean762": {"age": "8" if speaker % 8 == 7 else "30"},
                "baved": {"arousal": ("low", "middle", "high")[sentence % 3]},
                "interviews": {"session": f"video{speaker}-{sentence % 2}"},
            }.get(corpus, {})
            waveform = speak(speaker % len(_VOICES), "neutral", sentence % len(_SENTENCES))
            yield make_row(corpus, f"{speaker}-{sentence}", speaker, waveform, **labels)
    for corpus, speaker in product(("librispeech", "common_voice"), range(len(_VOICES))):
        yield make_row(corpus, str(speaker), speaker, _read_aloud(speaker))
    for index in range(8):
        yield make_row("emogator", str(index), index, speak(0)[::-1])
    for corpus, index in product(("yourtts", *EVALUATION_ONLY), range(24)):
        origin = "replay" if corpus in ("asvspoof2017", "loudspeaker") else "tts"
        labels = {"origin": origin, "generator": corpus} if index // 6 % 2 else {}
        yield make_row(corpus, str(index), index % 6, speak(index % 6, "neutral", index // 6), **labels)
    for fold, index in product(range(FOLD_COUNT), range(16)):
        labels = {"page": f"page{fold}", "fold": str(fold)}
        if index % 2:
            labels |= {"origin": "tts", "generator": f"model{fold}"}
        yield make_row("demo_pages", f"{fold}-{index}", 4 * fold + index // 4, speak(index % 6), **labels)


def _write_votes(directory: Path, rng: np.random.Generator) -> None:
    """Give each clip of CREMA-D ten votes, of which about half are for its label."""
    clips = pd.read_csv(directory / "corpora/cremad/labels.csv")
    is_intended = np.equal.outer(clips.emotion.to_numpy(str), _VOTED_EMOTIONS)
    votes = pd.DataFrame(rng.multinomial(10, 0.1 + 0.4 * is_intended), columns=_VOTED_EMOTIONS)
    table = pd.DataFrame({"clip": [Path(file).stem for file in clips.file], "intended": clips.emotion})
    (directory / "votes").mkdir()
    table.join(votes).to_csv(directory / "votes/cremad-audio-votes.csv", index=False)
