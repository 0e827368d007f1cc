"""Importing and fingerprinting the code that a config names by an import path.

The modules beside the config are *frozen*: they are read once, at planning, and every process then
imports that text. So an edit never reaches work that is running or queued, and a unit's key always
names the code that ran.
"""

import ast
import hashlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, Self

from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.methods.live_code import PACKAGE, STANDARD_LIBRARY, Live, is_library, is_users_file

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
"""Two or more Python identifiers joined by dots, such as ``mine.Triangle``."""
_IMPORT_FUNCTIONS = ("import_module", "__import__")
"""The functions that import a module by its name."""


class _Source(NamedTuple):
    """A module's file, and its content at the time when it was read."""

    path: Path
    text: bytes


@dataclass(frozen=True)
class UserCode:
    """A frozen copy of the user's code that a config needs, which is sent to every worker."""

    folder: Path = Path()
    sources: dict[str, _Source] = field(default_factory=dict)
    """The modules that were read from `folder`, by module name."""
    live: dict[str, Live] = field(default_factory=dict)
    """The classes and functions that no file defines, by import path."""

    @classmethod
    def freeze(cls, folder: Path, import_paths: Iterable[str], live: dict[str, Live]) -> Self:
        """Read the modules in `folder` that these import paths need, without running them."""
        folder = folder.resolve()
        modules = [path.rpartition(".")[0] for path in import_paths]
        return cls(
            folder, _read_with_imports(modules, partial(_read_unless_installed, folder)), live
        )

    def activate(self) -> None:
        """Make this process import these frozen modules, in place of any that were active."""
        if self == _finder.code:
            return
        for name in _finder.served:
            sys.modules.pop(name, None)
        if _finder in sys.meta_path:
            sys.meta_path.remove(_finder)
            sys.path.remove(str(_finder.code.folder))
        _finder.code = self
        _finder.served = set()
        if self.sources:
            sys.meta_path.insert(0, _finder)
            # This is for processes that the user's code starts, which know nothing of the finder.
            sys.path.append(str(self.folder))


class _FrozenLoader(SourceFileLoader):
    """A loader that compiles a module's frozen text, and not the present content of its file."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(_finder.code.sources[fullname].text, self.path)


class _Finder:
    """The hook in `sys.meta_path` that serves the modules of the active `UserCode`."""

    def __init__(self) -> None:
        self.code = UserCode()
        self.served: set[str] = set()  # The modules to forget when other code becomes active.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Return the spec of a frozen module, or None to leave the import to other finders."""
        if name in self.code.sources:
            file = str(self.code.sources[name].path)
            self.served.add(name)
            return spec_from_file_location(name, file, loader=_FrozenLoader(name, file))
        return None


_finder = _Finder()


def load(import_path: str) -> Any:
    """Return the class or function at ``module.name``, or raise an InputError that says why not."""
    if import_path in _finder.code.live:
        return _finder.code.live[import_path].load()
    module_name, _, name = import_path.rpartition(".")
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and not _users_frames(error):
            raise InputError(
                f"no module {error.name!r}; put its file beside the config, or install it"
            ) from error
        raise InputError(f"importing {module_name} failed: {describe_error(error)}") from error
    found = getattr(module, name, None)
    if callable(found):
        return found
    users_file = _finder.code.folder / f"{module_name}.py"
    if module_name not in _finder.served and users_file.exists():
        raise InputError(f"an installed module is also called {module_name}; rename your file")
    public_names = [other for other in dir(module) if not other.startswith("_")]
    choices = [other for other in public_names if callable(getattr(module, other, None))]
    raise unknown_name_error(f"name in {module_name}:", name, choices)


def fingerprint(import_path: str) -> str:
    """Return a text that changes when the code at an import path does. It enters units' keys.

    For an installed package, that is its name and version. Otherwise it is a hash of the module and
    of the local modules that it imports. The path must have been loaded already.
    """
    if import_path in _finder.code.live:
        return _finder.code.live[import_path].fingerprint
    module = import_path.rpartition(".")[0]
    package = module.partition(".")[0]
    sources = _read_with_imports([module], _finder.code.sources.get)
    if not sources:
        file = Path(getattr(sys.modules[module], "__file__", None) or STANDARD_LIBRARY)
        if is_library(file) and package != PACKAGE.name:
            return f"{package} {_version(package)}"
        # The module is on PYTHONPATH, in an editable install, or part of lsgc itself, so it may
        # change without a new version.
        depth = module.count(".")
        if file.stem == "__init__":
            depth += 1
        root = file.parents[depth]
        sources = _read_with_imports([module], partial(_read, root))
    # Carriage returns are left out, so that a checkout on Windows gets the same keys.
    texts = [
        name.encode() + source.text.replace(b"\r", b"") for name, source in sorted(sources.items())
    ]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]


@contextmanager
def warn_of_untracked_modules() -> Iterator[list[str]]:
    """Watch for a user's modules that no fingerprint covers, and yield a list of warnings.

    The list is filled when the `with` statement ends. It names each of the user's modules that was
    imported meanwhile in a way that reading the source could not foresee, such as through a change
    to `sys.path`.
    """
    before = set(sys.modules)
    warnings: list[str] = []
    yield warnings
    for name in sorted(sys.modules.keys() - before - _finder.code.sources.keys()):
        # A lazy module may act on any attribute that is asked of it, so look in its `__dict__`.
        file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or PACKAGE)
        if _finder.code.sources and is_users_file(file):
            warnings.append(
                f"edits to the module {name} ({file.name}) are not noticed; use --force after "
                "one, or put it beside the config and import it by name"
            )


def describe_error(error: BaseException) -> str:
    """Return an error as one line, with the last line of the user's code that it passed through."""
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    frames = _users_frames(error)
    if not frames:
        return cause
    frame = frames[-1]
    path = Path(frame.filename)
    number = frame.lineno or 1
    line = frame.line
    for source in _finder.code.sources.values():
        if source.path == path:
            # The file may have been edited since, so quote the frozen text that ran.
            line = source.text.splitlines()[number - 1].decode(errors="replace").strip()
    return f"{cause} ({path.name}, line {number}: {line})"


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Return the frames of the error's traceback that lie in the user's own files."""
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if is_users_file(Path(frame.filename))]


@cache
def _version(package: str) -> str:
    """Return an imported package's `__version__`, or else the versions of its distributions."""
    version = getattr(sys.modules[package], "__version__", None)
    if version:
        return str(version)
    distributions = metadata.packages_distributions().get(package, ())
    return ", ".join(map(metadata.version, distributions))


def _read(folder: Path, module: str) -> _Source | None:
    """Read the module or package of this name from `folder`, or return None if it is absent."""
    stem = folder.joinpath(*module.split("."))
    for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        if path.is_file():
            return _Source(path, path.read_bytes())
    return None


def _read_unless_installed(folder: Path, module: str) -> _Source | None:
    """Read a module as `_read` does, but return None if a library or lsgc has its name.

    A user's file that is named like a library must not replace that library.
    """
    package = module.partition(".")[0]
    libraries = [entry for entry in sys.path if is_library(Path(entry))]
    installed = PathFinder.find_spec(package, libraries)
    if package in (PACKAGE.name, *sys.stdlib_module_names) or (installed and installed.origin):
        return None
    return _read(folder, module)


def _read_with_imports(
    modules: list[str], read: Callable[[str], _Source | None]
) -> dict[str, _Source]:
    """Read the modules, their packages and all that they import, as far as `read` finds them."""
    sources: dict[str, _Source] = {}
    pending = list(modules)
    seen = {""}  # The empty name is the parent of a top-level module.
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0])
        source = read(name)
        if source:
            sources[name] = source
            pending += _imported_names(name, source)
    return sources


def _imported_names(module: str, source: _Source) -> Iterator[str]:
    """Yield the absolute name of all that a module's source imports, without running it.

    ``from a import b`` gives ``a.b``, which may or may not be a module. A call such as
    ``import_module("a")`` counts if its argument is a constant.
    """
    package = module if source.path.stem == "__init__" else module.rpartition(".")[0]
    try:
        for node in ast.walk(ast.parse(source.text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Call) and node.args:
                is_import = ast.unparse(node.func).endswith(_IMPORT_FUNCTIONS)
                if is_import and isinstance(node.args[0], ast.Constant):
                    yield str(node.args[0].value)
    except (SyntaxError, ValueError, ImportError):
        return  # Importing the module will report the fault.
