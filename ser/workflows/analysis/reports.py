"""Writes reports into a directory. No existing file is overwritten."""

import ntpath
import re
from itertools import count
from pathlib import Path

from ser.analysis import Analysis, report, wording
from ser.analysis.comparison import Comparison, SpeakerSelection, compare_speakers, to_speaker_sample
from ser.analysis.report.batch_summary import BatchEntry
from ser.analysis.report.source import build_report_source
from ser.audio.channels import find_voices
from ser.audio.decode import decode, read_file
from ser.audio.encode import mix_channels, to_playable
from ser.errors import AudioError, EarmarkError
from ser.models.bundle import ModelBundle
from ser.runtime.blas import limit_blas_threads
from ser.workflows.analysis.compare import iter_pair_voices

# A character takes up to 4 bytes, and a file name has at most 255.
_MAX_STEM_LENGTH = 60


class ReportDirectory:
    """A directory, created at once so that an unusable path fails before any analysis."""

    def __init__(self, path: Path, bundle: ModelBundle) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EarmarkError(f"The report directory {path} cannot be created: {error.strerror}.") from error
        self._path = path
        self._bundle = bundle
        self._entries: list[BatchEntry] = []

    def add_result(self, file: Path, result: list[Analysis] | AudioError) -> None:
        """Write the report on `file`, unless `result` is an error, and list it in the batch report."""
        if isinstance(result, AudioError):
            self._entries.append(BatchEntry(str(file), error=str(result)))
            return
        original = read_file(file)
        recording = decode(original, name=str(file))
        # `Analysis.channel` is the first of the channels that carry one signal, and may be far the quietest.
        playable = to_playable(mix_channels(find_voices(recording)))
        source = build_report_source(recording, original, playable)
        names = wording.get_speaker_names(result)
        path = self._write_new_file(
            file.name, report.render_recording_html(result, names, source, self._bundle)
        )
        self._entries.append(BatchEntry(str(file), result, names, report_name=path.name))

    def finish_batch(self) -> Path | None:
        """Return the report to open first: the batch report, which is written now, or a single file's own."""
        if len(self._entries) == 1:
            report_name = self._entries[0].report_name
            return self._path / report_name if report_name else None
        return self._write_new_file("index", report.render_batch_html(self._entries))

    def compare_files(
        self, files: tuple[Path, Path], who: tuple[SpeakerSelection, SpeakerSelection]
    ) -> tuple[Comparison, Path]:
        """Compare `files` as `compare` does, and return the result and the path of its report."""
        with limit_blas_threads():
            voices = list(iter_pair_voices(files, self._bundle, who=who))
            first, second = (to_speaker_sample(recording.name, voice) for recording, voice in voices)
            comparison = compare_speakers(first, second, self._bundle)
        sources = [
            build_report_source(recording, read_file(file), to_playable(encoded.voice.extract_speech()))
            for file, (recording, encoded) in zip(files, voices, strict=True)
        ]
        html = report.render_comparison_html(comparison, sources, self._bundle)
        return comparison, self._write_new_file(f"{files[0].stem}-and-{files[1].stem}", html)

    def _write_new_file(self, name: str, html: str) -> Path:
        """Write `html` under a safe form of `name`, with a numeric suffix if that file exists."""
        stem = re.sub(r"[^\w.-]+", "_", name).lstrip(".-")[:_MAX_STEM_LENGTH]
        if not stem or ntpath.isreserved(f"{stem}.html"):
            stem = f"_{stem}"
        for number in count(1):
            path = self._path / (f"{stem}.html" if number == 1 else f"{stem}-{number}.html")
            try:
                with path.open("xb") as output:
                    # A file name that is not valid UTF-8 has surrogates.
                    output.write(html.encode(errors="backslashreplace"))
            except FileExistsError:
                continue
            break
        return path
