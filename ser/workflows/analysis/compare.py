"""Comparing two recordings with the active model version. Nothing is stored."""

from collections.abc import Iterator, Sequence

from ser.analysis.comparison import (
    Comparison,
    SpeakerSelection,
    compare_speakers,
    encode_selected_voice,
    to_speaker_sample,
)
from ser.analysis.encoding import EncodedVoice
from ser.audio.audio_input import AudioInput, decode_audio_input
from ser.audio.decode import Recording
from ser.errors import AudioError
from ser.models.bundle import ModelBundle
from ser.runtime.blas import limit_blas_threads
from ser.runtime.progress import ProgressCallback
from ser.workflows.models.loading import load_active_bundle


class ComparisonError(AudioError):
    """One or both recordings cannot be compared. `failures` maps each one's index, 0 or 1, to its error."""

    def __init__(self, failures: dict[int, AudioError]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        return "\n".join(map(str, self.failures.values()))


def parse_speaker_selection(text: str | None) -> SpeakerSelection:
    if text is None:
        return None
    if text.isdecimal():
        return int(text)
    if text.lower() != "all":
        raise AudioError(f"{text!r} names no speaker. Give a number from 0, or all.")
    return "all"


@limit_blas_threads()
def compare(
    first: AudioInput,
    second: AudioInput,
    *,
    rate: float | None = None,
    names: tuple[str | None, str | None] = (None, None),
    who: tuple[SpeakerSelection, SpeakerSelection] = (None, None),
    progress: ProgressCallback | None = None,
) -> Comparison:
    """Decide whether two recordings are of the same speaker, after undoing any pitch shift.

    Args:
        first: A path, a file's bytes or an array of samples.
        second: The other recording, in any of those forms.
        rate: The sample rate in Hz of arrays.
        names: Each recording's name in the result and in error messages. Default: the paths.
        who: For each recording with several speakers, the `speaker` number from `analyze`, or "all" to treat them
            as one person. Default: the speaker who does nearly all the talking.
        progress: Called with the fraction done, from 0 to 1 for each recording in turn.

    Returns:
        A frozen `Comparison`, whose `verdict` is "same", "different" or "unsure".

    Raises:
        EarmarkError: A recording cannot be decoded, has no speech, or has several speakers and no `who`.

    Example:
        >>> import ser
        >>> ser.compare("reading.wav", "neutral.wav").verdict
        'same'
    """
    bundle = load_active_bundle()
    voices = iter_pair_voices((first, second), bundle, rate=rate, names=names, who=who, progress=progress)
    first_sample, second_sample = (to_speaker_sample(recording.name, voice) for recording, voice in voices)
    return compare_speakers(first_sample, second_sample, bundle)


def iter_pair_voices(
    sources: Sequence[AudioInput],
    bundle: ModelBundle,
    *,
    rate: float | None = None,
    names: Sequence[str | None] = (None, None),
    who: Sequence[SpeakerSelection],
    progress: ProgressCallback | None = None,
) -> Iterator[tuple[Recording, EncodedVoice]]:
    """Yield each recording with its selected voice, and then raise `ComparisonError` if any failed."""
    failures = {}
    for index, source in enumerate(sources):
        try:
            recording = decode_audio_input(source, rate, name=names[index])
            yield recording, encode_selected_voice(recording, bundle, progress, who[index])
        except AudioError as error:
            failures[index] = error
    if failures:
        raise ComparisonError(failures)
