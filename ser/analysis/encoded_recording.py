"""A recording with its encoded voices, which pages play and plot, and whose speaker labels a user can correct."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ser.analysis import Analysis
from ser.analysis.encoding import (
    EncodedVoice,
    build_encoded_voice,
    encode_voices,
    group_by_channel,
    reverse_pitch_shift,
    separate_speakers,
)
from ser.analysis.pipeline import build_analyses
from ser.analysis.windows import EncodedWindow
from ser.array_types import Embedding, Float32Array
from ser.audio.decode import DecodeLimits, Recording, decode
from ser.audio.spans import Span
from ser.errors import AudioError, EarmarkError, PastLimitError
from ser.models.bundle import ModelBundle
from ser.models.embedding import embed_windows
from ser.models.scorers import sigmoid
from ser.runtime.parallel import parallel_map
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress

_CURVE_WINDOW_S = 1.5
_MAX_PARALLEL_DURATION_S = 15


@dataclass(frozen=True, eq=False)
class EncodedRecording:
    """`custom_names` has one string for each voice, which is empty unless the user named that voice."""

    recording: Recording
    voices: list[EncodedVoice]
    bundle: ModelBundle
    custom_names: tuple[str, ...]

    def build_analyses(self, baseline: Embedding | None = None) -> list[Analysis]:
        return build_analyses(self.recording, self.voices, self.bundle, baseline)

    def with_speaker_count(
        self, speakers: int, progress: ProgressCallback = ignore_progress
    ) -> EncodedRecording:
        voices = separate_speakers(group_by_channel(self.voices), self.bundle, progress, speakers)
        return replace(self, voices=voices, custom_names=("",) * len(voices))

    def rename_speakers(self, *names: str) -> EncodedRecording:
        return replace(self, custom_names=tuple(" ".join(name.split()) for name in names))

    def merge_speakers(self, first: int, second: int) -> EncodedRecording:
        """Return a copy in which all windows of speaker `second` belong to speaker `first`."""
        names = list(self.custom_names)
        names[first] = names[first] or names[second]
        windows = self.voices[first].encoded_windows + self.voices[second].encoded_windows
        return self.rename_speakers(*names)._reassign_windows({first: windows, second: []})

    def swap_speakers(self, first: int, second: int, within: Span) -> EncodedRecording:
        """Return a copy in which the two speakers exchange the windows that lie mostly in `within`."""
        windows: dict[int, list[EncodedWindow]] = {first: [], second: []}
        for source, target in ((first, second), (second, first)):
            for window in self.voices[source].encoded_windows:
                overlap_s = sum(within.compute_overlap_s(span) for span in window.voice.spans)
                is_inside = overlap_s > window.voice.speech_s / 2
                windows[target if is_inside else source].append(window)
        return self._reassign_windows(windows)

    def _reassign_windows(self, windows: dict[int, list[EncodedWindow]]) -> EncodedRecording:
        if len({self.voices[speaker].voice.channel for speaker in windows}) > 1:
            raise EarmarkError(
                "These two are on different channels, so neither can have said the other's words."
            )
        voices = dict(enumerate(self.voices))
        for speaker, speaker_windows in windows.items():
            if speaker_windows:
                speaker_windows = sorted(speaker_windows, key=lambda window: window.voice.start_s)
                voice = build_encoded_voice(
                    speaker_windows, self.bundle, other_sounds=voices[speaker].other_sounds
                )
                voices[speaker] = reverse_pitch_shift(voice, self.bundle, ignore_progress)
            else:
                del voices[speaker]
        return replace(
            self,
            voices=list(voices.values()),
            custom_names=tuple(self.custom_names[index] for index in voices),
        )

    def compute_spoof_curve(self, encoded: EncodedVoice) -> tuple[Float32Array, Float32Array]:
        """Return times in seconds and synthesis scores. A single window is re-encoded in overlapping parts."""
        windows = encoded.windows
        log_odds = encoded.detector_scores.synthetic
        voice = encoded.voice
        if len(windows) == 1 and voice.speech_s > _CURVE_WINDOW_S:
            starts_s = np.linspace(
                0, voice.speech_s - _CURVE_WINDOW_S, int(2 * voice.speech_s / _CURVE_WINDOW_S)
            )
            windows = [voice.slice_speech(start_s, start_s + _CURVE_WINDOW_S) for start_s in starts_s]
            embeddings = np.array(list(embed_windows(windows, self.bundle)))
            log_odds = self.bundle.heads.detector(embeddings).synthetic
        times_s = np.array([(window.start_s + window.end_s) / 2 for window in windows], np.float32)
        return times_s, sigmoid(log_odds)


def encode_recording(
    recording: Recording,
    bundle: ModelBundle,
    progress: ProgressCallback | None = None,
    *,
    speakers: int | None = None,
) -> EncodedRecording:
    voices = encode_voices(recording, bundle, progress, speakers=speakers)
    return EncodedRecording(recording, voices, bundle, ("",) * len(voices))


def encode_files(
    files: Sequence[tuple[str, bytes]], bundle: ModelBundle, limits: DecodeLimits, progress: ProgressCallback
) -> Iterator[EncodedRecording | AudioError]:
    """Yield a result for each (name, data) pair, in order.

    Short files are encoded in parallel. A long file is encoded in the calling thread, and reports its progress.
    """

    def try_encode(
        file: tuple[str, bytes], limits: DecodeLimits, progress: ProgressCallback | None = None
    ) -> EncodedRecording | AudioError:
        try:
            return encode_recording(decode(file[1], name=file[0], limits=limits), bundle, progress)
        except AudioError as error:
            # Its traceback would keep the recording in memory.
            return type(error)(*error.args)

    def report_progress(index: int, fraction: float) -> None:
        progress(Progress(index + fraction, len(files)))

    parallel_limits = replace(limits, max_duration_s=_MAX_PARALLEL_DURATION_S)
    for index, result in enumerate(parallel_map(partial(try_encode, limits=parallel_limits), files)):
        report_progress(index, 0)
        if isinstance(result, PastLimitError):
            yield try_encode(files[index], limits, partial(report_progress, index))
        else:
            yield result
