"""Texts to be labelled. Unlike training data, no row may be left out: answers go by position."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knobwise.data.labelled.columns import choose_text
from knobwise.data.labelled.decoding import decoded, is_binary, split_lines
from knobwise.data.labelled.delimited import read_delimited
from knobwise.data.labelled.frames import read_frame, read_parquet
from knobwise.data.labelled.headings import LIKELY_TEXT, Hints, plain
from knobwise.data.labelled.json_rows import is_json, read_json
from knobwise.data.labelled.records import SEPARATORS, SPACE, Dialect, parse, sniff, split_loosely
from knobwise.data.labelled.table import Account, Name, Table, as_cell
from knobwise.data.labelled.unpacking import ZIP
from knobwise.data.labelled.workbook import read_workbook
from knobwise.data.wording import counted, quoted
from knobwise.errors import InputError

_TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t"}
_HEADING = re.compile(r"[\w .:#-]{0,30}")


class Reading(NamedTuple):
    """What the user said of a file."""

    text: Name | None = None
    lines: bool = False
    """Each line is a text, whatever it looks like."""
    sheet: str | None = None
    encoding: str | None = None

    @property
    def hints(self) -> Hints:
        named = isinstance(self.text, str) and not self.text.isdecimal()
        return Hints(frozenset([plain(str(self.text))] * named), self.sheet, self.encoding)


def texts_of(given: Any, column: Name | None = None) -> list[str]:
    """One string, several, or a table as a frame, a dict of columns or a list of rows."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, str):
        return [given]
    if isinstance(given, Mapping):
        given = pd.DataFrame({name: pd.Series(texts_of(cells)) for name, cells in given.items()})
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise InputError(f"Texts are strings or a frame of them, not {type(given).__name__}.")
    if not isinstance(given, pd.DataFrame):
        items = list(given)
        is_table = items and all(isinstance(item, dict | list | tuple) for item in items)
        given = pd.DataFrame(items if is_table else {0: items}, dtype=object)
        column = column if is_table else None
    if not len(given):
        return []
    account = Account("the frame")
    table = read_frame(given.reset_index(drop=True), account)
    return table.cells(choose_text(table, column, account))


def read_texts(data: bytes, suffix: str, reading: Reading, account: Account) -> list[str]:
    """A text for each row of a file's content. The account gets what was guessed."""
    if data.startswith(ZIP):
        return _of_sheet(read_workbook(data, reading.hints, account), reading, account)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _column(read_parquet(data, account), {}, reading, account)
    if is_binary(data) and not reading.encoding:
        raise account.refusal("this is not text, xlsx or Parquet. Save the texts as one of those.")
    content = decoded(data, reading.encoding, account)
    lines = split_lines(content)
    if not reading.lines and content.strip():
        if is_json(content, suffix):
            return _of_json(content, lines, reading, account)
        if suffix in _TABLE_SUFFIXES or reading.text is not None or _is_header(lines[0]):
            return _of_delimited(lines, suffix, reading, account)
    account.notes.append("Read each line as a text.")
    return [line.rstrip("\r\n") for line in lines]


def _is_header(line: str) -> bool:
    """Whether a line is short names, one of them a text's, with no space after a separator."""
    for separator in SEPARATORS:
        cells = split_loosely(line, separator)
        names = all(_HEADING.fullmatch(cell) and not cell.startswith(" ") for cell in cells)
        known = LIKELY_TEXT if len(cells) > 1 else {"text"}
        if names and any(plain(cell) in known for cell in cells):
            return True
    return False


def _of_delimited(lines: list[str], suffix: str, reading: Reading, account: Account) -> list[str]:
    dialect = sniff(lines, suffix, reading.hints)
    headed = _names_text(lines[0].strip().strip('"'), reading)
    if dialect and not headed and (reading.text is not None or _has_columns(lines, dialect)):
        table = read_delimited(lines, suffix, reading.hints, account)
        records = parse(lines, dialect, account.file)
        # A line of bare separators is a row of empty cells. A blank line is no row of a table.
        first = min(records.starts, default=0)
        empty = [at for at in records.blank if at > first and lines[at - 1].strip("\r\n ")]
        whole = [int(at) for places in account.skipped.values() for at in places]
        if table.places and 0 in table.columns:  # with no header, nothing is above the table
            whole += [at for at in records.starts if at < int(table.places[0])]
        account.notes[:] = [note for note in account.notes if not note.startswith("Passed over")]
        return _column(
            table, _as_texts(lines, whole, account) | dict.fromkeys(empty, ""), reading, account
        )

    separator = _TABLE_SUFFIXES.get(suffix, ",")
    records = parse(lines, Dialect(separator), account.file)
    texts = dict.fromkeys(records.blank, "")
    for at, row in zip(records.starts, records.rows, strict=True):
        texts[at] = row[0] if len(row) == 1 else lines[at - 1].rstrip("\r\n")
    return _single_column([texts[at] for at in sorted(texts)], reading, account)


def _has_columns(lines: list[str], dialect: Dialect) -> bool:
    """Not the commas of sentences, which come in no fixed number and have a space after them."""
    if dialect.separator == SPACE:
        return False
    head = lines[:2000]
    sample, widths = "".join(head), [len(row) for row in parse(head, dialect, "").rows]
    regular = np.bincount(widths, minlength=3)[2:].max() >= 0.9 * len(widths)
    prose = sample.count(dialect.separator + " ") >= 0.9 * sample.count(dialect.separator)
    return _is_header(lines[0]) or bool(regular and not prose) or dialect.separator == "\t"


def _of_json(content: str, lines: list[str], reading: Reading, account: Account) -> list[str]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        document = None
    columns = {0: document} if isinstance(document, list) else document
    if isinstance(columns, dict) and columns and all(map(_is_flat_list, columns.values())):
        return texts_of(columns, reading.text)
    table = read_json(content, reading.hints, account)
    lost = [int(at) for places in account.skipped.values() for at in places]
    others = _as_texts(lines, lost, account) if account.unit == "line" else dict.fromkeys(lost, "")
    return _column(table, others, reading, account)


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)


def _of_sheet(table: Table, reading: Reading, account: Account) -> list[str]:
    places = [int(place) for place in table.places]
    blank = set(range(min(places, default=0), max(places, default=0))) - set(places)
    others = dict.fromkeys(blank, "")
    if list(table.columns) != [0]:
        return _column(table, others, reading, account)
    texts = others | dict(zip(places, table.cells(0), strict=True))
    return _single_column([texts[at] for at in sorted(texts)], reading, account)


def _single_column(cells: list[str], reading: Reading, account: Account) -> list[str]:
    if _names_text(cells[0], reading):
        account.notes.append(f"The texts are column {quoted(cells[0])}.")
        return cells[1:]
    if reading.text not in (None, 0, "0"):
        raise account.refusal(
            f"it has one column, which is not headed {quoted(reading.text)}. Leave out --text."
        )
    account.notes.append("It has one column. If its first row is a heading, give that as --text.")
    return cells


def _names_text(cell: str, reading: Reading) -> bool:
    return plain(cell) in (reading.hints.names or LIKELY_TEXT)


def _as_texts(lines: list[str], places: list[int], account: Account) -> dict[int, str]:
    if places:
        account.warnings.append(
            f"Took the whole line as the text of {counted(len(places), 'row')} that the table "
            f"has no place for: {account.places(sorted(places))}."
        )
    return {at: as_cell(lines[at - 1].rstrip("\r\n")) for at in places}


def _column(table: Table, others: dict[int, str], reading: Reading, account: Account) -> list[str]:
    """The table's texts, with those of the rows that it lacks in their places."""
    texts = dict(others)
    if table.places:
        name = choose_text(table, reading.text, account)
        account.notes.append(f"The texts are column {quoted(name)}.")
        texts |= dict(zip(map(int, table.places), table.cells(name), strict=True))
    return [texts[at] for at in sorted(texts)]
