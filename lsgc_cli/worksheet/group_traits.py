"""Describing each group of rows by the columns in which it differs most from all rows.

Each column gives one *trait* for each group: a phrase, and an effect size by which the traits are
ranked. The effect size is the difference between the group's mean and the overall mean, in overall
standard deviations. For a category or a word, the mean is the share of rows that have it.
"""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column
from lsgc_cli.columns.cells import JOINERS, without_gaps
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.sheet import Worksheet

# These numbers affect only the descriptions. They were set by judgement and not tuned.
_MAX_TRAITS = 3
"""The most traits that describe one group."""
_MIN_EFFECT = 0.5
"""The least effect size, in standard deviations, of a trait that is shown."""
_MAX_SAMPLED_ROWS = 20_000
"""The most rows from which traits are computed."""
_MAX_CATEGORIES = 100
"""How many of a column's commonest values are told apart. All others count as one value."""
_MAX_VOCABULARY = 5000
"""How many of a text column's commonest words are considered."""
_MAX_WORDS = 5
"""The most words in the trait of a text column."""
_MIN_WORD_EFFECT_FRACTION = 0.25
"""A word is shown only if its effect size exceeds this fraction of the group's strongest word's."""
_CATEGORY_VARIANCE_OFFSET = 0.05
"""This is added to the variance of a category's indicator, so that rare values do not dominate."""
_WORD_VARIANCE_OFFSET = 0.02
"""This is added to the variance of a word's indicator, for the same reason."""

_CHINESE_OR_JAPANESE = r"\u3040-\u9fff"
"""The range of kana and Chinese characters. They have no spaces, so each counts as a word."""
_LETTER = rf"[^\W\d_{_CHINESE_OR_JAPANESE}]"
"""Matches one letter of any other script."""


class _ColumnTraits(NamedTuple):
    """The traits that one column gives, with an entry for each group."""

    effects: Array
    phrases: list[str]


def describe_groups(sheet: Worksheet, group_of_row: Array) -> list[list[str]]:
    """Return the phrases that set each group apart, strongest first.

    `group_of_row` has each row's group, counted from 0, or -1 for a row that is in none.
    """
    n_groups = group_of_row.max() + 1
    columns = list(_column_traits(sheet, group_of_row, n_groups))
    return [_strongest_phrases(columns, group) for group in range(n_groups)]


def _strongest_phrases(columns: list[_ColumnTraits], group: int) -> list[str]:
    strongest = sorted(columns, key=lambda traits: -traits.effects[group])[:_MAX_TRAITS]
    return [traits.phrases[group] for traits in strongest if traits.effects[group] >= _MIN_EFFECT]


def _column_traits(sheet: Worksheet, group_of_row: Array, n_groups: int) -> Iterator[_ColumnTraits]:
    """Yield the traits of each feature, apart from pictures and pixels."""
    stride = 1 + len(group_of_row) // _MAX_SAMPLED_ROWS
    sample = np.flatnonzero(group_of_row >= 0)[::stride]
    groups = group_of_row[sample]
    pixels = set(RowContent(sheet).pixels)
    for name, column in sheet.encoder.schema_.used.items():
        values = sheet.table.features[name].iloc[sample].reset_index(drop=True)
        if column.kind == "number" and name not in pixels:
            yield _mean_traits(column, values, groups, n_groups, below="low", above="high")
        elif column.kind == "date":
            yield _mean_traits(column, values, groups, n_groups, below="early", above="late")
        elif column.kind in ("category", "boolean"):
            yield _category_traits(values, groups, n_groups)
        elif column.kind == "text":
            yield _word_traits(values, groups, n_groups)


def _mean_traits(
    column: Column, values: pd.Series, groups: Array, n_groups: int, below: str, above: str
) -> _ColumnTraits:
    """Compare each group's mean with the overall mean, as in "mass high (5.1, against 4.2)"."""
    means = values.groupby(groups).mean().reindex(range(n_groups))
    overall = values.mean()
    phrases = []
    for mean in means:
        if np.isnan(mean):
            phrases.append("")
        else:
            direction = above if mean > overall else below
            comparison = f"{column.show(mean)}, against {column.show(overall)}"
            phrases.append(f"{values.name} {direction} ({comparison})")
    deviation = values.std()
    effects = (means - overall).abs() / (1 if deviation == 0 else deviation)
    return _ColumnTraits(effects.fillna(0).to_numpy(), phrases)


def _category_traits(values: pd.Series, groups: Array, n_groups: int) -> _ColumnTraits:
    """Find each group's most over-represented value, as in "colour red (90%, against 30%)"."""
    cells = without_gaps(values)
    commonest = cells.value_counts().index[:_MAX_CATEGORIES]
    cells = cells.where(cells.isin(commonest), "…").replace("", "empty")
    shares = pd.crosstab(groups, cells, normalize="index").reindex(range(n_groups), fill_value=0)
    overall = cells.value_counts(normalize=True)
    effects = (shares - overall) / np.sqrt(overall * (1 - overall) + _CATEGORY_VARIANCE_OFFSET)
    phrases = [
        f"{values.name} {value} ({shares.at[group, value]:.0%}, against {overall[value]:.0%})"
        for group, value in effects.idxmax(axis=1).items()
    ]
    return _ColumnTraits(effects.max(axis=1).to_numpy(), phrases)


def _word_traits(values: pd.Series, groups: Array, n_groups: int) -> _ColumnTraits:
    """Find each group's most over-represented words, as in "comment: late, parcel, days"."""
    texts = [unicodedata.normalize("NFC", cell.lower()) for cell in without_gaps(values)]
    vectoriser = CountVectorizer(
        token_pattern=_word_pattern(texts), binary=True, max_features=_MAX_VOCABULARY
    )
    # The made-up last text keeps the vocabulary from being empty, which would be an error.
    has_word = vectoriser.fit_transform([*texts, "xx"])[:-1]  # (rows, words)
    is_member = np.eye(n_groups)[groups]  # (rows, groups)
    overall = np.asarray(has_word.mean(axis=0)).ravel()
    shares = (has_word.T @ is_member).T / is_member.sum(axis=0).clip(1)[:, None]  # (groups, words)
    effects = (shares - overall) / np.sqrt(overall * (1 - overall) + _WORD_VARIANCE_OFFSET)
    strongest = np.argsort(-effects)[:, :_MAX_WORDS]
    vocabulary = vectoriser.get_feature_names_out()
    phrases = []
    for words, word_effects in zip(strongest, effects, strict=True):
        is_strong = word_effects[words] > word_effects.max() * _MIN_WORD_EFFECT_FRACTION
        phrases.append(f"{values.name}: {', '.join(vocabulary[words[is_strong]])}")
    return _ColumnTraits(effects.max(axis=1), phrases)


def _word_pattern(texts: list[str]) -> str:
    """Return a regular expression for one word of these texts.

    A word is one Chinese or Japanese character, or a letter with all the letters and combining
    marks that follow it, of which there must be one or more. Vowel signs and accents are such
    marks. `re` has no class for them, so those that occur in the texts are listed.
    """
    characters = set().union(*texts)
    marks = "".join(char for char in characters if unicodedata.category(char).startswith("M"))
    return f"[{_CHINESE_OR_JAPANESE}]|{_LETTER}(?:{_LETTER}|[{marks}{JOINERS}])+"
