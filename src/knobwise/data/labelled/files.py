"""Telling a labelled file's form from its content, and handing it to that form's reader."""

import re
from pathlib import Path

import pandas as pd

from knobwise.data.labelled.decoding import decoded, is_binary, split_lines
from knobwise.data.labelled.delimited import read_delimited
from knobwise.data.labelled.fasttext import is_fasttext, read_fasttext
from knobwise.data.labelled.folders import read_folder
from knobwise.data.labelled.frames import read_frame, read_parquet
from knobwise.data.labelled.headings import Hints
from knobwise.data.labelled.json_rows import is_json, read_json
from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account, Table
from knobwise.data.labelled.unpacking import ZIP, unpacked
from knobwise.data.labelled.workbook import read_workbook

_OTHER_FORMS = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save the data as CSV or Parquet",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain xlsx or CSV",
    rb"(?s).{257}ustar[ \x00]": "a tar archive. Unpack it, and give the file or the folder",
    rb"version https://git-lfs": "a Git LFS pointer and not the data. Run `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html|\?xml)[^\n]*\n\s*<": "a web page or XML. Save the data as CSV",
}


def read_table(origin: Path | pd.DataFrame, hints: Hints, account: Account) -> Table:
    """The cells of a file, a folder or a frame. It has at least one row."""
    if isinstance(origin, pd.DataFrame):
        table = read_frame(origin, account)
    elif origin.is_dir():
        try:
            table = read_folder(origin, hints, account)
        except OSError as error:
            raise account.refusal(f"cannot be read ({error.strerror}).") from error
    else:
        table = _read_file(origin, hints, account)
    check_limit("rows", len(table.places), account.file)
    if not table.places or not table.columns:
        raise account.refusal(" ".join(["it has no rows of data.", *account.skips()]))
    return table


def _read_file(path: Path, hints: Hints, account: Account) -> Table:
    data, suffix = unpacked(path, account)
    if data.startswith(ZIP):
        return read_workbook(data, hints, account)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or suffix == ".parquet"):
        return read_parquet(data, account)
    for start, form in _OTHER_FORMS.items():
        if re.match(start, data[:1000]):
            raise account.refusal(f"this is {form}.")
    if is_binary(data) and not hints.encoding:
        raise account.refusal("this is not text, xlsx or Parquet. Save the data as one of those.")
    text = decoded(data, hints.encoding, account)
    del data
    if not text or text.isspace():
        raise account.refusal("the file is empty. Save or copy it again.")
    if is_json(text, suffix):
        return read_json(text, hints, account)
    lines = split_lines(text)
    del text
    if is_fasttext(lines):
        return read_fasttext(lines, account)
    return read_delimited(lines, suffix, hints, account)
