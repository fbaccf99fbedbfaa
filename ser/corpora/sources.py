"""Presents directories, zips and uploads as files by relative path, read on demand and never extracted to disk."""

import io
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from ser.audio.decode import AUDIO_SUFFIXES, DEFAULT_LIMITS, contains_audio
from ser.errors import EarmarkError

type FileReaders = dict[str, Callable[[], bytes]]
_MAX_COMPRESSION_RATIO = 20
# Links to links can multiply the paths to one directory exponentially.
_MAX_DIRECTORY_VISITS = 8
_UTF8_NAME_FLAG = 0x800
_HIDDEN_REASON = "with a hidden name"
# zipfile raises these for a damaged or encrypted archive.
READ_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, OverflowError)


class CorpusError(EarmarkError):
    """A directory, a zip or a table of labels cannot be read."""


class CorpusFiles(dict[str, Callable[[], bytes]]):
    """File readers by path. `skipped` holds the reason for each file or directory that was left out."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped: dict[str, str] = {}

    def add_file(self, path: str, read: Callable[[], bytes]) -> None:
        """Add a file unless it is hidden. If `path` is taken, the file goes into a numbered directory."""
        parts = PurePosixPath(path).parts
        hidden_index = next((index for index, part in enumerate(parts) if _is_hidden(part)), None)
        if hidden_index is None:
            self[f"{len(self)}/{path}" if path in self else path] = read
        else:
            self.skipped["/".join(parts[: hidden_index + 1])] = _HIDDEN_REASON


def is_audio(path: str, read: Callable[[], bytes]) -> bool:
    """Return whether a file is audio, by its suffix or else by its content.

    The suffix comes first so that a damaged recording is reported instead of skipped.
    """
    if PurePosixPath(path).suffix.lower().removeprefix(".") in AUDIO_SUFFIXES:
        return True
    with suppress(CorpusError):
        return contains_audio(io.BytesIO(read()))
    return False


def iter_audio_paths(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield `paths`, replacing each directory with the audio files below it, if there are any."""
    for path in paths:
        names = _list_visible_files(path, {}) if path.is_dir() else []
        audio_files = [
            path / name
            for name in names
            if is_audio(name, partial(_read_with_limit, name, partial(_open_binary, path / name)))
        ]
        yield from audio_files or [path]


@contextmanager
def open_corpus_files(path: Path) -> Iterator[FileReaders]:
    """Yield the files of the directory or zip at `path`."""
    if path.is_dir():
        yield _index_directory(path)
    elif path.is_file():
        with path.open("rb") as file:
            files = CorpusFiles()
            _add_zip_members(files, file, path.name)
            yield files
    else:
        raise CorpusError(f"{path} does not exist. Give a folder or a zip.")


def index_uploaded_files(uploads: Iterable[tuple[str, bytes]]) -> FileReaders:
    """Return the files of (name, content) pairs, replacing each zip with its members."""
    files = CorpusFiles()
    for name, data in uploads:
        if name.lower().endswith(".zip"):
            _add_zip_members(files, io.BytesIO(data), name)
        else:
            files.add_file(name, partial(bytes, data))
    return files


def _list_visible_files(root: Path, skipped: dict[str, str]) -> list[str]:
    """Return the sorted relative paths of the files below `root`, following links, and add the rest to `skipped`."""
    paths = []
    visit_counts: Counter[Path] = Counter()

    def skip_path(path: Path, reason: str) -> None:
        skipped[_to_valid_name(path.relative_to(root).as_posix())] = reason

    def skip_unreadable(error: OSError) -> None:
        skip_path(Path(error.filename), "without permission to read")

    for directory, directory_names, file_names in root.walk(on_error=skip_unreadable, follow_symlinks=True):
        ancestors = [directory, *directory.parents[: len(directory.relative_to(root).parts)]]
        real_ancestors = [ancestor.resolve() for ancestor in ancestors]
        names = sorted(directory_names)
        directory_names.clear()
        for name in names:
            target = (directory / name).resolve()
            visit_counts[target] += 1
            is_cycle = any(ancestor.is_relative_to(target) for ancestor in real_ancestors)
            if _is_hidden(name):
                skip_path(directory / name, _HIDDEN_REASON)
            elif is_cycle or visit_counts[target] > _MAX_DIRECTORY_VISITS:
                skip_path(directory / name, "linking to a folder that is already read")
            else:
                directory_names.append(name)
        for path in map(directory.joinpath, file_names):
            if _is_hidden(path.name):
                skip_path(path, _HIDDEN_REASON)
            elif path.is_file():
                paths.append(path)
            else:
                skip_path(path, "leading to no regular file")
    return [path.relative_to(root).as_posix() for path in sorted(paths)]


def _to_valid_name(name: str) -> str:
    # Old archives can extract to names that are not valid UTF-8, which could be neither stored nor displayed.
    return os.fsencode(name).decode(errors="backslashreplace")


def _index_directory(directory: Path) -> FileReaders:
    files = CorpusFiles()
    for path in _list_visible_files(directory, files.skipped):
        name = _to_valid_name(path)
        files.add_file(name, partial(_read_with_limit, name, partial(_open_binary, directory / path)))
    return files


def _add_zip_members(files: CorpusFiles, file: BinaryIO, name: str) -> None:
    try:
        archive = zipfile.ZipFile(file)
    except READ_ERRORS as error:
        raise CorpusError(f"{name} is not a zip, or is damaged. Give a folder or a zip.") from error
    # With other compression methods, Python decompresses a whole block at once, with no limit on its size.
    if {member.compress_type for member in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise CorpusError(f"{name} is packed by an unusual method. Unpack it and import the folder.")
    uncompressed_bytes = sum(member.file_size for member in archive.infolist())
    if uncompressed_bytes > max(DEFAULT_LIMITS.max_bytes, _MAX_COMPRESSION_RATIO * file.seek(0, io.SEEK_END)):
        raise CorpusError(
            f"{name} would unpack to {uncompressed_bytes / 2**20:,.0f} MB, far more than sound packs into "
            "a zip of its size. If you trust it, unpack it and import the folder."
        )
    for member in archive.infolist():
        path = _decode_member_name(member).replace("\\", "/")
        if not path.endswith("/"):
            files.add_file(path, partial(_read_with_limit, path, partial(archive.open, member)))


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    """Return a member's name. macOS and Info-ZIP write UTF-8 without setting its flag."""
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _is_hidden(name: str) -> bool:
    """Return whether a file or directory is hidden, as macOS's `._name.wav` and Excel's lock files are."""
    return name.startswith((".", "__MACOSX", "~$"))


def _open_binary(file: Path) -> IO[bytes]:
    return file.open("rb")


def _read_with_limit(name: str, opener: Callable[[], IO[bytes]]) -> bytes:
    try:
        with opener() as file:
            data = file.read(DEFAULT_LIMITS.max_bytes + 1)
    except READ_ERRORS as error:
        raise CorpusError(f"{name} cannot be read: {error}.") from error
    if len(data) > DEFAULT_LIMITS.max_bytes:
        raise CorpusError(
            f"{name} is over the limit of {DEFAULT_LIMITS.max_bytes / 2**20:g} MB. Cut it into parts."
        )
    return data
