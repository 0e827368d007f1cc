"""Vectors for texts and pictures from a pretrained model, each computed once and kept on disk."""

import hashlib
import os
import time
import uuid
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from lsgc_cli.arrays import Array
from lsgc_cli.columns.picture_files import Depth, is_deep
from lsgc_cli.encoding import models
from lsgc_cli.encoding.models import Batch
from lsgc_cli.errors import InputError
from lsgc_cli.files import replacing
from lsgc_cli.progress import counting

PICTURE_VERSION = 2
"""Raise this whenever pictures' vectors change, so that cached and stored ones are not used."""
_SAVE_EVERY = 1024
"""An interruption loses about this many vectors at most."""

Found = dict[str, tuple[Array, bool]]
"""For each key, its vector and whether its text was cut."""


def embed(items: Sequence[str], model: str, *, pictures: bool, depth: Depth | None = None) -> Batch:
    """One vector for each text, or for each path of a picture."""
    if not (find_spec("sentence_transformers") and find_spec("torch")):
        raise InputError(
            "embedding needs the extra `pretrained`: pip install sentence-transformers"
        )
    keys = [_picture_key(item, depth) if pictures else _digest(item) for item in items]
    found = _recall(_cache_folder(model), set(keys))
    if len(found) < len(set(keys)):
        embedder = models.load(model, pictures, depth)
        folder = _cache_folder(model)  # Loading may have fetched a newer revision.
        found = _recall(folder, set(keys))
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
        found |= _compute(new, embedder, folder)
    return Batch(*map(np.array, zip(*(found[key] for key in keys), strict=True)))


def identity(model: str) -> str:
    """A digest of a model folder's files, or of a hub model's name and downloaded revision."""
    if Path(model).is_dir():
        files = sorted(path for path in Path(model).rglob("[!.]*") if path.is_file())
        return _digest(" ".join(file_digest(path) for path in files if ".git" not in path.parts))
    from huggingface_hub import try_to_load_from_cache

    # sentence-transformers takes a name without an owner for one of its own.
    for name in [model, *[f"sentence-transformers/{model}"] * ("/" not in model)]:
        for file in ("config.json", "modules.json"):
            try:
                path = try_to_load_from_cache(name, file)
            except ValueError:
                raise InputError(
                    f"the model {model!r} is neither a folder nor a name on the hub"
                ) from None
            if isinstance(path, str):
                return _digest(f"{name} {Path(path).parent.name}")
    return _digest(f"{model} ")


def file_digest(path: str | Path) -> str:
    if not os.path.isfile(path):
        raise InputError(f"{path}: no such file")
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _picture_key(path: str, depth: Depth | None) -> str:
    return _digest(
        f"{PICTURE_VERSION} {file_digest(path)} {depth if depth and is_deep(path) else ''}"
    )


def _cache_folder(model: str) -> Path:
    root = Path(os.environ.get("LSGC_CACHE_DIR") or user_cache_path("lsgc"))
    return root / "embeddings" / identity(model)


def _recall(folder: Path, wanted: set[str]) -> Found:
    """The cached vectors among those wanted. Of two for one key, the older always wins."""
    found: Found = {}
    for path in sorted(folder.glob("*.npz"), reverse=True):
        with np.load(path) as part:
            keys = part["keys"].tolist()
            if not wanted.isdisjoint(keys):
                entries = zip(part["vectors"], part.get("cut", [False] * len(keys)), strict=True)
                found |= {k: entry for k, entry in zip(keys, entries, strict=True) if k in wanted}
    return found


def _compute(items: dict[str, str], embedder: models.Embedder, folder: Path) -> Found:
    """Embed items, given by key. Files are only ever added, so that processes can share them."""
    order = sorted(items, key=lambda key: len(items[key]))  # Texts of one length need no padding.
    found: Found = {}
    with counting("embedding", len(order)) as advance:
        for start in range(0, len(order), _SAVE_EVERY):
            keys, batches = order[start : start + _SAVE_EVERY], []
            for batch in embedder([items[key] for key in keys]):
                batches.append(batch)
                advance(len(batch.vectors))
            vectors, cut = map(np.concatenate, zip(*batches, strict=True))
            vectors = vectors.astype(np.float32)
            path = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.npz"
            with replacing(path) as temporary, temporary.open("wb") as file:
                np.savez(file, keys=keys, vectors=vectors, cut=cut)
            found.update(zip(keys, zip(vectors, cut, strict=True), strict=True))
    return found
