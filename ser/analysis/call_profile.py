"""What is needed to match a call with others and to save it, without holding its waveform."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ser.analysis.comparison import SpeakerSample, to_speaker_sample
from ser.analysis.encoded_recording import EncodedRecording
from ser.analysis.results import Analysis
from ser.analysis.transcription import attach_transcripts
from ser.audio.decode import Recording
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.features.fingerprint import Fingerprint, compute_fingerprint
from ser.text.search_terms import hash_shingles, split_terms
from ser.text.transcript import Word

type MatchKind = Literal["recording", "script", "voice"]
MATCH_KINDS: tuple[MatchKind, ...] = ("recording", "script", "voice")


@dataclass(frozen=True)
class GroupMembership:
    """Puts a call's `speaker` in a group of its batch. The groups of each kind are numbered from 1, largest first."""

    speaker: int
    kind: MatchKind
    number: int


@dataclass(frozen=True)
class CallResult:
    """The result of one recording, as the user saw it.

    Saved cases store this as JSON. So a new field, here or in `Analysis`, needs a default.

    Attributes:
        custom_names: One for each analysis, which is empty unless the user named that speaker.
        corrections: The descriptions of the user's speaker edits.
        words: None until the recording is transcribed.
        groups: Set by `group_calls`.
    """

    analyses: tuple[Analysis, ...]
    custom_names: tuple[str, ...]
    corrections: tuple[str, ...] = ()
    words: tuple[Word, ...] | None = None
    groups: tuple[GroupMembership, ...] = ()

    @property
    def file(self) -> str:
        return self.analyses[0].file

    def list_timed_terms(self) -> list[tuple[str, Word]]:
        """Return each search term with its word, one channel after another."""
        words = sorted(self.words or (), key=lambda word: (word.channel, word.start_s))
        return [(term, word) for word in words for term in split_terms(word.text)]

    def hash_shingles(self) -> list[int]:
        """Return the shingle that starts at each of `list_timed_terms`, except the last two."""
        return hash_shingles([term for term, _ in self.list_timed_terms()])


@dataclass(frozen=True)
class _VoiceLocation:
    """A `SpeechWindow` in which the waveform is an index into the recording's channels."""

    channel: int
    waveform_index: int
    spans: tuple[Span, ...]


@dataclass(frozen=True, eq=False)
class CallProfile:
    """`speakers` has one sample for each of the result's analyses."""

    result: CallResult
    speakers: tuple[SpeakerSample, ...]
    fingerprint: Fingerprint
    voice_locations: tuple[_VoiceLocation, ...]

    def extract_voices(self, recording: Recording) -> list[SpeechWindow]:
        """Return each speaker's speech in `recording`, which is the same file decoded again."""
        return [
            SpeechWindow(location.channel, recording.channels[location.waveform_index], location.spans)
            for location in self.voice_locations
        ]

    def with_words(self, words: Iterable[Word]) -> CallProfile:
        all_words = tuple(words)
        analyses = tuple(attach_transcripts(self.result.analyses, all_words))
        return replace(self, result=replace(self.result, analyses=analyses, words=all_words))


def build_call_profile(
    encoded: EncodedRecording, analyses: Sequence[Analysis], corrections: Sequence[str] = ()
) -> CallProfile:
    """Return the profile of a call that is not transcribed yet. `analyses` are those of `encoded`."""
    recording = encoded.recording
    index_by_id = {id(waveform): index for index, waveform in enumerate(recording.channels)}
    windows = [voice.voice for voice in encoded.voices]
    return CallProfile(
        CallResult(tuple(analyses), encoded.custom_names, tuple(corrections)),
        tuple(to_speaker_sample(recording.name, voice) for voice in encoded.voices),
        compute_fingerprint(recording.channels),
        tuple(
            _VoiceLocation(window.channel, index_by_id[id(window.waveform)], window.spans)
            for window in windows
        ),
    )
