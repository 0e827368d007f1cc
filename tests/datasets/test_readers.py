import numpy as np
import pytest
from scipy import io, sparse

from lsgc_cli.datasets import limits
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError

CLEAN = "a,kind,b\n1.5,NA,2\n-3,None,4.25\n5,,6\n"
ROWS = [[1.5, 2], [-3, 4.25], [5, 6]]


@pytest.fixture
def load(tmp_path):
    def read(content=None, name="t.csv", real_target=False, **layout):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        layout = {"label": "kind", **layout} if name.endswith("sv") else layout
        return DatasetSpec(path=tmp_path / name, **layout).load(tmp_path, real_target)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1.5", '"1,5"').replace("4.25", '"4,25"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("-", "\u2212"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Birds by kind; spring, 2026\n\n" + CLEAN,
        '"a","kind","b, c"' + CLEAN[8:],
        '"a\n(cm)",kind,"b\n(g)"' + CLEAN[8:],
        'a,kind,"b; c"' + CLEAN[8:],
        "a;b,kind,c" + CLEAN[8:],
        "a, cm;kind;b, g" + CLEAN[8:].replace(",", ";").replace(".", ","),
    ],
)
def test_tables_as_people_save_them(load, text):
    data = load(text)
    assert (data.X.tolist(), data.y.tolist(), data.classes) == (ROWS, [0, 1, -1], ["NA", "None"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("4.25", "high"), "row 3, column 'b': 'high' is not a number"),
        (CLEAN + "1,x,2,3\n", "row 5 has 4 cells"),
        (CLEAN.replace("kind", "Kind"), "did you mean 'Kind'"),
        (CLEAN.replace("b\n", "kind\n"), "two columns"),
        ("a;kind\n1,234;x\n2;y\n", "row 2, column 'a': '1,234' may have a decimal or a thousands"),
        ('a,kind\n"1,234",x\n2.5,y\n', "remove thousands marks"),
        ("a,kind\n" + "2,x\n" * 9 + "18,\n", "the last row is the total"),
        ('a,kind\n1,x\n2,"y\n3,x\n4,y\n', "row 3: a stray quote"),
        ('a\tkind\n1\tx\n2\t"\n3\t"\n4\ty\n', "row 3: a stray quote"),
        ("a,kind\n", "no rows"),
        ("", "no header"),
        ("a,kind\n1,é\n".encode("cp1252"), "not UTF-8 text; name its encoding"),
    ],
)
def test_a_fault_in_a_table_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_options_settle_what_is_ambiguous(load):
    content = "id;a;kind\nx;1,234;é\ny;2;-1\n".encode("cp1252")
    data = load(content, encoding="cp1252", decimal=",", ignore="id")
    assert (data.X.tolist(), data.classes) == ([[1.234], [2]], ["-1", "é"])


def test_doubtful_labels_draw_a_warning(load, caplog):
    assert len(load("a,kind\n1,owl\n2,Owl\n3,1\n4,1.0\n5,NA\n").classes) == 5
    for warning in (
        "'Owl' and 'owl' count as two",
        "'1' and '1.0' count",
        "'NA' counts as a class",
    ):
        assert warning in caplog.text


def test_a_cell_may_span_lines(load):
    assert load('a,kind\n1,"x,\ny"\n2,z\n').classes == ["x,\ny", "z"]


def test_a_real_target_may_be_missing(load):
    data = load("a;kind\n1;0,5\n2;\n3;NA\n", real_target=True, blank="NA")
    assert data.y[0] == 0.5 and list(data.labelled) == [True, False, False]


def test_a_table_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "values", 5)
    with pytest.raises(InputError, match="over the limit"):
        load(CLEAN)


def test_array_formats_agree(load, tmp_path):
    np.savez(tmp_path / "a.npz", X=ROWS, y=[-1, 1, -1])
    io.savemat(tmp_path / "b.mat", {"X": ROWS, "Y": [[-1], [1], [-1]]})
    io.savemat(tmp_path / "c.mat", {"fea": sparse.csr_matrix(ROWS), "gnd": [-1.0, 1.0, -1.0]})
    (tmp_path / "d.txt").write_text("-1 1:1.5 2:2\n+1 1:-3 2:4.25\n-1 1:5 2:6\n")
    for name in ("a.npz", "b.mat", "c.mat", "d.txt"):
        data = load(name=name)
        assert (data.X.tolist(), data.y.tolist(), data.classes) == (ROWS, [0, 1, 0], ["-1", "1"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400), "'-v7'"),
        ("a.mat", b"MATLAB 5.0", "a.mat: cannot be read"),
        ("a.npz", b"PK\x03\x04", "a.npz: cannot be read"),
        ("a.svm", "1 1:1 2000000000:1\n", "over the limit"),
        ("a.xlsx", b"", "a.xlsx: cannot be read"),
        ("absent.npz", None, "no such file"),
    ],
)
def test_a_fault_in_an_array_file_is_named(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name)
