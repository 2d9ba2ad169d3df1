"""One file's usable rows."""

from dataclasses import dataclass

import numpy as np

from knobwise.data.labelled import labels
from knobwise.data.labelled.columns import Roles
from knobwise.data.labelled.limits import LIMITS, check_limit
from knobwise.data.labelled.table import Account, Column, Name, Table, as_cells
from knobwise.data.wording import quoted


@dataclass(frozen=True, eq=False)
class Examples:
    texts: list[str]
    labels: list[str]
    """As typed."""
    groups: list[str]
    others: dict[Name, Column]


def examples_of(table: Table, roles: Roles, account: Account, *, needs_text: bool) -> Examples:
    """The rows that have a label and, if it is needed, a text. The account gets the others."""
    cells = table.cells(roles.label)
    unlabelled = _check_labels(cells, table, roles.label, account)
    texts = [""] * len(cells)
    if roles.text is not None:
        texts = [text.strip() for text in table.cells(roles.text)]
        if not any(texts):
            raise account.refusal(
                f"the text column {quoted(roles.text)} is empty. Name another with --text."
            )
    may_be_empty = roles.text is None or (bool(roles.others) and not needs_text)

    kept = []
    longest = LIMITS["characters"]
    for row, (place, text, label) in enumerate(zip(table.places, texts, cells, strict=True)):
        if label in unlabelled:
            account.skipped["with no label"].append(place)
        elif not text and not may_be_empty:
            account.skipped["with no text"].append(place)
        elif len(text) > longest:
            check_limit("characters", len(text), f"{account.file}, {account.places([place])},")
        else:
            kept.append(row)
    if not kept:
        raise account.refusal(" ".join(["no row has both a text and a label.", *account.skips()]))

    def take(column: Column) -> Column:
        return column[kept] if isinstance(column, np.ndarray) else [column[row] for row in kept]

    return Examples(
        [texts[row] for row in kept],
        [cells[row] for row in kept],
        [] if roles.group is None else as_cells(take(table.columns[roles.group])),
        {name: take(table.columns[name]) for name in roles.others},
    )


def _check_labels(cells: list[str], table: Table, name: Name, account: Account) -> set[str]:
    """Refuse what cannot be a column of classes, and return the cells that mean no label."""
    distinct = dict.fromkeys(cells)
    where = account.file if table.implicit else f"{account.file}: the column {quoted(name)}"
    check_limit("classes", len(distinct) // 10, where)  # spellings merge, but not ten to one
    if (several := labels.with_several(distinct)) is not None:
        place = table.places[cells.index(several)]
        raise account.refusal(
            f"{account.places([place])} has several labels, {quoted(several)}, but each row must "
            "have exactly one. Keep one label a row, or make a yes-or-no column for each label "
            "and study each on its own."
        )
    keys = {cell: labels.key(cell) for cell in distinct}
    classes = set(keys.values()) - {""}
    check_limit("classes", len(classes), where)
    if not classes:
        raise account.refusal(
            f"the label column {quoted(name)} is empty. Fill it, or name another with --label."
        )
    if len(classes) == len(cells) > 20:
        raise account.refusal(
            f"every row has another value of {quoted(name)}, so these are not classes. Name the "
            "label column with --label."
        )
    return {cell for cell, key in keys.items() if not key}
