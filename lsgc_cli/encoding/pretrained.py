"""Vectors for texts and pictures from a pretrained model, each computed once and kept on disk."""

import hashlib
import os
import time
import uuid
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from tqdm import tqdm

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.pictures import open_picture
from lsgc_cli.errors import InputError
from lsgc_cli.files import replacing

Embedder = Callable[[list[str]], Array]

_BATCH = 32
_SAVE_EVERY = 32 * _BATCH
"""An interruption loses at most this many vectors."""
_PICTURE_SIDE = 512
"""No smaller than the input of common picture models, in pixels."""


def embed(items: Sequence[str], model: str, *, pictures: bool) -> Array:
    """One vector for each text, or for each path of a picture."""
    if not (find_spec("sentence_transformers") and find_spec("torch")):
        raise InputError(
            "embedding needs the extra `pretrained`: pip install sentence-transformers"
        )
    keys = [file_digest(item) if pictures else _digest(item) for item in items]
    vectors = _recall(_cache_folder(model), set(keys))
    if len(vectors) < len(set(keys)):
        embedder = _load(model, pictures)
        folder = _cache_folder(model)  # Loading may have fetched a newer revision.
        vectors = _recall(folder, set(keys))
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in vectors}
        vectors |= _compute(new, embedder, folder)
    return np.array([vectors[key] for key in keys])


def identity(model: str) -> str:
    """A digest of a model folder's files, or of a hub model's name and downloaded revision."""
    if Path(model).is_dir():
        files = sorted(path for path in Path(model).rglob("[!.]*") if path.is_file())
        return _digest(" ".join(file_digest(path) for path in files if ".git" not in path.parts))
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json")
    except ValueError:
        raise InputError(f"the model {model!r} is neither a folder nor a name on the hub") from None
    return _digest(f"{model} {Path(config).parent.name if isinstance(config, str) else ''}")


def file_digest(path: str | Path) -> str:
    if not os.path.isfile(path):
        raise InputError(f"{path}: no such file")
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _cache_folder(model: str) -> Path:
    root = Path(os.environ.get("LSGC_CACHE_DIR") or user_cache_path("lsgc"))
    return root / "embeddings" / identity(model)


def _recall(folder: Path, wanted: set[str]) -> dict[str, Array]:
    """The cached vectors among those wanted. Of two for one key, the older always wins."""
    found: dict[str, Array] = {}
    for path in sorted(folder.glob("*.npz"), reverse=True):
        with np.load(path) as part:
            keys = part["keys"].tolist()
            if not wanted.isdisjoint(keys):
                found |= {k: v for k, v in zip(keys, part["vectors"], strict=True) if k in wanted}
    return found


def _compute(items: dict[str, str], embedder: Embedder, folder: Path) -> dict[str, Array]:
    """Embed items, given by key. Files are only ever added, so that processes can share them."""
    order = sorted(items, key=lambda key: len(items[key]))  # Texts of one length need no padding.
    found: dict[str, Array] = {}
    with tqdm(total=len(order), desc="embedding", unit="row", disable=None) as bar:
        for start in range(0, len(order), _SAVE_EVERY):
            keys, batches = order[start : start + _SAVE_EVERY], []
            for first in range(0, len(keys), _BATCH):
                batches.append(embedder([items[key] for key in keys[first : first + _BATCH]]))
                bar.update(len(batches[-1]))
            vectors = np.vstack(batches).astype(np.float32)
            path = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.npz"
            with replacing(path) as temporary, temporary.open("wb") as file:
                np.savez(file, keys=keys, vectors=vectors)
            found.update(zip(keys, vectors, strict=True))
    return found


def _load(model: str, pictures: bool) -> Embedder:
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        return _picture_model(model) if pictures else _text_model(model)
    except Exception as error:  # The clients raise many kinds, for a wrong name or no network.
        cause = str(error).strip().partition("\n")[0]
        kind = "pictures" if pictures else "text"
        raise InputError(f"the model {model!r} cannot be loaded for {kind}: {cause}") from error


def _text_model(name: str) -> Embedder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)

    def vectors(texts: list[str]) -> Array:
        return np.asarray(model.encode(texts, batch_size=_BATCH, show_progress_bar=False))

    vectors(["A model of pictures fails here."])
    return vectors


def _picture_model(name: str) -> Embedder:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = AutoImageProcessor.from_pretrained(name)
    model = AutoModel.from_pretrained(name).to(device)
    model = getattr(model, "vision_model", model)  # CLIP and its kin also hold a model of text.

    def vectors(paths: list[str]) -> Array:
        batch = [
            processor(open_picture(path, _PICTURE_SIDE), return_tensors="pt")["pixel_values"]
            for path in paths
        ]
        with torch.inference_mode():
            output = model(pixel_values=torch.cat(batch).to(device, model.dtype))
        pooled = getattr(output, "pooler_output", None)
        pooled = output.last_hidden_state.mean(1) if pooled is None else pooled.flatten(1)
        return pooled.float().cpu().numpy()

    return vectors
