"""The common form of annotation files."""

from dataclasses import dataclass, field

from ser.audio.spans import Span

# In the files that Earmark writes, this tier numbers the spans, so that a span without labels is not lost.
SPAN_TIER = "span"


@dataclass(frozen=True)
class Interval(Span):
    """An annotation. It is a point if its duration is zero."""

    text: str = ""


@dataclass
class Tier:
    """A named sequence of annotations.

    Tiers with the same `speaker`, `track` and `channel` describe the same spans. An empty `speaker`, `track` 0
    and `channel` -1 mean that the file does not state one. A tier that annotates another one has the name of
    its independent ancestor in `root_name`.
    """

    name: str
    intervals: list[Interval] = field(default_factory=list)
    speaker: str = ""
    track: int = 0
    channel: int = -1
    root_name: str = ""


@dataclass
class AnnotatedRecording:
    """The tiers of one recording.

    `media_offsets_s` holds the file's references to the recording, best first. Each maps to the time in that
    media file at which the tiers' time is zero. With `has_exact_speakers`, a name such as "speaker_1" is not
    local to the recording.
    """

    tiers: list[Tier]
    media_offsets_s: dict[str, float] = field(default_factory=dict)
    has_exact_speakers: bool = False
