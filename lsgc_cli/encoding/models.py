"""The interface of a pretrained model.

An *item* is what a model embeds: a text, or the path of a picture.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from lsgc_cli.arrays import Array


class Embeddings(NamedTuple):
    """The result of embedding some items."""

    vectors: Array
    """A float32 array of shape (items, width)."""
    truncated: Array
    """A mask of the texts that were longer than the model reads."""


class PreparedBatch(NamedTuple):
    """A batch of items that have been tokenised or decoded, ready for the model."""

    positions: list[int]
    """Where the items stand in the list that was given to `PretrainedModel.prepare`."""
    inputs: Any
    """The argument for `PretrainedModel.vectors`."""
    truncated: Array
    """A mask of the texts that are longer than the model reads."""


class PretrainedModel(Protocol):
    """A model of text or of pictures. One batch can be prepared while others are running."""

    can_be_accelerated: bool
    """Whether `vectors` runs on the CPU, and may do so in bfloat16 and from several threads."""

    def prepare(self, items: list[str]) -> Iterator[PreparedBatch]:
        """Yield the items in batches, in any order. Pictures that cannot be read are left out."""

    def vectors(self, inputs: Any) -> Array:
        """Return a float32 vector for each item of a prepared batch."""


def is_thread_safe_on_cpu(network: Any) -> bool:
    """Return whether a torch module is on the CPU, and several threads may call it at once.

    A module that reports each layer's output is not safe. To collect those outputs, transformers
    5.0 alters the layers for the duration of a call.
    """
    configs = [getattr(module, "config", None) for module in network.modules()]
    reports_layers = any(
        getattr(config, option, False)
        for config in configs
        for option in ("output_hidden_states", "output_attentions")
    )
    is_on_cpu = all(weights.device.type == "cpu" for weights in network.parameters())
    return is_on_cpu and not reports_layers
