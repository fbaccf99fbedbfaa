"""Resolves the file references in tables and annotation files to a corpus's audio files."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

_MAX_COMPARED_DEPTH = 32


class FileFinder:
    """An index of `paths` by each of their trailing parts, with and without the file suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set()
        self._directory_keys: set[str] = set()
        self._by_whole_key: dict[str, list[str]] = defaultdict(list)
        self._by_trailing_key: dict[str, list[str]] = defaultdict(list)
        # Label Studio and RTTM writers replace the spaces in a name with underscores.
        self._underscored_names: dict[str, str] = {}
        for path in paths:
            self._paths.add(path)
            self._directory_keys.update(_to_key(path).split("/")[:-1])
            for key in dict.fromkeys([_to_key(path), _to_key(posixpath.splitext(path)[0])]):
                self._by_whole_key[key].append(path)
                for trailing_key in _list_trailing_parts(key):
                    self._by_trailing_key[trailing_key].append(path)
                name = posixpath.basename(key)
                self._underscored_names["_".join(name.split())] = name

    def find_paths(self, directory: str, reference: str) -> list[str]:
        """Return the paths that `reference` may denote, in a file in `directory`. Do not modify the result."""
        reference = reference.strip().replace("\\", "/")
        if matches := self._match_trailing_parts(directory, reference):
            return matches
        parent, _, name = unquote(re.sub(r"^.*?\?d=|\?.*", "", reference)).rpartition("/")
        # Label Studio stores an upload in a separate directory, and prefixes its name with eight hexadecimal digits.
        if upload_match := re.fullmatch(r"[0-9a-f]{8}-(.+)", name):
            parent = ""
            name = upload_match[1]
        name = self._underscored_names.get("_".join(_to_key(name).split()), "")
        return self._match_trailing_parts(directory, posixpath.join(parent, name)) if name else []

    def is_reference(self, table_path: str, cell: str) -> bool:
        """Return whether `cell`, in the file `table_path`, denotes any path. A bare number does not count."""
        return bool(re.search(r"[^\W\d]", cell) and self.find_paths(posixpath.dirname(table_path), cell))

    def _match_trailing_parts(self, directory: str, reference: str) -> list[str]:
        if _to_key(reference.rpartition("/")[2]) not in self._by_trailing_key:
            return []
        path = posixpath.normpath(posixpath.join(directory, reference))
        if path in self._paths:
            return [path]
        reference_depth = posixpath.normpath(reference).count("/")
        for key in _list_trailing_parts(_to_key(path)):
            # If both paths have a directory and these differ, the reference is to another file of the same name.
            if key.count("/") >= reference_depth:
                matches = self._by_whole_key.get(key) if key == _to_key(path) else None
                matches = matches or self._by_trailing_key.get(key)
            else:
                matches = self._by_whole_key.get(f"{_to_key(directory)}/{key}") or self._by_whole_key.get(key)
            if matches:
                return matches if "/" in key else self._exclude_other_directories(directory, matches)
        return []

    def _exclude_other_directories(self, directory: str, matches: list[str]) -> list[str]:
        """Restrict a bare name's `matches` to the directories named like `directory`, if those hold any audio.

        Otherwise the labels in ann/ of a missing 1.wav would go to bob/1.wav. A file above `directory` stays.
        """
        directory_key = _to_key(posixpath.basename(directory))
        if directory_key not in self._directory_keys:
            return matches
        return [
            path
            for path in matches
            if directory_key in _to_key(path).split("/")[:-1]
            or f"{directory}/".startswith(path[: path.rfind("/") + 1])
        ]


def _to_key(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _list_trailing_parts(path: str) -> list[str]:
    # The bound keeps the cost linear for a cell that holds long text with slashes.
    parts = path.split("/")[-_MAX_COMPARED_DEPTH:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
