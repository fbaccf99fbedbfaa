"""The labelled clips of a directory or a zip file, read without a store."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ser.corpora.corpus_scan import LabelMapping
from ser.corpora.labelled_files import iter_labelled_clips, read_corpus
from ser.corpora.sources import CorpusError, open_corpus_files
from ser.errors import AudioError
from ser.workflows.evaluation.analyzed_corpus import LabelledClip, casefold_columns


@dataclass(frozen=True)
class LabelledFiles:
    """An open corpus. `failures` has a message for each row or file whose labels cannot be read."""

    name: str
    readers: Mapping[LabelledClip, Callable[[], bytes]]
    failures: Sequence[str]
    notes: Sequence[str]

    @property
    def clips(self) -> list[LabelledClip]:
        return list(self.readers)

    def iter_sources(self, clips: Sequence[LabelledClip]) -> Iterator[tuple[str, bytes] | AudioError]:
        """Yield the name and the file of each of `clips`, or an error, and set its `sha256`."""
        for clip in clips:
            try:
                data = self.readers[clip]()
            except (AudioError, CorpusError) as error:
                yield AudioError(str(error))
            else:
                clip.sha256 = hashlib.sha256(data).hexdigest()
                yield clip.name, data


@contextmanager
def open_labelled_files(
    path: Path, matching: LabelMapping | None, report: Callable[[str], object]
) -> Iterator[LabelledFiles]:
    """Open the corpus at `path`, and call `report` with a message for each file or row that is left out."""
    with open_corpus_files(path) as files:
        scan = read_corpus(files, matching)
        readers = {
            LabelledClip(name, casefold_columns(labels)): read
            for name, labels, read in iter_labelled_clips(files, scan)
        }
        for omission in scan.list_omissions():
            report(omission)
        ignored = scan.describe_ignored_items()
        notes = (*scan.notes, *([f"Ignored: {ignored}"] if ignored else []))
        yield LabelledFiles(path.resolve().name, readers, scan.failures, notes)
