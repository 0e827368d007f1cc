"""A cache of compiled kernels that any number of processes and machines may share.

numba numbers a function's cache files through an index that it updates without a lock. Two
processes that compile at once can leave the index pointing at the code for other argument types or
another CPU, and every later call then fails. Here a file's name is a hash of what was compiled,
so there is no index to disagree with, and no lock for a killed process to leave behind.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from lsgc_cli.files import replacing

_SHARED_CODE_CHECKSUM = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()
"""A checksum of this folder's source. Any kernel may inline code from here, so it depends on it."""


class KernelCache(caching.FunctionCache):
    """numba's cache of one function, with files that need no index.

    The files lie in the folder that numba chooses. If no folder is writable, the constructor
    raises RuntimeError.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        version = (numba.__version__, self._impl.locator.get_source_stamp(), _SHARED_CODE_CHECKSUM)
        files: Any = _CacheFiles(Path(self.cache_path), self._impl.filename_base, version)
        self._cache_file = files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load the code for a signature, after starting only numba's runtime.

        numba's own method would first load the whole compiler, which takes longer than a small fit.
        """
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        """Save the code if possible. On a full disk, the next process just compiles it again."""
        with suppress(OSError):
            super().save_overload(sig, data)


@dataclass(frozen=True)
class _CacheFiles:
    """The files that hold one function's machine code.

    There is a file for each of numba's keys, which names the argument types and the CPU.
    """

    folder: Path
    function_name: str
    version: tuple[str, Any, str]
    """The versions of numba, of the function's source file and of the shared code.

    A file that was saved under another version is ignored, and then overwritten.
    """

    def save(self, key: Any, code: Any) -> None:
        with replacing(self._path(key)) as temporary:
            temporary.write_bytes(pickle.dumps(self.version) + serialize.dumps(code))

    def load(self, key: Any) -> Any:
        """Return the code for a key, or None if its file is absent, stale or damaged."""
        with suppress(Exception), self._path(key).open("rb") as file:
            if pickle.load(file) == self.version:
                return pickle.load(file)
        return None

    def _path(self, key: Any) -> Path:
        checksum = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self.folder / f"{self.function_name}.{checksum}.nbc"
