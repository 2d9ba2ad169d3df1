"""The columns that a model takes, noted at its export and read in the same way from new rows."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from knobwise.data.column_types import column_type
from knobwise.data.labelled.cells import MISSING, STRING, Name, as_cell, as_cells
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.marks import DecimalMarks
from knobwise.data.labelled.numerals import COMMA, POINT, Numerals
from knobwise.exported.description import Column
from knobwise.wording import counted, listed, quoted

_MOST_VALUES = 1000
_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}


def columns_of(table: pd.DataFrame) -> list[Column]:
    return [_column(name, cells) for name, cells in table.items()]


def _column(name: Any, cells: pd.Series) -> Column:
    kind = column_type(cells)
    if cells.dtype == "category":
        values = [
            one if isinstance(one, int | float) else as_cell(one)
            for one in cells.cat.categories.tolist()
        ]
        return Column(name, kind, "ordered" if cells.cat.ordered else "category", values)
    if kind not in ("category", "text"):
        return Column(name, kind, str(cells.dtype))
    values = sorted(map(as_cell, cells.dropna().unique()))
    is_listed = kind == "category" and len(values) <= _MOST_VALUES
    return Column(name, kind, "str", values if is_listed else None)


def with_notation(columns: Sequence[Column], table: pd.DataFrame, file: InputFile) -> list[Column]:
    """With the decimal mark and the units that each column of numbers has in the training file."""
    numbers = [column.name for column in columns if column.type == "number"]
    written = {name: Numerals.of(table[name]) for name in numbers if table[name].dtype == STRING}
    chooser = DecimalMarks([table], file)
    marks = {
        name: chooser.of(name, one) for name, one in written.items() if one.mark or one.ambiguous
    }
    usual = COMMA if set(marks.values()) == {COMMA} else POINT  # for a column of whole numbers
    return [
        replace(one, mark=marks.get(one.name, usual), units=_units(written[one.name]))
        if one.name in written
        else one
        for one in columns
    ]


def names_in(table: pd.DataFrame, wanted: Sequence[Name], file: InputFile) -> list[Name]:
    """The table's own name for each wanted column, whatever its case."""
    known = {str(name).casefold(): name for name in table}
    known |= {str(name): name for name in table}
    found = [known.get(str(name), known.get(str(name).casefold())) for name in wanted]
    if missing := [name for name, own in zip(wanted, found, strict=True) if own is None]:
        others = [str(name) for name in table if name not in found]
        nearest = get_close_matches(str(missing[0]), others, n=1)
        advice = f"Its columns are {listed([quoted(name) for name in table], 30)}."
        if nearest:
            advice = f"If {quoted(nearest[0])} is {quoted(missing[0])}, rename it."
        columns = "the column" if len(missing) == 1 else "the columns"
        raise file.refusal(f"it lacks {columns} {listed(list(map(quoted, missing)))}. {advice}")
    return [name for name in found if name is not None]


def read_columns(columns: Sequence[Column], table: pd.DataFrame, file: InputFile) -> pd.DataFrame:
    """The model's columns in its order and with its types. Any others are passed over."""
    names = names_in(table, [column.name for column in columns], file)
    own = {column.name: table[name] for column, name in zip(columns, names, strict=True)}
    numbers = _Numbers(columns, own, file)
    read: dict[Name, Any] = {}
    for column in columns:
        cells = own[column.name]
        if column.type == "number":
            values = numbers.of(column, cells)
        elif column.type == "boolean":
            values = _booleans(column, cells, file)
        elif column.type == "date":
            values = _dates(column, cells, file)
        elif column.type in ("category", "text"):
            values = _words(column, cells, file)
        else:
            values = file.declared.get(cells.name, cells)
        read[column.name] = values.reset_index(drop=True)
    return pd.DataFrame(read)


class _Numbers:
    """Reads `1.785` as the training file's was, unless this file is plainly written otherwise."""

    def __init__(
        self, columns: Sequence[Column], cells: dict[Name, pd.Series], file: InputFile
    ) -> None:
        self._file = file
        written = [
            one for one in columns if one.type == "number" and cells[one.name].dtype == STRING
        ]
        self._numerals = {one.name: Numerals.of(cells[one.name]) for one in written}
        others = {
            self._numerals[one.name].mark
            for one in written
            if self._numerals[one.name].mark != one.mark
        }
        self._other_marks = others - {None}

    def of(self, column: Column, cells: pd.Series) -> pd.Series:
        if cells.dtype != STRING:
            return _with_dtype(cells.astype(np.float64), column)
        numerals, file = self._numerals[column.name], self._file
        mark = numerals.mark or self._guess(column, numerals, cells.name)
        _check(
            column, cells, (numerals.fits[mark] | numerals.missing)[numerals.codes], "numbers", file
        )
        if numerals.has_mixed_units:
            raise file.refusal(f"the column {quoted(column.name)} mixes units. Write all in one.")
        units = _units(numerals)
        is_percent = "%" in units + column.units
        if units != column.units and numerals.units and (is_percent or (units and column.units)):
            file.warnings.append(
                f"The column {quoted(column.name)} has {units or 'no unit'}, and had "
                f"{column.units or 'none'} in training. Nothing is converted, but 12% is 0.12."
            )
        return _with_dtype(pd.Series(numerals.values(mark)), column)

    def _guess(self, column: Column, numerals: Numerals, name: Any) -> str:
        file, cell = self._file, numerals.ambiguous
        if cell is None:
            return POINT
        if file.separator is None and name not in file.text_columns and COMMA not in cell:
            return POINT  # a workbook's or JSON's own number
        mark = next(iter(self._other_marks)) if len(self._other_marks) == 1 else column.mark
        mark = mark or POINT
        if mark != column.mark or (mark == COMMA and file.separator == COMMA):
            kind = "a decimal mark" if mark in cell else "a thousands separator"
            like = "training" if mark == column.mark else "the file's other columns"
            file.warnings.append(
                f"In the column {quoted(column.name)}, the mark in {quoted(cell)} was read as "
                f"{kind}, as in {like}."
            )
        return mark


def _units(numerals: Numerals) -> str:
    return " ".join(sorted(numerals.units - {""}))


def _with_dtype(numbers: pd.Series, column: Column) -> pd.Series:
    """Whole numbers stay so if they can, for a pipeline that takes them as categories."""
    is_whole = bool((numbers % 1 == 0).all())
    if column.dtype.lower().startswith(("int", "uint")) and is_whole:
        return numbers.astype(np.int64)
    return numbers.astype(np.float32 if column.dtype == "float32" else np.float64)


def _booleans(column: Column, cells: pd.Series, file: InputFile) -> pd.Series:
    words = as_cells(cells).str.strip().str.lower()
    _check(column, cells, words.isin({*_TRUTHS, *MISSING}), "true or false", file)
    truths = words.map(_TRUTHS).astype("boolean")
    return truths.astype(bool) if column.dtype == "bool" and truths.notna().all() else truths


def _dates(column: Column, cells: pd.Series, file: InputFile) -> pd.Series:
    words = as_cells(cells).str.strip()
    dates = pd.to_datetime(words, format="ISO8601", utc=True, errors="coerce")
    is_known = dates.notna() | words.str.lower().isin(MISSING)
    _check(column, cells, is_known, "dates such as 2024-12-31", file)
    zone = column.dtype.partition(", ")[2].removesuffix("]")
    return dates.dt.tz_convert(zone or None)


def _words(column: Column, cells: pd.Series, file: InputFile) -> pd.Series:
    if not column.dtype:  # the data's text, which is never missing
        return as_cells(cells).str.strip().astype(object)
    words = [_word(cell) for cell in cells.tolist()]
    if column.values is not None:
        known = {_word(value): value for value in column.values}
        if new := [word for word in words if word and word not in known]:
            file.warnings.append(
                f"The column {quoted(column.name)} has values that training did not have, in "
                f"{counted(len(new), 'row')}: {listed(list(map(quoted, dict.fromkeys(new))), 5)}."
            )
        if column.dtype != "str":
            values = [known.get(word) for word in words]
            return pd.Series(pd.Categorical(values, column.values, column.dtype == "ordered"))
    return pd.Series([word or np.nan for word in words], dtype=object)


def _word(cell: Any) -> str:
    """A frame's codes become floats as soon as one is missing."""
    return as_cell(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _check(column: Column, cells: pd.Series, is_fine: Any, wanted: str, file: InputFile) -> None:
    if len(odd := cells[~np.asarray(is_fine, bool)]):
        raise file.refusal(
            f"the column {quoted(column.name)} held {wanted} in training, but here it has "
            f"{quoted(as_cell(odd.iloc[0]))} ({file.places(odd.index.tolist())}). Mend or empty "
            "such cells."
        )
