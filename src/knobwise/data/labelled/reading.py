"""From a labelled file, or the files of a fixed split, to a data set."""

from dataclasses import replace

import numpy as np
import pandas as pd

from knobwise.data.dataset import Dataset, LabelType
from knobwise.data.groups import grouped, hashed, joined, repeats
from knobwise.data.labelled import amounts, labels
from knobwise.data.labelled.columns import with_roles
from knobwise.data.labelled.file import InputFile, Role
from knobwise.data.labelled.forms import read_table
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.marks import DecimalMarks
from knobwise.data.labelled.others import other_columns, other_names
from knobwise.data.suspects import column_warnings
from knobwise.wording import listed, quoted


def read_labelled(
    files: dict[int, InputFile], *, needs_text: bool
) -> tuple[Dataset, np.ndarray | None]:
    """The data set, and the `repeats` of its texts, which are a large part of the work.

    The keys of `files` are values of `Dataset.parts`. The first decides which columns are used.
    """
    first, *later = inputs = list(files.values())
    table = read_table(first)
    columns = list(table)
    tables = [with_roles(table, first)]
    for file in later:
        file.expected = columns
        tables.append(_read_like(first, file))
    written = [table[Role.LABEL] for table in tables]
    tables = [
        _usable_rows(*each, needs_text=needs_text) for each in zip(tables, inputs, strict=True)
    ]
    if first.has_columns:
        first.notes.append(_roles_note(tables[0], first))
    table = pd.concat(table[list(first.columns)] for table in tables)
    groups, same = _groups(table)

    marks = DecimalMarks(tables, first)
    numbers = amounts.for_regression(table[Role.LABEL], written, groups, inputs)
    if numbers is None:
        for cells, file in zip(written, inputs, strict=True):
            labels.check_classes(cells, file)
    else:
        values, tables = amounts.read(numbers, marks, tables, inputs)
        if len(values) < len(table):
            table = pd.concat(table[list(first.columns)] for table in tables)
            groups, same = _groups(table)
    others = other_columns(tables, inputs, marks)
    uses_columns = Role.TEXT not in table or (not needs_text and others.rows.shape[1] > 2)
    (first.warnings if uses_columns else first.notes).extend(first.doubts)

    notes, warnings = [], []
    for file in inputs:
        prefix = f"{file.name}: " if later else ""
        notes += [prefix + note for note in file.notes]
        warnings += [prefix + warning for warning in (*file.warnings, *file.skip_warnings())]
    names: tuple[str, ...] = ()
    label_type: LabelType = "float"
    if numbers is None:
        values, names = labels.classify(table[Role.LABEL], notes, warnings)
        if len(names) < 2:
            raise first.refusal(
                f"every row has the label {quoted(names[0])}, and a classifier needs two classes. "
                "Add rows of another class, or name the right column with --label."
            )
        is_declared_text = first.columns[Role.LABEL] in first.text_columns
        label_type = "text" if is_declared_text else labels.label_type(names)
    dataset = Dataset(
        first.name,
        table[Role.TEXT].tolist() if Role.TEXT in table else [""] * len(table),
        values,
        names,
        others.rows,
        groups=groups,
        parts=np.repeat(list(files), list(map(len, tables))) if later else None,
        has_text=Role.TEXT in table,
        label_type=label_type,
        notes=tuple(notes),
        warnings=tuple(warnings),
        parsed=others.parsed,
        plain=others.plain,
        text_column=first.columns.get(Role.TEXT, "text"),
    )
    if uses_columns:
        warnings += column_warnings(dataset, first.columns.get(Role.GROUP))
        dataset = replace(dataset, warnings=tuple(warnings))
    return dataset, same


def _groups(table: pd.DataFrame) -> tuple[np.ndarray | None, np.ndarray | None]:
    """`Dataset.groups`, and the `repeats` of the texts."""
    same = repeats(table[Role.TEXT].tolist()) if Role.TEXT in table else None
    if Role.GROUP not in table:
        return same, same
    codes, distinct = pd.factorize(table[Role.GROUP])
    named = grouped(hashed(map(labels.key, distinct.tolist()))[codes])
    return named if same is None else joined(named, same), same


def _read_like(first: InputFile, file: InputFile) -> pd.DataFrame:
    """A later file's table, with the first file's text and label as far as it has those columns."""
    table = read_table(file)
    headings = [name for name in table if isinstance(name, str)]
    text = first.columns.get(Role.TEXT, False)
    label = first.columns[Role.LABEL]
    file.options = replace(
        file.options,
        text=text if text is False or text in headings else file.options.text,
        label=label if label in headings else file.options.label,
    )
    table = with_roles(table, file)
    if text is not False and Role.TEXT not in table:
        raise file.refusal(f"it has no text column like that of {first.name}.")
    return table


def _usable_rows(table: pd.DataFrame, file: InputFile, *, needs_text: bool) -> pd.DataFrame:
    """The rows with a label and, where one is needed, a text. The others are counted."""
    unlabelled = labels.unlabelled(table[Role.LABEL], file)
    skipped = {"with no label": unlabelled}
    if Role.TEXT in table:
        table[Role.TEXT] = table[Role.TEXT].str.strip()
        lengths = table[Role.TEXT].str.len().to_numpy(np.int64)
        if not lengths.any():
            name = quoted(file.columns[Role.TEXT])
            raise file.refusal(f"the text column {name} is empty. Name another with --text.")
        longest = file.places(table.index[[lengths.argmax()]].tolist())
        check_limit("characters", lengths.max(), f"{file.name}, {longest},")
        if needs_text or not other_names(table):
            skipped["with no text"] = (lengths == 0) & ~unlabelled
    for reason in sorted(skipped, key=lambda reason: skipped[reason].argmax()):  # as in the file
        file.skip(reason, table.index[skipped[reason]].tolist())
    kept = ~np.any(list(skipped.values()), axis=0)
    if not kept.any():
        raise file.refusal(" ".join(["no row has both a text and a label.", *file.skip_warnings()]))
    return table[kept]


def _roles_note(table: pd.DataFrame, file: InputFile) -> str:
    names = {role: quoted(name) for role, name in file.columns.items()}
    text = f"The text is column {names[Role.TEXT]}" if Role.TEXT in names else "There is no text"
    note = f"{text}, and the label is column {names[Role.LABEL]}"
    if Role.GROUP in names:
        note += f"; rows with the same {names[Role.GROUP]} stay together"
    if others := other_names(table):
        note += f". The other columns are {listed([quoted(name) for name in others])}"
    return note + "."
