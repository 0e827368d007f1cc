from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.encoding import TableEncoder, pictures, pretrained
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
    assert list(filled) == ["path", "label", "confidence"] and len(filled) == 12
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
        return np.array([[len(text), 1.0] for text in texts])

    def embed(*texts):
        return pretrained.embed(texts, "ramps", pictures=False)[:, 0].tolist()

    monkeypatch.setattr(pretrained, "find_spec", lambda name: True)
    monkeypatch.setattr(pretrained, "_load", lambda *_: lengths)
    assert embed("bb", "a", "bb") == [2, 1, 2] and embed("ccc", "a") == [3, 1]
    assert asked == ["a", "bb", "ccc"]
    (folder / "notes.txt").write_text("other weights")
    assert embed("a") == [1] and asked[3:] == ["a"]


@pytest.fixture
def models(need):
    need(find_spec("sentence_transformers"), 'needs pip install ".[pretrained]"')


@pytest.mark.extra
def test_a_picture_model_labels_a_folder_and_runs_once(models, folder, lsgc, monkeypatch):
    command = ("label", folder, "--embed=facebook/dinov2-small", "-o", "filled.csv")
    lsgc(*command)
    check_filled("filled.csv")
    first = Path("filled.csv").read_text()
    monkeypatch.delattr(pretrained, "_load")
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
