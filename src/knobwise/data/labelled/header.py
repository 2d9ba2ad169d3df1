"""A table's header, and the titles and totals that people put around a table."""

import pandas as pd

from knobwise.data.labelled.cells import STRING, Row
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.headings import could_be_header, unique_names
from knobwise.data.labelled.limits import check_size
from knobwise.data.labelled.numerals import is_amount
from knobwise.data.labelled.profile import TOP, Profile, sample_of
from knobwise.data.labelled.totals import summary_rows


def as_grid(rows: dict[int, Row], file: InputFile) -> pd.DataFrame:
    """A frame of rows that are given by their places. Short ones are filled with empty cells."""
    width = max(map(len, rows.values()), default=0)
    check_size(len(rows) - TOP, width, file.name)  # the first rows may not be data
    full = [
        row if len(row) == width else (*row, *[""] * (width - len(row))) for row in rows.values()
    ]
    return pd.DataFrame(full, list(rows), dtype=STRING).sort_index()


def to_table(grid: pd.DataFrame, file: InputFile) -> pd.DataFrame:
    """The table in a grid of cells: its rows of data, without title, header and total."""
    if grid.empty:
        return grid
    sample = grid.iloc[sample_of(*grid.shape)].to_numpy().tolist()
    rows = [*sample[: min(len(grid) - 1, TOP)], grid.iloc[-1].tolist()]
    header, start = _header(rows, Profile(sample), file)
    file.above = grid.index[: start if header is None else header].tolist()
    if file.above:
        file.notes.append(f"Passed over what is above the table: {file.places(file.above)}.")
    table = grid.iloc[start:]
    if totals := summary_rows(table):
        file.skip("of totals", totals)
        table = table.drop(index=totals)

    if header is None:
        file.notes.append("It has no header, so its columns are numbered from 0.")
        return table
    if not file.count_headings(rows[header]):
        file.notes.append(f"Took {file.places([int(grid.index[header])])} to be the header.")
    again = table.eq(rows[header]).all(axis="columns")
    if again.any():
        file.skip("with the header again", table.index[again].tolist())
        table = table[~again]
    return table.set_axis(unique_names(rows[header]), axis="columns")


def _header(rows: list[Row], profile: Profile, file: InputFile) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data.

    `rows` are the first `TOP` of a grid, and its last.
    """
    fits = [profile.own_fit(row) for row in rows[:TOP]]
    header = _known_header(rows, fits, profile, file)
    if header is None and _is_amounted(rows[0]) and not all(map(is_amount, rows[-1])):
        header = 0
    if header is None:
        header = _odd_row(rows, fits, profile)
    if header is None:
        return None, next((at for at, row in enumerate(rows[:TOP]) if _filled(row) > 1), 0)
    return header, header + 1


def _known_header(
    rows: list[Row], fits: list[int], profile: Profile, file: InputFile
) -> int | None:
    """The row with most known headings. A class may be called `question`, or like its column."""
    data = [index for index, fit in enumerate(fits) if fit > 0]
    # Details of an export, above the header, can look like a row or two of data.
    early = rows[: data[2] if len(data) > 2 else TOP]
    known = [file.count_headings(profile.without_classes(row)) for row in early]
    named = [at for at, count in enumerate(known) if count and (fits[at] <= 0 or at == 0)]
    return max(
        named, key=lambda at: (known[at], _filled(rows[at]), has_no_digits(rows[at])), default=None
    )


def _odd_row(rows: list[Row], fits: list[int], profile: Profile) -> int | None:
    """A row above the data whose label no other row has, or that has words over numbers."""
    above = next((index for index, fit in enumerate(fits) if fit > 0), min(1, len(rows) - 1))
    odd = [index for index in range(above) if fits[index] < 0 and could_be_header(rows[index])]
    if not odd:
        return None
    nothing_else_odd = len(rows) > 10 and profile.lone_values <= above * -min(fits)
    # Names for groups of columns may stand above the header, and rows of rare classes below it.
    if nothing_else_odd or _is_over_numbers(rows[odd[-1]], rows[-1]):
        odd.reverse()
    header = max(odd, key=lambda index: _filled(rows[index]))
    short = _is_short(rows[header], 15 if nothing_else_odd else 3)
    return header if short or _is_over_numbers(rows[header], rows[-1]) else None


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_amounted(row: Row) -> bool:
    """Whether this is the header that pandas writes for columns with no names."""
    cells = list(row[1:] if row[0] == "" else row)
    return len(cells) > 1 and cells == [str(position) for position in range(len(cells))]


def has_no_digits(row: Row) -> bool:
    """Whether a row has no digit. Headings seldom have one, while a title often has a date."""
    return not any(map(str.isdigit, "".join(row)))


def _is_short(row: Row, words: int) -> bool:
    return all(len(cell.split()) <= words and len(cell.strip()) <= 15 * words for cell in row)


def _is_over_numbers(row: Row, below: Row) -> bool:
    return any(is_amount(low) and not is_amount(high) for high, low in zip(row, below, strict=True))
