import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from lsgc_cli import LSGCClassifier
from lsgc_cli.encoding import TableEncoder, table
from lsgc_cli.errors import InputError

SENTENCES = [
    f"{start} {thing} {end}"
    for thing in ("lost credit card", "foreign exchange rate")
    for start in ("about my", "help with the", "what of a")
    for end in ("please", "today")
]


def encode(cells, **options):
    return TableEncoder(**options).fit_transform(pd.DataFrame({"a": cells}))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1.5", "?", "NA", " 2 ", "-", None], "number"),
        (["5%", "12.5%", "7%"], "number"),
        ([True, False, None], "boolean"),
        (["Yes", "no", "YES"], "boolean"),
        (["0", "1", "2", "3+"] * 4, "category"),
        (["10-14", "0-4", "5-9"] * 2, "category"),
        (pd.Categorical([1, 2, 3]), "category"),
        (["2024-01-31", "", "2024-02-01T10:00:00Z"], "date"),
        (["9:30", "17:05"], "date"),
        (SENTENCES, "text"),
        (["今天天气很好", "我的卡丢了"], "text"),
        (SENTENCES + [""] * 20, "remarks"),
        ([f"R{n}" for n in range(30)], "identifier"),
        ([f"{n}" if n % 4 else f"PC {n}" for n in range(60)], "identifier"),
        (["x", "x"], "constant"),
        (["", "NA"], "empty"),
        (["absent/1.png", "absent/2.png"], "pictures not found"),
    ],
)
def test_the_kind_of_a_column_is_detected(cells, kind):
    encoder = TableEncoder().fit(pd.DataFrame({"a": cells, "b": 1.0}))
    assert encoder.kinds_["a"] == kind and kind in encoder.summary()


def test_a_table_of_numbers_is_left_as_it_is(rng):
    X = rng.normal(size=(20, 3)) * [1e-170, 0, 1e160]
    assert np.array_equal(TableEncoder().fit_transform(pd.DataFrame(X)), X)


def test_new_rows_get_the_fitted_median_and_categories():
    encoder = TableEncoder().fit(
        pd.DataFrame({"n": [1, 2, 2, 9], "c": ["Red", "red ", "blue", "blue"]})
    )
    new = pd.DataFrame({"c": ["RED", "green", None], "n": [None, 4, 5], "extra": 0})
    assert pickle.loads(pickle.dumps(encoder)).transform(new).tolist() == [
        [2, 0, 1],
        [4, 0, 0],
        [5, 0, 0],
    ]
    with pytest.raises(InputError, match="the column 'n' is missing"):
        encoder.transform(new[["c"]])


def test_a_stray_word_is_named_unless_the_column_is_called_a_category():
    cells = ["10", "20", "1O", "20"]
    with pytest.raises(InputError, match="row 2, column 'a': '1O' is not a number"):
        encode(cells)
    assert encode(cells, category=["a"]).shape == (4, 3)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1970-01-02", "1970-02-13"], {}),
        (["02/01/1970", "13/02/1970"], {}),
        (["1/2/1970", "2/13/1970"], {}),
        (["02.01.1970", "13.02.1970"], {}),
        (["2 Jan 1970", "February 13, 1970"], {}),
        (pd.to_timedelta([1, 43], "D"), {}),
        (["1970/01/02", "13/02/1970"], {"dates": "day-first"}),
        (pd.to_datetime(["1970-01-02 01:00+01:00", "1970-02-13 01:00+01:00"]), {}),
    ],
)
def test_dates_become_days(cells, options):
    assert encode(cells, **options).ravel().tolist() == [1, 43]


def test_many_distinct_values_make_few_features():
    assert encode([f"v{n}" for n in range(5000)], category=["a"]).shape == (5000, 50)


def test_texts_of_one_topic_are_near_and_new_words_are_no_error():
    encoder = clone(TableEncoder()).fit(pd.DataFrame({"a": SENTENCES}))
    known = encoder.transform(pd.DataFrame({"a": SENTENCES}))
    new = encoder.transform(pd.DataFrame({"a": ["my cards were lost", "exchange rates?", "", "ß"]}))
    assert [int(nearest) // 6 for nearest in (new[:2] @ known.T).argmax(axis=1)] == [0, 1]
    assert not new[2:].any()


def test_beside_text_a_number_counts_the_same_in_any_unit(rng):
    frame = pd.DataFrame({"a": SENTENCES, "n": rng.normal(size=12)})
    X = TableEncoder().fit_transform(frame)
    assert np.allclose(
        TableEncoder().fit_transform(frame.assign(n=frame.n * 1e6 + 5)), X, atol=1e-5
    )
    assert np.allclose(np.linalg.norm(X, axis=1), 1) and X[:, -2].std() > 0.1


def test_too_many_features_are_refused(monkeypatch):
    monkeypatch.setattr(table, "MAX_VALUES", 11)
    with pytest.raises(InputError, match="6 rows of 2 features are over the limit"):
        encode(["x", "y"] * 3)


def test_short_names_from_a_small_stock_of_words_are_text():
    names = [f"{a}{'x' * i} {b}{'y' * j}" for a, b in ["ab"] for i in range(8) for j in range(9)]
    frame = pd.DataFrame({"item": names, "ref": [f"PC {n}" for n in range(72)]})
    encoder = TableEncoder().fit(frame)
    assert encoder.kinds_ == {"item": "text", "ref": "identifier"}
    assert "ref (identifier; --text or --category takes it in)" in encoder.summary()


def test_features_know_their_names_columns_and_kinds():
    frame = pd.DataFrame({"n": np.arange(12.0), "c": ["x", "y"] * 6, "t": SENTENCES})
    encoder = TableEncoder().set_output(transform="pandas")
    names = list(encoder.fit_transform(frame))
    assert names[:4] == ["n", "c_x", "c_y", "t_0"] and names[-1] == "length"
    assert encoder.feature_columns_[[0, 2, 3, -1]].tolist() == ["n", "c", "t", None]
    assert encoder.feature_kinds_[[0, 2, 3]].tolist() == ["number", "category", "text"]


def test_the_classifier_takes_a_series_of_texts_as_one_column():
    model = LSGCClassifier(random_state=0).fit(pd.Series(SENTENCES), ["a", *[None] * 10, "b"])
    assert model.predict(["my lost card", "the exchange rate"]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "fitted, plain, respelt",
    [([1.5, 2.25, 7.0], 13.25, "13,25 €"), ([True, False, True], True, 1)],
)
def test_a_later_table_may_spell_a_value_as_another_program_does(fitted, plain, respelt):
    encoder = TableEncoder().fit(pd.DataFrame({"c": fitted * 5}))
    expected, found = (encoder.transform(pd.DataFrame({"c": [cell]})) for cell in (plain, respelt))
    assert np.array_equal(expected, found) and expected.any()
