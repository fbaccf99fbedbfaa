"""The Python API for known speakers, which are kept in the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from ser.analysis.comparison import ClipSummary, Match, SpeakerSample, SpeakerSelection, encode_speaker_sample
from ser.analysis.wording import explain_unsure_ranking
from ser.audio.audio_input import AudioInput, decode_audio_input
from ser.errors import EarmarkError
from ser.runtime.blas import limit_blas_threads
from ser.runtime.settings import read_settings
from ser.workflows.analysis import enrolment
from ser.workflows.analysis.enrolment import Enrolment
from ser.workflows.models.loading import load_active_bundle


@dataclass(frozen=True)
class Identification:
    """`name` is None unless `verdict` is "match". `matches` are the ten likeliest speakers, in descending order.

    `clip` has the questioned clip's own verdicts, since a good voice clone matches the person that it imitates.
    `reason` explains an "unsure" verdict, and is empty otherwise.
    """

    verdict: Literal["match", "none", "unsure"]
    name: str | None
    matches: tuple[Match, ...]
    unenrolled_probability: float
    clip: ClipSummary
    reason: str


@limit_blas_threads()
def enroll_speaker(
    name: str,
    sources: AudioInput | Sequence[AudioInput],
    *,
    rate: float | None = None,
    who: SpeakerSelection = None,
) -> Enrolment:
    """Store a speaker's embedding, and none of the audio. Enrolling a name again adds to its embedding.

    Args:
        name: The speaker's name, of up to 100 characters.
        sources: A path, a file's bytes or a NumPy array of samples; or a list of those.
        rate: The sample rate in Hz of arrays.
        who: In recordings with several speakers, the `speaker` number from `analyze`, or "all" to treat them as
            one person. Default: the speaker who does nearly all the talking.

    Returns:
        A frozen `Enrolment`, with the speaker's total `clip_count` and `speech_s`.

    Raises:
        EarmarkError: `name` is invalid, or a recording cannot be used. Nothing is then stored.

    Example:
        >>> import ser
        >>> ser.enroll_speaker("Ann", ["reading.wav", "neutral.wav"]).clip_count
        2
    """
    name = enrolment.validate_name(name)
    source_list = cast("Sequence[AudioInput]", sources if isinstance(sources, list | tuple) else [sources])
    return enrolment.enrol_speaker(name, [_encode_source(source, rate, who) for source in source_list])


@limit_blas_threads()
def identify_speaker(
    source: AudioInput, *, rate: float | None = None, who: SpeakerSelection = None
) -> Identification:
    """Rank the known speakers against a recording, after undoing any pitch shift. Nothing is stored.

    Args:
        source: A path, a file's bytes or an array of samples.
        rate: The sample rate in Hz of an array.
        who: As in `enroll_speaker`.

    Returns:
        A frozen `Identification`, whose `verdict` is "match", "none" or "unsure".

    Raises:
        EarmarkError: Nobody is enrolled, or the recording cannot be used.

    Example:
        >>> import ser
        >>> _ = ser.enroll_speaker("Ann", "neutral.wav")
        >>> ser.identify_speaker("reading.wav").name
        'Ann'
    """
    if not read_settings().has_store:
        raise EarmarkError(enrolment.NOBODY_ENROLLED_MESSAGE)
    sample = _encode_source(source, rate, who)
    ranking = enrolment.identify_speaker(sample)
    name = ranking.matches[0].name if ranking.verdict == "match" else None
    reason = explain_unsure_ranking(ranking, sample.summary, load_active_bundle().thresholds)
    return Identification(
        ranking.verdict, name, ranking.matches, ranking.unenrolled_probability, sample.summary, reason
    )


def list_speakers() -> list[Enrolment]:
    """Return the known speakers, ordered by name. Without a store, the list is empty and no store is created.

    Example:
        >>> import ser
        >>> ser.list_speakers()
        []
    """
    return enrolment.list_enrolments() if read_settings().has_store else []


def remove_speaker(name: str) -> None:
    """Erase a known speaker's name and embedding.

    Args:
        name: The name under which the speaker was enrolled.

    Raises:
        EarmarkError: Nobody is enrolled under `name`.

    Example:
        >>> import ser
        >>> _ = ser.enroll_speaker("Ann", "reading.wav")
        >>> ser.remove_speaker("Ann")
        >>> ser.list_speakers()
        []
    """
    name = " ".join(name.split())
    if all(speaker.name != name for speaker in list_speakers()):
        raise EarmarkError(f"Nobody is enrolled as {name!r}. `earmark speakers list` shows the names.")
    enrolment.delete_speaker(name)


def _encode_source(source: AudioInput, rate: float | None, who: SpeakerSelection) -> SpeakerSample:
    return encode_speaker_sample(decode_audio_input(source, rate), load_active_bundle(), selection=who)
