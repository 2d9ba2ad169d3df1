"""The columns other than the text and the label, and what is said of how they were read."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from knobwise.data.column_types import MEASURE, OTHER_DATE, from_words
from knobwise.data.labelled.cells import MISSING, STRING, Name, as_cells, typed
from knobwise.data.labelled.file import InputFile, Role
from knobwise.data.labelled.marks import DecimalMarks
from knobwise.data.labelled.numerals import COMMA, POINT, Numerals, are_numerals
from knobwise.wording import counted, listed, quoted

_SUBTOTAL = r"(?i)(?:\S+ ){0,3}(?:sub-?)?totals?:?|(?:sub-?)?total \S+"
_MOST_ORDINAL_VALUES = 12
_LEAST_SHARE_OF_NUMBERS = 0.9


class OtherColumns(NamedTuple):
    """The fields of these names in `Dataset`."""

    rows: pd.DataFrame
    parsed: pd.DataFrame
    plain: pd.DataFrame


def other_names(table: pd.DataFrame) -> list[Name]:
    return [name for name in table if not isinstance(name, Role)]


def other_columns(
    tables: Sequence[pd.DataFrame], files: Sequence[InputFile], marks: DecimalMarks
) -> OtherColumns:
    """The columns that all these tables have, end to end."""
    first = files[0]
    rows, parsed, plain = {}, {}, {}
    for name in dict.fromkeys(chain.from_iterable(map(other_names, tables))):
        pieces = [table[name] for table in tables if name in table]
        if len(pieces) < len(tables):
            first.notes.append(f"Left out the column {quoted(name)}, which some files lack.")
            continue
        if all(piece.dtype != STRING for piece in pieces):
            rows[name] = pd.Series(np.concatenate(pieces))
            continue
        cells = pd.concat(map(as_cells, pieces))
        rows[name] = simple = pd.Series(typed(cells))
        if all(name in file.declared for file in files):
            own = [f.declared[name].loc[t.index] for f, t in zip(files, tables, strict=True)]
            rows[name] = _joined(own)
            _check_declared(name, rows[name], simple, first)
        else:
            rows[name], parsed[name] = _read(name, cells, simple, marks, first)
        if not _are_alike(rows[name], simple):
            plain[name] = simple
    parsed = {name: cells for name, cells in parsed.items() if cells is not rows[name]}
    index = pd.RangeIndex(sum(map(len, tables)))
    return OtherColumns(*(pd.DataFrame(columns, index) for columns in (rows, parsed, plain)))


def _joined(pieces: list[pd.Series]) -> pd.Series:
    """End to end. Categories that differ between the files stay categories."""
    joined = pd.concat(pieces, ignore_index=True)
    return joined.astype("category") if pieces[0].dtype == "category" else joined


def _are_alike(ours: pd.Series, simple: pd.Series) -> bool:
    if simple.dtype.kind in "if" or ours.dtype == "category":
        return ours.equals(simple)
    return pd.api.types.infer_dtype(ours) == "string" and ours.astype(str).equals(simple)


def _check_declared(name: Name, column: pd.Series, simple: pd.Series, file: InputFile) -> None:
    if simple.dtype.kind in "if" and name in file.text_columns and column.dtype != "category":
        file.doubts.append(
            f"The column {quoted(name)} holds numbers, but its type is text, and it stays so. If "
            "they are amounts, convert it, as with pandas.to_numeric. If they are codes, make its "
            "type category."
        )


def _read(
    name: Name, cells: pd.Series, simple: pd.Series, marks: DecimalMarks, file: InputFile
) -> tuple[pd.Series, pd.Series]:
    """A column of cells for `Dataset.rows`, and for `Dataset.table`."""
    is_numeric = simple.dtype.kind in "if"
    if is_numeric and not _may_part_thousands(cells):
        return simple, simple
    if is_numeric or are_numerals(cells.iloc[:: 1 + len(cells) // 200].tolist()):
        numerals = Numerals.of(cells)
        if numerals.share == 1 and numerals.code is None and not numerals.has_mixed_units:
            mark = marks.of(name, numerals)
            numbers = pd.Series(numerals.values(mark))
            is_bare = numerals.units == {""}
            if is_numeric or (numerals.ambiguous and mark == COMMA and is_bare):
                return numbers, numbers
            file.notes.append(_conversion(name, numerals, numbers))
            return simple, numbers
        if is_numeric:
            return simple, simple
        if problem := _why_no_numbers(numerals, cells, file):
            if numerals.share < _LEAST_SHARE_OF_NUMBERS or numerals.has_mixed_units:
                file.doubts.append(f"The column {quoted(name)} stays text, as {problem}")
                return simple, from_words(simple)
            file.doubts.append(
                f"In the column {quoted(name)}, {problem} Till then they are missing in `table`, "
                "and in `rows` the column stays text."
            )
            return simple, pd.Series(numerals.values(marks.of(name, numerals)))
    words = from_words(simple)
    if pd.api.types.is_string_dtype(words.dtype):
        _check_words(name, words, file)
    return simple, words


def _may_part_thousands(cells: pd.Series) -> bool:
    """Whether some cell has a mark, and each mark has exactly three digits after it."""
    marked = cells[cells.str.contains("[.,]")]
    return len(marked) > 0 and bool(marked.str.fullmatch(r"\s*[+-]?\d+[.,]\d\d\d\s*").all())


def _conversion(name: Name, numerals: Numerals, numbers: pd.Series) -> str:
    at = int(np.argmax([len(cell) for cell in numerals.cells] * ~numerals.missing))
    value = numbers[int((numerals.codes == at).argmax())]
    note = f"In `table`, the column {quoted(name)} is numbers"
    if numerals.cells[at] != f"{value:.15g}":
        note += f": {quoted(numerals.cells[at])} is {value:.15g}"
    if unusual := [c for c in numerals.cells[numerals.missing] if c.lower() not in MISSING]:
        note += f", and a cell with {listed([quoted(cell) for cell in unusual], 3)} is missing"
    return note + "."


def _why_no_numbers(numerals: Numerals, cells: pd.Series, file: InputFile) -> str | None:
    """What keeps a column of mostly numbers from being read so. Codes like `007` need no word."""
    if numerals.share < 0.5 or numerals.code is not None:
        return None
    if numerals.has_mixed_units:
        units = listed([quoted(unit) if unit else "none" for unit in sorted(numerals.units)])
        return f"it mixes the units {units}. Write all in one unit."
    stray = (~numerals.fits[numerals.mark or POINT] & ~numerals.missing)[numerals.codes]
    if len(numerals.cells) <= _MOST_ORDINAL_VALUES and numerals.share < 0.8:  # such as 1, 2, 3+
        return None
    return (
        f"{quoted(cells[stray].iloc[0].strip())} is not a number like the rest "
        f"({file.places(cells.index[stray].tolist())}). Mend or empty such cells."
    )


def _check_words(name: Name, words: pd.Series, file: InputFile) -> None:
    counts = words.value_counts()
    if unknown := [
        f"{quoted(cell)} ({counted(count, 'row')})"
        for cell, count in counts[counts.index.str.lower().isin(MISSING)].items()
    ]:
        file.notes.append(
            f"Taken as words, in the column {quoted(name)}: {listed(unknown)}. If they mean no "
            "value, empty those cells."
        )
    folded = counts.index.str.casefold()
    if len(counts) <= len(words) / 2 and folded.has_duplicates:
        twins = counts.index[folded == folded[folded.duplicated()][0]]
        file.notes.append(
            f"In the column {quoted(name)}, {listed([quoted(twin) for twin in twins])} are "
            "different words. If they are one, spell them alike."
        )
    totals = counts[counts.index.str.fullmatch(_SUBTOTAL)]
    if 0 < totals.sum() < len(words) / 3:
        file.doubts.append(
            f"The column {quoted(name)} has {quoted(totals.index[0])}. If that marks a row of "
            "totals, remove such rows."
        )
    few = counts.index[:200].tolist()
    if len(few) <= _MOST_ORDINAL_VALUES:
        return
    for pattern, what in (
        (MEASURE, "has a unit or a sign. If these are amounts, write the bare numbers"),
        (OTHER_DATE, "is not in the form 2024-12-31. If these are dates, write them so"),
    ):
        if 2 * len(found := list(filter(pattern.fullmatch, few))) > len(few):
            file.doubts.append(
                f"The column {quoted(name)} stays text, as {quoted(found[0])} {what}."
            )
