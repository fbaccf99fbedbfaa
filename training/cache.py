"""A disk cache for expensive results, keyed on all of their dependencies."""

import ast
import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import grimp
import joblib
from platformdirs import user_cache_path

CACHE_DIRECTORY = user_cache_path("earmark-training")
_memory = joblib.Memory(CACHE_DIRECTORY, verbose=0)


def cached[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Cache `function` by its arguments and by the code and libraries that its module imports transitively.

    A path argument is keyed by the contents of its files, and a function argument by its name and code. An argument
    that is slow to hash can provide a cheaper `fingerprint` attribute.
    """

    @wraps(function)
    def wrapper(*arguments: P.args, **options: P.kwargs) -> T:
        key = [
            *map(_make_key, (function, *arguments)),
            {name: _make_key(value) for name, value in options.items()},
        ]
        return _get_or_compute(key, partial(function, *arguments, **options))

    return wrapper


@_memory.cache(ignore=["compute"])
def _get_or_compute[T](key: list[Any], compute: Callable[[], T]) -> T:
    return compute()


def _make_key(value: Any) -> Any:
    if isinstance(value, Path):
        return _hash_contents(value)
    if callable(value) and hasattr(value, "__qualname__"):
        return value.__module__, value.__qualname__, _get_code_fingerprint(value.__module__)
    return getattr(value, "fingerprint", value)


@cache
def _hash_contents(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, [path, *path.rglob("*")])):
        digest.update(file.relative_to(path).as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


@cache
def _get_code_fingerprint(module: str) -> list[tuple[str, str]]:
    """Return the syntax tree of each project module, and the version of each library, that `module` depends on."""
    project_packages = {"ser", "db", "training", module.partition(".")[0]}
    graph = grimp.build_graph(*project_packages, include_external_packages=True, cache_dir=None)
    libraries = packages_distributions()
    fingerprint = []
    for name in sorted({module} | graph.find_upstream_modules(module)):
        if name.partition(".")[0] in project_packages and (spec := find_spec(name)):
            fingerprint.append((name, ast.dump(ast.parse(Path(str(spec.origin)).read_bytes()))))
        elif name not in sys.stdlib_module_names:
            fingerprint += [(library, version(library)) for library in libraries.get(name, [])]
    return fingerprint
