"""From a labelled file, or the files of a fixed split, to a data set."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from knobwise.data.dataset import Dataset
from knobwise.data.groups import joined, numbered, repeats
from knobwise.data.labelled import labels
from knobwise.data.labelled.columns import Roles, Wanted, choose_columns
from knobwise.data.labelled.examples import Examples, examples_of
from knobwise.data.labelled.files import read_table
from knobwise.data.labelled.headings import Hints, plain
from knobwise.data.labelled.numbers import odd_one_out, typed
from knobwise.data.labelled.table import Account, Column, Name, Table, as_cells
from knobwise.data.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Part:
    """One file of a data set."""

    origin: Path | pd.DataFrame
    name: str
    """What messages call it."""
    role: int | None = None
    """Its value in `Dataset.parts`, if the split is fixed."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A data set, with the details that `describe` shows."""

    dataset: Dataset
    accounts: list[Account]
    text_column: Name | None = None
    label_column: Name | None = None


def read_labelled(parts: list[Part], wanted: Wanted, hints: Hints, *, needs_text: bool) -> Reading:
    """Read the parts as one data set. The first decides which columns are used."""
    given = (wanted.text, wanted.label, wanted.group)
    names = {plain(name) for name in given if isinstance(name, str) and not name.isdecimal()}
    hints = replace(hints, names=frozenset(names))
    accounts = [Account(part.name) for part in parts]
    table = read_table(parts[0].origin, hints, accounts[0])
    roles = choose_columns(table, wanted, accounts[0])
    found = [examples_of(table, roles, accounts[0], needs_text=needs_text)]
    implicit = table.implicit
    hints = replace(hints, names=frozenset(plain(n) for n in table.columns if isinstance(n, str)))
    for part, account in zip(parts[1:], accounts[1:], strict=True):
        table = read_table(part.origin, hints, account)
        own = choose_columns(table, _like(roles, wanted, table), account)
        if own.text is None and roles.text is not None:
            raise account.refusal(f"it has no text column like that of {parts[0].name}.")
        found.append(examples_of(table, own, account, needs_text=needs_text))
    del table

    if not implicit:
        accounts[0].notes.append(_roles_note(roles))
    dataset = _combined(parts, found, accounts, has_text=roles.text is not None)
    if implicit:
        return Reading(dataset, accounts)
    return Reading(dataset, accounts, roles.text, roles.label)


def _like(first: Roles, wanted: Wanted, table: Table) -> Wanted:
    """The first file's columns, as far as this table has their names."""

    def shared(name: Name | None) -> bool:
        return isinstance(name, str) and name in table.columns

    text = first.text if shared(first.text) else wanted.text
    label = first.label if shared(first.label) else wanted.label
    return Wanted(False if first.text is None else text, label, wanted.group)


def _roles_note(roles: Roles) -> str:
    text = "There is no text" if roles.text is None else f"The text is column {quoted(roles.text)}"
    note = f"{text}, and the label is column {quoted(roles.label)}"
    if roles.group is not None:
        note += f"; rows with the same {quoted(roles.group)} stay together"
    if roles.others:
        note += f". The other columns are {listed([quoted(name) for name in roles.others])}"
    return note + "."


def _combined(
    parts: list[Part], found: list[Examples], accounts: list[Account], *, has_text: bool
) -> Dataset:
    first = accounts[0]
    texts = list(chain.from_iterable(examples.texts for examples in found))
    classes = labels.classify(list(chain.from_iterable(examples.labels for examples in found)))
    if len(classes.names) < 2:
        raise first.refusal(
            f"every row has the label {quoted(classes.names[0])}, and a classifier needs two "
            "classes. Add rows of another class, or name the right column with --label."
        )
    groups = repeats(texts) if has_text else None
    if members := list(chain.from_iterable(examples.groups for examples in found)):
        keys = {cell: labels.key(cell) for cell in set(members)}
        named = numbered(keys[cell] or row for row, cell in enumerate(members))
        groups = named if groups is None else joined(named, groups)
    sizes = [len(examples.texts) for examples in found]
    rows = _other_columns(found, first)

    notes, warnings = [], []
    for account in accounts:
        prefix = f"{account.file}: " if len(accounts) > 1 else ""
        notes += [prefix + note for note in account.notes]
        warnings += [prefix + warning for warning in (*account.warnings, *account.skips())]
    return Dataset(
        first.file,
        texts,
        classes.labels,
        classes.names,
        pd.DataFrame(rows, index=pd.RangeIndex(len(texts))),
        groups=groups,
        parts=np.repeat([part.role or 0 for part in parts], sizes) if len(parts) > 1 else None,
        has_text=has_text,
        notes=(*notes, *classes.notes),
        warnings=(*warnings, *classes.warnings),
    )


def _other_columns(found: list[Examples], account: Account) -> dict[Name, Column]:
    columns = {}
    for name in dict.fromkeys(name for examples in found for name in examples.others):
        pieces = [examples.others[name] for examples in found if name in examples.others]
        if len(pieces) < len(found):
            account.notes.append(f"Left out the column {quoted(name)}, which some files lack.")
        elif all(isinstance(piece, np.ndarray) for piece in pieces):
            columns[name] = typed(np.concatenate(pieces))
        else:
            column = columns[name] = typed([cell for piece in pieces for cell in as_cells(piece)])
            if isinstance(column, list) and (odd := odd_one_out(column)):
                account.notes.append(
                    f"The column {quoted(name)} stays text, as {quoted(odd)} is not a number."
                )
    return columns
