"""The store: the files beneath an experiment's results, which alone say what is done.

::

    plan.json               the plan that the result files describe
    units/KEY.json          a finished unit's runs, times and warnings
    predictions/KEY.npz     a finished unit's predictions, under `save_predictions`
    failed/KEY.json         the cause and traceback of a unit's last failure
    arrays/KEY.npz          a dictionary or neighbour graph that several units share
    slurm/NAME.json         which units each task of a submission was given

A KEY is a hash of what decides the file's content, and every file is written whole or not at all.
So any number of processes may share a store, and stores that are copied together merge. A file
that cannot be read counts as missing.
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

_NPZ_ERRORS = (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile)
"""What reading a missing or damaged .npz file can raise."""
_STALE_SECONDS = 3600
"""The age at which a temporary file is taken to be abandoned. It was set by judgement."""


class Store:
    """The stored work of the experiment in the folder `experiment`.

    The experiments of one `vary` share a store in their parent folder, and so compute nothing
    twice. Only plan.json is then each experiment's own. `is_shared` says whether that is the case.
    If it is None, the store is shared where the parent folder has a vary.json.
    """

    def __init__(self, experiment: Path, is_shared: bool | None = None) -> None:
        if is_shared is None:
            is_shared = (experiment.resolve().parent / family.FILE).exists()
        self.experiment = experiment
        self.plan_file = experiment / "store" / "plan.json"
        # `Path.parent` only drops the last name, which is wrong for "." and "..".
        parent = experiment / ".." if experiment.name in ("", "..") else experiment.parent
        self.folder = (parent if is_shared else experiment) / "store"

    def read(self, name: str) -> dict[str, Any] | None:
        """Return the content of a JSON file such as "units/KEY", or None if it is unreadable."""
        return _read_json(self.folder / f"{name}.json")

    def write(self, name: str, content: dict[str, Any]) -> None:
        write_text(self.folder / f"{name}.json", json.dumps(content))

    def read_plan(self) -> dict[str, Any] | None:
        return _read_json(self.plan_file)

    def write_plan(self, plan: dict[str, Any]) -> None:
        write_text(self.plan_file, json.dumps(plan))

    def names(self, subfolder: str) -> set[str]:
        """Return the stems of the JSON files in a subfolder, such as "units"."""
        return {path.stem for path in (self.folder / subfolder).glob("*.json")}

    def unit(self, key: str) -> dict[str, Any] | None:
        """Return a finished unit's content, or None if its file is missing or damaged."""
        content = self.read(f"units/{key}")
        return content if content and content.get("key") == key else None

    def done(self, keys: Iterable[str]) -> set[str]:
        """Return those of the keys whose units are finished."""
        return {key for key in self.names("units").intersection(keys) if self.unit(key)}

    def missing(self, units: list[Unit]) -> list[Unit]:
        """Return the units that are not finished, whether they failed or never ran."""
        done = self.done(unit.key for unit in units)
        return [unit for unit in units if unit.key not in done]

    def save_unit(self, key: str, content: dict[str, Any]) -> None:
        self.write(f"units/{key}", {"key": key, **content})

    def save_predictions(self, key: str, arrays: dict[str, Any]) -> None:
        path = self.folder / "predictions" / f"{key}.npz"
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def predictions(self, key: str) -> dict[str, Array]:
        """Return a unit's arrays of predictions. The first axis of each runs over its outcomes."""
        path = self.folder / "predictions" / f"{key}.npz"
        try:
            with np.load(path) as arrays:
                return dict(arrays)
        except _NPZ_ERRORS as error:
            raise InputError(f"{path} is damaged or missing; run again with --force") from error

    def failures(self, keys: Iterable[str]) -> dict[str, str]:
        """Return the cause, by key, for each of these units that failed and is not yet finished."""
        causes = {}
        for key in self.names("failed") & set(keys):
            failure = self.read(f"failed/{key}")
            if failure and not self.unit(key):
                causes[key] = failure["cause"]
        return causes

    def save_failure(self, key: str, cause: str, traceback: str = "") -> None:
        self.write(f"failed/{key}", {"cause": cause, "traceback": traceback})

    def discard(self, subfolder: str, keys: Iterable[str]) -> None:
        """Delete these keys' files from a subfolder, "units" or "failed"."""
        for key in self.names(subfolder).intersection(keys):
            (self.folder / subfolder / f"{key}.json").unlink(missing_ok=True)

    def array(self, key: str, compute: Callable[[], tuple[Array, float]]) -> tuple[Array, float]:
        """Return a dictionary or neighbour graph, and the seconds that it took to compute.

        If the store lacks the array, `compute` supplies that pair, which is then stored.
        """
        path = self.folder / "arrays" / f"{key}.npz"
        with suppress(*_NPZ_ERRORS), path.open("rb") as file:
            stored = np.load(file)
            return stored["array"], float(stored["seconds"])
        array, seconds = compute()
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, array=array, seconds=seconds)
        return array, seconds

    def remove_stale_temporaries(self) -> None:
        """Delete the temporary files that killed writers left. A recent one may still be in use."""
        for path in {*self.experiment.rglob(".*.tmp"), *self.folder.rglob(".*.tmp")}:
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _STALE_SECONDS:
                    path.unlink()


def _read_json(path: Path) -> dict[str, Any] | None:
    """Return the JSON object in a file, or None if the file is missing or holds no such object."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None
