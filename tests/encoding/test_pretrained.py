import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.encoding import TableEncoder, pretrained
from lsgc_cli.errors import InputError


def test_a_missing_extra_gets_the_command_that_installs_it(folder, lsgc, monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    result = lsgc("label", folder, "--embed=some/model", "-o", "out.csv", status=2)
    assert "the extra `pretrained`: pip install" in result.stderr


@pytest.fixture
def models(need):
    need(find_spec("sentence_transformers"), 'needs pip install ".[pretrained]"')


@pytest.mark.extra
def test_a_picture_model_labels_a_folder_and_runs_once(
    models, folder, lsgc, monkeypatch, check_filled
):
    command = ("label", folder, "--embed=facebook/dinov2-small", "-o", "filled.csv")
    lsgc(*command)
    check_filled("filled.csv")
    first = Path("filled.csv").read_text()
    monkeypatch.delattr(pretrained, "load_model")
    lsgc(*command)
    assert Path("filled.csv").read_text() == first


@pytest.mark.extra
def test_a_text_model_knows_meanings_by_name_and_from_a_folder(models, folder):
    from sentence_transformers import SentenceTransformer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    texts = ["the dog is barking", "a puppy yelps loudly", "the bank is closing"]
    SentenceTransformer(name).save("model")
    by_name, from_folder = (
        TableEncoder(embed=model).fit_transform(pd.DataFrame({"a": texts}))
        for model in (name, "model")
    )
    assert by_name[0] @ by_name[1] > by_name[0] @ by_name[2] + 0.2
    assert np.allclose(by_name, from_folder, atol=1e-5)
    with pytest.raises(InputError, match="cannot be loaded for pictures"):
        DatasetSpec(path=folder, embed="model").load(Path())


def embedded_twice(monkeypatch, frame, model):
    """Features from two loads, of which the second also has other rows in its batch."""
    first = TableEncoder(embed=model).fit_transform(frame[:3])
    monkeypatch.setenv("LSGC_CACHE_DIR", "another cache")
    return first, TableEncoder(embed=model).fit_transform(frame)[:3]


@pytest.mark.extra
@pytest.mark.parametrize(
    "model", ["facebook/dinov2-small", "google/vit-base-patch16-224", "microsoft/resnet-50"]
)
def test_two_loads_of_a_picture_model_agree(models, folder, monkeypatch, model):
    frame = pd.DataFrame({"a": sorted(folder.glob("*/?.png"))[1:]})
    first, second = embedded_twice(monkeypatch, frame, model)
    assert np.allclose(first, second, atol=1e-4) and first[0] @ first[1] > first[0] @ first[2]


@pytest.mark.extra
@pytest.mark.parametrize("model", ["all-MiniLM-L6-v2", "intfloat/e5-small-v2"])
def test_two_loads_of_a_text_model_agree(models, folder, monkeypatch, model):
    frame = pd.DataFrame({"a": [f"the dog is barking{' and' * n}" for n in range(6)]})
    assert np.allclose(*embedded_twice(monkeypatch, frame, model), atol=1e-4)


@pytest.mark.extra
@pytest.mark.parametrize("family", ["ViTMAE", "DeiT", "Segformer", "CLIP"])
def test_other_families_repeat_too(models, folder, monkeypatch, family):
    """These are tiny models with made-up weights, saved as their published checkpoints are."""
    import transformers

    small = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    small |= {"intermediate_size": 32, "image_size": 32, "patch_size": 8}
    head, options = {
        "ViTMAE": ("ForPreTraining", small | {"decoder_num_hidden_layers": 1}),
        "DeiT": ("ForImageClassification", small),
        "Segformer": ("ForSemanticSegmentation", {"depths": [1] * 4}),
        "CLIP": ("Model", {"vision_config": small, "text_config": small}),
    }[family]
    config = getattr(transformers, f"{family}Config")(**options)
    getattr(transformers, family + head)(config).save_pretrained("model")
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}
    Path("model/preprocessor_config.json").write_text(json.dumps(processor))
    frame = pd.DataFrame({"a": sorted(folder.glob("*/?.png"))})
    first, second = embedded_twice(monkeypatch, frame, "model")
    assert first.ndim == 2 and np.allclose(first, second, atol=1e-4)


@pytest.mark.extra
def test_a_prompt_goes_before_each_text_and_cut_texts_are_counted(models, folder):
    frame, model = pd.DataFrame({"a": ["a dog barks", "word " * 600]}), "intfloat/e5-small-v2"
    prompted = TableEncoder(embed=model, prompt="query: ")
    typed_out = TableEncoder(embed=model).fit_transform("query: " + frame)
    assert np.allclose(prompted.fit_transform(frame), typed_out)
    assert "1 too long for the model" in prompted.summary()


@pytest.mark.extra
def test_a_short_name_has_the_revision_of_the_full_one(models, folder):
    TableEncoder(embed="all-MiniLM-L6-v2").fit_transform(pd.DataFrame({"a": ["a b c", "d e f"]}))
    full = pretrained.identity("sentence-transformers/all-MiniLM-L6-v2")
    assert pretrained.identity("all-MiniLM-L6-v2") == full


@pytest.mark.extra
def test_vectors_of_the_last_release_are_used_without_the_model(models, folder, root, monkeypatch):
    released = root / "tests/released/format3"
    name = "sentence-transformers/all-MiniLM-L6-v2"
    notes = pd.read_csv(released / "orders-truth.csv")["note"][:3].tolist()
    fresh = pretrained.embed(notes, name, pictures=False)  # This also downloads the model.
    monkeypatch.setenv("LSGC_CACHE_DIR", "earlier")
    kept = Path("earlier/embeddings/535aab412b3dfb29aec4f0c6351ad53c")
    kept.mkdir(parents=True)
    shutil.copy(released / "minilm-vectors.npz", kept)
    monkeypatch.delattr(pretrained, "load_model")
    recalled = pretrained.embed(notes, name, pictures=False)
    assert np.allclose(recalled.vectors, fresh.vectors, atol=1e-5) and not recalled.truncated.any()


@pytest.mark.extra
def test_unreadable_pictures_get_nan_and_do_not_load_the_model_again(models, folder, monkeypatch):
    good = [str(path) for path in sorted(folder.glob("*/?.png"))]
    whole = Path(good[0]).read_bytes()
    Path("cut.png").write_bytes(whole[: len(whole) // 2])
    Path("empty.png").touch()
    bad = ["cut.png", "empty.png", "ramps/notes.txt", "absent.png"]
    name = "facebook/dinov2-small"
    first = pretrained.embed([*bad, *good[:3], "cut.png", *good[3:]], name, pictures=True).vectors
    is_bad = np.isnan(first).all(axis=1)
    assert np.flatnonzero(is_bad).tolist() == [0, 1, 2, 3, 7]
    monkeypatch.setenv("LSGC_CACHE_DIR", "another cache")
    assert np.allclose(first[~is_bad], pretrained.embed(good, name, pictures=True)[0], atol=1e-3)
    monkeypatch.delattr(pretrained, "load_model")
    again = pretrained.embed(bad + good, name, pictures=True).vectors
    assert np.isnan(again[:4]).all() and np.isfinite(again[4:]).all()


def download(home, revision):
    """Lay out a revision of some/model as the hub's client does."""
    snapshot = Path(home, "models--some--model/snapshots", revision)
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    (snapshot.parents[1] / "refs").mkdir(exist_ok=True)
    (snapshot.parents[1] / "refs/main").write_text(revision)


@pytest.mark.extra
def test_the_identity_is_that_of_the_revision_which_is_loaded(models, folder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "hub")
    monkeypatch.delenv("SENTENCE_TRANSFORMERS_HOME", raising=False)
    identities = {}
    for revision in "abc":
        download("hub", revision * 40)
        identities[revision] = pretrained.identity("some/model")
    assert len(set(identities.values())) == 3
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", "texts")
    assert pretrained.identity("some/model", pictures=False) not in identities.values()
    for revision in "ab":
        download("texts", revision * 40)
        assert pretrained.identity("some/model", pictures=False) == identities[revision]
        assert pretrained.identity("some/model", pictures=True) == identities["c"]
