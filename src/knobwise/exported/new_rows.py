"""A table of rows to predict. Answers go by position, so none is left out in silence."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from knobwise.data.labelled import records
from knobwise.data.labelled.cells import STRING, Name
from knobwise.data.labelled.decoding import split_lines
from knobwise.data.labelled.delimited import read_delimited
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.forms import read_content
from knobwise.data.labelled.frames import read_frame
from knobwise.data.labelled.json_rows import is_json, read_json
from knobwise.errors import InputError


def frame_of(given: Any, names: Sequence[Name]) -> pd.DataFrame:
    """From a frame, a dict of columns, one row or a list of rows.

    Rows with no names must have just the columns `names`, in that order.
    """
    if isinstance(given, pd.Series):
        given = given.to_frame() if len(names) == 1 else given.to_frame().T.infer_objects()
    if isinstance(given, Mapping) and not any(np.ndim(cells) for cells in given.values()):
        given = [{name: np.asarray(cell).item() for name, cell in given.items()}]
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(
            f"The model takes a table, not {type(given).__name__}. Give a frame, a list of rows, "
            "or a file as a pathlib.Path."
        )
    try:
        frame = pd.DataFrame(given)
    except (ValueError, TypeError) as error:
        raise InputError(f"These rows make no table: {error}.") from None
    if not len(frame):
        return pd.DataFrame(columns=list(dict.fromkeys([*frame, *names])))
    is_unnamed = list(frame) == list(range(len(names)))
    return frame.set_axis(list(names), axis="columns") if is_unnamed else frame


def read_rows(file: InputFile, names: Sequence[Name]) -> pd.DataFrame:
    """The table of a file or a frame, which should have these columns, by its rows' places."""
    file.expected = names
    content = read_content(file)
    if isinstance(content, pd.DataFrame):
        table = content
    elif not content.strip():
        table = pd.DataFrame()
    elif is_json(content, file.suffix):
        table = _of_json(content, file)
    elif len(names) == 1 and split_lines(content, 1)[0].strip().strip('"') == names[0]:
        table = _single_column(split_lines(content), names[0], file)
    else:
        table = read_delimited(content, file)
    for reason, places in file.skipped.items():
        if reason != "of totals":
            raise file.refusal(
                f"a row {reason} ({file.places(places)}) can get no answer. Mend or remove it."
            )
    file.warnings += file.skip_warnings()
    if not len(table):
        return pd.DataFrame(columns=list(names), dtype=STRING)
    if blank := [place for place in file.empty if place not in table.index]:
        table = table.reindex(sorted([*table.index, *blank]), fill_value="")
    return table


def _of_json(content: str, file: InputFile) -> pd.DataFrame:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return read_json(content, file)
    if isinstance(document, dict) and not any(
        isinstance(one, list | dict) for one in document.values()
    ):
        return read_frame(pd.DataFrame([document]), file)
    return read_json(content, file) if document else pd.DataFrame()


def _single_column(lines: list[str], name: Name, file: InputFile) -> pd.DataFrame:
    file.separator = ";"  # no comma parts cells here
    parsed = records.parse(lines, records.Dialect("\t"))
    cells = dict.fromkeys(parsed.blank, "") | {
        at: "\t".join(row) for at, row in parsed.rows.items()
    }
    return pd.DataFrame({name: pd.Series(cells, dtype=STRING).sort_index()[1:]})
