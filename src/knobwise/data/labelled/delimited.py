"""CSV, TSV and `label text` lines, with the slips that hand-made files have."""

import re
from collections import Counter
from collections.abc import Iterator

from knobwise.data.labelled.grid import TOP, Profile, Row, has_no_digits, is_blank, tabulate
from knobwise.data.labelled.headings import Hints, could_be_header
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.records import (
    SEPARATORS,
    SPACE,
    Dialect,
    Records,
    parse,
    sniff,
    split_loosely,
    split_plainly,
)
from knobwise.data.labelled.table import Account, Table
from knobwise.data.wording import counted

_EXCEL_HINT = re.compile(r'"?sep=([^\w\s"]|\t)"?\s*')


def read_delimited(lines: list[str], suffix: str, hints: Hints, account: Account) -> Table:
    if told := _EXCEL_HINT.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    dialect = Dialect(told[1]) if told else sniff(lines, suffix, hints)
    if dialect is None:
        raise account.refusal(
            "found only one column. Each row needs a text and a label, separated by a comma, "
            "tab, semicolon or vertical bar, or written as `label text`."
        )
    records = parse(lines, dialect, account.file)
    if not records.rows:
        return Table({}, [])
    if dialect.separator == SPACE:
        return _label_lines(records, hints, account)

    between = SEPARATORS.get(dialect.separator, repr(dialect.separator))
    account.notes.append(f"Read as {account.encoding} text with {between} between the cells.")
    if blank := [line for line in records.blank if records.starts[0] < line < records.starts[-1]]:
        account.notes.append(f"Passed over what is blank: {account.places(blank)}.")
    rows, places = _Mender(lines, records, dialect.separator, hints).mend(account)
    return tabulate(rows, places, hints, account)


def _label_lines(records: Records, hints: Hints, account: Account) -> Table:
    account.notes.append(f"Read as {account.encoding} lines whose first word is the label.")
    start = int(hints.known(records.rows[0]) == 2)
    rows = records.rows[start:]
    texts = [row[1] if len(row) > 1 else "" for row in rows]
    return Table({"label": [row[0] for row in rows], "text": texts}, records.starts[start:], True)


class _Mender:
    """Brings a file's records to one width."""

    def __init__(self, lines: list[str], records: Records, separator: str, hints: Hints) -> None:
        self._lines = lines
        self._records = records
        self._separator = separator
        self._width = _width(records.rows, hints)
        self._profile = Profile([row for row in records.rows if len(row) == self._width])
        lengths = self._profile.lengths
        self._text = lengths.index(max(lengths)) if lengths else 0

    def mend(self, account: Account) -> tuple[list[Row], list[int]]:
        check_limit("columns", self._width, account.file)
        check_limit("cells", self._width * len(self._records.rows), account.file)
        rows: list[Row] = []
        places: list[int] = []
        rejoined: list[int] = []
        broken: list[int] = []
        for line, row in self._unquoted():
            if len(row) > self._width and not is_blank(row[self._width :]):
                whole = self._rejoined(line, row)
                (rejoined if whole else broken).append(line)
                if not whole:
                    continue
                row = whole
            if len(row) != self._width:
                row = (*row, *[""] * self._width)[: self._width]
            rows.append(row)
            places.append(line)

        if len(broken) >= len(rows):
            raise account.refusal(
                f"most rows have more than the table's {self._width} cells "
                f"({account.places(broken)}). Put quotes around texts that hold a "
                f"{self._separator!r}, and give each row one label."
            )
        if broken:
            account.skipped[f"with more than the table's {self._width} cells"] += broken
        if rejoined:
            account.warnings.append(
                f"Took the extra {self._separator!r} in {counted(len(rejoined), 'row')} to be "
                f"part of the text: {account.places(rejoined)}."
            )
        if stray := sorted(self._records.misquoted):
            account.notes.append(f"Kept unbalanced quotes as text: {account.places(stray)}.")
        return rows, places

    def _unquoted(self) -> Iterator[tuple[int, Row]]:
        """Each record and its line, less the effects of quotes that were only part of a text."""
        records = self._records
        doubtful = records.ends if records.ends and not self._is_well_quoted() else {}
        for start, row in zip(records.starts, records.rows, strict=True):
            if start in doubtful and (swallowed := self._swallowed(start, row)):
                records.misquoted.update((start, records.ends[start]))
                yield from swallowed
            elif start in records.misquoted and len(row) < self._width:
                yield start, split_plainly(self._lines[start - 1], self._separator)
            else:
                yield start, row

    def _is_well_quoted(self) -> bool:
        """Whether quotes protect a separator somewhere, and nothing breaks the rules."""
        records = self._records
        return not records.misquoted and any(
            start not in records.ends and self._separator in "".join(row)
            for start, row in zip(records.starts, records.rows, strict=True)
        )

    def _swallowed(self, start: int, record: Row) -> list[tuple[int, Row]]:
        """The rows between two stray quotes. A true cell of several lines gives none."""
        rows: list[tuple[int, Row]] = [
            (line, split_plainly(self._lines[line - 1], self._separator))
            for line in range(start, self._records.ends[start] + 1)
            if self._lines[line - 1].strip()
        ]
        fitting = sum(self._is_data(line, row) for line, row in rows)
        enough = 0.9 if len(record) == self._width else 0.5
        return rows if len(rows) > 1 and fitting >= enough * len(rows) else []

    def _is_data(self, line: int, row: Row) -> bool:
        if len(row) > self._width:
            return self._rejoined(line, row) is not None
        return len(row) == self._width and self._profile.fit(row) > 0

    def _rejoined(self, line: int, row: Row) -> Row | None:
        """The row with its extra cells put back into the text, if the other cells then fit."""
        as_typed = split_loosely(self._lines[line - 1], self._separator)
        if len(as_typed) == len(row):  # with the spaces after its separators
            row = as_typed
        stop = self._text + len(row) - self._width + 1
        whole = (*row[: self._text], self._separator.join(row[self._text : stop]), *row[stop:])
        as_it_is = 0 if stop == len(row) else self._profile.fit(row[: self._width])
        return whole if self._profile.fit(whole) > max(0, as_it_is) else None


def _width(rows: list[Row], hints: Hints) -> int:
    """The header's number of cells, or else the least that many rows have."""
    widths = Counter(len(row) for row in rows if len(row) > 1) or Counter([1])
    usual, count = widths.most_common(1)[0]
    if count < 0.8 * widths.total():
        usual = min(width for width, n in widths.items() if 4 * n >= count)
    top = [index for index, row in enumerate(rows[:TOP]) if could_be_header(row)]
    if not top:
        return usual
    index = max(top, key=lambda index: (hints.known(rows[index]), len(rows[index]) == usual))
    header = rows[index]
    if len(header) == usual - 1 and _are_row_numbers(rows[index + 1 :], usual):
        rows[index] = ("", *header)  # R leaves out the heading of the row names
        return usual
    if hints.known(header) > 1:
        return len(header)
    # Rows may leave out their last cells, which then only the header has.
    first = rows[0]
    is_header = hints.known(first) and len(first) == max(widths) and first[-1].strip()
    return len(first) if is_header and has_no_digits(first) else usual


def _are_row_numbers(rows: list[Row], width: int) -> bool:
    numbers = {row[0] for row in rows if len(row) == width and row[0].isdigit() and row[-1]}
    return len(numbers) == len(rows) > 2
