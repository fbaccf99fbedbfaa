"""Serializes nested frozen dataclasses as safetensors. A file holds arrays and JSON, so loading never runs code."""

import json
import math
from dataclasses import Field, fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

# The metadata of a scalar field that is serialized only if it differs from its default.
OPTIONAL = {"optional": True}
_STORED_NAME_KEY = "stored as"
_SCALARS_KEY = "plain"
_MAX_MAGNITUDE = 2.0**31
_INTEGER_ARRAY_TYPES = (NDArray[np.int32], NDArray[np.int64])


def stored_as(name: str) -> dict[str, str]:
    """Return the field metadata that serializes a field under `name`. Changing `name` changes the file format."""
    return {_STORED_NAME_KEY: name}


def _get_field_path(parent: str, field: Field[Any]) -> str:
    return f"{parent}/{field.metadata.get(_STORED_NAME_KEY, field.name)}"


def serialize(value: object) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    scalars: dict[str, object] = {}

    def flatten_node(node: Any, path: str) -> None:
        if is_dataclass(node):
            for field in fields(node):
                child = getattr(node, field.name)
                if field.metadata != OPTIONAL or child != field.default:
                    flatten_node(child, _get_field_path(path, field))
        elif isinstance(node, np.ndarray):
            arrays[path] = np.ascontiguousarray(node)
        elif isinstance(node, tuple):
            scalars[path] = len(node)
            for index, item in enumerate(node):
                flatten_node(item, f"{path}/{index}")
        else:
            scalars[path] = node.item() if isinstance(node, np.generic) else node

    flatten_node(value, "")
    return safetensors.numpy.save(
        {**arrays, _SCALARS_KEY: np.frombuffer(json.dumps(scalars).encode(), np.uint8)}
    )


def has_field(data: bytes, name: str) -> bool:
    """Return whether the dataclass serialized in `data` has a top-level scalar or tuple field called `name`."""
    return f"/{name}" in json.loads(safetensors.numpy.load(data)[_SCALARS_KEY].tobytes())


def deserialize[T](cls: type[T], data: bytes) -> T:
    """Rebuild an instance of `cls` from the result of `serialize`.

    Each field must have its declared type, and must be present unless it is `OPTIONAL` or its default is `()`.
    """
    arrays = safetensors.numpy.load(data)
    scalars = json.loads(arrays[_SCALARS_KEY].tobytes())

    def build_node(hint: Any, path: str) -> Any:
        if isinstance(hint, type) and is_dataclass(hint):
            hints = get_type_hints(hint)
            stored_fields = [
                field
                for field in fields(hint)
                if (field.default != () and field.metadata != OPTIONAL)
                or _get_field_path(path, field) in scalars
            ]
            return hint(
                **{
                    field.name: build_node(hints[field.name], _get_field_path(path, field))
                    for field in stored_fields
                }
            )
        if hint is float and not math.isfinite(scalars[path]):
            raise ValueError(f"{path} must be finite, got {scalars[path]}.")
        if hint in (str, int, float, bool):
            return hint(scalars[path])
        if get_origin(hint) is tuple:
            return tuple(build_node(get_args(hint)[0], f"{path}/{index}") for index in range(scalars[path]))
        array = arrays[path]
        expected_dtype = np.integer if hint in _INTEGER_ARRAY_TYPES else np.floating
        if not np.issubdtype(array.dtype, expected_dtype):
            raise TypeError(f"{path} must have dtype {expected_dtype.__name__}, got {array.dtype}.")
        # Larger values would overflow when multiplied.
        if not (np.isfinite(array).all() and np.abs(array).max(initial=0).item() <= _MAX_MAGNITUDE):
            raise ValueError(f"{path} is out of range: values must be finite and within ±{_MAX_MAGNITUDE:g}.")
        return array

    return build_node(cls, "")
