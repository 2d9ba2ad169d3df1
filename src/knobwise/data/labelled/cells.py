"""Cells: the values of any format, as the strings that a CSV file would hold, and back."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

Name = str | int
"""A column's heading, or its position if the table has no header."""
Row = Sequence[str]
STRING = pd.StringDtype("pyarrow")
"""The type of a column of cells. None is ever missing, though it may be empty."""
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})

_NUMBER = re.compile(
    r"[+-]?(?:(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE
)
"""Not `007`: a leading zero marks a code."""
_DECIMAL_COMMA = r"[+-]?\d+,(?:\d\d?|\d{4,})"
"""Not `1,234`, which may be either."""
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_cell(value: Any) -> str:
    """The text of one value. That of a missing one is empty."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | tuple | set):
        value = json.dumps([as_cell(item) for item in value], ensure_ascii=False)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_cells(column: pd.Series) -> pd.Series:
    """The text of each value in a table's column."""
    if column.dtype == STRING:
        return column
    return pd.Series(map(as_cell, column.tolist()), column.index, dtype=STRING)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip().replace(",", ".")))


def typed(column: pd.Series) -> np.ndarray | list[str]:
    """Integers or floats if every cell that is not missing is a number; else the trimmed cells.

    Trials' identities are hashes of this, so it must stay as it is. `Numerals` knows more forms.
    """
    cells = column.str.strip()
    codes, distinct = pd.factorize(cells)
    present = ~distinct.str.lower().isin(MISSING)
    numbers = distinct[present].str.replace(",", ".")
    if numbers.empty or not numbers.str.fullmatch(_NUMBER.pattern, case=False).all():
        return cells.tolist()
    if distinct.str.contains(",").any() and (
        distinct.str.contains(r"\.").any() or not distinct.str.fullmatch(_DECIMAL_COMMA).any()
    ):
        return cells.tolist()
    if numbers.str.fullmatch(r"[+-]?\d+").all():
        if numbers.str.len().max() > 18:  # an identifier, which 64 bits cannot hold
            return cells.tolist()
        if present.all():
            return np.fromiter(map(int, numbers.tolist()), np.int64)[codes]
    floats = np.full(len(distinct), np.nan)
    floats[present] = list(map(float, numbers.tolist()))
    return floats[codes]
