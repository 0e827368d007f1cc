"""A column is read in one way, whatever rows come with a cell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from lsgc_cli import LSGCClassifier
from lsgc_cli.columns.base import Hints
from lsgc_cli.columns.schema import Schema, infer_schema
from lsgc_cli.encoding import TableEncoder
from lsgc_cli.errors import InputError

N_ROWS = 40
WORDS = ["card", "lost", "rate", "loan", "fee", "bank", "late", "open"]


def european(text):
    return text.translate(str.maketrans(",.", ".,"))


def moment(rng):
    return pd.Timestamp("2023-01-01") + pd.Timedelta(minutes=int(rng.integers(10**6)))


def one_of(rng, *cells):
    return cells[rng.integers(len(cells))]


# Most of these have cells that would be read otherwise, or refused, if they stood alone.
CELLS = {
    "point": lambda rng: f"{rng.uniform(0, 3):.3f}",
    "comma": lambda rng: european(f"{rng.uniform(0, 3):.3f}"),
    "thousands": lambda rng: european(one_of(rng, "1,500", "2,250", "12.5", "1,000.5", "7")),
    "money": lambda rng: one_of(rng, "$1,250", "($45.00)", "- $3.50", "$1,000.25", "$7"),
    "unit": lambda rng: f"{rng.integers(99)}" + one_of(rng, " kg", " kg", " kg", " kg", "kg", ""),
    "percent": lambda rng: one_of(rng, "0.5%", "12%", "80%", "1%", "45.5%", "7%", "30"),
    "abbreviated": lambda rng: one_of(rng, "690", "2.24k", "1.5M", "12"),
    "mixed types": lambda rng: one_of(rng, 1.5, 1500, "2,5", "1.500", "1.003,25"),
    "floats": lambda rng: rng.normal(),
    "day-first": lambda rng: f"{moment(rng):%d/%m/%Y}",
    "month-first": lambda rng: f"{moment(rng):%m/%d/%y %I:%M %p}",
    "zones": lambda rng: f"{moment(rng):%Y-%m-%d %H:%M}" + one_of(rng, "", "", "+05:00", "Z"),
    "any date": lambda rng: moment(rng).strftime(one_of(rng, "%Y-%m-%d", "%d.%m.%Y", "%d %b %Y")),
    "time": lambda rng: f"{moment(rng):%H:%M}",
    "category": lambda rng: one_of(rng, "red", "Red ", "blue", "3+", "none"),
    "boolean": lambda rng: one_of(rng, True, False, "yes", "N"),
    "text": lambda rng: " ".join(rng.choice(WORDS, 5)),
}


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for number, (shape, kind) in enumerate([((8, 8), "u1"), ((20, 9, 3), "u1"), ((9, 9), "u2")]):
        Image.fromarray(rng.integers(0, 250, shape).astype(kind)).save(folder / f"{number}.png")
    return sorted(map(str, folder.iterdir()))


@pytest.mark.parametrize("seed", range(12))
def test_any_rows_in_any_order_get_the_values_that_they_have_in_the_whole_table(seed, pictures):
    rng = np.random.default_rng(seed)
    makers = CELLS | {"picture": lambda rng: one_of(rng, *pictures)}
    names = np.roll(list(makers), 3 * seed)[:6]
    columns = {
        name: [
            one_of(rng, None, "", "NA") if rng.random() < 0.1 else makers[name](rng)
            for _ in range(N_ROWS)
        ]
        for name in names.tolist()
    }
    # Each batch gets the types that pandas would give it if it were read from a file of its own.
    frame = pd.DataFrame(columns, dtype=object)
    encoder = TableEncoder().fit(frame.infer_objects())
    assert len(encoder.schema_.used) == len(names)
    whole = encoder.transform(frame.infer_objects())
    for size in (1, 1, 2, 3, 10, N_ROWS):
        rows = rng.choice(N_ROWS, size)
        batch = frame.iloc[rows, ::-1].infer_objects()
        np.testing.assert_array_equal(encoder.transform(batch), whole[rows])


def fitted(cells):
    return TableEncoder().fit(pd.DataFrame({"a": cells}))


@pytest.mark.parametrize(
    ("cells", "later", "value"),
    [
        (["1.500", "2,5", "1.000,5"], "1.500", 1500),
        (["1.500", "2.5"], "1.500", 1.5),
        (["03/04/1970", "13/04/1970"], "02/01/1970", 1),
        (["03/04/1970", "04/13/1970"], "02/01/1970", 31),
        (["12%", "50%"], 1, 1),
        ([1, 2], "2,5", 2.5),
        ([1, 2], "$682", 682),
        (["5 kg", "7 kg"], "6 Kg", 6),
        (["5 €", "7 €"], "€6", 6),
        (["$5/h", "$7/h"], "$6", 6),
        (["1970-01-01", "1970-01-02"], "25571", 2),
    ],
)
def test_a_later_cell_is_read_as_the_fitted_ones_were(cells, later, value):
    assert fitted(cells).transform(pd.DataFrame({"a": [later]})).tolist() == [[value]]


@pytest.mark.parametrize(
    ("cells", "later", "problem"),
    [
        (["5 kg", "7 kg"], "5 g", "is not a number in kg"),
        (["$5", "$7"], "€5", r"is not a number in \$"),
        (["5", "7"], "5 kg", "is not a number"),
        (["2.5k", "7k"], "690", "lacks the 'k'"),
        (["$2.5m", "$7m"], "$690", "lacks the 'm'"),
        (["12%", "50%"], "0.25", "lacks the '%'"),
        (["12%", "50%"], 0.25, "lacks the '%'"),
        (["5 mg", "7 mg"], "6 Mg", "is not a number in mg"),
        (["2,5", "3,5"], "2.5", "has '.', but the decimal mark is ','"),
        ([1, 2], "1,500", "may have a decimal or a thousands mark"),
        (["13/04/2024", "01/04/2024"], "04/13/2024", "is not day-first"),
        (["2024-04-13", "2024-04-01"], "03/04/2024", "may start with the day or the month"),
        (["2024-04-13", "2024-04-01"], "soon", "is not a date"),
    ],
)
def test_a_later_cell_that_does_not_fit_is_named(cells, later, problem):
    with pytest.raises(InputError, match=f"row 1, column 'a': .* {problem}"):
        fitted(cells).transform(pd.DataFrame({"a": [cells[0], later]}))


def test_only_a_workbook_stores_percentages_as_fractions():
    cells = pd.Series(["12%", "50%", "7%", "8%", 0.25, 1.36], name="a")
    read = infer_schema({"a": cells}, Hints(is_workbook=True), tolerance=1)
    assert read.values["a"][4] == 25 and "'1.36'" in read.warnings[0]


@pytest.mark.parametrize(
    ("cells", "later", "value"),
    [
        (["10.13", "12.87"], ["10,900", "13,090"], None),
        (["10.13", "12.87"], ["10,250", "13.09"], None),
        (["10,900", "1,200.5"], ["10.900", "13.090"], None),
        (["10,900", "1,200.5"], ["10,900", "13,090"], 10900),
        (["10,13", "12,87"], ["10,900", "13,090"], 10.9),
    ],
)
def test_a_later_file_is_refused_if_its_marks_are_new_and_ambiguous(cells, later, value):
    known = infer_schema({"a": pd.Series(cells)}, Hints()).schema.columns
    if value is None:
        with pytest.raises(InputError, match=later[0]):
            infer_schema({"a": pd.Series(later)}, Hints(), known)
    else:
        assert infer_schema({"a": pd.Series(later)}, Hints(), known).values["a"][0] == value


def test_the_order_of_dates_that_was_named_outlasts_a_fit_on_true_dates():
    frame = pd.DataFrame({"a": pd.date_range("1970-01-01", periods=3)})
    encoder = TableEncoder(dates="day-first").fit(frame)
    assert encoder.transform(pd.DataFrame({"a": ["03/01/1970"]})).tolist() == [[2]]


def test_a_date_that_a_release_misread_counts_by_its_value_in_stored_results():
    frames = [
        pd.DataFrame({"a": [f"2023-02-{day:02} 20:10:00{end}" for day in (5, 15)]})
        for end in (",100", ",1")
    ]
    assert len({TableEncoder().fit(frame).fingerprint(frame) for frame in frames}) == 1


def test_a_schema_comes_back_from_its_settings():
    rng = np.random.default_rng(0)
    cells = {name: pd.Series([make(rng) for _ in range(N_ROWS)]) for name, make in CELLS.items()}
    schema, values, _ = infer_schema(cells, Hints())
    restored = Schema.from_settings(schema.to_settings())
    pd.testing.assert_frame_equal(restored.parse(pd.DataFrame(cells))[list(cells)], values)


def test_the_settings_of_a_very_wide_table_keep_the_columns_that_need_them():
    one_row = pd.Series([1.5])
    cells = {f"expression of gene {n}": one_row for n in range(3000)}
    saved = infer_schema(cells | {"dose": pd.Series(["5 mg"])}, Hints()).schema.to_settings()
    assert Schema.from_settings(saved).columns["dose"].after == " mg" and len(str(saved)) < 60_000


@pytest.mark.parametrize("gap", [1.0, np.nan])
def test_a_categorical_of_integers_is_categories_whatever_stands_beside_it(rng, gap):
    frame = pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 10), "x": [gap, *rng.random(29)]})
    assert LSGCClassifier().prepare(frame).encoder_.kinds_ == {"code": "category", "x": "number"}


def test_each_kind_reaches_the_space_as_a_block_of_its_own(rng, pictures):
    frame = pd.DataFrame({name: [CELLS[name](rng) for _ in range(30)] for name in CELLS})
    frame = frame[["text", "floats", "category"]].assign(picture=pictures * 10)
    model = LSGCClassifier(random_state=0).fit(frame, ["a", "b", *[None] * 28])
    kinds = {name: part.block.kind for name, part in model.space_.parts.items()}
    assert kinds == {"text": "embedding", "pictures": "pixels", "other columns": "numbers"}
    assert model.space_.parts["other columns"].rows.raw.shape == (30, 5)
    # Without the encoder, a model is given the encoded array, and finds the blocks in it.
    bare, new = LSGCClassifier().share(model.space_), frame.assign(floats=0.5)[:3]
    chances = bare.relabel(["a", "b", *[None] * 28]).predict_proba(model.encoder_.transform(new))
    np.testing.assert_allclose(chances, model.predict_proba(new), atol=0.01)


@pytest.mark.parametrize("dtype", [object, str, pd.ArrowDtype(pa.string())])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_numbers_of_any_type_fit_and_predict_as_an_array(rng, dtype):
    frame = pd.DataFrame({"x": rng.normal(5 * (np.arange(30) % 2)), "y": rng.random(30)}).round(3)
    model = LSGCClassifier(random_state=0).fit(frame.astype(dtype), [0, 1] * 3 + [-1] * 24)
    assert model.predict(frame.to_numpy()).tolist() == [0, 1] * 15
