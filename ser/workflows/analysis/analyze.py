"""Analysis with the active model version."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ser import examples
from ser.analysis import Analysis, analyze_recording, to_row
from ser.analysis.baseline import make_baseline
from ser.array_types import Embedding
from ser.audio.audio_input import AudioInput, decode_audio_input
from ser.audio.batch import process_files
from ser.audio.decode import DEFAULT_LIMITS, SAMPLE_RATE, DecodeLimits, decode
from ser.errors import AudioError
from ser.models.clip_embedding import compute_clip_embedding
from ser.models.pretrained import load_pretrained_bundle
from ser.runtime.blas import limit_blas_threads
from ser.runtime.parallel import limit_to_one_core
from ser.runtime.progress import Progress, ProgressCallback
from ser.text.transcriber import Transcriber
from ser.workflows.analysis.transcription import TranscriberSource, resolve_transcriber
from ser.workflows.models.loading import ModelSource, resolve_model

if TYPE_CHECKING:
    import pandas as pd


@limit_blas_threads()
def analyze(
    source: AudioInput,
    *,
    rate: float | None = None,
    model: ModelSource | None = None,
    name: str | None = None,
    baseline: Embedding | None = None,
    limits: DecodeLimits = DEFAULT_LIMITS,
    speakers: int | None = None,
    transcribe: bool = False,
    transcriber: TranscriberSource | None = None,
    progress: ProgressCallback | None = None,
) -> list[Analysis]:
    """Classify the emotion, origin and disguise of each voice in a recording.

    Args:
        source: A file's path, a file's bytes, or an array of samples with channels on the shorter axis.
        rate: The sample rate in Hz of an array. Files carry their own.
        model: A result of `train`, or the path of a model file. Default: the store's active version.
        name: The `file` of the results, and the name in error messages. Default: the path.
        baseline: A result of `baseline`. The emotion of the voice that matches it is read relative to it.
        limits: The largest file size and duration to accept.
        speakers: The number of speakers, from 1 to 8. Default: estimated.
        transcribe: Whether to add each voice's `language`, `transcript` and `cues`.
        transcriber: A size of Whisper, such as "medium", or a model directory. It implies `transcribe`.
            Default: `EARMARK_TRANSCRIBER`, or "small".
        progress: Called with the fraction of the work that is done, from 0 to 1.

    Returns:
        One frozen `Analysis` for each voice, ordered by channel and then by first word.

    Raises:
        EarmarkError: The input cannot be decoded, exceeds `limits` or has no speech, or a model cannot be fetched.

    Example:
        >>> import ser
        >>> [voice] = ser.analyze("reading.wav")
        >>> voice.emotion.label, voice.spoof.verdict, voice.disguise.verdict
        ('neutral', 'natural', 'none')
    """
    recording = decode_audio_input(source, rate, name=name, limits=limits)
    return analyze_recording(
        recording,
        resolve_model(model),
        baseline=baseline,
        speakers=speakers,
        progress=progress,
        transcriber=resolve_transcriber(transcriber) if transcribe or transcriber else None,
    )


def analyze_files(
    files: Sequence[Path],
    *,
    baseline: Embedding | None = None,
    model: ModelSource | None = None,
    scheduler: str | None = None,
    speakers: int | None = None,
    transcriber: Transcriber | None = None,
    progress: ProgressCallback | None = None,
) -> Iterator[list[Analysis] | AudioError]:
    """Yield each file's analyses or its error, in order. One model version analyses all the files.

    The work runs on every core, or on the Dask cluster at `scheduler`. `progress` receives the fraction of the
    files that is done.
    """
    file_progress = progress if len(files) == 1 and not scheduler else None
    analyze_one = partial(
        analyze_recording,
        bundle=resolve_model(model),
        baseline=baseline,
        speakers=speakers,
        transcriber=transcriber,
        progress=file_progress,
    )
    for completed_count, result in enumerate(process_files(analyze_one, files, scheduler=scheduler), 1):
        if progress:
            progress(Progress(completed_count, len(files)))
        yield result


@limit_blas_threads()
def baseline(source: AudioInput, *, rate: float | None = None) -> Embedding:
    """Compute the embedding of a speaker's neutral voice, for the `baseline` parameter of `analyze`.

    Args:
        source: At least 4 seconds of one speaker's neutral speech: a path, a file's bytes or an array of samples.
        rate: The sample rate in Hz of an array.

    Raises:
        EarmarkError: The input cannot be decoded, has several voices or has too little speech.

    Example:
        >>> import ser
        >>> [voice] = ser.analyze("reading.wav", baseline=ser.baseline("neutral.wav"))
        >>> voice.emotion.baseline
        True
    """
    return make_baseline(decode_audio_input(source, rate), load_pretrained_bundle())


@limit_blas_threads()
def embed(source: AudioInput, *, rate: float | None = None) -> Embedding:
    """Compute the embedding that the heads read, averaged over a clip with one voice.

    Args:
        source: A path, a file's bytes or an array of samples.
        rate: The sample rate in Hz of an array.

    Returns:
        A one-dimensional float32 array. It can be compared only with embeddings of the same version.

    Raises:
        EarmarkError: The input cannot be decoded, has no speech or has voices on several channels.

    Example:
        >>> import ser
        >>> from scipy.io import wavfile
        >>> rate, samples = wavfile.read("reading.wav")
        >>> ser.embed(samples, rate=rate).ndim
        1
    """
    return compute_clip_embedding(decode_audio_input(source, rate), load_pretrained_bundle())


def to_frame(results: Analysis | Iterable[Analysis | Iterable[Analysis]]) -> pd.DataFrame:
    """Convert analyses to a DataFrame with one row for each voice and the columns of `earmark analyze`'s CSV.

    Args:
        results: One analysis, the result of one call of `analyze`, or the results of several.

    Example:
        >>> import ser
        >>> table = ser.to_frame(ser.analyze(path) for path in ["reading.wav", "synthetic.wav"])
        >>> table["spoof"].tolist()
        ['natural', 'synthetic']
    """
    import pandas as pd

    rows = []
    for result in [results] if isinstance(results, Analysis) else results:
        analyses = [result] if isinstance(result, Analysis) else result
        rows += [to_row(analysis) for analysis in analyses]
    return pd.DataFrame(rows)


def preload_models() -> None:
    """Run one analysis, so that a server's first visitor does not wait for the models to load."""
    bundle = load_pretrained_bundle()
    recording = decode(examples.get_example_path(examples.NATURAL))
    analyze_recording(recording, bundle)
    # A busy server gives each job one core, which requires a separate inference session of each encoder.
    with limit_to_one_core():
        for encoder in bundle.encoders:
            encoder.encode(recording.channels[0][: SAMPLE_RATE // 4])
