"""CSV and TSV files, with the slips that hand-made ones have."""

import re
from collections import Counter

import pandas as pd

from knobwise.data.labelled.cells import Row, is_blank
from knobwise.data.labelled.decoding import split_lines
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.header import as_grid, has_no_digits, to_table
from knobwise.data.labelled.headings import could_be_header
from knobwise.data.labelled.lines import read_label_lines
from knobwise.data.labelled.profile import TOP, Profile, sample_of
from knobwise.data.labelled.records import (
    LABEL_LINES,
    SEPARATORS,
    Dialect,
    Records,
    parse,
    parse_regular,
    sniff,
    split_loosely,
    split_plainly,
)
from knobwise.wording import counted

_EXCEL_HINT = re.compile(r'"?sep=([^\w\s"]|\t)"?\s*')


def read_delimited(text: str, file: InputFile) -> pd.DataFrame:
    if hint := _EXCEL_HINT.fullmatch(split_lines(text, 1)[0]):
        text = text[len(hint[0].rstrip("\r\n")) :]  # the line stays, empty, to be counted
    dialect = Dialect(hint[1]) if hint else sniff(text, file)
    if dialect is None:
        raise file.refusal(
            "found only one column. Each row needs a text and a label, separated by a comma, "
            "tab, semicolon or vertical bar, or written as `label text`."
        )
    if dialect == LABEL_LINES:
        return read_label_lines(text, file)
    file.separator = dialect.separator
    between = SEPARATORS.get(dialect.separator, repr(dialect.separator))
    file.notes.append(f"Read as {file.encoding} text with {between} between the cells.")
    grid = parse_regular(text, dialect)
    if grid is None:
        grid = as_grid(_repaired_rows(split_lines(text), dialect, file), file)
    return to_table(grid, file)


def _repaired_rows(lines: list[str], dialect: Dialect, file: InputFile) -> dict[int, Row]:
    records = parse(lines, dialect)
    if not records.rows:
        return {}
    first, last = min(records.rows), max(records.rows)
    # A line of bare separators is a row of empty cells. A blank line is no row of a table.
    file.empty = [line for line in records.blank if line > first and lines[line - 1].strip("\r\n ")]
    if blank := [line for line in records.blank if first < line < last]:
        file.notes.append(f"Passed over what is blank: {file.places(blank)}.")
    repair = _Repair(lines, records, dialect.separator, _width(records.rows, file))
    repair.undo_stray_quotes()
    repair.shorten_wide_rows(file)
    if records.misquoted:
        file.notes.append(
            f"Kept unbalanced quotes as text: {file.places(sorted(records.misquoted))}."
        )
    return records.rows


class _Repair:
    """Repairs, made in place, to the records of a file whose texts were not quoted properly."""

    def __init__(self, lines: list[str], records: Records, separator: str, width: int) -> None:
        self._lines = lines
        self._records = records
        self._separator = separator
        self._width = width
        rows = [row for row in records.rows.values() if len(row) == width]
        self._profile = Profile([rows[at] for at in sample_of(len(rows), width)])

    def undo_stray_quotes(self) -> None:
        """Split again what was joined by quotes that are only part of a text."""
        records, rows = self._records, self._records.rows
        for line in records.misquoted & rows.keys():
            if len(rows[line]) < self._width:
                rows[line] = self._split(line)
        if not records.ends or self._is_well_quoted():
            return
        for start, end in records.ends.items():
            inner = {
                at: self._split(at) for at in range(start, end + 1) if self._lines[at - 1].strip()
            }
            fitting = sum(self._is_data(line, row) for line, row in inner.items())
            enough = 0.9 if len(rows[start]) == self._width else 0.5
            if len(inner) > 1 and fitting >= enough * len(inner):
                records.misquoted.update((start, end))
                rows.update(inner)

    def shorten_wide_rows(self, file: InputFile) -> None:
        """Put a row's extra cells back into its text, or else skip the row."""
        rows, width = self._records.rows, self._width
        rejoined, broken = [], []
        for line in sorted(line for line, row in rows.items() if len(row) > width):
            if is_blank(rows[line][width:]):
                rows[line] = rows[line][:width]
            elif whole := self._rejoined(line, rows[line]):
                rows[line] = whole
                rejoined.append(line)
            else:
                del rows[line]
                broken.append(line)
        if len(broken) >= len(rows):
            raise file.refusal(
                f"most rows have more than the table's {width} cells ({file.places(broken)}). Put "
                f"quotes around texts and numbers that hold a {self._separator!r}, and give each "
                "row one label."
            )
        file.skip(f"with more than the table's {width} cells", broken)
        if rejoined:
            file.warnings.append(
                f"Took the extra {self._separator!r} in {counted(len(rejoined), 'row')} to be "
                f"part of the text: {file.places(rejoined)}."
            )

    def _split(self, line: int) -> Row:
        return split_plainly(self._lines[line - 1], self._separator)

    def _is_well_quoted(self) -> bool:
        """Whether quotes protect a separator somewhere, and nothing breaks the rules."""
        return not self._records.misquoted and any(
            line not in self._records.ends and self._separator in "".join(row)
            for line, row in self._records.rows.items()
        )

    def _is_data(self, line: int, row: Row) -> bool:
        if len(row) > self._width:
            return self._rejoined(line, row) is not None
        return len(row) == self._width and self._profile.fit(row) > 0

    def _rejoined(self, line: int, row: Row) -> Row | None:
        """The row with its extra cells put back into the text, if the other cells then fit."""
        if not self._profile.has_text:  # any of its numbers could hold the extra separator
            return None
        as_typed = split_loosely(self._lines[line - 1], self._separator)
        if len(as_typed) == len(row):  # with the spaces after its separators
            row = as_typed
        start = self._profile.longest_column
        stop = start + len(row) - self._width + 1
        whole = (*row[:start], self._separator.join(row[start:stop]), *row[stop:])
        as_it_is = 0 if stop == len(row) else self._profile.fit(row[: self._width])
        return whole if self._profile.fit(whole) > max(0, as_it_is) else None


def _width(records: dict[int, Row], file: InputFile) -> int:
    """The header's number of cells, or else the least that many rows have.

    R writes no heading over its row names. Such a header is given an empty one.
    """
    rows = list(records.values())
    widths = Counter(len(row) for row in rows if len(row) > 1) or Counter([1])
    usual, count = widths.most_common(1)[0]
    if count < 0.8 * widths.total():
        usual = min(width for width, n in widths.items() if 4 * n >= count)
    top = [index for index, row in enumerate(rows[:TOP]) if could_be_header(row)]
    if not top:
        return usual
    index = max(top, key=lambda at: (file.count_headings(rows[at]), len(rows[at]) == usual))
    header = rows[index]
    if len(header) == usual - 1 and _have_row_numbers(rows[index + 1 :], usual):
        records[list(records)[index]] = ("", *header)
        return usual
    if file.count_headings(header) > 1:
        return len(header)
    # Rows may leave out their last cells, which then only the header has.
    first = rows[0]
    is_header = file.count_headings(first) and len(first) == max(widths) and first[-1].strip()
    return len(first) if is_header and has_no_digits(first) else usual


def _have_row_numbers(rows: list[Row], width: int) -> bool:
    numbers = {row[0] for row in rows if len(row) == width and row[0].isdigit() and row[-1]}
    return len(numbers) == len(rows) > 2
