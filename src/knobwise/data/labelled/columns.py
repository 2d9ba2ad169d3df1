"""Which of a table's columns are the text, the label and the group."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from knobwise.data.labelled import headings
from knobwise.data.labelled.numbers import is_number
from knobwise.data.labelled.table import Account, Column, Name, Table, as_cells
from knobwise.data.wording import listed, printable, quoted
from knobwise.errors import suggest

_SAMPLE = 3000
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{1,2}|(?<!\S)[^\s\w]*[^\W\d_]\S*")
"""Roughly a word, in scripts with spaces and in those without."""


@dataclass(frozen=True)
class Wanted:
    """The columns that the user named. None leaves it to be found."""

    text: Name | Literal[False] | None = None
    label: Name | None = None
    group: Name | None = None


@dataclass(frozen=True)
class Roles:
    text: Name | None
    label: Name
    group: Name | None
    others: list[Name]
    """All but the text, the label, an index and columns with neither a name nor a value."""


@dataclass(frozen=True)
class _Shape:
    """What a sample of one column's cells is like."""

    filled: int
    """How many cells of the whole column are not empty."""
    distinct: int
    repeats: bool
    """It has a few values, which recur."""
    numeric: bool
    words: float
    """The mean number in a cell."""

    @classmethod
    def of(cls, column: Column) -> "_Shape":
        if isinstance(column, list):
            column = np.array([cell for cell in column if cell.strip()], dtype=object)
        else:
            column = column[~np.isnan(column)]
        # Drawn at random: every nth row could meet only one of the classes that take turns.
        chosen = np.random.RandomState(0).permutation(len(column))[:_SAMPLE]
        cells = [cell.strip().casefold() for cell in as_cells(column[chosen])]
        distinct = len(set(cells))
        repeats = 1 < distinct <= max(len(cells) / 2, min(len(cells) - 1, 5))
        few = cells[:200]
        numeric = 2 * sum(map(is_number, few)) > len(few)
        words = sum(len(_WORD.findall(cell[:2000])) for cell in few) / max(1, len(few))
        return cls(len(column), distinct, repeats, numeric, words)


def choose_columns(table: Table, wanted: Wanted, account: Account) -> Roles:
    """Take what the user named and find the rest, or refuse with the candidates."""
    text = None if wanted.text is False else _named(table, wanted.text, account)
    label, group = _named(table, wanted.label, account), _named(table, wanted.group, account)
    if label is not None and label in (text, group):
        raise account.refusal(f"the label column {quoted(label)} cannot be the text or group too.")
    if table.implicit:
        return Roles(None if wanted.text is False else "text", "label", group, [])

    usable = [
        name for name in table.columns if name in (text, label, group) or _is_data(table, name)
    ]
    if (first := next(iter(table.columns))) not in usable and any(table.cells(first)):
        account.notes.append("Left out the first column, which only numbers the rows.")
    free = [name for name in usable if name not in (text, label, group)]
    finder = _Finder(table, free, account)
    look_for_text = text is None and wanted.text is not False
    if label is None:
        label = finder.take(finder.called(headings.CERTAIN_LABEL), "label")
    if look_for_text:
        text = finder.take(finder.called(headings.CERTAIN_TEXT) or finder.texts(), "text")
    if label is None:
        label = finder.take(finder.labels(has_text=text is not None), "label")
    if label is None:
        raise account.refusal(
            f"no column looks like a label, which has a few values that recur. Name it with "
            f"--label. The columns are {listed([quoted(name) for name in table.columns], 30)}."
        )
    if look_for_text and text is None:
        text = finder.take(finder.last_resort(), "text")
    return Roles(text, label, group, [name for name in usable if name not in (text, label)])


def choose_text(table: Table, wanted: Name | None, account: Account) -> Name:
    """The text column of a table that needs no label."""
    if (named := _named(table, wanted, account)) is not None:
        return named
    if len(table.columns) == 1:
        return next(iter(table.columns))
    finder = _Finder(table, list(table.columns), account)
    candidates = (
        finder.called(headings.CERTAIN_TEXT)
        or finder.texts()
        or finder.called(headings.LIKELY_TEXT)
        or finder.last_resort()
    )
    if (text := finder.take(candidates, "text")) is None:
        raise account.refusal(
            "no column looks like text. Name it with --text. "
            f"The columns are {listed([quoted(name) for name in table.columns], 30)}."
        )
    return text


def _named(table: Table, wanted: Name | None, account: Account) -> Name | None:
    """The column with this name, whatever its case, or else at this position."""
    if wanted is None:
        return None
    names = list(table.columns)
    if isinstance(wanted, str):
        if wanted in names:
            return wanted
        for name in names:
            if str(name).casefold() == wanted.strip().casefold():
                return name
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return names[int(wanted)]
    if str(wanted) in names:
        return str(wanted)
    advice = suggest(str(wanted), [printable(str(name))[:60] for name in names[:100]])
    if isinstance(names[0], int) or isinstance(wanted, int):
        advice = f"Give a position from 0 to {len(names) - 1}."
    raise account.refusal(f"it has no column {quoted(wanted)}. {advice}")


def _is_data(table: Table, name: Name) -> bool:
    """False for a column with no name that is empty, or is the first and numbers the rows."""
    if isinstance(name, str) and not name.startswith("Unnamed: "):
        return True
    cells = table.cells(name)
    if name == "Unnamed: 0" and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells):
        return False
    if name == 0 and len(table.columns) > 2 and cells[0] in ("0", "1"):
        return any(cell != str(row) for row, cell in enumerate(cells, int(cells[0])))
    return any(map(str.strip, cells))


class _Finder:
    """Looks among the columns that have no role yet."""

    def __init__(self, table: Table, free: list[Name], account: Account) -> None:
        self._table = table
        self._free = free
        self._account = account
        self._shapes: dict[Name, _Shape] = {}

    def take(self, candidates: list[Name], role: str) -> Name | None:
        if len(candidates) > 1:
            raise self._account.refusal(self._ambiguity(candidates, role))
        if not candidates:
            return None
        self._free.remove(candidates[0])
        return candidates[0]

    def called(self, names: frozenset[str]) -> list[Name]:
        return [name for name in self._free if headings.plain(name) in names]

    def texts(self) -> list[Name]:
        wordy = self._where(lambda shape: shape.words >= 1 and not shape.numeric)
        most = max((self._shape(name).distinct for name in wordy), default=0)
        named = [name for name in wordy if headings.words(name) & headings.LIKELY_TEXT]

        def is_prose(name: Name) -> bool:
            shape = self._shape(name)
            if 3 * shape.distinct < most:
                return False
            if headings.plain(name) in headings.LIKELY_TEXT:
                return True
            return shape.words >= (4 if shape.repeats else 2)

        prose = self._well_filled([name for name in wordy if is_prose(name)])
        longest = max((self._shape(name).words for name in prose), default=0)
        prose = [name for name in prose if self._shape(name).words >= min(4, longest / 2)]
        return [name for name in prose if name in named] or prose

    def labels(self, *, has_text: bool) -> list[Name]:
        filled = self._where(lambda shape: shape.filled > 0)
        if has_text and len(filled) == 1:
            return filled
        recurring = self._where(lambda shape: shape.repeats)
        if not has_text and len(filled) == len(recurring) == 2:  # short texts that recur too
            sizes = {name: (self._shape(name).distinct, self._shape(name).words) for name in filled}
            recurring = [name for name in filled if sizes[name] == min(sizes.values())]
        named = [name for name in recurring if headings.words(name) & headings.LIKELY_LABEL]
        return named or self._well_filled(recurring) or self.called(headings.LIKELY_LABEL)

    def last_resort(self) -> list[Name]:
        """Texts of a word or two count if the table has nothing else to learn from."""
        filled = self._where(lambda shape: shape.filled > 0)
        rest = [name for name in filled if not headings.words(name) & {"id", "index"}]
        return rest if len(rest) == 1 and not self._shape(rest[0]).numeric else []

    def _well_filled(self, names: list[Name]) -> list[Name]:
        """Not the columns where someone made a remark on a few rows."""
        fullest = max((self._shape(name).filled for name in names), default=0)
        return [name for name in names if 10 * self._shape(name).filled >= fullest]

    def _where(self, holds: Callable[[_Shape], bool]) -> list[Name]:
        return [name for name in self._free if holds(self._shape(name))]

    def _shape(self, name: Name) -> _Shape:
        if name not in self._shapes:
            self._shapes[name] = _Shape.of(self._table.columns[name])
        return self._shapes[name]

    def _ambiguity(self, candidates: list[Name], role: str) -> str:
        shown = [
            f"{quoted(name)} (such as {quoted(next(filter(None, self._table.cells(name)), ''))})"
            for name in candidates[:12]
        ]
        shown += map(quoted, candidates[12:])
        message = (
            f"the {role} could be in any of the columns {listed(shown, 12)}. Name it with --{role} "
            f"(`{role}:` in a study file)."
        )
        if role == "text":
            return message + " For a model of your own that needs no text, say `text: false`."
        if all(self._shape(name).distinct == 2 for name in candidates):
            return message + " Several labels on one row are not supported: study each on its own."
        return message
