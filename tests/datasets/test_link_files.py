import pickle
from pathlib import Path

import numpy as np
import pytest

from lsgc_cli.datasets import planetoid
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError
from lsgc_cli.numerics import links

ENDS = np.array([[0, 1], [1, 3]])


@pytest.fixture
def load(tmp_path):
    def write_and_load(table=None, holds_out=False, **arrays):
        np.savez(tmp_path / "nodes.npz", X=np.eye(5), y=np.arange(5) % 2, **arrays)
        if table is not None:
            (tmp_path / "links.csv").write_text(table, "utf-8")
        spec = DatasetSpec(path="nodes.npz", links=table and "links.csv").anchored(tmp_path)
        return spec.load(Path(), holds_out=holds_out)

    return write_and_load


def test_the_checksum_follows_the_links_and_not_how_they_are_written(load):
    same = [
        load("source,target\n0,1\n1,3\n"),
        load("\ufeffTarget;Source;Weight\r\n1;3;1\r\n1;0;1,0\r\n\r\n0;1;1\r\n4;4;2\r\n"),
        load(",source,target\n0,3.0,1.0\n1,0.0,1.0\n"),
        load(edge_index=ENDS),
        load(edge_index=np.array([[0, 1], [1, 3], [3, 1]], np.uint8), edge_weight=np.ones(3)),
    ]
    assert len({data.checksum for data in same}) == 1
    assert same[0].links.nnz == 4 and same[0].links[3, 1] == 1
    others = [load(), load("source,target\n0,1\n1,4\n"), load(edge_index=ENDS, edge_weight=[1, 2])]
    assert len({data.checksum for data in [same[0], *others]}) == 4


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("0,1,1\n1,5,1", "line 3: target 5 is past the data's last row, 4"),
        ("0,1,1\n\n-1,2,1", "line 4: source -1 is no position"),
        ("0.5,1,1", "line 2: source 0.5 is no position"),
        ("Smith,1,1", "line 2: source Smith is no number; .* not their ids"),
        ("0,1,1\n1,2,-2", "line 3: weight -2 is negative"),
        ("0,1,1\n1,2,", "line 3: weight is empty"),
        ("0,1,inf", "line 2: weight inf is no number"),
        ("2,2,1\n0,1,0", "no link joins two different rows"),
    ],
)
def test_a_faulty_line_is_named(load, lines, message):
    with pytest.raises(InputError, match=f"links.csv.*{message}"):
        load(f"source,target,weight\n{lines}\n")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"edge_index": ENDS + 2}, "link 1 of edge_index joins 3 and 5"),
        ({"edge_index": np.ones((5, 5))}, r"shape \(2, links\)"),
        ({"edge_index": ENDS, "edge_weight": [1, -1]}, "link 1 has the weight -1"),
        ({"edge_index": ENDS, "edge_weight": [1]}, "each of the 2 links"),
    ],
)
def test_faulty_arrays_are_refused(load, arrays, message):
    with pytest.raises(InputError, match=f"nodes.npz.*{message}"):
        load(**arrays)


@pytest.mark.parametrize("table", ["0 1\n1 3\n", "3,1\n1,0\n3,2\n", "from,to\n0,1\n"])
def test_a_table_without_the_header_is_told_what_it_needs(load, table):
    with pytest.raises(InputError, match="first line must name the columns source, target"):
        load(table)


def test_further_columns_are_passed_over_with_a_warning(load, caplog):
    assert load("Source,Target,Type\n0,1,Undirected\n").links.nnz == 2
    assert "and not type" in caplog.text


@pytest.mark.parametrize(("lines", "row"), [(",\n1,a\n2,b\n", 2), ("1,a\n\n2,b\n", 3)])
def test_a_blank_row_among_the_nodes_is_refused(tmp_path, lines, row):
    (tmp_path / "links.csv").write_text("source,target\n0,1\n")
    spec = DatasetSpec(path="nodes.csv", links="links.csv").anchored(tmp_path)
    spec.path.write_text(f"size,label\n{lines}")
    with pytest.raises(InputError, match=f"nodes.csv: row {row} is blank"):
        spec.load(Path())
    spec.path.write_text("size,label\n1,a\n2,b\n,\n")
    assert spec.load(Path()).links.shape == (2, 2)


def test_too_many_links_are_refused(load, monkeypatch):
    monkeypatch.setattr(links, "MAX_LINKS", 1)
    for source in ({"table": "source,target\n0,1\n1,3\n"}, {"edge_index": ENDS}):
        with pytest.raises(InputError, match="2 links are over the limit of 1"):
            load(**source)


def test_with_a_holdout_an_npz_files_links_are_passed_over_with_a_warning(load, caplog):
    assert load(edge_index=ENDS).links is not None and not caplog.text
    assert load(edge_index=ENDS, holds_out=True).checksum == load().checksum
    assert "only X and y are used, and not edge_index" in caplog.text


def test_a_graphs_pickle_may_name_no_other_class(tmp_path):
    (tmp_path / "graph").write_bytes(pickle.dumps(Path("harmless")))
    with pytest.raises(pickle.UnpicklingError, match="does not belong"):
        planetoid.read_links(*[tmp_path / "graph"] * len(planetoid.PARTS))


def test_the_citation_graphs_test_rows_are_in_their_places(data_dir):
    """Rows out of place would cite papers of their own class no more often than by chance."""
    for name, n_blank in (("cora", 0), ("citeseer", 15)):
        data = DatasetSpec(name=name).load(data_dir)
        sources, targets = data.links[-1000:, -1000:].nonzero()
        assert np.mean(data.y[-1000:][sources] == data.y[-1000:][targets]) > 0.65
        assert np.sum(data.y < 0) == np.sum(~data.X.any(axis=1)) == n_blank
