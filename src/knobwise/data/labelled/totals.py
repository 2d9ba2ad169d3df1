"""The rows of totals and averages that a spreadsheet has below its table."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from knobwise.data.labelled.cells import Row, is_number
from knobwise.data.labelled.numerals import COMMA, POINT, Numerals, is_amount

Summary = Callable[[np.ndarray], float]

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(grand |overall )?(totals?|sum|all|average|avg|mean|median|min(imum)?|max(imum)?|count|"
    r"st\.? ?d(ev)?|sd|summe|gesamt|ergebnis|mittelwert|moyenne|somme|totale|totaal|suma)[.:]?",
    re.IGNORECASE,
)
_LAST_ROWS, _FEWEST_TERMS, _COLUMNS_ASKED = 8, 3, 20


def summary_rows(table: pd.DataFrame) -> list[int]:
    """The places of the last rows that sum up the others, by their names or their arithmetic."""
    last = table.tail(max(0, min(_LAST_ROWS, len(table) - 2)))
    named: list[int] = []
    remarks = []
    for place, row in reversed(list(zip(last.index, last.to_numpy().tolist(), strict=True))):
        first, *others = _filled(row) or [""]
        if _SUMMARY.fullmatch(first) and others and all(map(is_amount, others)):
            named.insert(0, int(place))
        elif not others and not named and not is_amount(first):
            remarks.append(place)
        else:
            break
    body = table.drop(index=[*named, *remarks])
    if any(any(_sum_up(table.loc[place], body, (np.sum, np.mean))) for place in named):
        return named
    if len(table) > 2 and _is_called_total(table.tail(1000).to_numpy().tolist()):
        return table.index[-1:].tolist()
    if len(body) > _FEWEST_TERMS and _is_bare_total(body.iloc[-1], body.iloc[:-1]):
        return [int(body.index[-1]), *named]
    return []


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _is_called_total(rows: list[Row]) -> bool:
    first, *others = _filled(rows[-1])
    if not _TOTAL.fullmatch(first) or not all(map(is_number, others)):
        return False
    return not set(others) & {cell.strip() for row in rows[:-1] for cell in row}


def _is_bare_total(row: pd.Series, above: pd.DataFrame) -> bool:
    """Whether every number in the row is its column's sum. One alone could be so by chance."""
    filled = _filled(row.tolist())
    if sum(map(is_amount, filled)) < min(2, len(filled)):
        return False
    return all(_sum_up(row, above, (np.sum,)))


def _sum_up(row: pd.Series, above: pd.DataFrame, summaries: tuple[Summary, ...]) -> Iterator[bool]:
    """For each of the row's first numbers, whether it is such a summary of those above it."""
    for name in [name for name, cell in row.items() if is_amount(cell)][:_COLUMNS_ASKED]:
        numerals = Numerals.of(pd.concat([above[name], row[[name]].astype(above[name].dtype)]))
        found = False
        for mark in [numerals.mark] if numerals.mark else [POINT, COMMA]:
            values = numerals.values(mark).astype(float)
            terms = values[:-1][np.isfinite(values[:-1])]
            if np.count_nonzero(terms) >= _FEWEST_TERMS and np.ptp(terms) and values[-1]:
                # A mean is rounded, and so are the terms of a sum.
                found |= any(np.isclose(values[-1], of(terms), 1e-3, 0) for of in summaries)
        yield found
