"""From rows of cells, as a CSV file or a sheet has them, to a table: finding the header."""

import re
from collections import Counter
from collections.abc import Sequence

from knobwise.data.labelled.headings import Hints, could_be_header
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.numbers import is_number
from knobwise.data.labelled.table import Account, Name, Table, unique_names

Row = Sequence[str]

TOP = 30
"""The header is among this many first rows."""
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class Profile:
    """What the columns of a table usually hold, to tell its rows from whatever else a file has."""

    def __init__(self, rows: Sequence[Row]) -> None:
        # Distinct rows, so that a repeated header is no evidence for itself.
        step = 1 + len(rows) * len(rows[0]) // 200_000 if rows else 1
        sample = dict.fromkeys(map(tuple, [*rows[: 4 * TOP], *rows[::step]]))
        self._numeric: list[int] = []
        self._categories: dict[int, Counter[str]] = {}
        self.lengths: list[int] = []
        for position, column in enumerate(zip(*sample, strict=True)):
            cells = [cell.strip().casefold() for cell in column if cell.strip()]
            counts = Counter(cells)
            self.lengths.append(sum(map(len, cells)))
            if cells and sum(map(is_number, cells)) >= min(0.75 * len(cells), len(cells) - 0.5):
                self._numeric.append(position)
            elif cells and 2 * sum(n for n in counts.values() if n > 1) >= len(cells):
                self._categories[position] = counts

    def fit(self, row: Row, *, counted_in: bool = False) -> int:
        """The number of cells that look like their column, less the number that do not.

        `counted_in` says that the row is one of those profiled.
        """
        cells = [cell.strip().casefold() for cell in row]
        votes = [is_number(cells[at]) for at in self._numeric if cells[at]]
        votes += [
            counts[cells[at]] > counted_in for at, counts in self._categories.items() if cells[at]
        ]
        return 2 * sum(votes) - len(votes)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def has_classes(rows: Sequence[Row]) -> bool:
    """Whether in most rows one column, counted from either end, has a short value that recurs."""
    rows = rows[:: 1 + len(rows) // 2000]
    for position in (-1, *range(min(50, max(map(len, rows), default=0)))):
        counts = Counter(row[position].strip() for row in rows if len(row) > max(position, 1))
        if 2 * sum(n for cell, n in counts.items() if n > 1 and 0 < len(cell) < 80) > len(rows):
            return True
    return False


def tabulate(rows: list[Row], places: list[int], hints: Hints, account: Account) -> Table:
    """Rows that are not blank and have one width, less any title, header and total."""
    if not rows:
        return Table({}, [])
    width = len(rows[0])
    check_limit("columns", width, account.file)
    check_limit("cells", width * len(rows), account.file)
    header, start = _header(rows, hints)
    if above := places[: start if header is None else header]:
        account.notes.append(f"Passed over what is above the table: {account.places(above)}.")
    kept = range(start, len(rows))
    if len(kept) > 2 and _is_total(rows):
        account.skipped["of totals"].append(places[-1])
        kept = kept[:-1]

    names: Sequence[Name] = range(width)
    if header is None:
        account.notes.append("It has no header, so its columns are numbered from 0.")
    else:
        names = unique_names(rows[header])
        if again := {index for index in kept if rows[index] == rows[header]}:
            account.skipped["with the header again"] += [places[index] for index in sorted(again)]
            body = [index for index in kept if index not in again]
            return _table(names, rows, places, body)
    return _table(names, rows, places, kept)


def _table(names: Sequence[Name], rows: list[Row], places: list[int], kept: Sequence[int]) -> Table:
    body = [rows[index] for index in kept]
    return Table(
        {name: [row[position] for row in body] for position, name in enumerate(names)},
        [places[index] for index in kept],
    )


def _header(rows: list[Row], hints: Hints) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data."""
    top = rows[:TOP]
    profile = Profile(rows)
    fits = [profile.fit(row, counted_in=True) for row in top]
    data = [index for index, fit in enumerate(fits) if fit > 0]

    # Details of an export, above the header, can look like a row or two of data.
    early = range(data[2] if len(data) > 2 else len(top))
    known = [hints.known(top[index]) if fits[index] <= 0 else 0 for index in early]
    if any(known):
        header = known.index(max(known))
        return header, header + 1
    if _is_numbered(top[0]) and not all(map(is_number, rows[-1])):
        return 0, 1

    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    above = range(data[0] if data else min(1, len(top) - 1))
    odd = [index for index in above if fits[index] < 0 and could_be_header(top[index])]
    if odd:
        # Group names may stand above the header, but a row with a sentence in it is data.
        header = max(odd, key=lambda index: (filled[index], _is_terse(top[index]), index))
        if _is_terse(top[header]) or fits[header] < -1 or _is_over_numbers(top[header], rows[-1]):
            return header, header + 1
    return None, next((index for index, cells in enumerate(filled) if cells > 1), 0)


def _is_numbered(row: Row) -> bool:
    """The header that pandas writes for columns with no names."""
    cells = list(row[1:] if row[0] == "" else row)
    return len(cells) > 1 and cells == [str(position) for position in range(len(cells))]


def _is_terse(row: Row) -> bool:
    return all(len(cell.split()) <= 3 and len(cell.strip()) <= 40 for cell in row)


def _is_over_numbers(row: Row, below: Row) -> bool:
    return any(is_number(low) and not is_number(high) for high, low in zip(row, below, strict=True))


def _is_total(rows: list[Row]) -> bool:
    first, *others = [cell.strip() for cell in rows[-1] if cell.strip()]
    if not _TOTAL.fullmatch(first) or not all(map(is_number, others)):
        return False
    return not set(others) & {cell.strip() for row in rows[-1000:-1] for cell in row}
