"""Excel's xlsx workbooks. Formulas are read as the values last saved, and never evaluated."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from knobwise.data.labelled.grid import TOP, Row, has_classes, is_blank, tabulate
from knobwise.data.labelled.headings import Hints
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account, Table, as_cell
from knobwise.data.wording import listed, printable, quoted
from knobwise.errors import suggest

_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    SyntaxError,
    LookupError,
    TypeError,
    ValueError,
)
"""openpyxl passes on whatever its parsers raise."""


def read_workbook(data: bytes, hints: Hints, account: Account) -> Table:
    import openpyxl

    account.unit = "row"
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet = _sheet(book.worksheets, hints, account)
            filled = dict(_rows(sheet, account))
    except _DAMAGED as error:
        raise account.refusal(
            f"this workbook is damaged ({printable(str(error))}). Save it again, as xlsx or CSV."
        ) from error
    others = " (--sheet names another)" if len(book.worksheets) > 1 else ""
    account.notes.append(f"Read the sheet {quoted(sheet.title)}{others}.")
    width = max(map(len, filled.values()), default=0)
    check_limit("cells", width * len(filled), account.file)
    rows: list[Row] = [(*row, *[""] * (width - len(row))) for row in filled.values()]
    return tabulate(rows, list(filled), hints, account)


def _sheet(sheets: list[Any], hints: Hints, account: Account) -> Any:
    titles = [sheet.title for sheet in sheets]
    if hints.sheet is not None:
        wanted = str(hints.sheet)
        if wanted in titles:
            return sheets[titles.index(wanted)]
        if wanted.isdecimal() and int(wanted) < len(sheets):
            return sheets[int(wanted)]
        advice = suggest(wanted, map(printable, titles))
        raise account.refusal(f"it has no sheet {quoted(wanted)}. {advice}")

    def promise(sheet: Any) -> tuple[bool, bool, bool]:
        head = [row for _, row in islice(_rows(sheet, account), 200) if len(row) > 1]
        named = any(hints.known(row) for row in head[:TOP])
        return len(head) > 1, sheet.sheet_state == "visible", named or has_classes(head)

    promises = [promise(sheet) for sheet in sheets]
    best = [sheet for sheet, its in zip(sheets, promises, strict=True) if its == max(promises)]
    if len(best) > 1 and max(promises)[0]:
        raise account.refusal(
            f"the sheets {listed([quoted(sheet.title) for sheet in best])} all hold a table. Name "
            "the one to use with --sheet (`sheet:` in a study file)."
        )
    return best[0]


def _rows(sheet: Any, account: Account) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, with their numbers and without empty cells at their ends."""
    sheet.reset_dimensions()  # some programs write wrong ones
    for place, values in enumerate(sheet.iter_rows(values_only=True), 1):
        check_limit("rows", place, account.file)
        row = [_cell(value) for value in values]
        while row and not row[-1]:
            row.pop()
        if not is_blank(row):
            yield place, row


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return as_cell(value).replace("_x000D_", "\r")
