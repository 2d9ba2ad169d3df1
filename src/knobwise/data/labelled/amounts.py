"""Labels that are amounts: telling regression from classes, and reading its numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from knobwise.data.labelled import labels
from knobwise.data.labelled.file import InputFile, Role
from knobwise.data.labelled.marks import DecimalMarks
from knobwise.data.labelled.numerals import POINT, Numerals, are_numerals
from knobwise.errors import InputError
from knobwise.wording import listed, quoted

_MOST_WHOLE_CLASSES, _MOST_FRACTIONAL_CLASSES = 20, 10
_LEAST_SHARE_OF_NUMBERS = 0.9


def for_regression(
    cells: pd.Series,
    written: Sequence[pd.Series],
    groups: np.ndarray | None,
    files: Sequence[InputFile],
) -> Numerals | None:
    """The labels as numbers if the task is regression, or else None.

    `cells` are the labels of the usable rows, and `written` all those of each file. Labels that can
    be studied as classes are classes unless `task` says otherwise: stored trials rest on that.
    """
    file = files[0]
    if file.options.task is not None:
        return Numerals.of(cells) if file.options.task == "regression" else None
    if not are_numerals(cells.iloc[:: 1 + len(cells) // 200].tolist()):
        return None
    numerals = Numerals.of(cells)
    if not (distinct := _distinct_amounts(numerals)):
        return None
    found = f"The label has {distinct:,} different numbers"
    if _can_be_classes(cells, written, groups, files):
        file.notes.append(
            f"{found}, and each is taken as a class. If they are amounts to predict, add --task "
            "regression (`task: regression` in a study file)."
        )
        return None
    file.notes.append(
        f"{found}, so the task is regression. If they are classes, add --task classification."
    )
    return numerals


def read(
    numerals: Numerals,
    marks: DecimalMarks,
    tables: Sequence[pd.DataFrame],
    files: Sequence[InputFile],
) -> tuple[np.ndarray, list[pd.DataFrame]]:
    """The labels as floats, and the tables without the rows that have none, which are counted."""
    first = files[0]
    name = first.columns[Role.LABEL]
    if numerals.has_mixed_units:
        units = listed([quoted(unit) if unit else "none" for unit in sorted(numerals.units)])
        raise first.refusal(
            f"the label column {quoted(name)} mixes the units {units}. Write all in one unit."
        )
    mark = marks.of(name, numerals)
    if "%" in numerals.units:
        first.notes.append("The labels are percentages, and are read as fractions: 50% is 0.5.")
    values = numerals.values(mark).astype(np.float64)
    ends = np.cumsum([len(table) for table in tables])[:-1]
    pieces = zip(
        np.split(values, ends), np.split(numerals.missing[numerals.codes], ends), strict=True
    )
    usable = [
        _usable(table, *piece, file)
        for table, piece, file in zip(tables, pieces, files, strict=True)
    ]
    values = values[np.concatenate(usable)]
    if values.min() == values.max():
        raise first.refusal(
            f"every row has the label {values[0]:g}, so there is nothing to predict. Name the "
            "right column with --label."
        )
    return values, [table[kept] for table, kept in zip(tables, usable, strict=True)]


def _usable(
    table: pd.DataFrame, values: np.ndarray, missing: np.ndarray, file: InputFile
) -> np.ndarray:
    """A mask of one file's rows whose label is a finite number."""
    kept = np.isfinite(values)
    words = np.isnan(values) & ~missing
    if not kept.any() or words.sum() > max(1, (1 - _LEAST_SHARE_OF_NUMBERS) * (~missing).sum()):
        at = int((words if words.any() else ~kept).argmax())
        place, cell = file.places(table.index[[at]].tolist()), quoted(table[Role.LABEL].iloc[at])
        raise file.refusal(
            f"regression needs a number as each label, but {place} has {cell}, "
            f"and {(~kept).sum():,} of the "
            f"{len(kept):,} rows have none. Write plain numbers, name the right column with "
            "--label, or use --task classification."
        )
    file.skip("with no label", table.index[missing].tolist())
    file.skip("whose label is not a finite number", table.index[~kept & ~missing].tolist())
    return kept


def _distinct_amounts(numerals: Numerals) -> int:
    """How many different numbers there are, or 0 if they look like classes or their codes."""
    if numerals.share < _LEAST_SHARE_OF_NUMBERS or numerals.code is not None:
        return 0
    values = np.unique(numerals.values(numerals.mark or POINT))
    values = values[np.isfinite(values)]
    if (values != np.round(values)).any():
        return len(values) if len(values) > _MOST_FRACTIONAL_CLASSES else 0
    if len(values) <= _MOST_WHOLE_CLASSES:
        return 0
    are_codes = values[0] in (-1, 0, 1) and len(values) >= 0.9 * values[-1]
    return 0 if are_codes else len(values)


def _can_be_classes(
    cells: pd.Series,
    written: Sequence[pd.Series],
    groups: np.ndarray | None,
    files: Sequence[InputFile],
) -> bool:
    """Whether a study of these as classes could run: on a fixed split, or with two folds."""
    try:
        for own, file in zip(written, files, strict=True):
            labels.check_classes(own, file)
    except InputError:
        return False
    if len(files) > 1:
        return True
    classes, _ = labels.classify(cells, [], [])
    members = pd.Series(np.arange(len(cells)) if groups is None else groups)
    return bool(members.groupby(classes).nunique().min() >= 2)
