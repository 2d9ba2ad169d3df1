"""Tables that have types: pandas frames and Parquet files."""

import numpy as np
import pandas as pd

from knobwise.data.labelled.limits import check_limit
from knobwise.data.labelled.table import Account, Column, Table, as_cell, unique_names
from knobwise.data.wording import printable


def read_frame(frame: pd.DataFrame, account: Account) -> Table:
    """The frame's columns, and then its index if that has a name."""
    account.unit = "row"
    _check_size(len(frame), len(frame.columns), account)
    series = [cells for _, cells in frame.items()]
    series += [
        frame.index.get_level_values(level).to_series()
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    given = [cells.name for cells in series]
    numbered = given == list(range(len(given)))
    names = range(len(given)) if numbered else unique_names([as_cell(name) for name in given])
    return Table(dict(zip(names, map(_column, series), strict=True)), range(1, len(frame) + 1))


def read_parquet(data: bytes, account: Account) -> Table:
    import pyarrow
    import pyarrow.parquet

    account.notes.append("Read as Parquet.")
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        about = file.metadata
        _check_size(about.num_rows, about.num_columns, account)
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_limit("bytes", size, f"{account.file}, unpacked,")
        table = file.read().flatten()
        table.validate(full=True)
        frame = table.to_pandas(ignore_metadata=True)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise account.refusal(
            f"this Parquet file is damaged ({printable(str(error))}). Copy or save it again."
        ) from error
    return read_frame(frame.drop(columns="__index_level_0__", errors="ignore"), account)


def _check_size(rows: int, columns: int, account: Account) -> None:
    check_limit("rows", rows, account.file)
    check_limit("columns", columns, account.file)
    check_limit("cells", rows * columns, account.file)


def _column(cells: pd.Series) -> Column:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufb":
        return cells.to_numpy(copy=True)
    return [
        "" if missing else as_cell(value)
        for value, missing in zip(cells.tolist(), cells.isna().tolist(), strict=True)
    ]
