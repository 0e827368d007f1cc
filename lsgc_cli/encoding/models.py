"""Pretrained models of text and of pictures, as functions from items to vectors."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lsgc_cli.arrays import Array
from lsgc_cli.columns.picture_files import Depth, open_picture, read_ahead
from lsgc_cli.errors import InputError


class Batch(NamedTuple):
    vectors: Array
    cut: Array
    """A mask of the texts that were longer than the model reads."""


Embedder = Callable[[list[str]], Iterator[Batch]]

_TEXTS, _PICTURES = 32, 16
"""The sizes of batches."""
_LEAST_SIDE = 256
"""A large JPEG is decoded at no fewer pixels than this, or than the model takes."""


def load(name: str, pictures: bool, depth: Depth | None = None) -> Embedder:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # It would report unused heads, which are no fault here.
    try:
        return _picture_model(name, depth) if pictures else _text_model(name)
    except Exception as error:  # The clients raise many kinds, for a wrong name or no network.
        cause = str(error).strip().partition("\n")[0]
        kind = "pictures" if pictures else "text"
        raise InputError(f"the model {name!r} cannot be loaded for {kind}: {cause}") from error


def _batches(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _text_model(name: str) -> Embedder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)

    def cut(texts: list[str]) -> Array:
        if not callable(model.tokenizer):  # Static embeddings read any length.
            return np.zeros(len(texts), bool)
        tokens = model.tokenizer(texts, verbose=False)["input_ids"]
        return np.array([len(each) > (model.max_seq_length or np.inf) for each in tokens])

    def embed(items: list[str]) -> Iterator[Batch]:
        for texts in _batches(items, _TEXTS):
            vectors = model.encode(texts, batch_size=_TEXTS, show_progress_bar=False)
            yield Batch(np.asarray(vectors), cut(texts))

    next(embed(["A model of pictures fails here."]))
    return embed


def _picture_model(name: str, depth: Depth | None) -> Embedder:
    import torch
    from transformers import AutoImageProcessor

    processor, model = AutoImageProcessor.from_pretrained(name), _trained_model(name)
    weights = next(model.parameters())
    sizes = dict(getattr(processor, "size", None) or {})
    side = max(_LEAST_SIDE, *(sizes.get(key) or 0 for key in ("shortest_edge", "height", "width")))

    def pixels(picture: Image.Image) -> Array:
        return processor(picture, return_tensors="pt")["pixel_values"][0].numpy()

    def summaries(batch: Array) -> list[Array]:
        with torch.inference_mode():
            output = model(pixel_values=torch.from_numpy(batch).to(weights.device, weights.dtype))
        return [summary.float().cpu().numpy() for summary in _summaries(model, output)]

    probe = pixels(Image.linear_gradient("L").convert("RGB"))[None]
    pairs = enumerate(zip(summaries(probe), summaries(probe), strict=True))
    chosen = next((at for at, (a, b) in pairs if np.allclose(a, b, 1e-2, 1e-3)), None)
    if chosen is None:
        raise InputError("its vectors do not repeat, or rest on weights that it does not have")

    def embed(items: list[str]) -> Iterator[Batch]:
        def read(paths: list[str]) -> list[Array]:
            return [pixels(open_picture(path, side, depth)) for path in paths]

        for batch in read_ahead(read, _batches(items, _PICTURES)):
            # Some models keep each picture's shape, and then take them one at a time.
            alike = len({each.shape for each in batch}) == 1
            parts = [np.stack(batch)] if alike else [each[None] for each in batch]
            vectors = np.vstack([summaries(part)[chosen] for part in parts])
            yield Batch(vectors, np.zeros(len(vectors), bool))

    return embed


def _trained_model(name: str) -> Any:
    """The model, with NaN for any weight that its checkpoint lacks.

    transformers would make those up at random, as it does for the pooler of a ViT classifier.
    """
    import torch
    from transformers import AutoModel

    model, loading = AutoModel.from_pretrained(name, output_loading_info=True)
    for key, weights in model.named_parameters():
        if key in loading["missing_keys"]:
            weights.data.fill_(np.nan)
    if hasattr(model.config, "mask_ratio"):
        model.config.mask_ratio = 0.0  # A masked autoencoder hides random patches.
    model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    return getattr(model, "vision_model", model)  # CLIP and its kin also hold a model of text.


def _summaries(model: Any, output: Any) -> Iterator[Any]:
    """The ways to sum a picture up in one vector, best first."""
    if (pooled := getattr(output, "pooler_output", None)) is not None:
        yield pooled.flatten(1)
    states = output.last_hidden_state
    if states.ndim == 4:
        yield states.mean((2, 3))
    elif pooled is not None and hasattr(getattr(model, "embeddings", None), "cls_token"):
        yield states[:, 0]  # What the checkpoint's own classifier read.
    else:
        yield states.mean(1)
