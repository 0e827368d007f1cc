"""The cache of a pretrained model's vectors on disk.

A folder holds .npz files, each with the arrays `keys`, `vectors` and `cut`, of which the last marks
truncated texts. Files are only ever added, so that processes can share a folder. A file's name
starts with the time at which it was saved.
"""

import os
import time
import uuid
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from lsgc_cli.arrays import Array
from lsgc_cli.files import replacing

VectorsByKey = dict[str, tuple[Array, bool]]
"""For each key, its vector and whether its text was truncated."""

BFLOAT16_ENDING = "-bfloat16.npz"
"""The ending of a file whose vectors were computed in bfloat16. They are stored as float32 too."""


def cache_root() -> Path:
    """Return the folder of lsgc's caches: $LSGC_CACHE_DIR, or else the platform's usual place."""
    return Path(os.environ.get("LSGC_CACHE_DIR") or user_cache_path("lsgc"))


def recall(folder: Path, wanted: set[str], *, only_float32: bool) -> VectorsByKey:
    """Return the cached vectors for those of the `wanted` keys that have one.

    If a key is in two files, the older file wins, so that a vector never changes once it is saved.
    """
    found: VectorsByKey = {}
    for path in sorted(folder.glob("*.npz"), reverse=True):
        if only_float32 and path.name.endswith(BFLOAT16_ENDING):
            continue
        with np.load(path) as file:
            keys = file["keys"].tolist()
            if wanted.isdisjoint(keys):
                continue
            truncated = file.get("cut", [False] * len(keys))  # Older files lack this array.
            for key, vector, is_truncated in zip(keys, file["vectors"], truncated, strict=True):
                if key in wanted:
                    found[key] = (vector, is_truncated)
    return found


def save(folder: Path, found: VectorsByKey, *, is_bfloat16: bool) -> None:
    """Add a file with these vectors, if there are any."""
    if not found:
        return
    vectors, truncated = zip(*found.values(), strict=True)
    ending = BFLOAT16_ENDING if is_bfloat16 else ".npz"
    path = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}{ending}"
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, keys=list(found), vectors=np.array(vectors, np.float32), cut=truncated)
