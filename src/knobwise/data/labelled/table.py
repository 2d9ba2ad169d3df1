"""What every reader returns: named columns of cells, and an account of how they were read."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knobwise.data.wording import counted, listed, quoted
from knobwise.errors import InputError

Name = str | int
"""A column's heading, or its position if the table has no header."""
Place = int | str
"""A line or row number counted from 1, or a file's name."""
Column = list[str] | np.ndarray
"""Cells as they were typed, or the numbers of a format that has types."""

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Account:
    """How one file was understood, and which of its rows were left out."""

    file: str
    """Its name, safe to print."""
    encoding: str | None = None
    unit: str = "line"
    """What a `Place` in this file is."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: defaultdict[str, list[Place]] = field(default_factory=lambda: defaultdict(list))
    """The places of the rows left out for each reason, which completes "Skipped 2 rows ..."."""

    def places(self, places: Sequence[Place]) -> str:
        """`line 3`, or `lines 3, 8 and 9`."""
        plural = "s" if len(places) > 1 else ""
        return f"{self.unit}{plural} {listed([quoted(place) for place in places])}"

    def skips(self) -> list[str]:
        return [
            f"Skipped {counted(len(places), 'row')} {reason}: {self.places(places)}."
            for reason, places in self.skipped.items()
        ]

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.file}: {problem}")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, in the file's order."""

    columns: dict[Name, Column]
    places: Sequence[Place]
    """Where each row starts."""
    implicit: bool = False
    """The form has no columns of its own, and its reader made `text` and `label`."""

    def cells(self, name: Name) -> list[str]:
        return as_cells(self.columns[name])


def as_cells(column: Column) -> list[str]:
    return column if isinstance(column, list) else [as_cell(value) for value in column.tolist()]


def as_cell(value: Any) -> str:
    """A typed value as the text that a CSV file would hold. A missing one is empty."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | tuple | set):
        value = json.dumps([as_cell(item) for item in value], ensure_ascii=False)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def unique_names(headings: Sequence[str]) -> list[Name]:
    """Names for a header's cells. Empty and repeated ones are named as pandas names them."""
    names: dict[Name, None] = {}
    for position, heading in enumerate(headings):
        name = base = heading.strip().strip("\ufeff") or f"Unnamed: {position}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{base}.{copies}"
        names[name] = None
    return list(names)
