import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.encoding import TableEncoder, pretrained
from lsgc_cli.encoding.models import Batch
from lsgc_cli.errors import InputError


def test_a_missing_extra_gets_the_command_that_installs_it(folder, lsgc, monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    result = lsgc("label", folder, "--embed=some/model", "-o", "out.csv", status=2)
    assert "the extra `pretrained`: pip install" in result.stderr


def test_only_new_content_or_a_changed_model_is_embedded(folder, monkeypatch):
    asked = []

    def lengths(texts):
        asked.extend(texts)
        yield Batch(np.array([[len(text), 1.0] for text in texts]), np.zeros(len(texts), bool))

    def embed(*texts):
        return pretrained.embed(texts, "ramps", pictures=False).vectors[:, 0].tolist()

    monkeypatch.setattr(pretrained, "find_spec", lambda name: True)
    monkeypatch.setattr(pretrained.models, "load", lambda *_: lengths)
    assert embed("bb", "a", "bb") == [2, 1, 2] and embed("ccc", "a") == [3, 1]
    assert asked == ["a", "bb", "ccc"]
    (folder / "notes.txt").write_text("other weights")
    assert embed("a") == [1] and asked[3:] == ["a"]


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
    monkeypatch.delattr(pretrained.models, "load")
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
