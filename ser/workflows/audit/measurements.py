"""What an audit needs to know of each clip's audio."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ser.array_types import Embedding
from ser.audio.channels import find_voices
from ser.audio.decode import Recording
from ser.audio.spans import sum_durations_s
from ser.audio.speech import compute_speech_probability, find_speech_spans
from ser.audio.speech_windows import MIN_SPEECH_S
from ser.errors import AudioError, NoSpeechError
from ser.features.duplicates import DuplicateGroup
from ser.models.bundle import ModelBundle
from ser.models.clip_embedding import compute_clip_embedding
from ser.workflows.evaluation.analyzed_corpus import LabelledClip


@dataclass(frozen=True)
class MissingSpeech:
    """Why a clip has no embedding. `speech_s` is None if it has several voices, which is no fault."""

    speech_s: float | None


@dataclass(frozen=True)
class EncodedClips:
    """The results of `encode_clip` by clip index, and a message for each clip that cannot be decoded."""

    embeddings: dict[int, Embedding] = field(default_factory=dict)
    missing_speech: dict[int, MissingSpeech] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)

    def add_result(self, index: int, result: Embedding | MissingSpeech | AudioError) -> None:
        if isinstance(result, AudioError):
            self.skipped.append(str(result))
        elif isinstance(result, MissingSpeech):
            self.missing_speech[index] = result
        else:
            self.embeddings[index] = result


@dataclass(frozen=True)
class MeasuredCorpus:
    """A corpus's clips and measurements. Every index is a position in `clips`.

    Attributes:
        encoded_indices: The clips that have an embedding.
        read_embeddings: Returns the embeddings of some of those, in the order of its argument.
        missing_speech: The other clips that can be decoded.
        skipped: A message for each file or row that cannot be read.
    """

    name: str
    clips: Sequence[LabelledClip]
    encoded_indices: Sequence[int]
    read_embeddings: Callable[[Sequence[int]], Embedding]
    missing_speech: dict[int, MissingSpeech]
    duplicates: Sequence[DuplicateGroup]
    skipped: Sequence[str]


def encode_clip(
    recording: Recording, bundle: ModelBundle, groups: Collection[str]
) -> Embedding | MissingSpeech:
    """Return the clip's embedding as float16, with the columns of the encoders behind `groups`."""
    with suppress(NoSpeechError):
        return compute_clip_embedding(recording, bundle, groups).astype("f2")
    with suppress(NoSpeechError):
        # If there is one voice, the speech head has taken it for music, an animal or the like.
        return MissingSpeech(None if len(find_voices(recording)) > 1 else 0.0)
    durations_s = (
        sum_durations_s(find_speech_spans(compute_speech_probability(waveform)))
        for waveform in recording.channels
    )
    return MissingSpeech(min(max(durations_s), MIN_SPEECH_S))
