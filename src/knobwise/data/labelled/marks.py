"""Whether `1.785` and `1,785` are below two or above a thousand."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from knobwise.data.labelled.cells import STRING, Name
from knobwise.data.labelled.file import InputFile, Role
from knobwise.data.labelled.numerals import COMMA, POINT, Numerals, are_numerals
from knobwise.wording import quoted

_ROWS_ASKED = 1000


class DecimalMarks:
    """Chooses each column's decimal mark: by its own cells, or else by the rest of its file."""

    def __init__(self, tables: Sequence[pd.DataFrame], file: InputFile) -> None:
        self._tables = tables
        self._file = file

    def of(self, name: Name, numerals: Numerals) -> str:
        """The mark of this column. If it is a guess, the file gets a note or a warning."""
        if (cell := numerals.ambiguous) is None:
            return numerals.mark or POINT
        digits = numerals.digits[numerals.cells.get_loc(cell)]
        mark, is_sure = self._for_points(numerals) if POINT in digits else self._for_commas()
        if mark == POINT and POINT in digits and is_sure:
            return mark
        kind = "a decimal mark" if mark in digits else "a thousands separator"
        said = f"In the column {quoted(name)}, the mark in {quoted(cell)} was read as {kind}."
        if is_sure:
            self._file.notes.append(said)
        else:
            is_label = name == self._file.columns.get(Role.LABEL)
            (self._file.warnings if is_label else self._file.doubts).append(
                f"{said} It could be either. If that is wrong, save the numbers with no thousands "
                "separator and with a decimal point."
            )
        return mark

    def _for_points(self, numerals: Numerals) -> tuple[str, bool]:
        """The mark for cells like `1.785`, and whether it is beyond doubt."""
        separator = self._file.separator
        if self._in_use == {POINT}:
            return POINT, True
        if separator is None and not self._in_use and numerals.units <= {"", "%"}:
            return POINT, True  # a workbook's or JSON's own numbers
        if self._in_use == {COMMA} and separator is not None:
            return COMMA, separator != COMMA
        # Decimals cut to three places do not stand beside bare whole numbers, nor count money.
        has_bare = not numerals.digits[numerals.fits[POINT]].str.contains(POINT, regex=False).all()
        is_money = bool(numerals.units - {"", "%"})
        return POINT, not (self._in_use or separator == ";" or has_bare or is_money)

    def _for_commas(self) -> tuple[str, bool]:
        if len(self._in_use) == 1:
            return next(iter(self._in_use)), True
        separator = self._file.separator
        return COMMA if separator == ";" else POINT, separator == COMMA and not self._in_use

    @cached_property
    def _in_use(self) -> set[str]:
        """The marks of the columns of numbers that leave no doubt."""
        heads = [
            cells.head(_ROWS_ASKED)
            for table in self._tables
            for name, cells in table.items()
            if cells.dtype == STRING and name is not Role.TEXT
        ]
        columns = [Numerals.of(cells) for cells in heads if are_numerals(cells.head(50).tolist())]
        return {column.mark for column in columns if column.mark and column.share >= 0.9}
