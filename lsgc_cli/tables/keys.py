"""Rows' keys, which say that a row in one file is the same as a row in another."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, TEXT, as_text
from lsgc_cli.columns.written_numbers import WrittenNumbers
from lsgc_cli.errors import InputError

_LETTERS = np.frombuffer(b"bcdfghjkmnpqrstv", np.uint8)
"""Without digits and vowels, a key is never taken for a number, a date or a word."""
_LENGTH = 12
KEY = rf"[{_LETTERS.tobytes().decode()}]{{{_LENGTH}}}(-\d+)?"
"""The pattern of a key. Equal rows are numbered from the second on."""
_PLAIN_NUMBER = r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?"
_LONGEST_EXACT = 1e15
_KEPT_BITS = 40
"""Of a fraction. They are 12 digits, and spreadsheets keep 15."""
_MOST = 0.8
_SAMPLE, _FEWEST_MISPLACED = 500, 4
"""A table is searched for misplaced keys only if a sample of its rows has so many."""


def cell_hashes(name: str, cells: pd.Series) -> Array:
    """A hash of each cell with its column's name, or 0 for an empty cell.

    A number has the same hash however it is stored or spelt, so 1.50 equals 1,5.
    """
    numbers, words = _numbers_and_words(cells)
    fractions, exponents = np.frexp(numbers)
    rounded = np.ldexp(np.round(fractions * 2.0**_KEPT_BITS), exponents - _KEPT_BITS)
    hashes = pd.util.hash_array(np.where(numbers % 1 == 0, numbers, rounded) + 0.0)
    hashes[np.isnan(numbers)] = 0
    if words is not None and (is_word := (words != "").to_numpy(bool)).any():
        hashes[is_word] = pd.util.hash_array(words[is_word].to_numpy(object))
    salt = pd.util.hash_array(np.array([name], object))
    return np.where(hashes == 0, hashes, pd.util.hash_array(hashes ^ salt))


def numbered(keys: Array, taken: Iterable[str] = ()) -> Array:
    """The keys, each with the least number that makes it differ from the earlier and the taken."""
    taken, last_number = set(taken), dict[str, int]()
    result = []
    for key in keys:
        stem = key.partition("-")[0]
        while key in taken:
            last_number[stem] = last_number.get(stem, 1) + 1
            key = f"{stem}-{last_number[stem]}"
        taken.add(key)
        result.append(key)
    return np.array(result, object)


def keys_of(cells: pd.DataFrame, key_column: str, content: Sequence[str]) -> Array:
    """Each row's key: as it is written or, for a row that has none, made from these columns.

    Of rows with one key, the first keeps it whose content still gives it, or else the first of all.
    """
    found = np.full(len(cells), "", object)
    if key_column in cells:
        text = as_text(cells[key_column]).str.lower()
        found = text.where(text.str.fullmatch(KEY), "").to_numpy(object, copy=True)
        if len(rows := np.flatnonzero(text.duplicated(keep=False).to_numpy(bool) & (found != ""))):
            is_changed = _made_from(cells, content, rows) != [key[:_LENGTH] for key in found[rows]]
            rows = rows[np.argsort(is_changed, kind="stable")]
            found[rows[pd.Index(found[rows]).duplicated()]] = ""
    if len(lacking := np.flatnonzero(found == "")):
        found[lacking] = numbered(_made_from(cells, content, lacking), taken=found[found != ""])
    return found


def refuse_misplaced(cells: pd.DataFrame, key_column: str, content: Collection[str]) -> None:
    """Refuse rows that have swapped keys, as they do if a table is sorted without that column.

    Answers would go to the wrong rows, and guesses would count as a person's labels. An edit may
    make a row equal to another too, so most of the rows that no longer give their key must have
    swapped one that no other row has.
    """
    if key_column not in cells:
        return
    # Columns to the right of the keys were added after those were made.
    earlier = cells.columns[: cells.columns.get_loc(key_column)].intersection(content)
    stems = as_text(cells[key_column]).str.slice(0, _LENGTH).reset_index(drop=True).astype(object)
    for rows in (np.arange(0, len(stems), 1 + len(stems) // _SAMPLE), np.arange(len(stems))):
        has, should_have = stems[rows], pd.Series(_made_from(cells, earlier, rows), rows, object)
        is_changed = (has != "") & (has != should_have)
        if np.sum(is_changed & should_have.isin(stems)) < _FEWEST_MISPLACED:
            return
    n_swapped = np.sum(is_changed & has.isin(should_have[is_changed]) & ~has.duplicated(keep=False))
    if n_swapped > _MOST * is_changed.sum():
        raise InputError(
            f"{n_swapped:,} rows have another row's {key_column}, as if the table was sorted "
            "without its last columns. Undo that, and sort all columns together; or, if it was "
            f"not, delete the column {key_column}"
        )


def _made_from(cells: pd.DataFrame, content: Iterable[str], rows: Array) -> Array:
    """The keys that some columns give the rows at these positions, not yet numbered."""
    hashes = np.zeros(len(rows), np.uint64)
    for name in content:
        hashes += cell_hashes(name, cells[name].iloc[rows])
    digits = (hashes[:, None] >> (4 * np.arange(_LENGTH, dtype=np.uint64))) & np.uint64(15)
    return _LETTERS[digits].view(f"S{_LENGTH}").ravel().astype(str).astype(object)


def _numbers_and_words(cells: pd.Series) -> tuple[Array, pd.Series | None]:
    """Each cell as a number or NaN; and as text, where it is no number."""
    written = WrittenNumbers(cells) if cells.dtype != object else None
    if written and written.bare:
        numbers = next(iter(written.bare.values()))
        if not (abs(numbers) >= _LONGEST_EXACT).any():
            return numbers, None
    text = as_text(cells)
    is_number = text.str.fullmatch(_PLAIN_NUMBER)
    numbers = text.where(is_number).str.replace(",", ".").astype("float64[pyarrow]")
    words = text.mask(is_number | text.str.lower().isin(MEASUREMENT_GAPS), "").astype(TEXT)
    return numbers.to_numpy(np.float64, na_value=np.nan), words.str.lower()
