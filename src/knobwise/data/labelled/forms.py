"""Telling a labelled file's form from its content, and handing it to that form's reader."""

import re
import sys
from pathlib import Path

import pandas as pd

from knobwise.data.labelled.decoding import decode
from knobwise.data.labelled.delimited import read_delimited
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.folders import read_folder
from knobwise.data.labelled.frames import PARQUET, read_frame, read_parquet
from knobwise.data.labelled.json_rows import is_json, read_json
from knobwise.data.labelled.limits import check_size
from knobwise.data.labelled.lines import is_fasttext, read_fasttext
from knobwise.data.labelled.once import once
from knobwise.data.labelled.spaced import is_spaced, read_spaced
from knobwise.data.labelled.unpacking import ZIP, unpacked
from knobwise.data.labelled.workbook import read_workbook

_OTHER_FORMS = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save the data as CSV or Parquet",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain xlsx or CSV",
    rb"(?s).{257}ustar[ \x00]": "a tar archive. Unpack it, and give the file or the folder",
    rb"\x93NUMPY": "a NumPy array. Save the data as CSV or Parquet",
    rb"ARROW1\x00|FEA1": "a Feather or Arrow file. Save the data as Parquet or CSV",
    rb"SQLite format 3\x00": "an SQLite database. Save the table as CSV",
    rb"\x89HDF|MATLAB \d\.\d MAT": "an HDF5 or MATLAB file. Save the data as CSV or Parquet",
    rb"\$FL[23]@|<stata_dta>|RD[AX][23]\n": "an SPSS, Stata or R file. Save the data as CSV",
    rb"version https://git-lfs": "a Git LFS pointer and not the data. Run `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html|\?xml)[^\n]*\n\s*<": "a web page or XML. Save the data as CSV",
}
_OTHER_TEXT_FORMS = {
    r"(?i)(?:\s*+%[^\r\n]*+)*+\s*@relation\s[^\r\n]*+(?:\s*+%[^\r\n]*+)*+\s*@attribute\s": (
        "an ARFF file. Save the data as CSV, as Weka and OpenML can"
    ),
    r"(?:#[^\n]*\n)*(?:[+-]?[\d.]+(?: +(?:\d+|qid):[\d.eE+-]+)++ *\r?\n){2}": (
        "a LIBSVM file. Save the data as CSV or Parquet"
    ),
}


def read_table(file: InputFile) -> pd.DataFrame:
    """The table of a labelled file, a folder or a frame. It has at least one row."""
    return once("parse", [file], lambda: _parse(file)).copy(deep=False)


def _parse(file: InputFile) -> pd.DataFrame:
    if isinstance(file.origin, Path) and file.origin.is_dir():
        try:
            table = read_folder(file.origin, file)
        except OSError as error:
            raise file.refusal(f"cannot be read ({error.strerror}).") from error
    elif isinstance(content := read_content(file), pd.DataFrame):
        table = content
    elif not content or content.isspace():
        raise file.refusal("the file is empty. Save or copy it again.")
    elif form := next(
        (f for start, f in _OTHER_TEXT_FORMS.items() if re.match(start, content)), ""
    ):
        raise file.refusal(f"this is {form}.")
    elif is_json(content, file.suffix):
        table = read_json(content, file)
    elif is_fasttext(content):
        table = read_fasttext(content, file)
    elif is_spaced(content):
        table = read_spaced(content, file)
    else:
        table = read_delimited(content, file)
    check_size(len(table), len(table.columns), file.name)
    if table.empty:
        raise file.refusal(" ".join(["it has no rows of data.", *file.skip_warnings()]))
    return table


def read_content(file: InputFile) -> pd.DataFrame | str:
    """The table of a frame, a workbook or a Parquet file, or the text of any other file."""
    if isinstance(file.origin, pd.DataFrame):
        return read_frame(file.origin, file)
    data = unpacked(file.origin, file) if file.origin else sys.stdin.buffer.read()
    if data.startswith(ZIP):
        file.suffix = ".xlsx"
        return read_workbook(data, file)
    if data.startswith(PARQUET) and (data.endswith(PARQUET) or file.suffix == ".parquet"):
        return read_parquet(data, file)
    for start, form in _OTHER_FORMS.items():
        if re.match(start, data[:1000]) and not file.options.lines:
            raise file.refusal(f"this is {form}.")
    return decode(data, file)
