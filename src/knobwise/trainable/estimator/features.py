"""A table's categories, dates and words as numbers, for estimators that take nothing else.

It has two steps. `expand` is ours, and needs only each column's kind. The rest is a transformer
made of scikit-learn's own classes, so that it can be saved without a pickle.
"""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OneHotEncoder

from knobwise.data.column_types import column_type, from_words
from knobwise.data.labelled.cells import Name, as_cell
from knobwise.trainable.contract import ContractError
from knobwise.wording import quoted

Kind = Literal["number", "date", "category", "words"]
Kinds = Mapping[Name, Kind]

_WORD = r"(?:^|\s)\S"
_CYCLES = ("month", "day_of_week", "hour")
_FEWEST_WORDS = 2
_MANY_VALUES = 1000


def kinds_of(table: pd.DataFrame) -> dict[Name, Kind]:
    """Of the columns that have something to learn from."""
    kinds = {name: _kind(cells.dropna()) for name, cells in table.items() if cells.notna().any()}
    return {name: kind for name, kind in kinds.items() if kind}


def _kind(cells: pd.Series) -> Kind | None:
    found = column_type(cells)
    if found in ("number", "boolean"):
        return "number" if np.isfinite(cells.to_numpy(np.float64)).any() else None
    if found == "array":
        raise ContractError(
            f"The column {quoted(cells.name)} holds arrays. Give each of their numbers a column, "
            "or leave it out with `drop`."
        )
    distinct = pd.Series(_texts(cells).unique()[:5000], dtype=str)
    if "date" in (found, column_type(from_words(distinct))):  # a frame's may be strings
        return "date"
    is_wordy = distinct.str.count(_WORD).mean() >= _FEWEST_WORDS
    return "words" if is_wordy and (found == "text" or len(distinct) > _MANY_VALUES) else "category"


def expand(table: pd.DataFrame, kinds: Kinds) -> pd.DataFrame:
    """Columns named `number 0`, `category 1`, `words 2`. A date is a number and its cycles."""
    columns: list[tuple[str, Any]] = []
    for name, kind in kinds.items():
        cells = table[name]
        if kind == "number":
            numbers = cells.to_numpy(np.float64, na_value=np.nan)
            columns.append((kind, np.where(np.isinf(numbers), np.nan, numbers)))
        elif kind == "date":
            dates = pd.to_datetime(_texts(cells), format="ISO8601", errors="coerce", utc=True)
            days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
            columns.append(("number", days.to_numpy(np.float64)))
            for cycle in _CYCLES:
                columns.append(("category", _texts(getattr(dates.dt, cycle).astype("Int64"))))
        else:
            columns.append((kind, _texts(cells)))
    return pd.DataFrame({f"{kind} {at}": cells for at, (kind, cells) in enumerate(columns)})


def _texts(cells: pd.Series) -> pd.Series:
    """A missing cell is empty, and so a category of its own."""
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return pd.Series(["" if missing else as_cell(cell) for cell, missing in pairs], dtype=object)


def named(expanded: pd.DataFrame, kind: Kind) -> list[str]:
    return [name for name in expanded if name.startswith(kind)]


def word_counters(expanded: pd.DataFrame, most: int) -> list[tuple[str, Any, str]]:
    """A `ColumnTransformer`'s entry for each column of words: which of the commonest it has.

    TF-IDF would not do. It scales a short text by its rare words, which only training rows have.
    """
    counter = CountVectorizer(token_pattern=r"\w+|[^\w\s]", max_features=most, binary=True)
    return [(name, counter, name) for name in named(expanded, "words")]


def plain_encoder(expanded: pd.DataFrame) -> ColumnTransformer:
    """For a user's estimator, which may not take sparse input. Numbers come first, unchanged."""
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=100)
    return ColumnTransformer(
        [
            ("numbers", "passthrough", named(expanded, "number")),
            ("categories", one_hot, named(expanded, "category")),
            *word_counters(expanded, 200),
        ],
        sparse_threshold=0,
    )
