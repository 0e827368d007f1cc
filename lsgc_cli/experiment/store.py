"""The files beneath an experiment's results: the only record of what is done.

Each is named by a hash of what decides its content, and is written whole or not at all. So any
number of processes may share a store, and stores copied together merge. A file that cannot be
read counts as missing.
"""

import json
import time
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.experiment import family
from lsgc_cli.experiment.units import Unit
from lsgc_cli.files import replacing, write_text

_DAMAGED = (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile)


class Store:
    """The experiments of one `vary` share all but their plans, and so compute nothing twice."""

    def __init__(self, experiment: Path, is_shared: bool | None = None) -> None:
        if is_shared is None:
            is_shared = (experiment.resolve().parent / family.FILE).exists()
        self.experiment, self.plan_file = experiment, experiment / "store" / "plan.json"
        above = experiment.parent if experiment.name not in ("", "..") else experiment / ".."
        self.folder = (above if is_shared else experiment) / "store"

    def read(self, name: str) -> dict[str, Any] | None:
        return _read(self.folder / f"{name}.json")

    def write(self, name: str, record: dict[str, Any]) -> None:
        write_text(self.folder / f"{name}.json", json.dumps(record))

    def read_plan(self) -> dict[str, Any] | None:
        return _read(self.plan_file)

    def write_plan(self, record: dict[str, Any]) -> None:
        write_text(self.plan_file, json.dumps(record))

    def names(self, kind: str) -> set[str]:
        return {path.stem for path in (self.folder / kind).glob("*.json")}

    def unit(self, key: str) -> dict[str, Any] | None:
        record = self.read(f"units/{key}")
        return record if record and record.get("key") == key else None

    def done(self, keys: Iterable[str]) -> set[str]:
        return {key for key in self.names("units").intersection(keys) if self.unit(key)}

    def missing(self, units: list[Unit]) -> list[Unit]:
        done = self.done(unit.key for unit in units)
        return [unit for unit in units if unit.key not in done]

    def save_unit(self, key: str, record: dict[str, Any]) -> None:
        self.write(f"units/{key}", {"key": key, **record})

    def save_predictions(self, key: str, arrays: dict[str, Any]) -> None:
        path = self.folder / "predictions" / f"{key}.npz"
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def predictions(self, key: str) -> dict[str, Array]:
        path = self.folder / "predictions" / f"{key}.npz"
        try:
            with np.load(path) as arrays:
                return dict(arrays)
        except _DAMAGED as error:
            raise InputError(f"{path} is damaged or missing; run again with --force") from error

    def failures(self, keys: Iterable[str]) -> dict[str, str]:
        """The cause for each of these units whose last attempt failed."""
        records = {key: self.read(f"failed/{key}") for key in self.names("failed") & set(keys)}
        return {key: r["cause"] for key, r in records.items() if r and not self.unit(key)}

    def save_failure(self, key: str, cause: str, traceback: str = "") -> None:
        self.write(f"failed/{key}", {"cause": cause, "traceback": traceback})

    def discard(self, kind: str, keys: Iterable[str]) -> None:
        for key in self.names(kind).intersection(keys):
            (self.folder / kind / f"{key}.json").unlink(missing_ok=True)

    def array(self, key: str, compute: Callable[[], tuple[Array, float]]) -> tuple[Array, float]:
        """A dictionary or neighbour graph, computed only if absent, and the seconds it took."""
        path = self.folder / "arrays" / f"{key}.npz"
        with suppress(*_DAMAGED), path.open("rb") as file:
            stored = np.load(file)
            return stored["array"], float(stored["seconds"])
        array, seconds = compute()
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, array=array, seconds=seconds)
        return array, seconds

    def tidy(self) -> None:
        """Remove what killed writers left behind, once no living one can own it."""
        for path in {*self.experiment.rglob(".*.tmp"), *self.folder.rglob(".*.tmp")}:
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - 3600:
                    path.unlink()


def _read(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) else None
