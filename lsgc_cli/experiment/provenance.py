"""Describing the software and hardware behind a result, without naming a user, host or path."""

import json
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

_PACKAGES = ("lsgc", "numpy", "scipy", "scikit-learn", "numba", "pandas")
"""The packages whose versions are recorded."""


def environment() -> dict[str, Any]:
    """Return the versions, commit, processor and BLAS kernels, for provenance.json."""
    versions = {name: metadata.version(name) for name in _PACKAGES}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "commit": _commit(),
        "cpu": _cpu_model(),
        "blas": _blas(),
    }


def _commit() -> str | None:
    """Return the checkout's commit, or the one that pip installed from a git URL, or None.

    "-dirty" is added if the package's files have uncommitted changes.
    """
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            changed = _git(root, "status", "--porcelain", "--", "lsgc_cli")
            return _git(root, "rev-parse", "HEAD") + ("-dirty" if changed else "")
    origin = json.loads(metadata.distribution("lsgc").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.check_output(command, cwd=root, text=True, stderr=subprocess.DEVNULL).strip()


def _blas() -> str:
    """Return the loaded BLAS libraries, each with the architecture of its kernels.

    Other kernels round differently, which can lead k-means to other atoms.
    """
    libraries = [info for info in threadpool_info() if info["user_api"] == "blas"]
    kernels = {f"{info['internal_api']} {info.get('architecture', '')}" for info in libraries}
    return ", ".join(sorted(kernel.strip() for kernel in kernels))


def _cpu_model() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
