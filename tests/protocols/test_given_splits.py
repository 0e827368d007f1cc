from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from lsgc_cli.protocols.splits import with_noise

NEAREST = {"NN": {"estimator": "knn", "params": {"n_neighbors": 1}}}


@pytest.fixture
def given(config):
    def write(text, **changes):
        Path("splits.csv").write_text(text)
        keys = {"splits": "splits.csv", "seeds": None, "labels_per_class": None, "methods": NEAREST}
        return config(**keys | changes)

    return write


def test_the_files_rows_are_labelled_and_its_test_rows_scored(given, lsgc, digit, rng):
    parts = {(s, split): rng.permutation(400)[: 30 * s + 50] for s in (1, 2) for split in (3, 7)}
    lines = [
        f"{s},{split},{row},{'test' if at < 50 else ''}\n"
        for (s, split), rows in parts.items()
        for at, row in enumerate(rows)
    ]
    methods = NEAREST | {"LLC": {"coder": "llc", "neighbors": 3}}
    path = given("setting,split,row,role\n" + "".join(lines), methods=methods)
    printed = lsgc("run", path).stdout
    assert "mean of 2 splits" in printed and "those of splits.csv" in printed
    runs = (
        pd.read_csv("results/small/runs.csv")
        .query("chosen")
        .set_index(["method", "setting", "seed"])
    )
    for (s, split), rows in parts.items():
        model = KNeighborsClassifier(1).fit(digit.X[rows[50:]], digit.y[rows[50:]])
        error = 100 - 100 * model.score(digit.X[rows[:50]], digit.y[rows[:50]])
        assert runs["value"]["NN", s, split] == pytest.approx(error)
        assert runs["value"]["LLC", s, split] < 50
    assert "not drawn independently" in lsgc("compare", "results").stdout.replace("\n", " ")
    given("setting;split;row;role\r\n" + "".join(lines).replace(",", ";"), methods=methods)
    assert "0 to compute" in lsgc("run", path, "--dry-run").stdout
    given("setting,split,row,role\n" + "".join(lines[:-1]), methods=methods)
    assert "0 stored" in lsgc("run", path, "--dry-run").stdout


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("0,1,\n0,400,", "line 3: row 400 is past the data's last, 399"),
        ("0,1,\n0,-1,", "line 3: row -1 is no position"),
        ("0,1,\n\n0,x,", "line 4: row x is no number"),
        ("0,1,\n0,1,", "line 3: row 1 is in this split twice"),
        ("0,1,\n0,2,\n0,1,test", "line 4: row 1 is both labelled and test"),
        ("0,1,\n0,5,", "line 3: row 5 has no label"),
        ("0,1,train", "line 2: the role is train"),
        ("0,1,\n1,1,test", "line 3: split 1 has no labelled row"),
    ],
)
def test_a_faulty_line_is_named(given, lsgc, digit, lines, message):
    path = given(f"split,row,role\n{lines}\n")
    np.savez("small.npz", X=digit.X[:400], y=np.where(np.arange(400) == 5, np.nan, digit.y[:400]))
    assert message in lsgc("run", path, status=2).stderr


def test_published_figures_stand_beside_ours_and_enter_no_test(given, lsgc):
    Path("theirs.csv").write_text(
        "method,setting,metric,mean,std,dataset\nBest,20,error,0.5,0.1,\nOther,20,error,1,,usps\n"
    )
    text = "split,row\n" + "".join(
        f"{name},{row + n}\n" for n, name in enumerate("ab") for row in range(20)
    )
    methods = NEAREST | {"LR": {"estimator": "logistic"}}
    lsgc(
        "run",
        given(text, published={"path": "theirs.csv", "note": "Other features."}, methods=methods),
    )
    Path("theirs.csv").unlink()
    for flags in ([], ["--rows=method"]):
        printed = lsgc("table", "results", "--paper", "--std", *flags).stdout
        assert "Best (published)" in printed and "0.50 ± 0.10" in printed and "0.50*" not in printed
        assert "Other features." in printed and "Other (" not in printed
    assert "Best" not in lsgc("table", "results").stdout + lsgc("compare", "results").stdout


def test_label_noise_changes_exactly_its_share_and_more_adds_to_less(rng):
    classes = np.array([0, 2, 5])
    labels = rng.choice(classes, 50)
    less, more = (with_noise(labels, classes, share, 3) for share in (0.2, 0.4))
    assert (np.sum(less != labels), np.sum(more != labels)) == (10, 20)
    assert set(more) == set(classes) and (more == less)[less != labels].all()


def test_the_table_says_if_methods_see_rows_that_a_split_does_not_list(given, lsgc):
    for n_listed, says in [(80, True), (400, False)]:
        lines = [f"0,{row},{'test' if row >= 20 else ''}\n" for row in range(n_listed)]
        printed = lsgc("run", given("split,row,role\n" + "".join(lines))).stdout
        assert ("Methods see ALL 400 rows" in " ".join(printed.split())) == says
