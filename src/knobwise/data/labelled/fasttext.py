"""fastText's lines: a text, and a word that starts with `__label__`."""

import re

from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account, Table, as_cell

_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?!\S))?")
"""fastText's own examples put a lone comma between the label and the text."""


def is_fasttext(lines: list[str]) -> bool:
    found = [_LABEL.search(line) for line in lines[:200] if line.strip()]
    # In `__label__a,some text` the comma is a CSV file's.
    words = [label for label in found if label and not re.search(r'[,;|]["\w]', label[1])]
    return 2 * len(words) > len(found)


def read_fasttext(lines: list[str], account: Account) -> Table:
    account.notes.append(f"Read as {account.encoding} lines with fastText's labels.")
    places = [place for place, line in enumerate(lines, 1) if line.strip()]
    check_limit("rows", len(places), account.file)
    labels, texts = [], []
    for place in places:
        pieces = _LABEL.split(lines[place - 1])
        found = list(dict.fromkeys(label.rstrip(",") for label in pieces[1::2]))
        labels.append(found[0] if len(found) == 1 else as_cell(found or None))
        texts.append("".join(pieces[::2]))
    return Table({"label": labels, "text": texts}, places, implicit=True)
