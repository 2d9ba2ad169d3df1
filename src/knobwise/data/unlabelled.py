"""Texts to be labelled. Unlike training data, no row may be left out: answers go by position."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from knobwise.data.labelled import records
from knobwise.data.labelled.cells import Name, as_cell, as_cells
from knobwise.data.labelled.columns import choose_text
from knobwise.data.labelled.decoding import split_lines
from knobwise.data.labelled.delimited import read_delimited
from knobwise.data.labelled.file import InputFile, ReadOptions
from knobwise.data.labelled.forms import read_content
from knobwise.data.labelled.headings import LIKELY_TEXT, plain
from knobwise.data.labelled.json_rows import is_json, read_json
from knobwise.errors import InputError
from knobwise.wording import counted, quoted

_TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t"}
_HEADING = re.compile(r"[\w .:#-]{0,30}")


def texts_of(given: Any, column: Name | None = None) -> list[str]:
    """The texts in a string, several strings, a frame, a dict of columns or a list of rows."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, str):
        given = [given]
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
    frame = given.reset_index(drop=True)
    return read_texts(InputFile(frame, "the frame", ReadOptions(text=column)))


def read_texts(file: InputFile) -> list[str]:
    """A text for each row of a file."""
    content = read_content(file)
    if isinstance(content, pd.DataFrame):
        return _of_sheet(content, file) if file.suffix == ".xlsx" else _column(content, {}, file)
    lines = split_lines(content)
    if not file.options.lines and content.strip():
        if is_json(content, file.suffix):
            return _of_json(content, lines, file)
        if file.suffix in _TABLE_SUFFIXES or file.options.text is not None or _is_header(lines[0]):
            return _of_delimited(content, lines, file)
    file.notes.append("Read each line as a text.")
    return [line.rstrip("\r\n") for line in lines]


def _is_header(line: str) -> bool:
    """Whether a line is short names, one of them a text's, with no space after a separator."""
    for separator in records.SEPARATORS:
        cells = records.split_loosely(line, separator)
        names = all(_HEADING.fullmatch(cell) and not cell.startswith(" ") for cell in cells)
        known = LIKELY_TEXT if len(cells) > 1 else {"text"}
        if names and any(plain(cell) in known for cell in cells):
            return True
    return False


def _of_delimited(content: str, lines: list[str], file: InputFile) -> list[str]:
    dialect = records.sniff(content, file)
    headed = _names_text(lines[0].strip().strip('"'), file)
    if (
        dialect is None
        or headed
        or (file.options.text is None and not _has_columns(lines, dialect))
    ):
        parsed = records.parse(lines, records.Dialect(_TABLE_SUFFIXES.get(file.suffix, ",")))
        texts = dict.fromkeys(parsed.blank, "")
        for at, row in parsed.rows.items():
            texts[at] = row[0] if len(row) == 1 else lines[at - 1].rstrip("\r\n")
        return _single_column(texts, file)

    table = read_delimited(content, file)
    file.notes[:] = [note for note in file.notes if not note.startswith("Passed over")]
    return _with_skipped(table, lines, file)


def _has_columns(lines: list[str], dialect: records.Dialect) -> bool:
    """Whether separators part cells. The commas of sentences come in no fixed number."""
    if dialect == records.LABEL_LINES:
        return False
    if dialect.separator == "\t" or _is_header(lines[0]):
        return True
    head = lines[: records.SAMPLE_LINES]
    widths = [len(row) for row in records.parse(head, dialect).rows.values()]
    regular = np.bincount(widths, minlength=3)[2:].max() >= 0.9 * len(widths)
    return regular and not records.is_punctuation(dialect.separator, head)


def _of_json(content: str, lines: list[str], file: InputFile) -> list[str]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        document = None
    columns = {0: document} if isinstance(document, list) else document
    if isinstance(columns, dict) and columns and all(map(_is_flat_list, columns.values())):
        return texts_of(columns, file.options.text)
    return _with_skipped(read_json(content, file), lines, file)


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)


def _of_sheet(table: pd.DataFrame, file: InputFile) -> list[str]:
    rows = range(min(table.index, default=0), max(table.index, default=0))
    blank = {at: "" for at in rows if at not in table.index}
    if list(table) == [0]:
        return _single_column(blank | table[0].to_dict(), file)
    return _column(table, blank, file)


def _single_column(texts: dict[int, str], file: InputFile) -> list[str]:
    """The texts in the order of their places, without their heading if they have one."""
    cells = [texts[at] for at in sorted(texts)]
    if _names_text(cells[0], file):
        file.notes.append(f"The texts are column {quoted(cells[0])}.")
        return cells[1:]
    if file.options.text not in (None, 0, "0"):
        raise file.refusal(
            f"it has one column, which is not headed {quoted(file.options.text)}. Leave out --text."
        )
    file.notes.append("It has one column. If its first row is a heading, give that as --text.")
    return cells


def _names_text(cell: str, file: InputFile) -> bool:
    return plain(cell) in (file.headings or LIKELY_TEXT)


def _with_skipped(table: pd.DataFrame, lines: list[str], file: InputFile) -> list[str]:
    """The table's texts, and the whole line for each row that was left out of it."""
    lost = [int(at) for places in file.skipped.values() for at in places]
    if file.unit != "line":
        return _column(table, dict.fromkeys(lost, ""), file)
    if 0 in table:  # with no header, nothing is above the table
        lost += file.above
    if lost:
        file.warnings.append(
            f"Took the whole line as the text of {counted(len(lost), 'row')} that the table "
            f"has no place for: {file.places(sorted(lost))}."
        )
    whole = {at: as_cell(lines[at - 1].rstrip("\r\n")) for at in lost}
    return _column(table, whole | dict.fromkeys(file.empty, ""), file)


def _column(table: pd.DataFrame, others: dict[int, str], file: InputFile) -> list[str]:
    """The table's texts, with those of the rows that it lacks in their places."""
    texts = dict(others)
    if len(table):
        name = choose_text(table, file)
        file.notes.append(f"The texts are column {quoted(name)}.")
        texts |= as_cells(table[name]).to_dict()
    return [texts[at] for at in sorted(texts)]
