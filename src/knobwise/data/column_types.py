"""The type of each of a table's columns, and the table as a learner needs it."""

import re
from typing import Literal

import numpy as np
import pandas as pd

ColumnType = Literal["number", "boolean", "category", "date", "text", "array", "other"]
"""`category` is words or codes that recur, and `text` those that mostly do not."""

_INFERRED: dict[str, ColumnType] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    "boolean": "boolean",
    "categorical": "category",
    "empty": "category",
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-][\d:]+)?)?")
OTHER_DATE = re.compile(
    r"(?:\d{1,4}([-./])\w{1,3}\1\d{1,4}|(?:\d\d?\.? [^\W\d]{3,9}|[^\W\d]{3,9}\.? \d\d?,) \d{4})"
    r"(?:[ T].*)?"
)
"""These stay text, since 01/02/2024 can be either of two days."""
MEASURE = re.compile(r"[~<>≈]? ?[+-]?\d[\d.,]* ?[^\d\s][^\d]{0,7}")
"""A number with a unit, such as `12 kg`, which stays text too."""
_TRUTHS = {"true": True, "false": False}
_ALWAYS_CATEGORIES = 10


def column_type(cells: pd.Series) -> ColumnType:
    """The type of a column of `Dataset.table`."""
    filled = cells.dropna()
    inferred = pd.api.types.infer_dtype(filled)
    if inferred in _INFERRED:
        return _INFERRED[inferred]
    if all(isinstance(cell, np.ndarray | list | tuple) for cell in filled.head(100)):
        return "array"
    if not all(isinstance(cell, str | int | float) for cell in filled.head(100)):
        return "other"
    recur = filled.astype(str).nunique() <= max(len(filled) / 2, _ALWAYS_CATEGORIES)
    return "category" if recur else "text"


def from_words(cells: pd.Series) -> pd.Series:
    """A column of strings with its empty cells missing, as booleans or dates if all are so."""
    cells = cells.mask(cells == "")
    distinct = cells.dropna().unique()
    if not len(distinct):
        return pd.Series(np.nan, cells.index)
    if all(cell.lower() in _TRUTHS for cell in distinct):
        return cells.str.lower().map(_TRUTHS).astype("boolean")
    if all(map(_ISO_DATE.fullmatch, distinct)):
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        if dates.count() == cells.count():
            return dates.dt.tz_localize(None)
    return cells
