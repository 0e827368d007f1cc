"""Pretrained models of text, which the sentence-transformers library loads."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.models import PreparedBatch, PretrainedModel, is_thread_safe_on_cpu

_TOKENS_PER_BATCH = 1024
"""The most tokens in a batch, padding included.

From 512 to 2048, MiniLM's speed on one core differs by less than the noise.
"""
_CHARACTERS_AT_ONCE = 200_000
"""The characters that are tokenised in one call. They fill some 40 batches in little memory."""
_TEXTS_PER_BATCH = 32
"""The size of a batch that is not measured in tokens. It is sentence-transformers' default."""
_STATIC_TEXTS_PER_CALL = 1024
"""The size of a batch for static embeddings, which are so fast that the calls would dominate."""
_AMPLE_CHARACTERS_PER_TOKEN = 8
"""A generous length for a token, about twice that in English. A wrong value costs only time."""
_TEST_TEXTS = ["A model of pictures fails here, and so does a wrong way to pad.", " Short. "]
"""A model is tried on these when it is loaded. They differ in length, so that one is padded."""


def load_text_model(name: str) -> PretrainedModel:
    """Load a `TokenisedModel` if that gives the library's own vectors, or else a `PlainModel`."""
    from sentence_transformers import SentenceTransformer

    network = SentenceTransformer(name).eval()
    if network.device.type == "cpu":
        network.float()  # Most processors only emulate the half precision that some models come in.
    plain = PlainModel(network)
    expected = np.vstack([plain.vectors([text]) for text in _TEST_TEXTS])
    tokenised = TokenisedModel(network)
    if is_thread_safe_on_cpu(network) and _reproduces(tokenised, expected):
        return tokenised
    return plain


class PlainModel:
    """A model of text that calls the library's `encode`, and so suits any network and device."""

    can_be_accelerated = False

    def __init__(self, network: Any) -> None:
        self._network = network

    def prepare(self, items: list[str]) -> Iterator[PreparedBatch]:
        order = sorted(range(len(items)), key=lambda position: len(items[position]))
        size = _STATIC_TEXTS_PER_CALL if _is_static(self._network) else _TEXTS_PER_BATCH
        for start in range(0, len(order), size):
            positions = order[start : start + size]
            texts = [items[position] for position in positions]
            yield PreparedBatch(positions, texts, _are_truncated(self._network, texts))

    def vectors(self, inputs: list[str]) -> Array:
        vectors = self._network.encode(inputs, batch_size=len(inputs), show_progress_bar=False)
        return np.asarray(vectors, np.float32)


class TokenisedModel:
    """A faster model of text, which batches texts that have similar numbers of tokens.

    It tokenises many texts at once to count them. The library's `encode` sorts by characters
    instead, which leaves more padding to compute.
    """

    can_be_accelerated = True

    def __init__(self, network: Any) -> None:
        self._network = network

    def prepare(self, items: list[str]) -> Iterator[PreparedBatch]:
        n_characters = np.array([len(text) for text in items])
        for group in similar_lengths(n_characters, _CHARACTERS_AT_ONCE):
            texts = [items[position] for position in group]
            features = self._tokenise(texts)
            n_tokens = features["attention_mask"].sum(1).numpy()
            # Only a text that fills the model's window can have lost its end.
            full = np.flatnonzero(n_tokens >= (self._network.max_seq_length or np.inf))
            truncated = np.zeros(len(texts), bool)
            truncated[full] = _are_truncated(self._network, [texts[row] for row in full])
            for rows in similar_lengths(n_tokens, _TOKENS_PER_BATCH):
                yield PreparedBatch(
                    group[rows].tolist(), _take_rows(features, rows), truncated[rows]
                )

    def vectors(self, inputs: dict[str, Any]) -> Array:
        import torch

        with torch.inference_mode():
            output = self._network(dict(inputs))  # The network writes into what it is given.
        return output["sentence_embedding"][:, : self._network.truncate_dim].float().numpy()

    def _tokenise(self, texts: list[str]) -> Mapping[str, Any]:
        """Return the network's inputs for these texts, padded to the longest."""
        prompt = _default_prompt(self._network)
        if hasattr(self._network, "preprocess"):
            return self._network.preprocess(texts, prompt=prompt or None)
        return self._network.tokenize([prompt + text for text in texts])  # In older releases.


def similar_lengths(lengths: Array, budget: int) -> Iterator[Array]:
    """Yield the positions of items in groups, longest items first.

    A group's size times its longest length is at most `budget`, so it fits even when it is padded.
    An item that is longer than the budget makes a group of its own.
    """
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        longest = max(lengths[order[start]], 1)
        size = max(budget // longest, 1)
        yield order[start : start + size]
        start += size


def _take_rows(features: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    """Return these rows of tokenised texts, without the columns that hold only padding."""
    mask = features["attention_mask"]
    columns = mask[rows].any(0)
    taken = dict(features)
    for name, value in features.items():
        has_entry_per_token = getattr(value, "shape", None) == mask.shape
        if has_entry_per_token:
            taken[name] = value[rows][:, columns]
    return taken


def _reproduces(model: TokenisedModel, expected: Array) -> bool:
    """Return whether the model gives the expected vectors for the test texts, up to rounding."""
    try:
        return all(
            np.allclose(
                model.vectors(batch.inputs), expected[batch.positions], rtol=1e-3, atol=1e-4
            )
            for batch in model.prepare(_TEST_TEXTS)
        )
    except Exception:
        # Static embeddings have no attention mask, and custom modules may do anything.
        return False


def _are_truncated(network: Any, texts: list[str]) -> Array:
    """Return a mask of the texts that have more tokens than the network reads."""
    if _is_static(network) or not network.max_seq_length:
        return np.zeros(len(texts), bool)
    # The start of a long document usually has too many tokens already, and is far quicker to
    # tokenise. It ends at a space, so that no word is split.
    limit = _AMPLE_CHARACTERS_PER_TOKEN * network.max_seq_length
    starts = [text if len(text) <= limit else text[:limit].rpartition(" ")[0] for text in texts]
    truncated = _have_too_many_tokens(network, starts)
    unsettled = [row for row, text in enumerate(texts) if len(text) > limit and not truncated[row]]
    truncated[unsettled] = _have_too_many_tokens(network, [texts[row] for row in unsettled])
    return truncated


def _have_too_many_tokens(network: Any, texts: list[str]) -> Array:
    """Tokenise the texts in full, and return a mask of those that exceed the network's limit."""
    if not texts:
        return np.zeros(0, bool)
    prompt = _default_prompt(network)
    tokens = network.tokenizer([prompt + text for text in texts], verbose=False)["input_ids"]
    return np.array([len(ids) > network.max_seq_length for ids in tokens])


def _is_static(network: Any) -> bool:
    """Return whether the network only averages word vectors, and so reads texts of any length."""
    return not callable(network.tokenizer)


def _default_prompt(network: Any) -> str:
    """Return the text that the library puts before each input for this network, if any."""
    return network.prompts.get(network.default_prompt_name) or ""
