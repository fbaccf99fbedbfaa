"""The audio, the corpus and the store on which the interfaces are timed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.studies.latency import create_filled_study
from harness.stores import add_studio_corpus
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.workflows.labels.study import Study

# At a scale of 1.
_AUDIO_S = 6
_STUDY_CLIP_COUNT = 1000
_TAKE_COUNT = 10
# By scale. Ten times the clips would take a third of the topic's time.
_CORPUS_CLIP_COUNTS = {1: 30, 10: 150}


@dataclass(frozen=True)
class Inputs:
    audio: Path
    corpus: Path
    output_directory: Path


def write_inputs(shared: Path, directory: Path, scale: int) -> Inputs:
    """Write one reader's speech, repeated to its length, and a sample of nEMO's angry and sad clips."""
    inputs = Inputs(directory / "speech.wav", directory / "corpus", directory)
    reading = decode(max(shared.glob("corpora/librispeech/audio/*"))).channels[0]
    inputs.audio.write_bytes(to_wav(np.resize(reading, scale * _AUDIO_S * SAMPLE_RATE)))
    write_corpus(shared, inputs.corpus, _CORPUS_CLIP_COUNTS[scale], emotions=("angry", "sad"))
    return inputs


def write_corpus(shared: Path, directory: Path, clip_count: int, emotions: tuple[str, ...] = ()) -> None:
    """Write `clip_count` clips of nEMO as WAV files, with labels.csv. By default they have any emotion."""
    source_directory = shared / "corpora/nemo"
    table = pd.read_csv(source_directory / "labels.csv")
    table = (table[table.emotion.isin(emotions)] if emotions else table).sample(clip_count, random_state=0)
    names = [f"{index}.wav" for index in range(clip_count)]
    directory.mkdir()
    for name, file in zip(names, table.file, strict=True):
        (directory / name).write_bytes(to_wav(decode(source_directory / file).channels[0]))
    table.assign(file=names)[["file", "speaker", "emotion"]].to_csv(directory / "labels.csv", index=False)


def fill_store(scale: int) -> Study:
    """Store made-up labelled clips with embeddings, and return a study of other clips with ten votes each."""
    study = create_filled_study(scale * _STUDY_CLIP_COUNT)
    add_studio_corpus(speakers=10, takes=scale * _TAKE_COUNT)
    return study
