"""Analyses with the default model's transcripts, cached for the word error rate and the cues to share."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ser.analysis import Analysis, analyze_recording
from ser.audio.decode import decode
from ser.errors import NoSpeechError
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.parallel import parallel_map
from ser.runtime.settings import Settings
from ser.workflows.analysis.transcription import resolve_transcriber
from training.cache import cached


def transcribe_files(paths: Iterable[Path]) -> list[list[Analysis]]:
    """Return each file's analyses, which are empty for a file without speech."""
    model_version = load_pretrained_bundle().identity
    return list(parallel_map(partial(_transcribe_file, model_version=model_version), paths))


@cached
def _transcribe_file(path: Path, *, model_version: str) -> list[Analysis]:
    """`model_version` is part of the cache key, since the heads decide what is speech and who speaks."""
    try:
        return analyze_recording(
            decode(path), load_pretrained_bundle(), transcriber=resolve_transcriber(Settings.transcriber)
        )
    except NoSpeechError:
        return []
