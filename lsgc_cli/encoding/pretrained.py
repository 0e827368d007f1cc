"""Vectors for texts and pictures from a pretrained model, each computed once and kept on disk.

The cache has a folder for each model's `identity`. Within it, a vector is filed under a key that
is a checksum of the text, or of the picture's file.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from lsgc_cli.columns.picture_files import Depth, UnreadablePicture, is_deep, open_picture
from lsgc_cli.encoding import inference, precision, vector_cache
from lsgc_cli.encoding.models import Embeddings, PretrainedModel
from lsgc_cli.encoding.picture_model import MIN_SIDE, PictureModel
from lsgc_cli.encoding.text_model import load_text_model
from lsgc_cli.encoding.vector_cache import VectorsByKey
from lsgc_cli.errors import InputError
from lsgc_cli.files import file_checksum
from lsgc_cli.progress import counting

PICTURE_VERSION = 2
"""Raise this whenever pictures' vectors change, so that cached and stored ones are not used."""
_SECONDS_BETWEEN_SAVES = 10
"""A killed process loses about this many seconds of work.

Saving more often would cost later runs time, because each save adds a file that they must open.
"""
_CHECKSUM_LENGTH = 32
"""The number of hexadecimal digits that are kept of a checksum. Stored keys have this length."""


def embed(
    items: Sequence[str], model: str, *, pictures: bool, depth: Depth | None = None
) -> Embeddings:
    """Return a vector for each text or, with `pictures`, for each path of a picture.

    `model` is a name on the hub or a folder. It is loaded only if some vector is not in the cache.
    `depth` gives the values of black and white in pictures of more than 8 bits.

    A picture that cannot be read gets a row of NaN. If none can be read, `UnreadablePicture` is
    raised.
    """
    if not (find_spec("sentence_transformers") and find_spec("torch")):
        raise InputError(
            "embedding needs the extra `pretrained`: pip install sentence-transformers"
        )
    only_float32 = precision.float32_is_demanded()
    keys = [_picture_key(item, depth) if pictures else _checksum(item) for item in items]
    wanted = {key: item for key, item in zip(keys, items, strict=True) if key is not None}

    def look_up() -> tuple[Path, VectorsByKey, dict[str, str]]:
        """Return the model's cache folder, the vectors found there, and the missing items."""
        folder = vector_cache.cache_root() / "embeddings" / identity(model, pictures=pictures)
        found = vector_cache.recall(folder, set(wanted), only_float32=only_float32)
        missing = {key: item for key, item in wanted.items() if key not in found}
        return folder, found, missing

    folder, found, missing = look_up()
    if missing and (not pictures or _any_is_readable(missing.values(), depth)):
        loaded = load_model(model, pictures, depth)
        folder, found, missing = look_up()  # Loading may have fetched a newer revision.
        found |= _compute(missing, loaded, folder)
    if pictures and not found:
        raise UnreadablePicture(items[0])
    return _in_order(keys, found)


def load_model(name: str, pictures: bool, depth: Depth | None = None) -> PretrainedModel:
    """Load a model of pictures or of text from the hub or a folder, or raise an InputError.

    `depth` gives the values of black and white in pictures of more than 8 bits.
    """
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # It would report unused heads, which are no fault here.
    try:
        return PictureModel(name, depth) if pictures else load_text_model(name)
    except Exception as error:  # The clients raise many kinds, for a wrong name or no network.
        cause = str(error).strip().partition("\n")[0]
        kind = "pictures" if pictures else "text"
        raise InputError(f"the model {name!r} cannot be loaded for {kind}: {cause}") from error


def identity(model: str, *, pictures: bool = False) -> str:
    """Return a checksum of a model folder's files, or of a hub model's name and revision.

    `pictures` is whether the model is loaded for pictures or for text. It matters only where
    SENTENCE_TRANSFORMERS_HOME gives models of text a download folder of their own.
    """
    if Path(model).is_dir():
        files = sorted(path for path in Path(model).rglob("[!.]*") if path.is_file())
        checksums = [short_file_checksum(path) for path in files if ".git" not in path.parts]
        return _checksum(" ".join(checksums))
    downloads = None
    if not pictures and "SENTENCE_TRANSFORMERS_HOME" in os.environ:
        downloads = os.path.expanduser(os.environ["SENTENCE_TRANSFORMERS_HOME"])
    return _checksum(_downloaded_revision(model, downloads) or f"{model} ")


def short_file_checksum(path: str | Path) -> str:
    """Return a checksum of a file's contents, or raise an InputError if there is no such file."""
    if not os.path.isfile(path):
        raise InputError(f"{path}: no such file")
    return file_checksum(Path(path))[:_CHECKSUM_LENGTH]


def _downloaded_revision(model: str, downloads: str | None) -> str | None:
    """Return the model's full name and its revision, or None if it has not been downloaded.

    `downloads` is the folder to look in. None stands for the hub's usual one.
    """
    from huggingface_hub import try_to_load_from_cache

    # sentence-transformers looks for a name without an owner among its own models.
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


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_CHECKSUM_LENGTH]


def _picture_key(path: str, depth: Depth | None) -> str | None:
    """Return a picture's key in the cache, or None if its file cannot be opened.

    Most damage shows only later, when the file is decoded. `depth` is a part of the key only for
    pictures of more than 8 bits, since it changes no others.
    """
    if not os.path.isfile(path):
        return None
    try:
        scale = depth if depth and is_deep(path) else ""
        return _checksum(f"{PICTURE_VERSION} {short_file_checksum(path)} {scale}")
    except (UnreadablePicture, OSError):
        return None


def _any_is_readable(paths: Iterable[str], depth: Depth | None) -> bool:
    """Return whether any of the pictures can be decoded, and so makes the model worth loading."""
    for path in paths:
        try:
            open_picture(path, MIN_SIDE, depth)
        except UnreadablePicture:
            continue
        return True
    return False


def _compute(items_by_key: dict[str, str], model: PretrainedModel, folder: Path) -> VectorsByKey:
    """Embed the items. Save their vectors at intervals, and at the end even after an error."""
    keys, items = list(items_by_key), list(items_by_key.values())
    dtype = precision.choose(model, items)
    is_bfloat16 = dtype == "bfloat16"
    found: VectorsByKey = {}
    unsaved: VectorsByKey = {}
    saved_at = time.monotonic()
    with (
        counting("embedding", len(items)) as advance,
        closing(inference.run(model, items, dtype)) as batches,
    ):
        try:
            for positions, batch in batches:
                for position, vector, is_truncated in zip(positions, *batch, strict=True):
                    found[keys[position]] = (vector, is_truncated)
                    unsaved[keys[position]] = (vector, is_truncated)
                if time.monotonic() - saved_at >= _SECONDS_BETWEEN_SAVES:
                    vector_cache.save(folder, unsaved, is_bfloat16=is_bfloat16)
                    unsaved = {}
                    saved_at = time.monotonic()
                advance(len(positions))
        finally:
            vector_cache.save(folder, unsaved, is_bfloat16=is_bfloat16)
        n_unreadable = len(items) - len(found)
        if n_unreadable:
            advance(n_unreadable)  # Completes the progress bar.
    return found


def _in_order(keys: list[str | None], found: VectorsByKey) -> Embeddings:
    """Stack the vectors in the order of the keys. A key that has none gets a row of NaN."""
    some_vector, _ = next(iter(found.values()))
    vectors = np.full((len(keys), len(some_vector)), np.nan, np.float32)
    truncated = np.zeros(len(keys), bool)
    for row, key in enumerate(keys):
        if key in found:
            vectors[row], truncated[row] = found[key]
    return Embeddings(vectors, truncated)
