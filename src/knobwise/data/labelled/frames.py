"""Tables that have types: pandas frames and Parquet files."""

import numpy as np
import pandas as pd
import pyarrow.parquet

from knobwise.data.labelled.cells import STRING, as_cell
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.headings import unique_names
from knobwise.data.labelled.limits import check_limit, check_size
from knobwise.wording import printable

PARQUET = b"PAR1"
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
"""Python's own, in a column of objects. They are read as NumPy's."""


def read_frame(frame: pd.DataFrame, file: InputFile) -> pd.DataFrame:
    """The frame's columns, and then its index if that has a name."""
    file.unit = "row"
    series = [cells for _, cells in frame.items()]
    series += [
        frame.index.get_level_values(level).to_series()
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    given = [cells.name for cells in series]
    numbered = given == list(range(len(given)))
    names = range(len(given)) if numbered else unique_names([as_cell(name) for name in given])
    file.text_columns = {
        name
        for name, cells in zip(names, series, strict=True)
        if pd.api.types.infer_dtype(cells.head(100).tolist()) == "string"
    }
    table = pd.DataFrame(dict(zip(names, map(_column, series), strict=True)))
    places = range(1, len(table) + 1)
    file.declared = {
        name: cells.set_axis(places).rename(name)
        for name, cells in zip(names, series, strict=True)
        if table[name].dtype == STRING
        and not (cells.dtype == object and pd.api.types.infer_dtype(cells) in _NUMBERS)
    }
    return table.set_axis(places)


def read_parquet(data: bytes, file: InputFile) -> pd.DataFrame:
    file.notes.append("Read as Parquet.")
    try:
        parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        about = parquet.metadata
        check_size(about.num_rows, about.num_columns, file.name)
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_limit("bytes", size, f"{file.name}, unpacked,")
        table = parquet.read().flatten()
        table.validate(full=True)
        frame = table.to_pandas(ignore_metadata=True)
        _restore_types(frame, parquet.schema_arrow)
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise file.refusal(
            f"this Parquet file is damaged ({printable(str(error))}). Copy or save it again."
        ) from error
    return read_frame(frame.drop(columns="__index_level_0__", errors="ignore"), file)


def _restore_types(frame: pd.DataFrame, schema: pyarrow.Schema) -> None:
    """Give back the types that Parquet lacks, which pandas notes beside the data."""
    for column in (schema.pandas_metadata or {}).get("columns", ()):
        name, kind = column["field_name"], column["numpy_type"]
        if name not in frame or frame[name].dtype == "category":
            continue
        if column["pandas_type"] == "categorical":
            frame[name] = frame[name].astype(
                pd.CategoricalDtype(ordered=column["metadata"]["ordered"])
            )
        elif kind == "boolean":
            frame[name] = frame[name].astype(kind)


def _column(values: pd.Series) -> pd.Series:
    """The column as numbers if NumPy holds it so, or else as cells."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufb":
        return values.reset_index(drop=True)
    pairs = zip(values.tolist(), values.isna().tolist(), strict=True)
    return pd.Series(["" if missing else as_cell(value) for value, missing in pairs], dtype=STRING)
