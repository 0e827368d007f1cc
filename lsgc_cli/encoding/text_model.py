"""Models of text, which sentence-transformers loads."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.models import Model, Prepared, can_be_tuned

_TOKENS_PER_BATCH = 1024
"""Padding included. From 512 to 2048, MiniLM's speed on one core differs by less than the noise."""
_CHARACTERS_AT_ONCE = 200_000
"""How much text is tokenised in one call. It fills some 40 batches, and takes little memory."""
_TEXTS_PER_BATCH = 32
"""Where batches are not made by tokens. This is the default of sentence-transformers."""
_STATIC_TEXTS_PER_CALL = 1024
"""Static embeddings are so fast that a call for every 32 texts would take much of their time."""
_AMPLE_CHARACTERS_PER_TOKEN = 8
"""About twice what English has. A wrong guess costs only time."""
_TRIAL_TEXTS = ["A model of pictures fails here, and so does a wrong way to pad.", " Short. "]


def load_text_model(name: str) -> Model:
    """A `TokenisedModel` if that gives the library's own vectors, or else a `PlainModel`."""
    from sentence_transformers import SentenceTransformer

    network = SentenceTransformer(name).eval()
    if network.device.type == "cpu":
        network.float()  # Most processors only emulate the half precision that some models come in.
    plain = PlainModel(network)
    expected = np.vstack([plain.vectors([text]) for text in _TRIAL_TEXTS])
    if can_be_tuned(network) and _reproduces(tokenised := TokenisedModel(network), expected):
        return tokenised
    return plain


class PlainModel:
    """Leaves everything to the library's `encode`, so it suits any model on any device."""

    is_tunable = False

    def __init__(self, network: Any) -> None:
        self._network = network

    def prepare(self, items: list[str]) -> Iterator[Prepared]:
        order = sorted(range(len(items)), key=lambda position: len(items[position]))
        size = _STATIC_TEXTS_PER_CALL if _is_static(self._network) else _TEXTS_PER_BATCH
        for start in range(0, len(order), size):
            positions = order[start : start + size]
            texts = [items[position] for position in positions]
            yield Prepared(positions, texts, _are_cut(self._network, texts))

    def vectors(self, inputs: list[str]) -> Array:
        found = self._network.encode(inputs, batch_size=len(inputs), show_progress_bar=False)
        return np.asarray(found, np.float32)


class TokenisedModel:
    """Tokenises many texts at once, and makes batches of those with about as many tokens.

    The library's `encode` sorts by characters instead, which leaves more padding to compute.
    """

    is_tunable = True

    def __init__(self, network: Any) -> None:
        self._network = network

    def prepare(self, items: list[str]) -> Iterator[Prepared]:
        n_characters = np.array([len(text) for text in items])
        for group in similar_lengths(n_characters, _CHARACTERS_AT_ONCE):
            texts = [items[position] for position in group]
            features = self._tokenise(texts)
            n_tokens = features["attention_mask"].sum(1).numpy()
            # Only a text that fills the model's window can have lost its end.
            full = np.flatnonzero(n_tokens >= (self._network.max_seq_length or np.inf))
            cut = np.zeros(len(texts), bool)
            cut[full] = _are_cut(self._network, [texts[row] for row in full])
            for rows in similar_lengths(n_tokens, _TOKENS_PER_BATCH):
                yield Prepared(group[rows].tolist(), _take(features, rows), cut[rows])

    def vectors(self, inputs: dict[str, Any]) -> Array:
        import torch

        with torch.inference_mode():
            output = self._network(dict(inputs))  # The network writes into what it is given.
        return output["sentence_embedding"][:, : self._network.truncate_dim].float().numpy()

    def _tokenise(self, texts: list[str]) -> Mapping[str, Any]:
        prompt = _default_prompt(self._network)
        if hasattr(self._network, "preprocess"):
            return self._network.preprocess(texts, prompt=prompt or None)
        return self._network.tokenize([prompt + text for text in texts])  # In older releases.


def similar_lengths(lengths: Array, budget: int) -> Iterator[Array]:
    """Groups of positions, longest first, that fit the budget when padded to their longest.

    An item that is longer than the budget makes a group of its own.
    """
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        longest = max(lengths[order[start]], 1)
        size = max(budget // longest, 1)
        yield order[start : start + size]
        start += size


def _take(features: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    """These rows of tokenised texts, without the columns in which all of them are padding."""
    mask = features["attention_mask"]
    columns = mask[rows].any(0)
    return {
        name: value[rows][:, columns] if getattr(value, "shape", None) == mask.shape else value
        for name, value in features.items()
    }


def _reproduces(model: TokenisedModel, expected: Array) -> bool:
    """Whether the model gives the expected vectors for the trial texts, apart from rounding."""
    try:
        return all(
            np.allclose(model.vectors(batch.inputs), expected[batch.positions], 1e-3, 1e-4)
            for batch in model.prepare(_TRIAL_TEXTS)
        )
    except Exception:
        # Static embeddings have no attention mask, and custom modules may do anything.
        return False


def _are_cut(network: Any, texts: list[str]) -> Array:
    """A mask of the texts that have more tokens than the network reads."""
    if _is_static(network) or not network.max_seq_length:
        return np.zeros(len(texts), bool)
    # The first words of a long document mostly settle this, in a fraction of the time.
    limit = _AMPLE_CHARACTERS_PER_TOKEN * network.max_seq_length
    starts = [text if len(text) <= limit else text[:limit].rpartition(" ")[0] for text in texts]
    cut = _have_too_many_tokens(network, starts)
    unsettled = [row for row, text in enumerate(texts) if len(text) > limit and not cut[row]]
    cut[unsettled] = _have_too_many_tokens(network, [texts[row] for row in unsettled])
    return cut


def _have_too_many_tokens(network: Any, texts: list[str]) -> Array:
    if not texts:
        return np.zeros(0, bool)
    prompt = _default_prompt(network)
    tokens = network.tokenizer([prompt + text for text in texts], verbose=False)["input_ids"]
    return np.array([len(each) > network.max_seq_length for each in tokens])


def _is_static(network: Any) -> bool:
    """Whether the network only averages vectors of words, and so reads texts of any length."""
    return not callable(network.tokenizer)


def _default_prompt(network: Any) -> str:
    return network.prompts.get(network.default_prompt_name) or ""
