"""Classes: the distinct labels of a column, however each is spelled."""

import re
import unicodedata
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd

from knobwise.data.dataset import LabelType
from knobwise.data.labelled.cells import MISSING
from knobwise.data.labelled.file import InputFile, Role
from knobwise.data.labelled.limits import check_limit
from knobwise.wording import listed, printable, quoted

_WHOLE = re.compile(
    r"[+-]?(?:0|[1-9]\d{0,17})(?:\.0*|,0)?|[+-]?\d(?:\.\d{1,30})?e[+-]\d\d?", re.ASCII
)
"""What may be a whole number: not `007`, nor `1.10` beside `1.1`, which are codes."""
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?", re.ASCII)
_INVISIBLE = re.compile("[\x00\u200b\u200e\u200f\ufeff]")
_ITEM = r"""\s*(?:"[^"]*"|'[^']*'|[+-]?\d+(?:\.0)?)\s*"""
_LIST = re.compile(rf"\[(?:{_ITEM}(?:,{_ITEM})*)?\]")
_JOINER = re.compile(r"\s*[,;|]\s*")


def _shown(cell: str) -> str:
    """A label as it is shown: on one line, and out of its list if it is alone in one."""
    label = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).split())
    items = _items(label)
    return printable(label if items is None or len(items) > 1 else "".join(items))


def key(cell: str) -> str:
    """A string that is equal for all spellings of one label, and empty if there is no label."""
    if cell.isascii() and cell.isalnum():  # a short cut, for the many ids of a group column
        return cell.lower()
    label = unicodedata.normalize("NFKC", _shown(cell)).casefold()
    if _WHOLE.fullmatch(label) and (number := Decimal(label.replace(",", "."))) == int(number):
        return str(int(number))
    return label


def unlabelled(cells: pd.Series, file: InputFile) -> np.ndarray:
    """A mask of the rows with no label."""
    doubtful = cells[~cells.str.contains("[0-9A-Za-z]")].unique().tolist()
    empty = cells.isin([cell for cell in doubtful if not key(cell)]).to_numpy(bool)
    if empty.all():
        raise file.refusal(
            f"the label column {quoted(file.columns[Role.LABEL])} is empty. Fill it, or name "
            "another with --label."
        )
    return empty


def check_classes(cells: pd.Series, file: InputFile) -> None:
    """Refuse what cannot be a column of classes."""
    name, distinct = quoted(file.columns[Role.LABEL]), cells.unique().tolist()
    where = f"{file.name}: the column {name}" if file.has_columns else file.name
    check_limit("classes", len(distinct) // 10, where)  # spellings merge, but not ten to one
    keys = {cell: key(cell) for cell in distinct}
    if (several := _with_several(keys)) is not None:
        place = cells.index[cells == several].tolist()[0]
        raise file.refusal(
            f"{file.places([place])} has several labels, {quoted(several)}, but each row must "
            "have exactly one. Keep one label a row, or make a yes-or-no column for each label "
            "and study each on its own."
        )
    classes = set(keys.values()) - {""}
    check_limit("classes", len(classes), where)
    if len(classes) == len(cells) > 20:
        raise file.refusal(
            f"every row has another value of {name}, so these are not classes. Name the label "
            "column with --label, or if they are amounts to predict, add --task regression."
        )


def _with_several(keys: dict[str, str]) -> str | None:
    """The first cell that holds several labels, as a list or joined by marks."""
    parts = {cell: _JOINER.split(label) for cell, label in keys.items()}
    alone = set(keys.values())
    leading = {pieces[0] for pieces in parts.values() if len(pieces) > 1}
    for cell, pieces in parts.items():
        if len(_items(keys[cell]) or ()) > 1:
            return cell
        # `Food, drink` is one label, unless its pieces are also met alone or in another order.
        others = set(pieces[1:]) - {pieces[0], ""}
        if others and (len(alone.intersection(pieces)) > 1 or others & leading):
            return None if _are_decimals(alone) else cell
    return None


def classify(
    cells: pd.Series, notes: list[str], warnings: list[str]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class, and the classes in sorted order, each named by its commonest spelling."""
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    codes, distinct = pd.factorize(cells)
    for cell in distinct[np.argsort(-np.bincount(codes), kind="stable")]:
        spellings[key(cell)].append(cell)
    keys = sorted(spellings, key=lambda label: (0, int(label)) if _is_whole(label) else (1, label))
    names = tuple(label if _is_whole(label) else _shown(spellings[label][0]) for label in keys)
    numbers = {cell: number for number, label in enumerate(keys) for cell in spellings[label]}

    merged = [
        f"{listed([quoted(cell) for cell in spellings[label]])} as {quoted(name)}"
        for label, name in zip(keys, names, strict=True)
        if len(spellings[label]) > 1
    ]
    if merged:
        notes.append(f"Counted as one class: {'; '.join(merged[:10])}.")
    if len(merged) > 10:
        notes.append(f"Spellings were merged in {len(merged) - 10:,} more classes.")
    named = dict(zip(keys, names, strict=True))
    warnings += [
        f"{quoted(name)} and {quoted(named[label[:-1]])} are two classes. If they are one, spell "
        "them alike."
        for label, name in named.items()
        if label.endswith(".") and label[:-1] in named
    ]
    warnings += [
        f"{quoted(name)} is a class like any other. If it means no label, empty those cells."
        for label, name in named.items()
        if label in MISSING or re.fullmatch(r"#[a-z/0]+[!?]", label)
    ]
    return np.array([numbers[cell] for cell in distinct], np.int64)[codes], names


def label_type(classes: tuple[str, ...]) -> LabelType:
    """What pandas would read a column of these as."""
    if {name.lower() for name in classes} == {"true", "false"}:
        return "boolean"
    if not all(_NUMBER.fullmatch(name) for name in classes):
        return "text"
    if all(map(_is_whole, classes)):
        return "integer"
    return "float" if len(set(map(float, classes))) == len(classes) else "text"


def _items(label: str) -> list[str] | None:
    """The items of a list as JSON or Python writes it."""
    if not _LIST.fullmatch(label):
        return None
    return list(dict.fromkeys(item.strip().strip("\"'") for item in re.findall(_ITEM, label)))


def _is_whole(label: str) -> bool:
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,99}", label))


def _are_decimals(labels: set[str]) -> bool:
    """Whether these are half stars, written with a decimal comma."""
    return all(re.fullmatch(r"\d+(,5)?", label) for label in labels)
