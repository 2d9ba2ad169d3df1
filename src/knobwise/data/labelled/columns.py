"""The roles of a table's columns: which are the text, the label and the group."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from knobwise.data.labelled import headings
from knobwise.data.labelled.cells import STRING, Name, as_cells
from knobwise.data.labelled.file import InputFile, Role
from knobwise.data.labelled.numerals import is_amount
from knobwise.errors import suggest
from knobwise.wording import listed, printable, quoted

_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{1,2}|(?<!\S)[^\s\w]*[^\W\d_]\S*")
"""Roughly a word, in scripts with spaces and in those without."""
_FEW_VALUES = 50
_MOST_OFFERED = 12


def with_roles(table: pd.DataFrame, file: InputFile) -> pd.DataFrame:
    """The table with a column of cells for each `Role` that it has, and then its other data.

    Columns that the user did not name are found, or else the file is refused with the candidates.
    """
    options = file.options
    text = None if options.text is False else _named(table, options.text, file)
    label, group = _named(table, options.label, file), _named(table, options.group, file)
    if label is not None and label in (text, group):
        raise file.refusal(f"the label column {quoted(label)} cannot be the text or group too.")
    if not file.has_columns:
        text, label = None if options.text is False else "text", "label"
    dropped = _dropped(table, file)
    for role, name in (("label", label), ("text", text)):
        if name in dropped:
            raise file.refusal(f"the column {quoted(name)} is the {role}, so it cannot be dropped.")
    usable = [name for name in table if name in (text, label, group) or _is_data(table, name)]
    if table.columns[0] not in usable and any(as_cells(table.iloc[:, 0])):
        file.notes.append("Left out the first column, which only numbers the rows.")
    if dropped:
        file.notes.append(f"Left out {listed([quoted(name) for name in dropped])} (`drop`).")
    usable = [name for name in usable if name not in dropped]
    columns = [_Column(name, table[name]) for name in usable]

    def free() -> list[_Column]:
        return [column for column in columns if column.name not in (text, label, group)]

    if label is None:
        label = _only(_called(free(), headings.CERTAIN_LABEL), "label", file)
    if options.text is None and text is None:
        candidates = _called(free(), headings.CERTAIN_TEXT) or _texts(free())
        if len(_varied(candidates)) < 2 or not _are_features(free()):
            text = _text(candidates, file)
    if label is None:
        label = _only(_labels(free(), has_text=text is not None), "label", file)
    if label is None:
        raise file.refusal(
            "no column looks like a label, which has a few values that recur. Name it with "
            "--label, also if it holds amounts to predict. The columns are "
            f"{listed([quoted(name) for name in table], 30)}."
        )
    if options.text is None and text is None:
        text = _text(_short_texts(free()), file)
    if options.text is None and text is not None and not _is_called_text(text):
        file.warnings += [
            f"The column {quoted(column.name)} is empty, so {quoted(text)} was taken for the text. "
            "If that is wrong, save the file again with its texts."
            for column in free()
            if _is_called_text(column.name) and not column.sample
        ]

    roles = {Role.TEXT: text, Role.LABEL: label, Role.GROUP: group}
    file.columns = {role: name for role, name in roles.items() if name is not None}
    cells = {role: as_cells(table[name]) for role, name in file.columns.items()}
    others = [name for name in usable if file.has_columns and name not in (text, label)]
    return pd.DataFrame({**cells, **{name: table[name] for name in others}})


def holds_features(table: pd.DataFrame, file: InputFile) -> bool:
    """Whether a study should learn from the table's columns, and not from a text among them."""
    options = file.options
    if options.text is not None or not file.has_columns:
        return options.text is False
    given = (_named(table, options.label, file), _named(table, options.group, file))
    taken = {*given, *_dropped(table, file)}
    columns = [_Column(n, table[n]) for n in table if n not in taken and _is_data(table, n)]
    if options.label is None:
        has_text = bool(_called(columns, headings.CERTAIN_TEXT) or _varied(_texts(columns)))
        labels = _called(columns, headings.CERTAIN_LABEL) or _labels(columns, has_text=has_text)
        columns = [column for column in columns if not labels or column is not labels[-1]]
    return _are_features(columns)


def choose_text(table: pd.DataFrame, file: InputFile) -> Name:
    """The text column of a table that needs no label."""
    if (named := _named(table, file.options.text, file)) is not None:
        return named
    columns = [_Column(name, table[name]) for name in table]
    if len(columns) == 1:
        return columns[0].name
    candidates = (
        _called(columns, headings.CERTAIN_TEXT)
        or _texts(columns)
        or _called(columns, headings.LIKELY_TEXT)
        or _short_texts(columns)
    )
    if (text := _text(candidates, file)) is None:
        raise file.refusal(
            "no column looks like text. Name it with --text. "
            f"The columns are {listed([quoted(name) for name in table], 30)}."
        )
    return text


def _named(table: pd.DataFrame, wanted: Name | None, file: InputFile) -> Name | None:
    """The column with this name, whatever its case, or else at this position."""
    if wanted is None:
        return None
    names = list(table)
    if isinstance(wanted, str):
        alike = [name for name in names if str(name).casefold() == wanted.strip().casefold()]
        if wanted in names or alike:
            return wanted if wanted in names else alike[0]
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return names[int(wanted)]
    if str(wanted) in names:
        return str(wanted)
    advice = suggest(str(wanted), [printable(str(name))[:60] for name in names[:100]])
    if isinstance(names[0], int) or isinstance(wanted, int):
        advice = f"Give a position from 0 to {len(names) - 1}."
    raise file.refusal(f"it has no column {quoted(wanted)}. {advice}")


def _dropped(table: pd.DataFrame, file: InputFile) -> list[Name]:
    """The columns that `drop` names. `a,b` is two, unless a column is called so."""
    known = {str(name).casefold() for name in table}
    wanted: list[Name] = []
    for entry in file.options.dropped:
        is_list = isinstance(entry, str) and entry.strip().casefold() not in known
        wanted += filter(None, map(str.strip, str(entry).split(","))) if is_list else [entry]
    if file.expected:  # a later file of a fixed split need not have them
        wanted = [name for name in wanted if str(name).casefold() in known or str(name).isdecimal()]
    found = dict.fromkeys(_named(table, name, file) for name in wanted)
    return [name for name in found if name is not None]


def _is_data(table: pd.DataFrame, name: Name) -> bool:
    """False for a column with no name that is empty, or is the first and numbers the rows."""
    if isinstance(name, str) and not name.startswith("Unnamed: "):
        return True
    cells = as_cells(table[name]).tolist()
    if name == "Unnamed: 0" and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells):
        return False
    if name == 0 and len(table.columns) > 2 and cells[0] in ("0", "1"):
        return any(cell != str(row) for row, cell in enumerate(cells, int(cells[0])))
    return any(map(str.strip, cells))


@dataclass(eq=False)
class _Column:
    """A column, with statistics of its cells that are computed when first needed."""

    name: Name
    values: pd.Series

    @cached_property
    def filled(self) -> pd.Series:
        if self.values.dtype == STRING:
            return self.values[self.values.str.strip() != ""]
        return self.values.dropna()

    @cached_property
    def sample(self) -> list[str]:
        # Drawn at random: every nth row could meet only one of the classes that take turns.
        chosen = np.random.RandomState(0).permutation(len(self.filled))[:3000]
        return [cell.strip().casefold() for cell in as_cells(self.filled.iloc[chosen]).tolist()]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.sample))

    @cached_property
    def mean_words(self) -> float:
        few = self.sample[:200]
        return sum(len(_WORD.findall(cell[:2000])) for cell in few) / max(1, len(few))

    @property
    def is_numeric(self) -> bool:
        few = self.sample[:200]
        return 2 * sum(map(is_amount, few)) > len(few)

    @property
    def is_measurement(self) -> bool:
        return self.is_numeric and any(re.search(r"[.,]\d*[1-9]", cell) for cell in self.sample)

    @property
    def is_categorical(self) -> bool:
        return 1 < self.distinct <= max(len(self.sample) / 2, min(len(self.sample) - 1, 5))

    @property
    def has_few_values(self) -> bool:
        """Stricter than `is_categorical`, which also holds of texts that each come twice."""
        return 0 < self.distinct <= min(_FEW_VALUES, len(self.sample) / 3)


def _called(columns: list[_Column], names: frozenset[str]) -> list[_Column]:
    return [column for column in columns if headings.plain(column.name) in names]


def _is_called_text(name: Name) -> bool:
    return bool(headings.words(name) & headings.LIKELY_TEXT)


def _varied(columns: list[_Column]) -> list[_Column]:
    return [column for column in columns if not column.has_few_values]


def _are_features(columns: list[_Column]) -> bool:
    """Whether these have no text, or only a short one, such as an address, among several others."""
    if _called(columns, headings.CERTAIN_TEXT):
        return False
    texts = _varied(_texts(columns) or _short_texts(columns))
    names = {text.name for text in texts}
    rest = [
        column
        for column in columns
        if column.name not in names
        and (column.is_numeric or column.is_categorical)
        and column.distinct > 1
        and not headings.words(column.name) & {"id", "index"}
    ]
    for text in texts:
        words, others = (4, 4) if _is_called_text(text.name) else (8, 2)
        is_outnumbered = len(rest) >= max(8, text.mean_words)  # a remark beside the measurements
        if (text.mean_words >= words or len(rest) < others) and not is_outnumbered:
            return False
    return True


def _texts(columns: list[_Column]) -> list[_Column]:
    """The columns of sentences. Those named like a text are preferred."""
    wordy = [column for column in columns if column.mean_words >= 1 and not column.is_numeric]
    most = max((column.distinct for column in wordy), default=0)

    def is_prose(column: _Column) -> bool:
        named = headings.plain(column.name) in headings.LIKELY_TEXT
        long_enough = column.mean_words >= (4 if column.is_categorical else 2)
        return 3 * column.distinct >= most and (named or long_enough)

    prose = _well_filled(list(filter(is_prose, wordy)))
    longest = max((column.mean_words for column in prose), default=0)
    prose = [column for column in prose if column.mean_words >= min(4, longest / 2)]
    return [each for each in prose if headings.words(each.name) & headings.LIKELY_TEXT] or prose


def _labels(columns: list[_Column], *, has_text: bool) -> list[_Column]:
    """The columns of a few recurring values. Those named like a label are preferred."""
    filled = [column for column in columns if column.sample]
    if has_text and len(filled) == 1:
        return filled
    recurring = [column for column in columns if column.is_categorical]
    if not has_text and len(filled) == len(recurring) == 2:  # short texts that recur too
        least = min((column.distinct, column.mean_words) for column in filled)
        recurring = [column for column in filled if (column.distinct, column.mean_words) == least]
    named = [column for column in recurring if headings.words(column.name) & headings.LIKELY_LABEL]
    words = [column for column in recurring if not column.is_numeric]
    if not has_text and words == [one for one in recurring if not one.is_measurement]:
        recurring = words or recurring
    return named or _well_filled(recurring) or _called(columns, headings.LIKELY_LABEL)


def _short_texts(columns: list[_Column]) -> list[_Column]:
    """A column of a word or two, if the table has nothing else to learn from."""
    filled = [column for column in columns if column.sample]
    rest = [column for column in filled if not headings.words(column.name) & {"id", "index"}]
    return rest if len(rest) == 1 and not rest[0].is_numeric else []


def _well_filled(columns: list[_Column]) -> list[_Column]:
    """The columns other than those where someone made a remark on a few rows."""
    fullest = max((len(column.filled) for column in columns), default=0)
    return [column for column in columns if 10 * len(column.filled) >= fullest]


def _text(candidates: list[_Column], file: InputFile) -> Name | None:
    """The one candidate for the text. A few recurring values are none, unless called `text`."""
    return _only(_called(candidates, headings.CERTAIN_TEXT) or _varied(candidates), "text", file)


def _only(candidates: list[_Column], role: str, file: InputFile) -> Name | None:
    """The name of the one candidate for a role, if there is any. Several are refused."""
    if len(candidates) < 2:
        return candidates[0].name if candidates else None
    if len(candidates) > _MOST_OFFERED:  # words and the last column are the likeliest
        last = candidates[-1]
        candidates = sorted(candidates, key=lambda one: (one.is_numeric, one is not last))
    shown = [
        f"{quoted(column.name)} (such as {quoted(''.join(as_cells(column.filled.head(1))))})"
        for column in candidates
    ]
    message = (
        f"the {role} could be in any of the columns {listed(shown, _MOST_OFFERED)}. Name it with "
        f"--{role} (`{role}:` in a study file)."
    )
    if role == "text":
        message += " For a model of your own that needs no text, say `text: false`."
    elif all(column.distinct == 2 for column in candidates):
        message += " Several labels on one row are not supported: study each on its own."
    raise file.refusal(message)
