"""Columns that would mislead a study of a table: ids, and those that give the label away."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from knobwise.data.column_types import MEASURE, OTHER_DATE, ColumnType, column_type
from knobwise.data.dataset import Dataset
from knobwise.data.labelled import headings
from knobwise.data.labelled.numerals import is_amount
from knobwise.wording import counted, listed, quoted

LEAK = 0.02
"""A column whose `unexplained` is no more than this gives the label away."""
_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "index", "nr", "no"}
_FEWEST_ROWS = 20
_MOST_ROWS = 5000
_PLACEHOLDERS = (-99, -999, -9999, -99999, 999, 9999, 99999, 999999)


def id_columns(dataset: Dataset) -> list[Hashable]:
    """The columns that only name the rows."""
    return [name for name, cells in dataset.table.items() if _is_id(cells, dataset.types[name])]


def column_warnings(dataset: Dataset, group: Hashable | None) -> Iterator[str]:
    """`group` is the column that the user named as one."""
    _, firsts = np.unique(dataset.dependent_rows, return_index=True)
    chosen = np.random.RandomState(0).permutation(firsts)[:_MOST_ROWS]
    ids, labels = id_columns(dataset), dataset.labels[chosen]
    for name, cells in dataset.table.items():
        if name == group:
            continue
        column, kind = f"The column {quoted(name)}", dataset.types[name]
        drop = f"with --drop {quoted(name)} (`drop:` in a study file)"
        leaks = unexplained(cells.iloc[chosen], labels) <= LEAK
        if name in ids:
            harm = ", and as the rows are in the label's order, it gives it away" if leaks else ""
            yield f"{column} looks like an id{harm}. Leave it out {drop}."
        elif leaks:
            yield (
                f"{column} gives the label away: by itself it predicts nearly every row. Unless it "
                f"is known before the label is, leave it out {drop}."
            )
        elif group is None and _is_shared_id(cells, kind):
            yield (
                f"{column} looks like an id that several rows share. If new rows will have new "
                f"ids, name it as the `group` (--set data.group=NAME), and leave it out {drop}."
            )
        if kind == "number" and (found := _placeholder(cells)):
            yield f"{column} has {found}"
    if dataset.is_regression and (found := _placeholder(pd.Series(dataset.labels))):
        yield f"The label has {found}"


def unexplained(cells: pd.Series, labels: np.ndarray) -> float:
    """How much the labels of neighbours in this column differ, as a share of any two rows'.

    Neighbours are next in order, or in the same category. Of other columns, only whether a cell
    is missing counts. Amounts differ by the square of their ranks' distance. Rows that are tied
    must be in random order.
    """
    kind = column_type(cells)
    is_ordered = kind in ("number", "date")
    values = cells if is_ordered or kind in ("category", "boolean") else cells.isna()
    codes = pd.factorize(values, sort=is_ordered)[0]
    order = np.argsort(codes, kind="stable")
    near = is_ordered | (np.diff(codes[order]) == 0)
    if labels.dtype.kind == "f":
        ranks = pd.Series(labels).rank().to_numpy()
        found, by_chance = (np.diff(ranks[order])[near] ** 2).sum(), 2 * ranks.var()
        enough = near.sum() >= _FEWEST_ROWS and by_chance > 0
    else:
        shares = np.bincount(labels) / len(labels)
        borders = np.count_nonzero(shares) - 1 if is_ordered else 0
        found, by_chance = np.count_nonzero(np.diff(labels[order])[near]), 1 - (shares**2).sum()
        found -= borders
        enough = near.sum() * by_chance - borders >= _FEWEST_ROWS
    return float(found / (near.sum() * by_chance)) if enough else 1.0


def _is_named_id(cells: pd.Series) -> bool:
    return bool(headings.words(str(cells.name)) & _ID_WORDS)


def _is_whole(cells: pd.Series) -> bool:
    return bool(np.isfinite(numbers := cells.dropna()).all() and (numbers % 1 == 0).all())


def _is_value(cell: str) -> bool:
    return is_amount(cell) or bool(MEASURE.fullmatch(cell) or OTHER_DATE.fullmatch(cell))


def _is_id(cells: pd.Series, kind: ColumnType) -> bool:
    if kind not in ("number", "text", "category") or cells.count() < _FEWEST_ROWS:
        return False
    if cells.nunique() < 0.9 * len(cells):
        return False
    if kind != "number":
        few = cells.dropna().head(100).astype(str)
        return 2 * sum(map(_is_value, few)) < len(few)
    is_dense = float(cells.max()) - float(cells.min()) < 1.2 * len(cells)
    counts_up = is_dense and cells.nunique() == len(cells)
    return _is_whole(cells) and (counts_up or _is_named_id(cells))


def _is_shared_id(cells: pd.Series, kind: ColumnType) -> bool:
    if "id" not in headings.words(str(cells.name)) or kind not in ("number", "text", "category"):
        return False
    is_name = kind != "number" or _is_whole(cells)
    return is_name and cells.nunique() >= max(_FEWEST_ROWS, len(cells) / 20)


def _placeholder(cells: pd.Series) -> str | None:
    """The end of a warning, if a number like -999 lies far beyond all the others."""
    odd = cells.isin(_PLACEHOLDERS)
    if not odd.any() or not (rest := cells[~odd].dropna().astype(float)).size:
        return None
    low, high = rest.min(), rest.max()
    far = cells[odd & ((cells < low - 2 * (high - low)) | (cells > high + 2 * (high - low)))]
    if far.empty and low >= 0:
        far = cells[odd & (cells < 0)]
    if far.empty:
        return None
    return (
        f"{listed([f'{value:g}' for value in far.unique()])} in {counted(len(far), 'row')}, far "
        "from its other numbers. If that means no value, empty those cells."
    )
