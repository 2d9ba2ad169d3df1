"""A folder for each class, with a file for each text."""

from collections import Counter
from pathlib import Path

from knobwise.data.labelled.decoding import decoded, is_binary
from knobwise.data.labelled.headings import Hints
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account, Table, as_cell
from knobwise.data.labelled.unpacking import unpacked
from knobwise.data.wording import printable


def read_folder(folder: Path, hints: Hints, account: Account) -> Table:
    """Every file below a subfolder is a text of that subfolder's class, unless it is hidden."""
    account.unit = "file"
    found = sorted(path.relative_to(folder).parts for path in _files(folder))
    visible = [parts for parts in found if not any(part.startswith(".") for part in parts)]
    check_limit("rows", len(visible), account.file)
    _check_layout(visible, account)

    labels, texts, places = [], [], []
    encodings: Counter[str | None] = Counter()
    size = 0
    for parts in visible:
        place = as_cell("/".join(parts))
        if len(parts) == 1:
            account.skipped["outside the classes' folders"].append(place)
            continue
        own = Account(printable(f"{account.file}/{place}"))
        data, _ = unpacked(folder.joinpath(*parts), own)
        size += len(data)
        check_limit("bytes", size, account.file)
        if is_binary(data):
            account.skipped["with something other than text"].append(place)
            continue
        texts.append(decoded(data, hints.encoding, own))
        labels.append(as_cell(parts[0]))
        places.append(place)
        encodings[own.encoding] += 1
    account.encoding = max(encodings, key=encodings.__getitem__, default=None)
    account.notes.append("Read each folder as a class, and each file in it as a text.")
    if len(encodings) > 1:
        shares = ", ".join(f"{count:,} as {name}" for name, count in encodings.most_common())
        account.notes.append(f"The files' encodings differ: read {shares}.")
    return Table({"label": labels, "text": texts}, places, implicit=True)


def _files(folder: Path) -> list[Path]:
    """A class's folder may be a link. Deeper links to folders are not followed."""
    below = [
        path for top in folder.iterdir() for path in (top.rglob("*") if top.is_dir() else [top])
    ]
    return [path for path in below if path.is_file()]


def _check_layout(files: list[tuple[str, ...]], account: Account) -> None:
    classes = {parts[0].lower() for parts in files if len(parts) > 1}
    if {"train", "test"} <= classes:
        raise account.refusal(
            "its folders `train` and `test` are not classes. Give them as a fixed split, in a "
            "study file: data: {train: FOLDER/train, test: FOLDER/test}."
        )
    if not classes:
        raise account.refusal(
            "this folder has no folder for each class, with a file for each text. If the data is "
            "one of its files, name that file."
        )
