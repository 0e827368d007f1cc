"""Classes and functions that no file defines, as those of a notebook's cell."""

import dis
import hashlib
import inspect
import io
import pickle
import re
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import numpy as np

from lsgc_cli.errors import InputError

PACKAGE = Path(__file__).parents[1]
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_GLOBAL_READS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CLASS_CLUTTER = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__"}


@dataclass(frozen=True)
class Live:
    fingerprint: str
    pickled: bytes = field(compare=False)
    original: Any = field(default=None, compare=False)
    """Only in the process that defined it, where unpickling a class would overwrite its methods."""

    def load(self) -> Any:
        return self.original or cloudpickle.loads(self.pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        return Live, (self.fingerprint, self.pickled)


def is_library(path: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or path.is_relative_to(STANDARD_LIBRARY)


def is_users(path: Path) -> bool:
    """Whether a file of source is neither a library's nor lsgc's."""
    return path.is_absolute() and not (is_library(path) or path.is_relative_to(PACKAGE))


def plain_values(value: Any, live: dict[str, Live], key: str = "") -> Any:
    """A config of Python objects as YAML would give it. Each callable becomes an import path.

    `live` gains those that cannot be imported.
    """
    if isinstance(value, dict):
        return {name: plain_values(part, live, str(name)) for name, part in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [plain_values(part, live, key) for part in value]
    if isinstance(value, np.generic | PathLike):
        return fspath(value) if isinstance(value, PathLike) else value.item()
    name = key.rpartition(".")[2]
    # An estimator's own argument may have one of a strategy's names.
    is_strategy = name in ("query", "strategy") and (callable(value) or hasattr(value, "choose"))
    if not (is_strategy or name in ("estimator", "function")) or isinstance(value, str):
        return value
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        raise InputError(f"{key}: give a class or a function, and its arguments under `params`")
    if _is_importable(value):
        return f"{value.__module__}.{value.__name__}"
    try:
        found = Live(_fingerprint(value), cloudpickle.dumps(value), value)
    except Exception as error:
        raise InputError(f"{value.__name__} cannot be sent to a worker: {error}") from error
    path = "__main__." + re.sub(r"\W", "", value.__name__)
    while live.setdefault(path, found).fingerprint != found.fingerprint:
        path += "_"
    return path


def _is_importable(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    has_file = value.__module__ != "__main__" and getattr(module, "__file__", None)
    return bool(has_file) and getattr(module, value.__name__, None) is value


def _fingerprint(value: Any) -> str:
    """A hash of the code and of the variables that it reads, wherever it was defined."""
    return hashlib.sha256("\0".join(_describe(value, {})).encode()).hexdigest()[:16]


def _describe(value: Any, seen: dict[int, Any]) -> Iterator[str]:
    parts: list[Any] = []
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value)
    elif inspect.ismodule(value):
        file = Path(getattr(value, "__file__", None) or "")
        is_own = is_users(file) and file.is_file()
        parts = [
            value.__name__,
            file.read_bytes() if is_own else str(getattr(value, "__version__", "")),
        ]
    elif isinstance(value, list | tuple):
        parts = [len(value), *value]
    elif isinstance(value, set | frozenset):
        parts = sorted(map(repr, value))
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    elif seen.get(id(value)) is value:
        return
    else:
        seen[id(value)] = value
        parts = _parts(value)
    for part in parts:
        yield from _describe(part, seen)


def _parts(value: Any) -> list[Any]:
    is_code = inspect.isclass(value) or inspect.isfunction(value)
    if is_code and (value.__module__ == "builtins" or _is_importable(value)):
        modules = (value.__module__, value.__module__.partition(".")[0])
        return [value.__qualname__, *map(sys.modules.get, modules)]
    if inspect.isclass(value):
        # scikit-learn adds its own descriptors to each subclass.
        own = {
            name: member
            for name, member in vars(value).items()
            if name not in _CLASS_CLUTTER
            and not type(member).__module__.startswith("sklearn.utils")
        }
        return [value.__bases__, sorted(own.items())]
    if inspect.isfunction(value):
        read = [(n, value.__globals__[n]) for n in _names(value.__code__) if n in value.__globals__]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        is_own = not value.__module__.startswith("sklearn")
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, read * is_own]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if not _is_importable(type(value)) and hasattr(value, "__dict__"):
        return [type(value), vars(value)]
    if inspect.isfunction(wrapped := getattr(value, "__wrapped__", None)):
        return [wrapped]
    try:
        (pickler := _Pickler(out := io.BytesIO())).dump(value)
    except Exception:  # Only cloudpickle can take it. Those bytes change when they need not.
        return [cloudpickle.dumps(value)]
    return [hashlib.sha256(out.getvalue()).digest(), pickler.code]


class _Pickler(pickle.Pickler):
    """Sets aside the classes and functions within an object, which pickle would only name."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.code: list[Any] = []

    def persistent_id(self, obj: Any) -> int | None:
        if not (inspect.isclass(obj) or inspect.isfunction(obj)):
            return None
        self.code.append(obj)
        return len(self.code)


def _names(code: CodeType) -> list[str]:
    """The global names that the code reads. `co_names` also has those of attributes."""
    own = [step.argval for step in dis.get_instructions(code) if step.opname in _GLOBAL_READS]
    inner = [name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c)]
    return sorted({*own, *inner})
