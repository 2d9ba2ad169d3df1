"""Tables of numbers with spaces between their cells, as NumPy, R and old archives write them."""

import re
from collections import Counter

import pandas as pd

from knobwise.data.labelled.cells import is_number
from knobwise.data.labelled.decoding import split_lines
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.header import as_grid, to_table
from knobwise.data.labelled.lines import starts_with_labels

_CELL = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_SAMPLE_LINES = 500


def is_spaced(text: str) -> bool:
    """Whether nearly all lines have the same number of words, and a good part are numbers."""
    lines = [line for line in split_lines(text, _SAMPLE_LINES) if not _is_remark(line)]
    tabs = Counter(line.strip("\r\n").count("\t") for line in lines)
    is_aligned = any(re.search(r"\d  +[+-]?\d", line) for line in lines)
    if len(lines) < 2 or (tabs[0] < len(lines) / 2 and not is_aligned):
        return False
    rows = list(map(_cells, lines))
    width, count = Counter(map(len, rows)).most_common(1)[0]
    rows = [row for row in rows if len(row) == width]
    if width < 2 or count < 0.9 * len(lines) - 1:
        return False
    columns = [
        column for column in zip(*rows, strict=True) if 2 * sum(map(_is_plain, column)) > count
    ]
    if sum(bool(re.search("[,;|]", " ".join(_bare(line)))) for line in lines) > len(lines) / 2:
        # These marks part the cells, unless they are the decimal commas of several columns.
        with_commas = sum("," in "".join(column) for column in columns)
        return with_commas > 1 and not re.search("[;|]", lines[-1]) and 2 * len(columns) > width
    if not starts_with_labels(lines):
        return 3 * len(columns) >= width
    # A short text may have a number in it, but hardly several, or a measurement.
    numbers = columns[1:] if _is_plain(rows[-1][0]) else columns
    has_fractions = any("." in "".join(column) for column in numbers)
    share = len(numbers) / (width - 1)
    if len(numbers) > 2:
        return share >= 1 / 3
    return share >= 1 / 2 and (len(numbers) == 2 or has_fractions)


def read_spaced(text: str, file: InputFile) -> pd.DataFrame:
    file.separator = " "
    file.notes.append(f"Read as {file.encoding} text with spaces between the cells.")
    lines = dict(enumerate(split_lines(text), 1))
    rows = {place: _cells(line) for place, line in lines.items() if not _is_remark(line)}
    width, first = Counter(map(len, rows.values())).most_common(1)[0][0], min(rows)
    above = _cells(lines.get(first - 1, "").lstrip("#% "))  # where NumPy writes a header
    if len(above) == width and any(map(is_number, rows[first])):
        rows[first - 1] = above
    elif len(rows[first]) == width - 1 and not any(map(is_number, rows[first])):
        rows[first] = ["", *rows[first]]  # R writes no heading over its row names
    # With no separator to mark an empty cell, a short row's cells cannot be placed.
    odd = [place for place, row in rows.items() if len(row) != width]
    file.skip(f"without the table's {width} cells", odd)
    return to_table(
        as_grid({at: row for at, row in sorted(rows.items()) if len(row) == width}, file), file
    )


def _cells(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _CELL.findall(line)]


def _bare(line: str) -> list[str]:
    return [bare for _, bare in _CELL.findall(line)]


def _is_plain(cell: str) -> bool:
    return is_number(cell) and cell[-1] not in ",."


def _is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#", "%")
