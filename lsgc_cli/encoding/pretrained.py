"""Vectors for texts and pictures from a pretrained model, each computed once and kept on disk."""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from lsgc_cli.columns.picture_files import Depth, UnreadablePicture, is_deep, open_picture
from lsgc_cli.encoding import inference, models, precision, vector_cache
from lsgc_cli.encoding.models import Batch
from lsgc_cli.encoding.picture_model import LEAST_SIDE
from lsgc_cli.encoding.vector_cache import Found
from lsgc_cli.errors import InputError
from lsgc_cli.files import digest_of
from lsgc_cli.progress import counting

PICTURE_VERSION = 2
"""Raise this whenever pictures' vectors change, so that cached and stored ones are not used."""
_SECONDS_BETWEEN_SAVES = 10
"""A killed process loses about so much work. Each save adds a file that later runs must open."""


def embed(items: Sequence[str], model: str, *, pictures: bool, depth: Depth | None = None) -> Batch:
    """One vector for each text, or for each path of a picture.

    A picture that cannot be read gets a row of NaN. If none can, `UnreadablePicture` is raised.
    """
    if not (find_spec("sentence_transformers") and find_spec("torch")):
        raise InputError(
            "embedding needs the extra `pretrained`: pip install sentence-transformers"
        )
    only_float32 = precision.float32_is_demanded()
    keys = [_picture_key(item, depth) if pictures else _digest(item) for item in items]
    wanted = {key: item for key, item in zip(keys, items, strict=True) if key is not None}

    def look_up() -> tuple[Path, Found, dict[str, str]]:
        folder = vector_cache.cache_root() / "embeddings" / identity(model, pictures=pictures)
        found = vector_cache.recall(folder, set(wanted), only_float32=only_float32)
        return folder, found, {key: item for key, item in wanted.items() if key not in found}

    folder, found, missing = look_up()
    if missing and (not pictures or _any_is_readable(missing.values(), depth)):
        loaded = models.load(model, pictures, depth)
        folder, found, missing = look_up()  # Loading may have fetched a newer revision.
        found |= _compute(missing, loaded, folder)
    if pictures and not found:
        raise UnreadablePicture(items[0])
    return _in_order(keys, found)


def identity(model: str, *, pictures: bool = False) -> str:
    """A digest of a model folder's files, or of a hub model's name and downloaded revision.

    `pictures` is whether the model is loaded for pictures or for text. It matters only where
    SENTENCE_TRANSFORMERS_HOME gives models of text a download folder of their own.
    """
    if Path(model).is_dir():
        files = sorted(path for path in Path(model).rglob("[!.]*") if path.is_file())
        return _digest(" ".join(file_digest(path) for path in files if ".git" not in path.parts))
    text_home = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    downloads = None if text_home is None or pictures else os.path.expanduser(text_home)
    return _digest(_downloaded_revision(model, downloads) or f"{model} ")


def file_digest(path: str | Path) -> str:
    if not os.path.isfile(path):
        raise InputError(f"{path}: no such file")
    return digest_of(Path(path))[:32]


def _downloaded_revision(model: str, downloads: str | None) -> str | None:
    """The model's full name and its revision in a folder of downloads, by default the hub's."""
    from huggingface_hub import try_to_load_from_cache

    # sentence-transformers takes a name without an owner for one of its own.
    names = [model] if "/" in model else [model, f"sentence-transformers/{model}"]
    for name in names:
        for file in ("config.json", "modules.json"):
            try:
                path = try_to_load_from_cache(name, file, cache_dir=downloads)
            except ValueError:
                raise InputError(
                    f"the model {model!r} is neither a folder nor a name on the hub"
                ) from None
            if isinstance(path, str):
                return f"{name} {Path(path).parent.name}"
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _picture_key(path: str, depth: Depth | None) -> str | None:
    """None if the file cannot be opened. Most damage shows only later, when it is decoded."""
    if not os.path.isfile(path):
        return None
    try:
        scale = depth if depth and is_deep(path) else ""
        return _digest(f"{PICTURE_VERSION} {file_digest(path)} {scale}")
    except (UnreadablePicture, OSError):
        return None


def _any_is_readable(paths: Iterable[str], depth: Depth | None) -> bool:
    for path in paths:
        try:
            open_picture(path, LEAST_SIDE, depth)
        except UnreadablePicture:
            continue
        return True
    return False


def _compute(items_by_key: dict[str, str], model: models.Model, folder: Path) -> Found:
    """Embed the items, and save their vectors at intervals and however the work ends."""
    keys, items = list(items_by_key), list(items_by_key.values())
    chosen = precision.choose(model, items)
    found: Found = {}
    unsaved: Found = {}
    saved_at = time.monotonic()
    with (
        counting("embedding", len(items)) as advance,
        closing(inference.run(model, items, chosen)) as batches,
    ):
        try:
            for positions, batch in batches:
                for position, vector, is_cut in zip(positions, *batch, strict=True):
                    found[keys[position]] = unsaved[keys[position]] = (vector, is_cut)
                if time.monotonic() - saved_at >= _SECONDS_BETWEEN_SAVES:
                    vector_cache.save(folder, unsaved, is_bfloat16=chosen == "bfloat16")
                    unsaved, saved_at = {}, time.monotonic()
                advance(len(positions))
        finally:
            vector_cache.save(folder, unsaved, is_bfloat16=chosen == "bfloat16")
        if n_unreadable := len(items) - len(found):
            advance(n_unreadable)
    return found


def _in_order(keys: list[str | None], found: Found) -> Batch:
    """A row for each key, which is NaN if no vector was found for it."""
    some_vector, _ = next(iter(found.values()))
    vectors = np.full((len(keys), len(some_vector)), np.nan, np.float32)
    cut = np.zeros(len(keys), bool)
    for row, key in enumerate(keys):
        if key in found:
            vectors[row], cut[row] = found[key]
    return Batch(vectors, cut)
