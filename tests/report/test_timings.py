import pytest

FAIR = {
    "seconds_by_method": {"A": 2, "B": 5},
    "shared_seconds_by_method": {"A": 10, "B": 0},
    "shared_seconds": 10,
    "seconds_include_shared": [],
}


def test_a_column_is_charged_its_own_work_and_the_shared_work_that_it_needs(invent, cells):
    invent("one", {"A": 1, "B": 2}, **FAIR)
    assert cells("table", "results", "--metric=seconds") == {
        "own work": {"A": "2.0", "B": "5.0"},
        "shared work": {"A": "10.0", "B": "0.0"},
        "total": {"A": "12.0", "B": "5.0*"},
    }
    invent("two", {"A": 1, "B": 2}, **FAIR)
    assert cells("compare", "results", "--metric=seconds")["wins/ties/losses"]["A"] == "0/0/2"


@pytest.mark.parametrize(
    ("record", "totals"),
    [({}, ["1.0 †", "1.0 †"]), (FAIR | {"seconds_include_shared": ["B"]}, ["12.0", "5.0 †"])],
)
def test_an_older_time_is_marked(invent, cells, lsgc, record, totals):
    invent("one", {"A": 1, "B": 2}, **record)
    assert list(cells("table", "results", "--metric=seconds")["total"].values()) == totals
    assert "shared work the column" in lsgc("table", "results", "--metric=seconds").stdout


def test_an_unfinished_column_has_no_time(invent, cells):
    invent("one", {"A": 1, "B": 2}, unfinished={"B": [0]}, **FAIR)
    assert cells("table", "results", "--metric=seconds")["total"]["B"] == "missing"
