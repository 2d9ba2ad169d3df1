"""Numbers as people and spreadsheets write them: `1.234,50 €`, `(1,200)`, `12 %`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute

from knobwise.data.labelled.cells import MISSING, STRING, is_number

POINT, COMMA = ".", ","
"""The decimal marks. Whichever a column does not use may part its thousands."""

_NO_NUMBER = (
    r"none|nil|missing|unknown|n\.[ad]\.|k\.a\.|n/d|-nan|\\n|\.+|[-–—−]+|#+"
    r"|#[\pL/0. _¡¿]+[!?]?|err:\d+"
)
"""Beyond `MISSING`, what stands for no value among numbers. With `#`, a spreadsheet's error."""
_BARE = r"(?i)[+-]?(?:[\d.,]+(?:e[+-]?\d+)?|inf|infinity)"
_DIGIT = re.compile(r"\d")
_PIECES = re.compile(r"(\D*?)((?:(?<![^\W\d])[.,])?\d(?:.*\d)?)(\D*)")
_UNIT = re.compile(
    r"%|[A-Z]{0,2}[$¢-¥₠-⃀฿￥円元]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|RUB"
    r"|(?:kr|Fr|Rs|руб)\.?|zł|Kč|Ft|TL"
)
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("−–‒－", "-")
    | dict.fromkeys("\u00a0\u2009\u202f'’٬", " ")
    | dict.fromkeys("\u200e\u200f\u061c", "")
    | {"٫": ".", "．": ".", "，": ",", "％": "%", "٪": "%"}
)


def _pattern(mark: str) -> str:
    other = COMMA if mark == POINT else POINT
    grouped = [rf"[1-9]\d?\d?(?:[{gap}]\d\d\d)+" for gap in (other, " ")]
    if mark == POINT:
        grouped.append(r"[1-9]\d?(?:,\d\d)+,\d\d\d")  # lakhs and crores
    digits = rf"(?:\d+|{'|'.join(grouped)})(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"(?i:[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity))"


_AMOUNT = re.compile(f"{_pattern(POINT)}|{_pattern(COMMA)}")


@dataclass(frozen=True, eq=False)
class Numerals:
    """A column's cells, taken apart as numbers. The arrays have an entry for each distinct cell."""

    codes: np.ndarray
    """(rows,) each row's entry."""
    cells: pd.Index
    missing: np.ndarray
    digits: pd.Index
    """A cell's sign, digits and marks, without its unit. Empty if it is nothing like a number."""
    units: frozenset[str]
    """The percent and currency signs, with an empty one if some numbers have none."""

    @classmethod
    def of(cls, column: pd.Series) -> "Numerals":
        codes, cells = pd.factorize(column.str.strip())
        lower = cells.str.lower()
        missing = lower.isin(MISSING) | _matching(lower, _NO_NUMBER)
        bare = _matching(cells, _BARE) & ~missing
        digits, units = cells.where(bare, ""), {""} if bare.any() else set()
        if (others := ~bare & ~missing).any():
            pieces = [_taken_apart(cell) for cell in cells[others].tolist()]
            spelled = digits.to_numpy(object, copy=True)
            spelled[others] = [number for number, _ in pieces]
            digits = pd.Index(spelled, dtype=STRING)
            units |= {unit for number, unit in pieces if number}
        return cls(codes, cells, missing, digits, frozenset(units))

    @cached_property
    def fits(self) -> dict[str, np.ndarray]:
        """For each decimal mark, the cells that are numbers with it."""
        return {mark: _matching(self.digits, _pattern(mark)) for mark in (POINT, COMMA)}

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that more cells need, or None if either will do."""
        points, commas = (int(self.fits[mark].sum()) for mark in (POINT, COMMA))
        if (self.fits[POINT] == self.fits[COMMA]).all():
            return None
        return POINT if points >= commas else COMMA

    @cached_property
    def share(self) -> float:
        """Of the rows that are not missing, the share that hold a number."""
        present = int((~self.missing)[self.codes].sum())
        return int(self.fits[self.mark or POINT][self.codes].sum()) / max(present, 1)

    @property
    def ambiguous(self) -> str | None:
        """A cell like `1,234`, if no other in the column tells what its mark means."""
        if self.mark is not None:
            return None
        return self.first(self.fits[POINT] & _matching(self.digits, r".*[.,].*"))

    @property
    def code(self) -> str | None:
        """A cell like `007`, or with more digits than 64 bits hold: a name, not an amount."""
        is_whole = _matching(self.digits[~self.missing], r"[+-]?\d+").all()
        too_long = r"|[+\d-]{19,}" if is_whole else ""
        return self.first(_matching(self.digits, r"[+-]?0\d.*" + too_long))

    @property
    def has_mixed_units(self) -> bool:
        """Whether there are two currencies, or percentages beside plain numbers."""
        return len(self.units if "%" in self.units else self.units - {""}) > 1

    def first(self, among: np.ndarray) -> str | None:
        return str(self.cells[among.argmax()]) if among.any() else None

    def values(self, mark: str) -> np.ndarray:
        """(rows,) integers if every cell is one, or else floats, with NaN for what is no number."""
        fits = self.fits[mark]
        plain = self.digits[fits].str.replace("[ ,]" if mark == POINT else "[ .]", "", regex=True)
        plain = plain.str.replace(COMMA, POINT)
        if fits.all() and "%" not in self.units and _matching(plain, r"[+-]?\d{1,18}").all():
            return np.fromiter(map(int, plain.tolist()), np.int64)[self.codes]
        floats = np.full(len(self.cells), np.nan)
        floats[fits] = list(map(_hundredths if "%" in self.units else float, plain.tolist()))
        return floats[self.codes]


def are_numerals(cells: Collection[str]) -> bool:
    """Whether at least a quarter of a few cells look like numbers. It is a cheap first test."""
    present = [cell for cell in map(str.strip, cells) if cell.lower() not in MISSING]
    return 4 * sum(map(is_numeral, present)) >= len(present)


def is_numeral(cell: str) -> bool:
    return bool(re.fullmatch(_BARE, cell) or _taken_apart(cell)[0])


def is_amount(cell: str) -> bool:
    """Whether a cell is a number, in any spelling. A date or a code like `007` is none."""
    if is_number(cell):
        return True
    digits = _taken_apart(cell.strip())[0] if _DIGIT.search(cell) else ""
    return bool(digits and _AMOUNT.fullmatch(digits) and not re.match(r"[+-]?0\d", digits))


def _matching(cells: pd.Index, pattern: str) -> np.ndarray:
    found = pyarrow.compute.match_substring_regex(pyarrow.array(cells.array), f"^(?:{pattern})$")
    return np.asarray(found, dtype=bool)


def _taken_apart(cell: str) -> tuple[str, str]:
    """A cell's signed digits and its unit, or two empty strings."""
    if len(cell) > 60:
        return "", ""
    cell = re.sub(r"(?<=\d)[.,]-+", "", cell.translate(_PLAIN_MARKS))  # `12,-` is a round price
    if not cell.isascii():
        cell = re.sub(r"\d", lambda digit: str(int(digit[0])), cell)
    if "-" in cell and _UNIT.fullmatch(unit := cell.replace("-", "", 1).strip()):
        return "0", unit  # the accounting format's zero
    if not (pieces := _PIECES.fullmatch(cell)):
        return "", ""
    before, digits, after = pieces.groups()
    units = _UNIT.findall(f"{before} {after}")
    before, after = (_UNIT.sub("", side).replace(" ", "") for side in (before, after))
    if (before, after) not in _SIGNS or len(units) > 1 or re.search(r"[^\d., eE+-]", digits):
        return "", ""
    return _SIGNS[before, after] + digits, "".join(units)


def _hundredths(digits: str) -> float:
    """Exactly the float of `0.125`, for `12.5`."""
    return float(Decimal(repr(float(digits))).scaleb(-2))
