import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.encoding import TableEncoder, pictures, pretrained
from lsgc_cli.encoding.models import Batch
from lsgc_cli.errors import InputError

RAMP = np.tile(np.arange(0, 256, 17, dtype=np.uint8), (16, 1))


@pytest.fixture
def folder(tmp_path, monkeypatch, rng):
    """Ramps across and down, of which three each lie in a labelled subfolder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LSGC_CACHE_DIR", str(tmp_path / "cache"))
    for name, ramp in (("across", RAMP), ("down", RAMP.T)):
        Path("ramps", name).mkdir(parents=True)
        for number in range(6):
            noisy = (ramp * 0.8 + rng.integers(0, 40, ramp.shape)).astype(np.uint8)
            Image.fromarray(noisy).save(f"ramps/{name}{'/' if number < 3 else '-'}{number}.png")
    for stray in (".DS_Store", "across/._0.png", "notes.txt"):
        Path("ramps", stray).write_text("no picture")
    return Path("ramps")


def check_filled(path):
    filled = pd.read_csv(path)
    assert list(filled) == ["path", "label", "confidence", "label_guess"] and len(filled) == 12
    for picture, label in zip(filled["path"], filled["label"], strict=True):
        assert (Path(path).parent / picture).is_file() and label in picture


def test_sizes_modes_and_rotation_make_no_difference(tmp_path):
    grey, turned = Image.fromarray(RAMP), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    grey.save(tmp_path / "0.png")
    grey.convert("P").save(tmp_path / "1.gif")
    grey.resize((160, 96), Image.Resampling.NEAREST).convert("CMYK").save(tmp_path / "2.JPG")
    grey.rotate(90).save(tmp_path / "3.jpg", exif=turned)
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "4.png")
    Image.fromarray(np.dstack([0 * RAMP, 255 - RAMP])).save(tmp_path / "5.png")  # Ink on glass.
    X = TableEncoder().fit_transform(pd.DataFrame({"a": sorted(tmp_path.iterdir())}))
    assert X.shape == (6, 32 * 32) and np.abs(X - X[0]).max() < 0.05 and np.ptp(X[0]) == 1


def test_a_folder_is_labelled_and_its_table_can_be_read_again(folder, lsgc, caplog):
    lsgc("label", folder, "-o", "out/filled.csv")
    check_filled("out/filled.csv")
    assert "skipped 1 other file(s), such as notes.txt" in caplog.text
    again = DatasetSpec(path="out/filled.csv", label="label").load(Path())
    assert again.checksum == DatasetSpec(path=folder).load(Path()).checksum


def test_the_checksum_follows_the_pictures(folder):
    before = DatasetSpec(path=folder).load(Path()).checksum
    Image.fromarray(RAMP).save(folder / "down/0.png")
    assert DatasetSpec(path=folder).load(Path()).checksum != before


def test_a_picture_that_is_damaged_absent_or_huge_is_named(folder, lsgc, monkeypatch):
    def error(data=folder):
        return lsgc("label", data, "-o", "out.csv", status=2).stderr

    Path("list.csv").write_text("file,label\na.png,x\nb.png,y\n")
    assert "a.png: the picture cannot be read: no such file" in error("list.csv")
    (folder / "down/1.png").write_bytes((folder / "down/1.png").read_bytes()[:90])
    assert "down/1.png: the picture cannot be read" in error()
    monkeypatch.setattr(pictures, "MAX_PIXELS", 255)
    assert "over the limit of 255 pixels" in error()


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


@pytest.mark.parametrize("peaks", [(4000, 4200), (-0.5, 0.25)])
def test_deep_pictures_share_one_scale(tmp_path, peaks):
    for number, peak in enumerate(peaks):
        values = RAMP / 255 * peak
        Image.fromarray(values.astype(np.uint16 if peak > 1 else np.float32)).save(
            tmp_path / f"{number}.tif"
        )
    X = TableEncoder().fit_transform(pd.DataFrame({"a": sorted(tmp_path.iterdir())}))
    slopes = X[:, -1] - X[:, 0]
    assert slopes[0] / slopes[1] == pytest.approx(peaks[0] / peaks[1], rel=0.02)


def test_every_format_is_read_and_a_guarded_name_is_found(folder, lsgc):
    for name in ("a.avif", "b.ppm", "c.jp2", "=p.png"):
        Image.fromarray(RAMP).convert("RGB").save(folder / name)
    lsgc("label", folder, "-o", folder / "filled.csv")
    lsgc("label", folder / "filled.csv", "--refill", "-o", "again.csv")
    again = pd.read_csv("again.csv", index_col="path")
    assert set(again["label"][["a.avif", "b.ppm", "c.jp2", "'=p.png"]]) == {"across"}


@pytest.fixture
def models(need):
    need(find_spec("sentence_transformers"), 'needs pip install ".[pretrained]"')


@pytest.mark.extra
def test_a_picture_model_labels_a_folder_and_runs_once(models, folder, lsgc, monkeypatch):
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
