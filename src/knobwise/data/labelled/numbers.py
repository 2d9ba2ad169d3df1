"""Telling numbers from other cells, and turning a column of them into an array."""

import math
import re

import numpy as np

from knobwise.data.labelled.table import Column

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})

_NUMBER = re.compile(
    r"[+-]?(?:(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE
)
"""Not `007`: a leading zero marks a code."""
_INTEGER = re.compile(r"[+-]?\d+")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,(?!\d{3}$)\d+")
"""Not `1,234`, which may be either."""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip().replace(",", ".")))


def typed(column: Column) -> Column:
    """Integers or floats if every cell that is not missing is a number; else the trimmed cells."""
    if isinstance(column, np.ndarray):
        return column
    cells = [cell.strip() for cell in column]
    present = [cell for cell in dict.fromkeys(cells) if cell.lower() not in MISSING]
    if not present or not all(map(is_number, present)):
        return cells
    if any("," in cell for cell in present) and (
        any("." in cell for cell in present) or not any(map(_DECIMAL_COMMA.fullmatch, present))
    ):
        return cells
    if all(map(_INTEGER.fullmatch, present)):
        if max(map(len, present)) > 18:  # an identifier, which 64 bits cannot hold
            return cells
        integers = {cell: int(cell) for cell in present}
        if all(cell in integers for cell in cells):
            return np.array([integers[cell] for cell in cells], dtype=np.int64)
    floats = {cell: float(cell.replace(",", ".")) for cell in present}
    return np.array([floats.get(cell, math.nan) for cell in cells], dtype=np.float64)


def odd_one_out(cells: list[str]) -> str | None:
    """A cell that keeps a column of nearly all numbers from being read as numbers."""
    present = [cell for cell in cells[:10_000] if cell.lower() not in MISSING]
    others = [cell for cell in present if not is_number(cell)]
    return others[0] if others and 5 * len(others) <= len(present) else None
