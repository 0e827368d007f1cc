"""What a pretrained model of text or of pictures offers, and loading one by its name."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from lsgc_cli.arrays import Array
from lsgc_cli.columns.picture_files import Depth
from lsgc_cli.errors import InputError


class Batch(NamedTuple):
    vectors: Array
    cut: Array
    """A mask of the texts that were longer than the model reads."""


class Prepared(NamedTuple):
    """Some items, in the form in which a model takes them at once."""

    positions: list[int]
    """Where the items stand in the list that was given to `Model.prepare`."""
    inputs: Any
    cut: Array


class Model(Protocol):
    is_tunable: bool
    """Whether `vectors` runs on the processor, and may do so in bfloat16 and on several threads."""

    def prepare(self, items: list[str]) -> Iterator[Prepared]:
        """Batches of texts or of pictures' paths, in any order and without unreadable pictures."""

    def vectors(self, inputs: Any) -> Array:
        """A row of float32 for each item of a prepared batch."""


def can_be_tuned(network: Any) -> bool:
    """Whether a torch module is on the processor, and several threads may call it at once.

    To report each layer's output, transformers 5.0 alters the layers for the time of a call.
    """
    configs = [getattr(module, "config", None) for module in network.modules()]
    reports_layers = any(
        getattr(config, option, False)
        for config in configs
        for option in ("output_hidden_states", "output_attentions")
    )
    is_on_processor = all(weights.device.type == "cpu" for weights in network.parameters())
    return is_on_processor and not reports_layers


def load(name: str, pictures: bool, depth: Depth | None = None) -> Model:
    from transformers.utils import logging

    from lsgc_cli.encoding.picture_model import PictureModel
    from lsgc_cli.encoding.text_model import load_text_model

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # It would report unused heads, which are no fault here.
    try:
        return PictureModel(name, depth) if pictures else load_text_model(name)
    except Exception as error:  # The clients raise many kinds, for a wrong name or no network.
        cause = str(error).strip().partition("\n")[0]
        kind = "pictures" if pictures else "text"
        raise InputError(f"the model {name!r} cannot be loaded for {kind}: {cause}") from error
