"""From rows of cells, as a CSV file or a sheet has them, to a table: finding the header."""

import re
from collections import Counter
from collections.abc import Sequence, Set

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
        step = 1 + len(rows) * len(rows[0]) // 60_000 if rows else 1
        sample = dict.fromkeys(map(tuple, [*rows[: 4 * TOP], *rows[::step]]))
        self._numeric: set[int] = set()
        self._categories: dict[int, Counter[str]] = {}
        self.lengths: list[int] = []
        for position, column in enumerate(zip(*sample, strict=True)):
            cells = [cell.strip().casefold() for cell in column if cell.strip()]
            counts = Counter(cells)
            self.lengths.append(sum(map(len, cells)))
            if 2 * len(cells) < len(column):  # a remark on a few rows says nothing of the others
                continue
            if sum(map(is_number, cells)) >= min(0.75 * len(cells), len(cells) - 0.5):
                self._numeric.add(position)
            if 2 * sum(n for n in counts.values() if n > 1) >= len(cells):
                self._categories[position] = counts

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
        votes = [is_number(cells[at]) for at in numeric if cells[at]]
        votes += [self._categories[at][cells[at]] >= least for at in categories if cells[at]]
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
        if not hints.known(rows[header]):
            account.notes.append(f"Took {account.places([places[header]])} to be the header.")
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
    profile = Profile(rows)
    fits = [profile.own_fit(row) for row in rows[:TOP]]
    header = _known_header(rows, fits, profile, hints)
    if header is None and _is_numbered(rows[0]) and not all(map(is_number, rows[-1])):
        header = 0
    if header is None:
        header = _odd_row(rows, fits, profile)
    if header is None:
        return None, next((at for at, row in enumerate(rows[:TOP]) if _filled(row) > 1), 0)
    return header, header + 1


def _known_header(rows: list[Row], fits: list[int], profile: Profile, hints: Hints) -> int | None:
    """The row with most known headings. A class may be called `question`, or like its column."""
    data = [index for index, fit in enumerate(fits) if fit > 0]
    # Details of an export, above the header, can look like a row or two of data.
    early = rows[: data[2] if len(data) > 2 else TOP]
    known = [hints.known(profile.without_classes(row)) for row in early]
    named = [at for at, count in enumerate(known) if count and (fits[at] <= 0 or at == 0)]
    return max(
        named, key=lambda at: (known[at], _filled(rows[at]), has_no_digits(rows[at])), default=None
    )


def _odd_row(rows: list[Row], fits: list[int], profile: Profile) -> int | None:
    """A row above the data whose label no other row has, or that has words over numbers."""
    above = next((index for index, fit in enumerate(fits) if fit > 0), min(1, len(rows) - 1))
    odd = [index for index in range(above) if fits[index] < 0 and could_be_header(rows[index])]
    if not odd:
        return None
    nothing_else_odd = len(rows) > 10 and profile.lone_values <= above * -min(fits)
    # Names for groups of columns may stand above the header, and rows of rare classes below it.
    if nothing_else_odd or _is_over_numbers(rows[odd[-1]], rows[-1]):
        odd.reverse()
    header = max(odd, key=lambda index: _filled(rows[index]))
    short = _is_short(rows[header], 15 if nothing_else_odd else 3)
    return header if short or _is_over_numbers(rows[header], rows[-1]) else None


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_numbered(row: Row) -> bool:
    """The header that pandas writes for columns with no names."""
    cells = list(row[1:] if row[0] == "" else row)
    return len(cells) > 1 and cells == [str(position) for position in range(len(cells))]


def has_no_digits(row: Row) -> bool:
    """Headings seldom have any, while a title often has a date."""
    return not any(map(str.isdigit, "".join(row)))


def _is_short(row: Row, words: int) -> bool:
    return all(len(cell.split()) <= words and len(cell.strip()) <= 15 * words for cell in row)


def _is_over_numbers(row: Row, below: Row) -> bool:
    return any(is_number(low) and not is_number(high) for high, low in zip(row, below, strict=True))


def _is_total(rows: list[Row]) -> bool:
    first, *others = [cell.strip() for cell in rows[-1] if cell.strip()]
    if not _TOTAL.fullmatch(first) or not all(map(is_number, others)):
        return False
    return not set(others) & {cell.strip() for row in rows[-1000:-1] for cell in row}
