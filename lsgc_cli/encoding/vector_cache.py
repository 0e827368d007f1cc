"""Vectors on disk, by key. Files are only ever added, so that processes can share a folder."""

import os
import time
import uuid
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from lsgc_cli.arrays import Array
from lsgc_cli.files import replacing

Found = dict[str, tuple[Array, bool]]
"""For each key, its vector and whether its text was cut."""

BFLOAT16_ENDING = "-bfloat16.npz"
"""Ends the name of a file whose vectors were computed in bfloat16. All are stored as float32."""


def cache_root() -> Path:
    return Path(os.environ.get("LSGC_CACHE_DIR") or user_cache_path("lsgc"))


def recall(folder: Path, wanted: set[str], *, only_float32: bool) -> Found:
    """The cached vectors among those wanted. Of two for one key, the older always wins."""
    found: Found = {}
    for path in sorted(folder.glob("*.npz"), reverse=True):
        if only_float32 and path.name.endswith(BFLOAT16_ENDING):
            continue
        with np.load(path) as part:
            keys = part["keys"].tolist()
            if not wanted.isdisjoint(keys):
                entries = zip(part["vectors"], part.get("cut", [False] * len(keys)), strict=True)
                found |= {k: entry for k, entry in zip(keys, entries, strict=True) if k in wanted}
    return found


def save(folder: Path, found: Found, *, is_bfloat16: bool) -> None:
    """Add a file with these vectors, if there are any."""
    if not found:
        return
    vectors, cut = zip(*found.values(), strict=True)
    ending = BFLOAT16_ENDING if is_bfloat16 else ".npz"
    path = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}{ending}"
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, keys=list(found), vectors=np.array(vectors, np.float32), cut=cut)
