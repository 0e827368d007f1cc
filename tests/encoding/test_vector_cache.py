"""What is embedded, kept and used again. The model is a stand-in, so these need no extra."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lsgc_cli.columns.picture_files import UnreadablePicture
from lsgc_cli.encoding import precision, pretrained
from lsgc_cli.encoding.models import PreparedBatch
from lsgc_cli.errors import InputError


class Lengths:
    """Embeds an item as its length, one at a time and last first."""

    can_be_accelerated = False

    def __init__(self):
        self.asked = []
        self.before = lambda item: None

    def prepare(self, items):
        for position in reversed(range(len(items))):
            yield PreparedBatch([position], items[position], np.array([len(items[position]) > 2]))

    def vectors(self, item):
        self.before(item)
        self.asked.append(item)
        return np.array([[len(item), 1]], np.float32)


@pytest.fixture
def model(folder, monkeypatch):
    model = Lengths()
    monkeypatch.delenv("LSGC_PRECISION", raising=False)
    monkeypatch.setattr(pretrained, "find_spec", lambda name: True)
    monkeypatch.setattr(pretrained, "load_model", lambda *_: model)
    return model


def embed(*texts):
    return pretrained.embed(texts, "ramps", pictures=False).vectors[:, 0].tolist()


def saved_lengths():
    parts = [np.load(path)["vectors"] for path in Path("cache").rglob("*.npz")]
    return sorted(length for part in parts for length in part[:, 0].tolist())


def test_only_new_content_or_a_changed_model_is_embedded(model, folder):
    assert embed("bb", "a", "bb") == [2, 1, 2] and embed("ccc", "a") == [3, 1]
    assert model.asked == ["a", "bb", "ccc"]
    truncated = pretrained.embed(["ccc", "a"], "ramps", pictures=False).truncated
    assert truncated.tolist() == [True, False]
    (folder / "notes.txt").write_text("other weights")
    assert embed("a") == [1] and model.asked[3:] == ["a"]


def test_an_interrupted_run_keeps_what_it_has_embedded(model):
    def interrupt(item):
        if item == "a":
            raise KeyboardInterrupt

    model.before = interrupt
    with pytest.raises(KeyboardInterrupt):
        embed("a", "bb", "ccc")
    model.before = lambda item: None
    assert embed("a", "bb", "ccc") == [1, 2, 3] and model.asked == ["ccc", "bb", "a"]


@pytest.mark.parametrize(("seconds", "expected"), [(0, [[], [3], [2, 3]]), (1e6, [[], [], []])])
def test_vectors_are_saved_at_intervals_and_each_once(model, monkeypatch, seconds, expected):
    monkeypatch.setattr(pretrained, "_SECONDS_BETWEEN_SAVES", seconds)
    on_disk = []
    model.before = lambda item: on_disk.append(saved_lengths())
    embed("a", "bb", "ccc")
    assert on_disk == expected and saved_lengths() == [1, 2, 3]


def test_demanding_float32_passes_over_cached_bfloat16(model, monkeypatch):
    embed("a")
    with monkeypatch.context() as patch:
        patch.setattr(precision, "choose", lambda *_: "bfloat16")
        patch.setattr(precision, "vectors", lambda model, item, _: model.vectors(item) + 0.5)
        embed("bb")
    assert embed("a", "bb") == [1, 2.5]
    monkeypatch.setenv("LSGC_PRECISION", "float32")
    assert embed("a", "bb") == embed("a", "bb") == [1, 2] and model.asked == ["a", "bb", "bb"]


def test_an_unknown_precision_is_refused_even_if_all_is_cached(model, monkeypatch):
    embed("a")
    monkeypatch.setenv("LSGC_PRECISION", "double")
    with pytest.raises(InputError, match="LSGC_PRECISION must be auto or float32, not 'double'"):
        embed("a")


@pytest.mark.parametrize("depth", [None, (0.0, 1023.0)])
def test_unreadable_pictures_alone_load_no_model(model, monkeypatch, rng, depth):
    Image.fromarray(rng.integers(0, 255, (64, 64), np.uint8)).save("good.jpg")
    Path("cut.jpg").write_bytes(Path("good.jpg").read_bytes()[:-500])
    Path("empty.jpg").touch()
    bad = ["absent.jpg", "cut.jpg", "empty.jpg", "ramps/notes.txt", "ramps"]
    pretrained.embed(["good.jpg"], "ramps", pictures=True, depth=depth)
    monkeypatch.delattr(pretrained, "load_model")
    vectors, cut = pretrained.embed([*bad, "good.jpg"], "ramps", pictures=True, depth=depth)
    assert np.isnan(vectors[:-1]).all() and vectors[-1].tolist() == [8, 1] and not cut[:-1].any()
    with pytest.raises(UnreadablePicture, match=r"absent\.jpg.*no such file"):
        pretrained.embed(bad, "ramps", pictures=True, depth=depth)
