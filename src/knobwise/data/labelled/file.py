"""One file as it is read: what the user said of it, and what was guessed or left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Literal

import pandas as pd

from knobwise.data.dataset import Task
from knobwise.data.labelled.cells import Name, Row
from knobwise.data.labelled.headings import LIKELY_LABEL, LIKELY_TEXT, could_be_header, plain
from knobwise.errors import InputError
from knobwise.wording import counted, listed, quoted

Place = int | str
"""A line or row number counted from 1, or a file's name."""


class Role(Enum):
    """What a column is for. As a column's name, it cannot clash with any heading."""

    TEXT = "text"
    LABEL = "label"
    GROUP = "group"


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadOptions:
    """What the user said of a file. Whatever is None is guessed."""

    text: Name | Literal[False] | None = None
    """A column's name, or its position counted from 0. False says that there is no text."""
    label: Name | None = None
    group: Name | None = None
    """The column whose equal values must stay on one side of every split."""
    sheet: str | int | None = None
    encoding: str | None = None
    lines: bool = False
    """In a file with no labels, each line is a text, whatever it looks like."""
    task: Task | None = None
    drop: Name | Sequence[Name] = ()
    """The columns to leave out."""

    @property
    def dropped(self) -> Sequence[Name]:
        return [self.drop] if isinstance(self.drop, str | int) else self.drop


@dataclass
class InputFile:
    """A file, a folder or a frame. Its readers fill in all that follows `options`."""

    origin: Path | pd.DataFrame | None
    """None for standard input."""
    name: str
    """What messages call it, safe to print."""
    options: ReadOptions
    expected: Sequence[Name] = ()
    """The columns of the first file of a fixed split, in a later one."""
    suffix: str = ""
    """In lower case. Of a compressed file, the suffix of the file in it."""
    encoding: str | None = None
    separator: str | None = None
    """What stands between the cells, if the file is delimited text."""
    unit: str = "line"
    """What a `Place` in this file is."""
    has_columns: bool = True
    """False for a form with no columns of its own, whose reader makes `text` and `label`."""
    columns: dict[Role, Name] = field(default_factory=dict)
    text_columns: set[Name] = field(default_factory=set)
    """Those that a table with types declares to be text, whatever they look like."""
    declared: dict[Name, pd.Series] = field(default_factory=dict)
    """Of a table with types, the columns that were turned into cells, as they were before."""
    above: list[int] = field(default_factory=list)
    """The places of the titles and such above the table."""
    empty: list[int] = field(default_factory=list)
    """The places of the table's rows of empty cells, which are left out without being counted."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Of the other columns: warnings if the study may learn from those, and otherwise notes."""
    skipped: dict[str, list[Place]] = field(default_factory=dict)
    """The places of the rows left out for each reason, which completes "Skipped 2 rows ..."."""

    @property
    def headings(self) -> set[str]:
        """The names of the columns that the file should have, as `plain` gives them."""
        given = (self.options.text, self.options.label, self.options.group, *self.options.dropped)
        names = [name for name in given if not str(name).isdecimal()]
        return {plain(name) for name in (*names, *self.expected) if isinstance(name, str)}

    def count_headings(self, row: Row) -> int:
        """The number of cells that are headings which the user gave or which people often use."""
        if not could_be_header(row):
            return 0
        return len({plain(cell) for cell in row} & (self.headings | LIKELY_TEXT | LIKELY_LABEL))

    def skip(self, reason: str, places: Sequence[Place]) -> None:
        if places:
            self.skipped.setdefault(reason, []).extend(places)

    def skip_warnings(self) -> list[str]:
        return [
            f"Skipped {counted(len(places), 'row')} {reason}: {self.places(places)}."
            for reason, places in self.skipped.items()
        ]

    def places(self, places: Sequence[Place]) -> str:
        """Places in words: `line 3`, or `lines 3, 8 and 9`."""
        plural = "s" if len(places) > 1 else ""
        return f"{self.unit}{plural} {listed([quoted(place) for place in places])}"

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")
