"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from knobwise.data.labelled.decoding import split_lines
from knobwise.data.labelled.grid import Row, has_classes, is_blank, tabulate
from knobwise.data.labelled.headings import Hints
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account, Column, Name, Table, as_cell
from knobwise.data.wording import listed, quoted

_START = re.compile(r'\s*(?:(?://|```)[^\r\n]*\s+)*+(?:\{\s*"|\[\s*[\[{]|\[\s*"[^"]*"\s*,)')
_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
).decode
"""Numbers stay as typed, NaN is missing, and a tab may stand in a string."""

Records = Iterable[tuple[int, Any]]


def is_json(text: str, suffix: str) -> bool:
    if suffix in (".json", ".jsonl", ".ndjson"):
        return True
    return suffix not in (".csv", ".tsv") and bool(_START.match(text))


def read_json(text: str, hints: Hints, account: Account) -> Table:
    try:
        try:
            document = _decode(text)
        except json.JSONDecodeError as error:
            account.notes.append(f"Read as {account.encoding} JSON Lines.")
            return _table(_lines(text, error, account), hints, account)
        account.notes.append(f"Read as {account.encoding} JSON.")
        account.unit = "record"
        return _table(enumerate(_records(document, hints, account), 1), hints, account)
    except RecursionError as error:
        raise account.refusal(
            "its JSON is nested too deeply. Save one flat object a row."
        ) from error


def _lines(text: str, whole: json.JSONDecodeError, account: Account) -> Iterator[tuple[int, Any]]:
    lines = split_lines(text)
    places = [place for place, line in enumerate(lines, 1) if line.strip(" \t\r\n[],")]
    check_limit("rows", len(places), account.file)
    broken = []
    for place in places:
        try:
            line = lines[place - 1].strip().removesuffix(",")
            record = _decode(line[:-2] + "}" if line.endswith(",}") else line)
        except json.JSONDecodeError:
            record = None
        if isinstance(record, dict | list):
            yield place, record
        else:
            broken.append(place)
    if 2 * len(broken) >= len(places):
        raise account.refusal(
            f"this is neither JSON nor JSON Lines: at line {whole.lineno}, column {whole.colno}, "
            f"the parser says {whole.msg!r}. Mend it there, or save one object a line."
        )
    if broken:
        account.skipped["without a valid JSON object"] += broken


def _records(document: Any, hints: Hints, account: Account) -> list[Any]:
    """The rows of a document, in any of the layouts that pandas writes and a few more."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return []
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        by_column = hints.known(list(document)) or all(key.isdigit() for key in values[0])
        if not by_column:
            return values
        return [{name: cells.get(row) for name, cells in document.items()} for row in values[0]]
    nested = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(nested) > 1:
        raise account.refusal(
            f"it holds several lists of rows: {listed([quoted(key) for key in nested])}. Save each "
            "in a file of its own."
        )
    if nested:
        return document[nested[0]]
    if not all(isinstance(value, list) for value in values):
        return [document]
    if len(set(map(len, values))) == 1:
        rows = [[as_cell(cell) for cell in row] for row in zip(*values, strict=True)]
        if hints.known(list(document)) > 1 or has_classes(rows):
            return [dict(zip(document, row, strict=True)) for row in rows]
    account.notes.append("Took each key to be a class, and its list to be that class's texts.")
    return [{"label": label, "text": text} for label in document for text in document[label]]


def _table(records: Records, hints: Hints, account: Account) -> Table:
    columns: dict[str, list[str]] = {}
    places: list[int] = []
    arrays: dict[int, Row] = {}
    for place, record in records:
        if isinstance(record, list):
            arrays[place] = tuple(map(as_cell, record))
        elif not isinstance(record, dict):
            account.skipped["without a valid JSON object"].append(place)
        else:
            for name, cell in _flat(record, "").items():
                if name not in columns:
                    check_limit("columns", len(columns) + 1, account.file)
                    columns[name] = []
                column = columns[name]
                if len(column) < len(places):
                    check_limit("cells", len(columns) * len(places), account.file)
                    column += [""] * (len(places) - len(column))
                column.append(cell)
            places.append(place)

    if len(arrays) > len(places):
        arrays = {place: row for place, row in arrays.items() if not is_blank(row)}
        width = max(map(len, arrays.values()), default=0)
        check_limit("cells", width * len(arrays), account.file)
        rows: list[Row] = [(*row, *[""] * (width - len(row))) for row in arrays.values()]
        if places:
            account.skipped["with an object among the arrays"] += places
        return tabulate(rows, list(arrays), hints, account)
    if arrays:
        account.skipped["without a valid JSON object"] += arrays
    check_limit("cells", len(columns) * len(places), account.file)
    filled: dict[Name, Column] = {
        name: column + [""] * (len(places) - len(column)) for name, column in columns.items()
    }
    return Table(filled, places)


def _flat(record: dict[str, Any], prefix: str) -> dict[str, str]:
    """An object's values as cells. Those of a nested object are named `outer.inner`."""
    cells = {}
    for key, value in record.items():
        name = prefix + as_cell(key) if prefix or not key.isascii() else key
        if isinstance(value, str) and value.isascii():
            cells[name] = value
        elif isinstance(value, dict):
            cells.update(_flat(value, name + "."))
        else:
            cells[name] = str(value).lower() if isinstance(value, bool) else as_cell(value)
    return cells
