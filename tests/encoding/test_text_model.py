"""Whatever the model of text, its vectors are those that sentence-transformers gives."""

from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from lsgc_cli.encoding import precision, pretrained, text_model

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def test_groups_fit_the_budget_with_their_padding():
    lengths = np.array([3, 25, 0, 5, 4, 3, 3])
    groups = [group.tolist() for group in text_model.similar_lengths(lengths, 10)]
    assert groups == [[1], [3, 4], [0, 5, 6], [2]]


@pytest.fixture
def library(need, folder, monkeypatch):
    need(find_spec("sentence_transformers"), 'needs pip install ".[pretrained]"')
    import sentence_transformers

    monkeypatch.setenv("LSGC_PRECISION", "float32")
    return sentence_transformers.SentenceTransformer


@pytest.fixture
def texts(rng, monkeypatch):
    """Enough for several calls of the tokeniser, each of which fills several batches."""
    monkeypatch.setattr(text_model, "_CHARACTERS_AT_ONCE", 2000)
    monkeypatch.setattr(text_model, "_TOKENS_PER_BATCH", 100)
    words = ["a", "dog", "Barks", "uncharacteristically", "?!", "zxqv", "银行", " "]
    return [f"{n} {' '.join(rng.choice(words, rng.integers(1, 12)))}" for n in range(70)]


def check_same(library, name, texts):
    found = pretrained.embed(texts, name, pictures=False)
    assert np.allclose(found.vectors, library(name).float().encode(texts), atol=1e-4)
    return found


@pytest.mark.extra
@pytest.mark.parametrize("name", [MINILM, "sentence-transformers/all-mpnet-base-v2"])
def test_published_models_are_batched_by_tokens(library, texts, name):
    assert pretrained.load_model(name, pictures=False).can_be_accelerated
    assert not check_same(library, name, texts).truncated.any()


@pytest.mark.extra
@pytest.mark.parametrize("trait", ["prompt", "unpooled prompt", "half", "truncated"])
def test_settings_saved_with_a_model_are_respected(library, texts, trait):
    network = library(MINILM)
    match trait:
        case "prompt" | "unpooled prompt":
            network.prompts, network.default_prompt_name = {"query": "Find this: "}, "query"
            network[1].include_prompt = trait == "prompt"
        case "half":
            network.half()
        case "truncated":
            network.truncate_dim = 100
    network.save("model")
    check_same(library, "model", texts)


@pytest.mark.extra
def test_static_embeddings_read_any_length(library, texts, rng):
    from sentence_transformers.models import StaticEmbedding

    tokenizer = library(MINILM).tokenizer.backend_tokenizer
    tokenizer.no_truncation()
    weights = rng.normal(size=(tokenizer.get_vocab_size(), 8)).astype(np.float32)
    library(modules=[StaticEmbedding(tokenizer, embedding_weights=weights)]).save("model")
    assert not check_same(library, "model", [*texts, "word " * 600]).truncated.any()


@pytest.mark.extra
@pytest.mark.parametrize("is_plain", [False, True])
def test_a_text_that_just_fits_is_not_counted_as_cut(library, monkeypatch, is_plain):
    monkeypatch.setattr(text_model, "_reproduces", lambda *_: not is_plain)
    texts = ["word " * count for count in (255, 3, 254, 600)]  # The model reads 254 and two marks.
    texts += ["international " * count for count in (254, 255)]  # Their starts do not tell.
    cut = check_same(library, MINILM, texts).truncated
    assert cut.tolist() == [True, False, False, True, False, True]


@pytest.mark.extra
def test_bfloat16_changes_the_vectors_only_slightly(library, texts, monkeypatch):
    monkeypatch.setenv("LSGC_PRECISION", "auto")
    monkeypatch.setattr(precision, "bfloat16_features", lambda: ["avx512bf16"])
    monkeypatch.setattr(precision, "_MIN_SPEEDUP", 0)
    found = pretrained.embed(texts, MINILM, pictures=False).vectors
    expected = library(MINILM).encode(texts)
    assert (normalize(found) * expected).sum(axis=1).min() > 0.9995
    assert not np.allclose(found, expected, atol=1e-5)


@pytest.mark.extra
def test_a_model_that_reports_its_layers_is_not_shared_by_threads(library, texts):
    network = library(MINILM)
    network[0].auto_model.config.output_hidden_states = True
    network.save("model")
    assert not pretrained.load_model("model", pictures=False).can_be_accelerated
    check_same(library, "model", texts)
