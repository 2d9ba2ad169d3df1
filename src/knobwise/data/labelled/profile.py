"""A profile of a table's columns, to tell its rows of data from whatever else a file holds."""

from collections import Counter
from collections.abc import Sequence, Set

from knobwise.data.labelled.cells import Row
from knobwise.data.labelled.numerals import is_amount

TOP = 30
"""The header is among this many first rows."""


def sample_of(rows: int, width: int) -> list[int]:
    """The positions of the rows to profile: the first ones, and some from all over the table."""
    return [*range(min(rows, 4 * TOP)), *range(0, rows, 1 + rows * width // 60_000)]


class Profile:
    """Which columns hold numbers and which hold recurring values, in a sample of rows."""

    def __init__(self, sample: Sequence[Row]) -> None:
        distinct = dict.fromkeys(map(tuple, sample))  # a repeated header is no evidence for itself
        self._numeric: set[int] = set()
        self._categories: dict[int, Counter[str]] = {}
        lengths = []
        for position, column in enumerate(zip(*distinct, strict=True)):
            cells = [cell.strip().casefold() for cell in column if cell.strip()]
            counts = Counter(cells)
            lengths.append(sum(map(len, cells)))
            if 2 * len(cells) < len(column):  # a remark on a few rows says nothing of the others
                continue
            if sum(map(is_amount, cells)) >= min(0.75 * len(cells), len(cells) - 0.5):
                self._numeric.add(position)
            if 2 * sum(n for n in counts.values() if n > 1) >= len(cells):
                self._categories[position] = counts
        self.longest_column = lengths.index(max(lengths)) if lengths else 0

    @property
    def has_text(self) -> bool:
        """Whether the longest column could be a text."""
        return self.longest_column not in self._numeric

    @property
    def lone_values(self) -> int:
        """How many values occur just once, in the columns where most recur."""
        return sum(n == 1 for counts in self._categories.values() for n in counts.values())

    def without_classes(self, row: Row) -> Row:
        """The row with a dash for each value that recurs in its column."""
        recurring = {
            at for at, counts in self._categories.items() if counts[row[at].strip().casefold()] > 1
        }
        return ["-" if at in recurring else cell for at, cell in enumerate(row)]

    def fit(self, row: Row) -> int:
        """How many cells of a new row look like their column's, less how many do not."""
        numeric = self._numeric - self._categories.keys()
        return self._votes(row, numeric, self._categories.keys(), 1)

    def own_fit(self, row: Row) -> int:
        """The same for a row that was profiled. A number is data even if it never recurs."""
        return self._votes(row, self._numeric, self._categories.keys() - self._numeric, 2)

    def _votes(self, row: Row, numeric: Set[int], categories: Set[int], least: int) -> int:
        cells = [cell.strip().casefold() for cell in row]
        votes = [is_amount(cells[at]) for at in numeric if cells[at]]
        votes += [self._categories[at][cells[at]] >= least for at in categories if cells[at]]
        return 2 * sum(votes) - len(votes)


def has_classes(rows: Sequence[Row]) -> bool:
    """Whether in most rows one column, counted from either end, has a short value that recurs."""
    rows = rows[:: 1 + len(rows) // 2000]
    for position in (-1, *range(min(50, max(map(len, rows), default=0)))):
        counts = Counter(row[position].strip() for row in rows if len(row) > max(position, 1))
        if 2 * sum(n for cell, n in counts.items() if n > 1 and 0 < len(cell) < 80) > len(rows):
            return True
    return False
