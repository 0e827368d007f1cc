"""*Live* code: classes and functions that no file defines, such as those of a notebook's cell.

A worker cannot import such code, so it is sent by cloudpickle. There is no source file to hash
either, so its fingerprint is computed from its bytecode and from the variables that it reads. That
fingerprint enters the keys of stored units, so a change to how it is computed orphans them.
"""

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
"""The folder of the package `lsgc_cli`."""
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_GLOBAL_READS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
"""The bytecode instructions that may read a global variable."""
_IGNORED_MEMBERS = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__"}
"""The members that Python itself adds to a class, which say nothing about its behaviour."""


@dataclass(frozen=True)
class Live:
    """A live class or function, in a form that can be sent to a worker."""

    fingerprint: str
    pickled: bytes = field(compare=False)
    original: Any = field(default=None, compare=False)
    """The object itself, which only the process that defined it keeps.

    Unpickling a class in that process would overwrite the methods of the original.
    """

    def load(self) -> Any:
        """Return the class or function."""
        if self.original is not None:
            return self.original
        return cloudpickle.loads(self.pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave `original` out when this is pickled."""
        return Live, (self.fingerprint, self.pickled)


def is_library(path: Path) -> bool:
    """Return whether a path lies in an installed package or in the standard library."""
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or path.is_relative_to(STANDARD_LIBRARY)


def is_users_file(path: Path) -> bool:
    """Return whether a source file is the user's own, and neither a library's nor lsgc's."""
    return path.is_absolute() and not (is_library(path) or path.is_relative_to(PACKAGE))


def plain_values(value: Any, live: dict[str, Live], key: str = "") -> Any:
    """Convert a config of Python objects to the plain values that a YAML file would give.

    A class or function that is given as an estimator, a metric or a strategy becomes an import
    path. If it cannot be imported, it is added to `live` under that path. `key` is the config key,
    perhaps dotted, under which `value` stands.
    """
    if isinstance(value, dict):
        return {name: plain_values(part, live, str(name)) for name, part in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [plain_values(part, live, key) for part in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str) or not _stands_for_code(key, value):
        return value
    if not _is_class_or_function(value):
        raise InputError(f"{key}: give a class or a function, and its arguments under `params`")
    if _is_importable(value):
        return f"{value.__module__}.{value.__name__}"
    return _register(value, live)


def _stands_for_code(key: str, value: Any) -> bool:
    """Return whether a config's value is meant as an estimator, a metric or a strategy."""
    name = key.rpartition(".")[2]
    if name in ("query", "strategy"):
        # An estimator's own argument may have one of these names too.
        return callable(value) or hasattr(value, "choose")
    return name in ("estimator", "function")


def _register(value: Any, live: dict[str, Live]) -> str:
    """Add a live class or function to `live`, and return the import path that stands for it."""
    try:
        entry = Live(_fingerprint(value), cloudpickle.dumps(value), value)
    except Exception as error:
        raise InputError(f"{value.__name__} cannot be sent to a worker: {error}") from error
    # Drop what an identifier cannot hold, such as the brackets of "<lambda>".
    path = "__main__." + re.sub(r"\W", "", value.__name__)
    while path in live and live[path].fingerprint != entry.fingerprint:
        path += "_"  # Other code has the same name.
    live.setdefault(path, entry)
    return path


def _is_class_or_function(value: Any) -> bool:
    return inspect.isclass(value) or inspect.isfunction(value)


def _is_importable(value: Any) -> bool:
    """Return whether another process could import this class or function by its name."""
    module = sys.modules.get(value.__module__)
    if value.__module__ == "__main__" or not getattr(module, "__file__", None):
        return False
    return getattr(module, value.__name__, None) is value


def _fingerprint(value: Any) -> str:
    """Return a hash of the code and of the variables that it reads, but not of its location."""
    return hashlib.sha256("\0".join(_describe(value, {})).encode()).hexdigest()[:16]


def _describe(value: Any, seen: dict[int, Any]) -> Iterator[str]:
    """Yield texts that together describe a value, by taking it apart down to plain values.

    `seen` holds the objects that have been described, by id, so that a cycle ends. Holding them
    also keeps their ids from being reused.
    """
    parts: list[Any] = []
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value)
    elif inspect.ismodule(value):
        file = Path(getattr(value, "__file__", None) or "")
        if is_users_file(file) and file.is_file():
            parts = [value.__name__, file.read_bytes()]
        else:
            parts = [value.__name__, str(getattr(value, "__version__", ""))]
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
    """Return the values that decide the behaviour of a class, a function or another object."""
    if _is_class_or_function(value) and (value.__module__ == "builtins" or _is_importable(value)):
        # The module and its top-level package stand for the code, by their source or version.
        modules = (value.__module__, value.__module__.partition(".")[0])
        return [value.__qualname__, *map(sys.modules.get, modules)]
    if inspect.isclass(value):
        return _parts_of_class(value)
    if inspect.isfunction(value):
        return _parts_of_function(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if not _is_importable(type(value)) and hasattr(value, "__dict__"):
        return [type(value), vars(value)]
    wrapped = getattr(value, "__wrapped__", None)
    if inspect.isfunction(wrapped):
        return [wrapped]
    return _parts_by_pickling(value)


def _parts_of_class(cls: type) -> list[Any]:
    """Return a live class's bases and its own members."""
    # scikit-learn adds its own descriptors to each subclass. They are left out.
    members = {
        name: member
        for name, member in vars(cls).items()
        if name not in _IGNORED_MEMBERS and not type(member).__module__.startswith("sklearn.utils")
    }
    return [cls.__bases__, sorted(members.items())]


def _parts_of_function(function: Any) -> list[Any]:
    """Return what to hash for a function that cannot be imported by name, such as a notebook's.

    That is its code, defaults and closure, and the globals that it reads. scikit-learn puts
    wrappers of its own around the methods of a user's subclass, and their globals are left out.
    """
    read_globals = []
    if not function.__module__.startswith("sklearn"):
        read_globals = [
            (name, function.__globals__[name])
            for name in _global_names(function.__code__)
            if name in function.__globals__
        ]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, read_globals]


def _parts_by_pickling(value: Any) -> list[Any]:
    """Return a hash of an object's pickle, and the classes and functions within the object."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
    except Exception:
        # cloudpickle is the last resort, since its bytes may change when the object does not.
        return [cloudpickle.dumps(value)]
    return [hashlib.sha256(file.getvalue()).digest(), pickler.code]


class _Pickler(pickle.Pickler):
    """A pickler that collects in `code` the classes and functions, which pickle would only name."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.code: list[Any] = []

    def persistent_id(self, obj: Any) -> int | None:
        if not _is_class_or_function(obj):
            return None
        self.code.append(obj)
        return len(self.code)


def _global_names(code: CodeType) -> list[str]:
    """Return the sorted global names that the code, or any function nested in it, reads.

    `co_names` would not do, since it also holds the names of attributes.
    """
    instructions = dis.get_instructions(code)
    names = {step.argval for step in instructions if step.opname in _GLOBAL_READS}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.update(_global_names(constant))
    return sorted(names)
