"""Pretrained models of pictures, which the transformers library loads."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from lsgc_cli.arrays import Array
from lsgc_cli.columns.picture_files import Depth, UnreadablePicture, open_picture, read_ahead
from lsgc_cli.encoding.models import PreparedBatch, is_thread_safe_on_cpu
from lsgc_cli.errors import InputError

MIN_SIDE = 256
"""A large JPEG is decoded at a reduced size, but its sides keep at least this many pixels.

They keep more if the model's input is larger.
"""
_PICTURES_PER_CORE = 4
"""The size of one worker's batch. 8 was not clearly faster, and makes Ctrl-C wait longer."""
_PICTURES_PER_DEVICE = 16
"""The size of a batch that has a whole GPU, or all cores, to itself. It has not been tuned."""
_REPEAT_RTOL = 1e-2
"""The relative tolerance within which two runs on one picture must agree, set by judgement."""
_REPEAT_ATOL = 1e-3
"""The absolute tolerance of the same comparison."""


class PictureModel:
    """A `PretrainedModel` that runs a vision network, and pools its output into a vector."""

    def __init__(self, name: str, depth: Depth | None) -> None:
        from transformers import AutoImageProcessor

        self._processor = AutoImageProcessor.from_pretrained(name)
        self._network = _load_network(name)
        self._depth = depth
        sizes = dict(getattr(self._processor, "size", None) or {})
        sides = [sizes.get(key) or 0 for key in ("shortest_edge", "height", "width")]
        self._side = max(MIN_SIDE, *sides)
        self._pooling = self._first_repeatable_pooling()
        self.can_be_accelerated = is_thread_safe_on_cpu(self._network)

    def prepare(self, items: list[str]) -> Iterator[PreparedBatch]:
        size = _PICTURES_PER_CORE if self.can_be_accelerated else _PICTURES_PER_DEVICE

        def read(start: int) -> dict[int, Array]:
            """Return the pixels of each readable picture in a batch, by its position."""
            pixels = {}
            for position, path in enumerate(items[start : start + size], start):
                with suppress(UnreadablePicture):
                    pixels[position] = self._pixels(open_picture(path, self._side, self._depth))
            return pixels

        for pixels in read_ahead(read, range(0, len(items), size)):
            if pixels:
                yield PreparedBatch(
                    list(pixels), list(pixels.values()), np.zeros(len(pixels), bool)
                )

    def vectors(self, inputs: list[Array]) -> Array:
        # Some models keep each picture's shape, and then take them one at a time.
        have_one_shape = len({pixels.shape for pixels in inputs}) == 1
        stacks = [np.stack(inputs)] if have_one_shape else [pixels[None] for pixels in inputs]
        return np.vstack([self._run(stack)[self._pooling] for stack in stacks])

    def _pixels(self, picture: Image.Image) -> Array:
        """Resize and normalise a picture as the model expects."""
        return self._processor(picture, return_tensors="pt")["pixel_values"][0].numpy()

    def _run(self, stack: Array) -> list[Array]:
        """Run the network on stacked pictures, and return their vectors under each pooling."""
        import torch

        weights = next(self._network.parameters())
        with torch.inference_mode():
            pixels = torch.from_numpy(stack).to(weights.device, weights.dtype)
            output = self._network(pixel_values=pixels)
        return [pooled.float().cpu().numpy() for pooled in _poolings(self._network, output)]

    def _first_repeatable_pooling(self) -> int:
        """Return the index of the best pooling that gives a test picture the same vector twice.

        A pooling that uses weights which the checkpoint lacks gives NaN, and so fails this test.
        """
        picture = self._pixels(Image.linear_gradient("L").convert("RGB"))[None]
        pairs = zip(self._run(picture), self._run(picture), strict=True)
        for index, (first, second) in enumerate(pairs):
            if np.allclose(first, second, rtol=_REPEAT_RTOL, atol=_REPEAT_ATOL):
                return index
        raise InputError("its vectors do not repeat, or rest on weights that it does not have")


def _load_network(name: str) -> Any:
    """Load the network, with NaN for any weight that its checkpoint lacks.

    transformers would initialise those at random, as it does for the pooler of a ViT classifier.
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
    # Models such as CLIP also hold a model of text, which is not needed.
    return getattr(network, "vision_model", network)


def _poolings(network: Any, output: Any) -> Iterator[Any]:
    """Yield the ways to pool a network's output into a vector for each picture, best first."""
    pooled = getattr(output, "pooler_output", None)
    if pooled is not None:
        yield pooled.flatten(1)
    states = output.last_hidden_state
    if states.ndim == 4:
        yield states.mean((2, 3))  # The mean over a convolutional network's feature maps.
    elif pooled is not None and hasattr(getattr(network, "embeddings", None), "cls_token"):
        yield states[:, 0]  # The class token, which the checkpoint's own classifier read.
    else:
        yield states.mean(1)  # The mean over a transformer's tokens.
