"""The word error rate on real robocalls, and the speed beside transformers' pipeline with the same model."""

import csv
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cues
from benchmarks.report import Figure
from benchmarks.transcribed_files import transcribe_files
from ser.analysis import Analysis
from ser.analysis.encoding import encode_voices
from ser.analysis.subtitles import list_dialogue
from ser.audio.decode import decode
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.parallel import limit_to_one_core
from ser.runtime.settings import Settings
from ser.text.whisper_files import CHECKPOINT_FILE_NAMES, HUB_MODELS
from ser.workflows.analysis.transcription import resolve_transcriber

# The transcriber's settings were chosen on every fourth call.
_TUNING_STEP = 4
_SPEED_STEP = 8
_PEER_FILE_NAMES = (*CHECKPOINT_FILE_NAMES, "preprocessor_config.json", "tokenizer_config.json")


def read_test_calls(shared: Path) -> list[dict[str, str]]:
    with (shared / "robocalls" / "calls.csv").open(encoding="utf-8") as file:
        return [row for index, row in enumerate(csv.DictReader(file)) if index % _TUNING_STEP]


def join_dialogue(analyses: Sequence[Analysis]) -> str:
    return " ".join(segment.text for _, segment in list_dialogue(analyses))


def _count_word_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Return the Levenshtein distance between two lists of words."""
    distances = list(range(len(hypothesis) + 1))
    for reference_index, reference_word in enumerate(reference, 1):
        previous = distances
        distances = [reference_index]
        for index, word in enumerate(hypothesis):
            distances.append(
                min(previous[index] + (word != reference_word), previous[index + 1] + 1, distances[-1] + 1)
            )
    return distances[-1]


def compute_word_error_rate(pairs: Sequence[tuple[str, str]], normalize: Callable[[str], str]) -> float:
    """Return the errors in all (reference, hypothesis) `pairs` as a percentage of the references' words."""
    words = [(normalize(reference).split(), normalize(hypothesis).split()) for reference, hypothesis in pairs]
    return (
        100 * sum(_count_word_errors(*pair) for pair in words) / sum(len(reference) for reference, _ in words)
    )


def measure_accuracy(
    calls: Sequence[dict[str, str]], results: Sequence[Sequence[Analysis]]
) -> Iterator[Figure]:
    from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

    english = [
        (call, analyses) for call, analyses in zip(calls, results, strict=True) if call["language"] == "en"
    ]
    pairs = [(call["transcript"], join_dialogue(analyses)) for call, analyses in english]
    yield Figure(
        f"word error rate, {len(pairs)} English robocalls",
        compute_word_error_rate(pairs, EnglishTextNormalizer({})),
        "%",
        floor=12,
        target=6,
        lower_is_better=True,
    )
    yield Figure(
        "the same, ignoring only case and punctuation",
        compute_word_error_rate(pairs, BasicTextNormalizer()),
        "%",
    )
    match_count = sum(
        call["language"] in {analysis.language for analysis in analyses}
        for call, analyses in zip(calls, results, strict=True)
    )
    yield Figure(
        f"a speaker has the call's language, {len(calls)} robocalls", 100 * match_count / len(calls), "%"
    )


def _measure_cpu_seconds(function: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def measure_speed(paths: Sequence[Path], peer_directory: Path) -> Iterator[Figure]:
    """Time both on one core, in turns, with their models loaded. Both detect the language and decode greedily."""
    import torch
    from transformers import pipeline

    torch.set_num_threads(1)
    peer = pipeline("automatic-speech-recognition", str(peer_directory), device="cpu")
    transcriber = resolve_transcriber(Settings.transcriber)
    earmark_s = peer_s = audio_s = 0.0
    with limit_to_one_core():
        transcriber.load()
        for path in paths:
            recording = decode(path)
            voices = [encoded.voice for encoded in encode_voices(recording, load_pretrained_bundle())]
            audio_s += recording.duration_s
            earmark_s += _measure_cpu_seconds(transcriber.transcribe, voices)
            peer_s += _measure_cpu_seconds(
                peer, recording.channels[0], return_timestamps=True, generate_kwargs={"num_beams": 1}
            )
    yield Figure("CPU time for each second of a call", earmark_s / audio_s, "s", peer=peer_s / audio_s)
    yield Figure(
        f"speed over transformers' pipeline, {len(paths)} robocalls",
        peer_s / earmark_s,
        "×",
        floor=2,
        target=5,
    )


def run(shared: Path) -> Iterator[Figure]:
    calls = read_test_calls(shared)
    paths = [shared / "robocalls" / call["file"] for call in calls]
    yield from measure_accuracy(calls, transcribe_files(paths))
    yield from cues.run(shared)
    with TemporaryDirectory() as peer_directory:
        HUB_MODELS[Settings.transcriber].download_files(_PEER_FILE_NAMES, Path(peer_directory))
        yield from measure_speed(paths[::_SPEED_STEP], Path(peer_directory))
