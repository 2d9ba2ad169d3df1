"""Splitting delimited text into records, and finding out what separates their cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from knobwise.data.labelled.grid import TOP, Row, has_classes, is_blank
from knobwise.data.labelled.headings import Hints
from knobwise.data.labelled.limits import LIMITS, check_limit

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
"""On equal evidence the earlier wins, as it is less likely to be part of a text or a number."""
SPACE = " "
"""The separator of `label text` lines."""

_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    escape: str | None = None
    """What marks a quote inside quotes, if it is not doubled."""


@dataclass
class Records:
    """A file's records other than the blank ones. Their widths may differ."""

    rows: list[Row] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    """The line on which each starts, counted from 1."""
    ends: dict[int, int] = field(default_factory=dict)
    """The last line of those that span several, by their start."""
    misquoted: set[int] = field(default_factory=set)
    """Lines whose quotes break the rules of CSV. Each is one record."""
    blank: list[int] = field(default_factory=list)


def parse(lines: list[str], dialect: Dialect, where: str) -> Records:
    """Read by the rules of CSV, and take up again on the next line wherever they are broken."""
    records = Records()
    most = LIMITS["rows"] + TOP
    with _cells_of_any_length():
        for start, end, row in _spans(lines, dialect):
            if row is None:
                records.misquoted.add(start)
                row = split_loosely(lines[start - 1], dialect.separator)
            if is_blank(row):
                records.blank.append(start)
                continue
            if end > start:
                records.ends[start] = end
            records.rows.append(tuple(row))
            records.starts.append(start)
            if len(records.rows) > most:
                check_limit("rows", len(records.rows), where)
    return records


def _spans(lines: list[str], dialect: Dialect) -> Iterator[tuple[int, int, Row | None]]:
    """The first line, last line and cells of each record. A misquoted line has no cells."""
    if dialect.separator == SPACE:
        yield from ((at, at, line.strip().split(None, 1)) for at, line in enumerate(lines, 1))
        return
    done = 0
    while done < len(lines):
        passed = done
        reader = csv.reader(
            map(lines.__getitem__, range(passed, len(lines))),
            delimiter=dialect.separator,
            escapechar=dialect.escape,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for row in reader:
                start, done = done + 1, passed + reader.line_num
                yield start, done, row
        except csv.Error:
            done += 1
            yield done, done, None


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def split_loosely(line: str, separator: str) -> list[str]:
    """Cells of one line, where quotes count only if they enclose a whole cell."""
    line = line.rstrip("\r\n")
    if line.count(separator) > 1000:  # the pattern takes quadratic time
        return split_plainly(line, separator)
    mark = re.escape(separator)
    cells = re.findall(rf' *"(.*?)" *{mark}|([^{mark}]*){mark}', line + separator)
    return [inner.replace('""', '"') or bare for inner, bare in cells]


def split_plainly(line: str, separator: str) -> list[str]:
    """Cells of one line, where every separator counts."""
    cells = line.rstrip("\r\n").split(separator)
    return [cell[1:-1] if re.fullmatch(r'"[^"]*"', cell) else cell for cell in cells]


def sniff(lines: list[str], suffix: str, hints: Hints) -> Dialect | None:
    """How the cells are separated, or None if the lines seem to have only one."""
    sample = _head(lines)
    ranks = {
        Dialect(separator): _rank(sample, Dialect(separator), hints) for separator in SEPARATORS
    }
    best = max(ranks, key=ranks.__getitem__)
    splits, named, classes, regular = ranks[best]
    if not named and _starts_with_labels(lines):
        text = "".join(sample)
        prose = text.count(best.separator + " ") >= 0.9 * text.count(best.separator)
        if not (splits and classes) or (prose and best.separator in ",;" and suffix != ".csv"):
            return Dialect(SPACE)
    if not splits:
        return None
    escaped = Dialect(best.separator, "\\")
    if any('\\"' in line for line in sample) and _rank(sample, escaped, hints)[3] > regular:
        return escaped
    return best


def _head(lines: list[str]) -> list[str]:
    size = 0
    for count, line in enumerate(lines[:_SAMPLE_LINES]):
        size += min(len(line), _SAMPLE_CHARACTERS // 100)
        if size > _SAMPLE_CHARACTERS:
            return lines[:count]
    return lines[:_SAMPLE_LINES]


def _rank(lines: list[str], dialect: Dialect, hints: Hints) -> tuple[bool, bool, bool, float]:
    """Does it split the lines, give known headings, give classes; what share has one width?"""
    records = parse(lines, dialect, "")
    widths = Counter(
        len(row)
        for row, start in zip(records.rows, records.starts, strict=True)
        if len(row) > 1 and start not in records.misquoted
    )
    first = [row for row in records.rows[:TOP] if len(row) > 1][:3]
    if not first and not widths:
        return False, False, False, 0.0
    most = 2 * sum(len(row) > 1 for row in records.rows) >= len(records.rows)
    regular = max(widths.values(), default=0) / len(records.rows)
    # One known word may be part of a sentence, unless its row is as wide as most others.
    named = any(
        hints.known(row) + (4 * widths[len(row)] > 3 * len(records.rows)) > 1 for row in first
    )
    return most or named, named, has_classes(records.rows), regular


def _starts_with_labels(lines: list[str]) -> bool:
    """Whether first words recur as labels do. Those of plain sentences have a long tail."""
    spread = [*lines[:1000], *lines[1000 :: 1 + len(lines) // 20_000]]
    sample = [line[:200].split(None, 1) for line in spread if line.strip()]
    counts = Counter(words[0] for words in sample if len(words) > 1)
    if 2 * sum(n for word, n in counts.items() if set(word) & set(SEPARATORS)) > len(sample):
        return False
    labelled = sum(n for word, n in counts.items() if n > 1 or word.lstrip("+-").isdigit())
    return len(counts) > 1 and labelled >= min(0.97 * len(sample), max(len(sample) - 1, 2))
