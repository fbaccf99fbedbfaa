"""Reads selected tensors of a safetensors checkpoint by byte range, from the Hugging Face hub or a local directory."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ser.array_types import Float32Array
from ser.encoders.byte_ranges import iter_file_ranges, iter_hub_ranges
from ser.errors import EncoderError
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress

CHECKPOINT_FILE_NAME = "model.safetensors"
# A safetensors file starts with the length of its JSON header.
_LENGTH_FIELD_BYTES = 8
_MAX_HEADER_BYTES = 2**20
type _RangeReader = Callable[[Iterable[range]], Iterator[bytes]]


@dataclass(frozen=True)
class _TensorEntry:
    name: str
    shape: list[int]
    byte_range: range


@dataclass(frozen=True)
class Checkpoint:
    """The float32 tensors that an encoder needs from a hub repository.

    Attributes:
        module_prefix: The start of every tensor's name. It is removed from the names that are returned.
        tensor_prefixes: Selects tensors by how their names go on after `module_prefix`.
        sha256: The checksum of the selected tensors' bytes, in the order of their names.
        local_path: The path of the repository's `model.safetensors` within the `EARMARK_ENCODER` directory.
    """

    repository: str
    revision: str
    module_prefix: str
    tensor_prefixes: tuple[str, ...]
    sha256: str
    local_path: str

    @property
    def download_advice(self) -> str:
        return (
            f"Check the connection and try again. Or download {CHECKPOINT_FILE_NAME} from "
            f"https://huggingface.co/{self.repository}, save it as {self.local_path} in a folder, and set "
            "EARMARK_ENCODER to that folder."
        )

    def read_tensors(
        self, local_directory: Path | None = None, progress: ProgressCallback = ignore_progress
    ) -> dict[str, Float32Array]:
        """Return the selected tensors by name, from `local_directory`, or else the hub's cache, or else the hub.

        Raises `EncoderError` if they do not match `sha256`.
        """
        if local_directory:
            return self._read_checkpoint_file(local_directory / self.local_path)
        for path in self._find_hub_cache_files():
            with suppress(EncoderError, OSError):
                return self._read_checkpoint_file(path)
        return self._download_tensors(progress)

    def _find_hub_cache_files(self) -> list[Path]:
        from huggingface_hub import try_to_load_from_cache

        # Other programs fetch `main`, whose weights usually stay the same when its commit changes.
        paths = (
            try_to_load_from_cache(self.repository, CHECKPOINT_FILE_NAME, revision=revision)
            for revision in (self.revision, "main")
        )
        return [Path(path) for path in dict.fromkeys(paths) if isinstance(path, str)]

    def _read_checkpoint_file(self, path: Path) -> dict[str, Float32Array]:
        read_ranges = partial(iter_file_ranges, path)
        entries = self._read_header(read_ranges)
        return self._parse_tensors(entries, read_ranges(entry.byte_range for entry in entries))

    def _download_tensors(self, progress: ProgressCallback) -> dict[str, Float32Array]:
        """Append the tensors' bytes to a partial file, which outlives a failure so that the next call resumes."""
        from filelock import FileLock
        from huggingface_hub import hf_hub_url
        from tqdm import tqdm

        url = hf_hub_url(self.repository, CHECKPOINT_FILE_NAME, revision=self.revision)
        read_ranges = partial(iter_hub_ranges, url)
        entries = self._read_header(read_ranges)
        byte_ranges = [entry.byte_range for entry in entries]
        total_bytes = sum(map(len, byte_ranges))
        partial_path = user_cache_path("earmark") / f"download-{self.sha256[:12]}.partial"
        partial_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(partial_path.with_suffix(".lock")):
            with (
                partial_path.open("a+b") as file,
                tqdm(
                    desc=f"Fetching {self.repository}",
                    initial=file.tell(),
                    total=total_bytes,
                    unit="B",
                    unit_scale=True,
                ) as bar,
            ):
                for chunk in read_ranges(_skip_bytes(byte_ranges, file.tell())):
                    bar.update(file.write(chunk))
                    progress(Progress(file.tell(), total_bytes))
                file.seek(0)
                buffers = [file.read(len(byte_range)) for byte_range in byte_ranges]
            partial_path.unlink()
        return self._parse_tensors(entries, buffers)

    def _read_header(self, read_ranges: _RangeReader) -> list[_TensorEntry]:
        """Return the entries of the selected tensors, in the order of their bytes in the file."""
        header_length = int.from_bytes(b"".join(read_ranges([range(_LENGTH_FIELD_BYTES)])), "little")
        data_offset = _LENGTH_FIELD_BYTES + header_length
        header = None
        if header_length <= _MAX_HEADER_BYTES:
            with suppress(ValueError):
                header = json.loads(b"".join(read_ranges([range(_LENGTH_FIELD_BYTES, data_offset)])))
        if not isinstance(header, dict):
            raise EncoderError(
                f"The speech encoder's weights are not a safetensors file. {self.download_advice}"
            )
        prefixes = tuple(self.module_prefix + prefix for prefix in self.tensor_prefixes)
        entries = [
            _TensorEntry(
                name, fields["shape"], range(*(data_offset + offset for offset in fields["data_offsets"]))
            )
            for name, fields in header.items()
            if name.startswith(prefixes)
        ]
        return sorted(entries, key=lambda entry: entry.byte_range.start)

    def _parse_tensors(
        self, entries: list[_TensorEntry], buffers: Iterable[bytes]
    ) -> dict[str, Float32Array]:
        pairs = sorted(zip(entries, buffers, strict=True), key=lambda pair: pair[0].name)
        checksum = hashlib.sha256()
        for _, buffer in pairs:
            checksum.update(buffer)
        if checksum.hexdigest() != self.sha256:
            raise EncoderError(
                f"The speech encoder's weights do not match their checksum. {self.download_advice}"
            )
        return {
            entry.name.removeprefix(self.module_prefix): np.frombuffer(buffer, "<f4").reshape(entry.shape)
            for entry, buffer in pairs
        }


def _skip_bytes(byte_ranges: list[range], byte_count: int) -> Iterator[range]:
    """Yield what remains of each of `byte_ranges` without the first `byte_count` bytes of them all."""
    for byte_range in byte_ranges:
        yield byte_range[byte_count:]
        byte_count = max(byte_count - len(byte_range), 0)
