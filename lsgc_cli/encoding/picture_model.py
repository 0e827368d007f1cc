"""Models of pictures, which transformers loads."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from lsgc_cli.arrays import Array
from lsgc_cli.columns.picture_files import Depth, UnreadablePicture, open_picture, read_ahead
from lsgc_cli.encoding.models import Prepared, can_be_tuned
from lsgc_cli.errors import InputError

LEAST_SIDE = 256
"""A large JPEG is decoded at no fewer pixels than this, or than the model takes."""
_PICTURES_PER_CORE = 4
"""The size of one worker's batch. 8 were not clearly faster, and delay an interruption more."""
_PICTURES_PER_DEVICE = 16
"""The size of a batch that has a whole GPU, or all cores, to itself. It has not been tuned."""


class PictureModel:
    def __init__(self, name: str, depth: Depth | None) -> None:
        from transformers import AutoImageProcessor

        self._processor = AutoImageProcessor.from_pretrained(name)
        self._network = _trained_network(name)
        self._depth = depth
        sizes = dict(getattr(self._processor, "size", None) or {})
        sides = [sizes.get(key) or 0 for key in ("shortest_edge", "height", "width")]
        self._side = max(LEAST_SIDE, *sides)
        self._chosen = self._first_repeatable_summary()
        self.is_tunable = can_be_tuned(self._network)

    def prepare(self, items: list[str]) -> Iterator[Prepared]:
        size = _PICTURES_PER_CORE if self.is_tunable else _PICTURES_PER_DEVICE

        def read(start: int) -> dict[int, Array]:
            pixels = {}
            for position, path in enumerate(items[start : start + size], start):
                with suppress(UnreadablePicture):
                    pixels[position] = self._pixels(open_picture(path, self._side, self._depth))
            return pixels

        for pixels in read_ahead(read, range(0, len(items), size)):
            if pixels:
                yield Prepared(list(pixels), list(pixels.values()), np.zeros(len(pixels), bool))

    def vectors(self, inputs: list[Array]) -> Array:
        # Some models keep each picture's shape, and then take them one at a time.
        are_alike = len({each.shape for each in inputs}) == 1
        stacks = [np.stack(inputs)] if are_alike else [each[None] for each in inputs]
        return np.vstack([self._summaries(stack)[self._chosen] for stack in stacks])

    def _pixels(self, picture: Image.Image) -> Array:
        return self._processor(picture, return_tensors="pt")["pixel_values"][0].numpy()

    def _summaries(self, stack: Array) -> list[Array]:
        import torch

        weights = next(self._network.parameters())
        with torch.inference_mode():
            pixels = torch.from_numpy(stack).to(weights.device, weights.dtype)
            output = self._network(pixel_values=pixels)
        return [summary.float().cpu().numpy() for summary in _summaries(self._network, output)]

    def _first_repeatable_summary(self) -> int:
        trial = self._pixels(Image.linear_gradient("L").convert("RGB"))[None]
        pairs = zip(self._summaries(trial), self._summaries(trial), strict=True)
        for index, (first, second) in enumerate(pairs):
            if np.allclose(first, second, 1e-2, 1e-3):
                return index
        raise InputError("its vectors do not repeat, or rest on weights that it does not have")


def _trained_network(name: str) -> Any:
    """The network, with NaN for any weight that its checkpoint lacks.

    transformers would make those up at random, as it does for the pooler of a ViT classifier.
    """
    import torch
    from transformers import AutoModel

    network, loading = AutoModel.from_pretrained(name, output_loading_info=True)
    for key, weights in network.named_parameters():
        if key in loading["missing_keys"]:
            weights.data.fill_(np.nan)
    if hasattr(network.config, "mask_ratio"):
        network.config.mask_ratio = 0.0  # A masked autoencoder hides random patches.
    # Most processors only emulate the half precision that some models come in.
    network = network.to("cuda") if torch.cuda.is_available() else network.float()
    network.eval()
    return getattr(network, "vision_model", network)  # CLIP and its kin also hold a model of text.


def _summaries(network: Any, output: Any) -> Iterator[Any]:
    """The ways to sum a picture up in one vector, best first."""
    if (pooled := getattr(output, "pooler_output", None)) is not None:
        yield pooled.flatten(1)
    states = output.last_hidden_state
    if states.ndim == 4:
        yield states.mean((2, 3))
    elif pooled is not None and hasattr(getattr(network, "embeddings", None), "cls_token"):
        yield states[:, 0]  # What the checkpoint's own classifier read.
    else:
        yield states.mean(1)
