"""Importing what a config names, from modules beside it or from installed packages.

Modules beside the config are read once, at planning, and every process then imports that text. So
an edit never reaches work that is running or queued, and a key always names the code that ran.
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

from lsgc_cli.errors import InputError, unknown
from lsgc_cli.methods.live_code import PACKAGE, STANDARD_LIBRARY, Live, is_library, is_users

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_IMPORTERS = ("import_module", "__import__")


class _Source(NamedTuple):
    path: Path
    text: bytes


@dataclass(frozen=True)
class UserCode:
    """The modules in one folder that some import paths need, by module name."""

    folder: Path = Path()
    sources: dict[str, _Source] = field(default_factory=dict)
    live: dict[str, Live] = field(default_factory=dict)
    """What no file defines, by import path."""

    @classmethod
    def freeze(cls, folder: Path, import_paths: Iterable[str], live: dict[str, Live]) -> Self:
        folder, modules = folder.resolve(), [path.rpartition(".")[0] for path in import_paths]
        return cls(folder, _with_imports(modules, partial(_read_own, folder)), live)

    def activate(self) -> None:
        """Have imports in this process find these modules, in place of any frozen before."""
        if self == _finder.code:
            return
        for name in _finder.served:
            sys.modules.pop(name, None)
        if _finder in sys.meta_path:
            sys.meta_path.remove(_finder)
            sys.path.remove(str(_finder.code.folder))
        _finder.code, _finder.served = self, set()
        if self.sources:
            sys.meta_path.insert(0, _finder)
            # For processes that the user's code starts, which know nothing of the finder.
            sys.path.append(str(self.folder))


class _FrozenLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(_finder.code.sources[fullname].text, self.path)


class _Finder:
    code = UserCode()
    served: set[str] = set()  # noqa: RUF012  Replaced before use.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.code.sources:
            file = str(self.code.sources[name].path)
            self.served.add(name)
            return spec_from_file_location(name, file, loader=_FrozenLoader(name, file))
        return None


_finder = _Finder()


def load(import_path: str) -> Any:
    """The class or function at ``module.name``."""
    if live := _finder.code.live.get(import_path):
        return live.load()
    module_name, _, name = import_path.rpartition(".")
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and not _users_frames(error):
            raise InputError(
                f"no module {error.name!r}; put its file beside the config, or install it"
            ) from error
        raise InputError(f"importing {module_name} failed: {describe(error)}") from error
    if not callable(found := getattr(module, name, None)):
        if (
            module_name not in _finder.served
            and (_finder.code.folder / f"{module_name}.py").exists()
        ):
            raise InputError(f"an installed module is also called {module_name}; rename your file")
        names = [n for n in dir(module) if n[0] != "_" and callable(getattr(module, n, None))]
        raise unknown(f"name in {module_name}:", name, names)
    return found


def fingerprint(import_path: str) -> str:
    """An installed package's version, or else a hash of the module and of its local imports."""
    if live := _finder.code.live.get(import_path):
        return live.fingerprint
    module = import_path.rpartition(".")[0]
    top = module.partition(".")[0]
    sources = _with_imports([module], _finder.code.sources.get)
    if not sources:
        file = Path(getattr(sys.modules[module], "__file__", None) or STANDARD_LIBRARY)
        if is_library(file) and top != PACKAGE.name:
            return f"{top} {_version(top)}"
        # It is on PYTHONPATH, editable, or lsgc itself, so it may change without a new version.
        root = file.parents[module.count(".") + (file.stem == "__init__")]
        sources = _with_imports([module], partial(_read, root))
    # Line ends are left out, so that a checkout on Windows shares its keys.
    texts = (name.encode() + s.text.replace(b"\r", b"") for name, s in sorted(sources.items()))
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]


@contextmanager
def noticing_unfollowed() -> Iterator[list[str]]:
    """Yield a list, which gains a warning of each module that no fingerprint covers.

    Those are the user's own, and are imported within the block in a way that reading cannot tell.
    """
    before, warnings = set(sys.modules), list[str]()
    yield warnings
    for name in sorted(sys.modules.keys() - before - _finder.code.sources.keys()):
        file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or PACKAGE)
        if _finder.code.sources and is_users(file):
            warnings.append(
                f"edits to the module {name} ({file.name}) are not noticed; use --force after "
                "one, or put it beside the config and import it by name"
            )


def describe(error: BaseException) -> str:
    """The error in one line, with the line of the user's own code that it came through."""
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    if not (frames := _users_frames(error)):
        return cause
    path, number, line = Path(frames[-1].filename), frames[-1].lineno or 1, frames[-1].line
    for source in _finder.code.sources.values():
        if source.path == path:
            line = source.text.splitlines()[number - 1].decode(errors="replace").strip()
    return f"{cause} ({path.name}, line {number}: {line})"


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [f for f in traceback.extract_tb(error.__traceback__) if is_users(Path(f.filename))]


@cache
def _version(package: str) -> str:
    if version := getattr(sys.modules[package], "__version__", None):
        return str(version)
    return ", ".join(map(metadata.version, metadata.packages_distributions().get(package, ())))


def _read(folder: Path, module: str) -> _Source | None:
    stem = folder.joinpath(*module.split("."))
    for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        if path.is_file():
            return _Source(path, path.read_bytes())
    return None


def _read_own(folder: Path, module: str) -> _Source | None:
    """A file that is named like a library does not replace that library."""
    top = module.partition(".")[0]
    libraries = [entry for entry in sys.path if is_library(Path(entry))]
    installed = PathFinder.find_spec(top, libraries)
    if top in (PACKAGE.name, *sys.stdlib_module_names) or (installed and installed.origin):
        return None
    return _read(folder, module)


def _with_imports(modules: list[str], read: Callable[[str], _Source | None]) -> dict[str, _Source]:
    """These modules, their packages, and all that they import, as far as `read` finds them."""
    sources: dict[str, _Source] = {}
    pending, seen = list(modules), {""}
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending.append(name.rpartition(".")[0])
            if source := read(name):
                sources[name] = source
                pending += _imported_names(name, source)
    return sources


def _imported_names(module: str, source: _Source) -> Iterator[str]:
    package = module if source.path.stem == "__init__" else module.rpartition(".")[0]
    try:
        for node in ast.walk(ast.parse(source.text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_IMPORTERS):
                yield from (str(a.value) for a in node.args[:1] if isinstance(a, ast.Constant))
    except (SyntaxError, ValueError, ImportError):
        return  # Importing it will report the fault.
