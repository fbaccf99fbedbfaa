"""Mutation fuzzing of each file reader, seeded, in a subprocess with a memory limit and a timeout.

`python -m harness.mutations READER FIRST END` runs those seeds and prints a line for each. It requires Linux.
"""

import faulthandler
import io
import json
import os
import random
import re
import resource
import subprocess
import sys
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

MEMORY_LIMIT_MB = 1000
TIMEOUT_S = 20
# The largest and smallest integers in both byte orders, then a float's NaN and its largest value.
_EXTREME_WORDS = [
    word.to_bytes(4) for word in (0, 0xFFFFFFFF, 0xFFFFFF7F, 0x7FFFFFFF, 1 << 24, 1, 0xC07F, 0xFFFF7F7F)
]
_SOUNDFILE_FORMATS = [
    "WAV PCM_16", "WAV FLOAT", "WAV ULAW", "WAV IMA_ADPCM", "WAVEX PCM_24", "W64 DOUBLE", "FLAC PCM_16",
    "AIFF PCM_16", "AU PCM_16", "CAF ALAC_16", "OGG VORBIS",
]  # fmt: skip
_LOSSY_FORMATS = [
    "libmp3lame mp3", "aac mp4", "aac adts", "libopus ogg", "libopus webm", "wmav2 asf", "mp2 mpegts",
    "libmp3lame avi",
]  # fmt: skip
_JSON_VALUES = [b"0", b"-1", b"1e999", b"NaN", b"999999999999", b"null", b'"x"', b"[]"]


def mutate_bytes(data, rng):
    """Return `data` with 1 to 16 mutations, mostly near either end, where formats store their structure."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 16])):
        edge_distance = int(len(data) ** rng.random()) - 1 if data else 0
        offset = rng.choice(
            [edge_distance, edge_distance, len(data) - edge_distance, rng.randrange(len(data) + 1)]
        )
        length = 2 ** rng.randrange(9)
        match rng.randrange(10):
            case 0:
                del data[offset:]
            case 1:
                del data[offset : offset + length]
            case 2:
                data[offset:offset] = data[offset : offset + length] * rng.choice([1, 3, 2000])
            case 3:
                data[offset : offset + length] = rng.randbytes(length)
            case 4 | 5 | 6:
                data[offset & ~1 : (offset & ~1) + 4] = rng.choice(_EXTREME_WORDS)
            case _:
                data[offset : offset + 1] = rng.choice(
                    [rng.randbytes(1), bytes([rng.choice(b'\0\n\r",;./0129')])]
                )
    return bytes(data)


def _load_speech():
    from harness.voices import load_example_waveform

    return load_example_waveform()[16_000:36_000]


@cache
def _build_audio_files():
    import soundfile

    from ser.audio.encode import compress_audio

    files = []
    for container, subtype in map(str.split, _SOUNDFILE_FORMATS):
        channel_count = 1 + len(files) % 2
        samples = _load_speech()[:, None] * [1, 0.5][:channel_count]
        file = io.BytesIO()
        soundfile.write(file, samples, 16_000, subtype, format=container)
        files.append(file.getvalue())
    for codec, container in map(str.split, _LOSSY_FORMATS):
        files.append(compress_audio(_load_speech(), codec=codec, container=container, bit_rate=32_000))
    return files


_LABEL_TABLE = 'file,speaker,sex,emotion,origin\na.wav,"Zoë, A",f,happy,natural\nmore/b.wav,7,m,sad,tts\n'
_CORPUS_LABEL_FILES = {
    "VideoDemographics.csv": '"ActorID","Age","Sex"\n1001,51,"Male"\n',
    "protocol.txt": "LA_0079 a - - bonafide\nb.wav spoof M0011 S01 E01 P01 R01\n",
    "EmoEvaluation/Ses01F_impro01.txt": "[6.29 - 8.23]\tSes01F_impro01_M000\tfru\t[2.5, 2.5, 2.5]\n",
}


def _fuzz_audio(rng):
    import ser
    from ser.analysis import to_dict

    for analysis in ser.analyze(mutate_bytes(rng.choice(_build_audio_files()), rng)):
        json.dumps(to_dict(analysis), allow_nan=False)


def _fuzz_csv(rng):
    from ser.corpora.labelled_files import read_corpus
    from ser.corpora.sources import CorpusError, index_uploaded_files

    name, table = rng.choice(
        [
            ("labels.csv", _LABEL_TABLE),
            ("labels.csv", _LABEL_TABLE.replace(",", ";")),
            *_CORPUS_LABEL_FILES.items(),
        ]
    )
    data = mutate_bytes(table.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), rng)
    clips = [(clip, b"") for clip in ("a.wav", "more/b.wav", "1001_IEO_DIS_HI.wav")]
    # Whatever is read must be text that every database can store.
    corpus = read_corpus(index_uploaded_files([(name, data), *clips]))
    if corpus.rejection_reason:
        raise CorpusError(corpus.rejection_reason)
    label_text = "".join(
        text for labels in corpus.iter_clip_labels() for pair in labels.items() for text in pair
    )
    assert b"\0" not in label_text.encode()


def _fuzz_zip(rng):
    from ser.corpora.labelled_files import read_corpus
    from ser.corpora.sources import index_uploaded_files

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in {
            "labels.csv": _LABEL_TABLE,
            "a.wav": _build_audio_files()[2][:300],
            "more/é/b.wav": bytes(9000),
        }.items():
            archive.writestr(
                zipfile.ZipInfo(name), data, rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
            )
    files = index_uploaded_files([("a.zip", mutate_bytes(file.getvalue(), rng))])
    for path in read_corpus(files).entries:
        files[path]()


@cache
def _encode_speech():
    from ser.analysis.encoding import encode_voices
    from ser.audio.decode import Recording
    from ser.models.pretrained import load_pretrained_bundle

    recording = Recording("a", (_load_speech(),))
    return recording, encode_voices(recording, load_pretrained_bundle())


@cache
def _train_model_file():
    from harness.stores import add_studio_corpus
    from ser.workflows.models import versions
    from ser.workflows.retraining.retrain import retrain

    add_studio_corpus(
        ("happy", "sad", "smug"),
        origin=lambda emotions: ["tts" if emotion == "smug" else "natural" for emotion in emotions],
    )
    retrain()
    return versions.download_version("v1")


def _fuzz_model(rng):
    """Load a mutated model file. Raw mutations seldom pass safetensors, so most cases mutate one array or the JSON."""
    from dataclasses import asdict
    from unittest.mock import patch

    import numpy as np
    import safetensors.numpy

    from ser.analysis import analyze_recording, to_dict
    from ser.analysis.comparison import compare_speakers, encode_speaker_sample
    from ser.models.model_file import ModelFile

    data = _train_model_file()
    arrays = safetensors.numpy.load(data)
    name = rng.choice(sorted(arrays))
    json_bytes = arrays["plain"].tobytes()
    strategy = rng.randrange(5)
    match strategy:
        case 0:
            data = mutate_bytes(data, rng)
        case 1:
            arrays["plain"] = np.frombuffer(mutate_bytes(json_bytes, rng), np.uint8)
        case 2:
            value = rng.choice(list(re.finditer(rb'(?<=": )[^,}]+', json_bytes)))
            arrays["plain"] = np.frombuffer(
                json_bytes[: value.start()] + rng.choice(_JSON_VALUES) + json_bytes[value.end() :], np.uint8
            )
        case 3:
            raw = mutate_bytes(arrays[name].tobytes(), rng).ljust(arrays[name].nbytes, b"\0")[
                : arrays[name].nbytes
            ]
            arrays[name] = np.frombuffer(raw, arrays[name].dtype).reshape(arrays[name].shape)
        case _:
            array = arrays[name]
            arrays[name] = rng.choice(
                [array[:0], array[:1], array.T, array[:, None], array * 0, array > 0, array.astype(np.int8)]
            ).copy()
    from ser.models.pretrained import load_pretrained_bundle

    pretrained = load_pretrained_bundle()
    model_file = ModelFile.from_bytes(safetensors.numpy.save(arrays) if strategy else data, pretrained)
    bundle = model_file.apply_to(pretrained, "damaged")
    recording, [encoded] = _encode_speech()
    with patch("ser.analysis.encoding.encode_windows", lambda *_, **__: encoded.encoded_windows):
        speaker = encode_speaker_sample(recording, bundle)
        results = [
            *map(to_dict, analyze_recording(recording, bundle)),
            asdict(compare_speakers(speaker, speaker, bundle)),
        ]
    json.dumps(results, allow_nan=False)


def _fuzz_backup(rng):
    from harness.stores import FIRST_SCHEMA_BACKUP
    from ser.workflows.recovery.backups import restore_backup

    with TemporaryDirectory() as directory:
        os.environ["EARMARK_HOME"] = directory
        data = bytearray(FIRST_SCHEMA_BACKUP.read_bytes())
        # Each SQLite page has a separate header, so one page is mutated.
        start = rng.randrange(0, len(data), 4096)
        page = slice(start, start + 4096)
        data[page] = mutate_bytes(data[page], rng).ljust(4096, b"\0")[:4096]
        file = Path(directory) / "backup"
        file.write_bytes(data)
        restore_backup(file)


READERS = {
    "audio": _fuzz_audio,
    "csv": _fuzz_csv,
    "zip": _fuzz_zip,
    "model": _fuzz_model,
    "backup": _fuzz_backup,
}


def fuzz_reader(reader, count):
    """Return counts of the outcomes "read" and "refused", and the end of stderr for each seed that crashed or hung."""
    outcomes = Counter()
    crashes = {}
    while (first_seed := outcomes.total() + len(crashes)) < count:
        command = [sys.executable, "-m", "harness.mutations", reader, str(first_seed), str(count)]
        # Arrow's default pool reserves a gigabyte that it never uses, and that would count against the cap.
        env = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
        process = subprocess.run(
            command, capture_output=True, text=True, cwd=Path(__file__).parents[1], env=env
        )
        outcomes.update(process.stdout.split())
        if process.returncode:
            crashes[outcomes.total() + len(crashes)] = (
                process.stderr[-600:] or f"exit status {process.returncode}"
            )
    return outcomes, crashes


def _main(reader, first_seed, end_seed):
    from ser.errors import EarmarkError, OutOfMemoryError
    from ser.runtime.parallel import limit_to_one_core
    from ser.workflows.models.loading import download_encoders

    download_encoders()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_MB * 2**20,) * 2)
    with TemporaryDirectory() as home, limit_to_one_core():
        os.environ |= {"EARMARK_HOME": home, "EARMARK_DATABASE_URL": ""}
        for seed in range(int(first_seed), int(end_seed)):
            faulthandler.dump_traceback_later(TIMEOUT_S, exit=True)
            try:
                READERS[reader](random.Random(seed))
                print("read", flush=True)
            # A small file must not exhaust memory, even if that is reported as an EarmarkError.
            except OutOfMemoryError:
                raise
            except EarmarkError:
                print("refused", flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
