"""The keys of rows, which identify a row across edits, sorting and changes of format.

A key, such as "kqtbmrvcdhsn", is first made from a hash of the row's content. It is then written to
the table, so that it stays the same when the content is edited.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, TEXT, as_text
from lsgc_cli.columns.written_numbers import WrittenNumbers
from lsgc_cli.errors import InputError

_LETTERS = np.frombuffer(b"bcdfghjkmnpqrstv", np.uint8)
"""The 16 letters of keys. Without digits and vowels, no key is read as a number, date or word."""
_LENGTH = 12
"""The number of letters in a key. Each holds 4 bits of the hash."""
KEY = rf"[{_LETTERS.tobytes().decode()}]{{{_LENGTH}}}(-\d+)?"
"""Matches a key. Rows with equal content are numbered from the second on: "kqtbmrvcdhsn-2"."""
_PLAIN_NUMBER = r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?"
"""Matches a number with either decimal mark and at most 15 whole digits, such as "-1,5e3"."""
_EXACT_LIMIT = 1e15
"""From this size on, a float may lose digits of a number, so a column is hashed from its text."""
_KEPT_BITS = 40
"""The bits to which a fraction is rounded before hashing: 12 digits, as spreadsheets keep 15."""
_MIN_SWAPPED_SHARE = 0.8
"""A table is refused if over this share of the rows with a wrong key have another row's key."""
_SAMPLE = 500
"""The most rows in the sample that is searched for misplaced keys first."""
_MIN_MISPLACED = 4
"""The whole table is searched only if the sample has at least this many misplaced keys."""


def cell_hashes(name: str, cells: pd.Series) -> Array:
    """Return a 64-bit hash of each cell together with its column's name, or 0 for a gap.

    A number has the same hash however it is stored or spelt, so "1.50" equals "1,5". The letter
    case of words is ignored.
    """
    numbers, words = _numbers_and_words(cells)
    fractions, exponents = np.frexp(numbers)
    rounded = np.ldexp(np.round(fractions * 2.0**_KEPT_BITS), exponents - _KEPT_BITS)
    # Whole numbers are not rounded. Adding 0.0 turns -0.0 into 0.0.
    hashes = pd.util.hash_array(np.where(numbers % 1 == 0, numbers, rounded) + 0.0)
    hashes[np.isnan(numbers)] = 0
    if words is not None:
        is_word = (words != "").to_numpy(bool)
        if is_word.any():
            hashes[is_word] = pd.util.hash_array(words[is_word].to_numpy(object))
    salt = pd.util.hash_array(np.array([name], object))
    return np.where(hashes == 0, hashes, pd.util.hash_array(hashes ^ salt))


def made_unique(keys: Array, taken: Iterable[str] = ()) -> Array:
    """Return the keys made unique, by giving a repeat the least free number: "-2", "-3" and so on.

    The keys in `taken` are in use already.
    """
    taken = set(taken)
    last_number: dict[str, int] = {}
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
    """Return a unique key for each row: the written one, or else one made from `content`.

    `content` names the columns to hash. If several rows have one written key, as after a row was
    copied, the first whose content still gives that key keeps it. Failing that, the first keeps it.
    """
    keys = np.full(len(cells), "", object)
    if key_column in cells:
        text = as_text(cells[key_column]).str.lower()
        keys = text.where(text.str.fullmatch(KEY), "").to_numpy(object, copy=True)
        sharing = np.flatnonzero(text.duplicated(keep=False).to_numpy(bool) & (keys != ""))
        if len(sharing):
            stems = [key[:_LENGTH] for key in keys[sharing]]
            is_changed = _keys_from_content(cells, content, sharing) != stems
            unchanged_first = sharing[np.argsort(is_changed, kind="stable")]
            keys[unchanged_first[pd.Index(keys[unchanged_first]).duplicated()]] = ""
    lacking = np.flatnonzero(keys == "")
    if len(lacking):
        new_keys = _keys_from_content(cells, content, lacking)
        keys[lacking] = made_unique(new_keys, taken=keys[keys != ""])
    return keys


def refuse_misplaced(cells: pd.DataFrame, key_column: str, content: Collection[str]) -> None:
    """Raise an error if rows have swapped keys, as when a table is sorted without that column.

    Answers would then go to the wrong rows, and guesses would count as a person's labels. But an
    edit too can make a row's content equal to another's. So the table is refused only if most rows
    whose content no longer gives their key hold the unique key of another such row.
    """
    if key_column not in cells:
        return
    # Columns to the right of the keys were added after those were made.
    hashed_columns = cells.columns[: cells.columns.get_loc(key_column)].intersection(content)
    stems = as_text(cells[key_column]).str.slice(0, _LENGTH).reset_index(drop=True).astype(object)
    all_rows = np.arange(len(stems))
    # Hashing is slow, so a sample of the rows is tried first.
    for rows in (all_rows[:: 1 + len(stems) // _SAMPLE], all_rows):
        written = stems[rows]
        expected = pd.Series(_keys_from_content(cells, hashed_columns, rows), rows, object)
        is_changed = (written != "") & (written != expected)
        if np.sum(is_changed & expected.isin(stems)) < _MIN_MISPLACED:
            return
    is_unique = ~written.duplicated(keep=False)
    n_swapped = np.sum(is_changed & written.isin(expected[is_changed]) & is_unique)
    if n_swapped > _MIN_SWAPPED_SHARE * is_changed.sum():
        raise InputError(
            f"{n_swapped:,} rows have another row's {key_column}, as if the table was sorted "
            "without its last columns. Undo that, and sort all columns together; or, if it was "
            f"not, delete the column {key_column}"
        )


def _keys_from_content(cells: pd.DataFrame, content: Iterable[str], rows: Array) -> Array:
    """Return the keys that the columns `content` give the rows at these positions, unnumbered.

    The hashes of the cells are summed, so neither the order of the columns nor an empty column
    changes a key.
    """
    hashes = np.zeros(len(rows), np.uint64)
    for name in content:
        hashes += cell_hashes(name, cells[name].iloc[rows])
    # Each group of 4 bits chooses a letter.
    digits = (hashes[:, None] >> (4 * np.arange(_LENGTH, dtype=np.uint64))) & np.uint64(15)
    return _LETTERS[digits].view(f"S{_LENGTH}").ravel().astype(str).astype(object)


def _numbers_and_words(cells: pd.Series) -> tuple[Array, pd.Series | None]:
    """Return each cell as a number or NaN, and as a word in lower case or "".

    The words are None if the whole column holds numbers and gaps.
    """
    written = WrittenNumbers(cells) if cells.dtype != object else None
    if written and written.bare:
        numbers = next(iter(written.bare.values()))
        if not (abs(numbers) >= _EXACT_LIMIT).any():
            return numbers, None
    text = as_text(cells)
    is_number = text.str.fullmatch(_PLAIN_NUMBER)
    numbers = text.where(is_number).str.replace(",", ".").astype("float64[pyarrow]")
    words = text.mask(is_number | text.str.lower().isin(MEASUREMENT_GAPS), "").astype(TEXT)
    return numbers.to_numpy(np.float64, na_value=np.nan), words.str.lower()
