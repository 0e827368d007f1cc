from pathlib import Path

import numpy as np
import pytest

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError

TRAIN = "who,size,colour,kind\nann,1,red,p\nann,3,blue,q\nbob,,red,p\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(train=TRAIN, test=None, **keys):
        Path("train.csv").write_text(train)
        if test:
            Path("test.csv").write_text(test)
            keys["test"] = "test.csv"
        return DatasetSpec(path="train.csv", label="kind", group="who", **keys).load(Path())

    return read


def test_a_test_file_teaches_the_encoder_nothing(load):
    data = load(test="kind;colour;size;who\nr;green;900,5;cy\np;red;;bob\n")
    assert data.X.tolist() == [*load().X.tolist(), [900.5, 0, 0], [2, 0, 1]]
    assert (data.n_test, data.y.tolist(), data.classes) == (2, [0, 1, 0, 2, 0], ["p", "q", "r"])
    assert data.groups.tolist() == [0, 0, 1, 2, 1]


def test_rows_that_are_held_out_teach_the_encoder_nothing(load):
    data = load(TRAIN.replace("kind\n", "kind\ncy,900,green,q\n"))
    held = data.holding_out(np.array([True, False, False, False]))
    assert held.X.tolist() == [*load().X.tolist(), [900, 0, 0]]
    assert (held.n_test, held.y.tolist(), held.groups.tolist()) == (1, [0, 1, 0, 1], [1, 1, 2, 0])


def test_the_checksum_covers_cells_groups_and_the_split(load):
    row, header = "cy,5,red,q\n", TRAIN[: TRAIN.index("\n") + 1]
    variants = [load(TRAIN + row), load(test=header + row)]
    variants += [load(TRAIN + row.replace(*change)) for change in (("cy", "bob"), ("red", "blue"))]
    assert len({data.checksum for data in variants}) == 4
    assert load((TRAIN + row).replace(",", ";")).checksum == variants[0].checksum


def test_faults_of_a_test_file_or_a_group_are_named(load):
    with pytest.raises(InputError, match=r"test\.csv: lacks the column 'size'"):
        load(test="who,colour,kind\ncy,red,p\n")
    with pytest.raises(InputError, match=r"test\.csv: row 2, column 'size': 'big'"):
        load(test="who,size,colour,kind\ncy,big,red,p\n")
    with pytest.raises(InputError, match=r"row 4, column 'who': .* every row needs a group"):
        load(TRAIN.replace("bob", ""))


def test_libsvm_files_agree_on_their_columns(tmp_path):
    (tmp_path / "a.svm").write_text("1 1:5 3:7\n2 2:6\n")
    (tmp_path / "b.svm").write_text("2 2:4\n")
    data = DatasetSpec(path=tmp_path / "a.svm", test=tmp_path / "b.svm").load(tmp_path)
    assert (data.X.tolist(), data.n_test) == ([[5, 0, 7], [0, 6, 0], [0, 4, 0]], 1)


def test_paths_start_from_the_config_and_a_hub_name_is_no_path(tmp_path):
    (tmp_path / "model").mkdir()
    for model, moved in (("model", "../model"), ("owner/name", "owner/name")):
        spec = DatasetSpec(path="a.csv", test="b.csv", embed=model).anchored(tmp_path)
        values = spec.relative_to(tmp_path / "results")
        assert values == {"path": "../a.csv", "test": "../b.csv", "embed": moved}
