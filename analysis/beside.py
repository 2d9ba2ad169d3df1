"""Our results beside the published cells, matched by data set and settings, never by name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from published import Cell, cells, vector_kind
from results import Result


@dataclass(frozen=True, eq=False)
class Table:
    number: int
    title: str
    rows: pd.DataFrame
    """One for each cell that we have a result for, and each set of vectors that we used."""
    remarks: list[str]


def tables(results: Sequence[Result]) -> list[Table]:
    """The paper's tables that we have results for.

    The baseline is a cell of nearly all of them, so a table that would only repeat configs
    from the ones before it is left out.
    """
    by_table = defaultdict(list)
    for cell, result in _matches(results):
        by_table[cell.table].append((cell, result))
    found, shown = [], set()
    for matches in by_table.values():
        configs = {(_key(cell), str(cell.settings.get("vectors"))) for cell, _ in matches}
        if configs - shown:
            found.append(_table(matches))
        shown |= configs
    return found


def _matches(results: Sequence[Result]) -> list[tuple[Cell, Result]]:
    """Other vectors stand in for the paper's only where neither side has its true partner."""
    ours: dict[tuple, dict[str, Result]] = defaultdict(dict)
    for result in results:
        ours[_key(result)].setdefault(_vectors(result), result)
    printed = {(_key(cell), _vectors(cell)) for cell in cells()}
    matches = []
    for cell in cells():
        key = _key(cell)
        if exact := ours[key].get(_vectors(cell)):
            matches.append((cell, exact))
        else:
            matches += [
                (cell, one) for name, one in ours[key].items() if (key, name) not in printed
            ]
    return matches


def _key(config: Cell | Result) -> tuple:
    """All that identifies a config, but of its vectors only the kind."""
    settings = {**config.settings, "vectors": vector_kind(config.settings)}
    return config.data, config.model, frozenset((k, _hashable(v)) for k, v in settings.items())


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _vectors(config: Cell | Result) -> str:
    vectors = config.settings.get("vectors", "")
    return " + ".join(vectors) if isinstance(vectors, list) else vectors


def _table(matches: list[tuple[Cell, Result]]) -> Table:
    rows = pd.DataFrame(
        {
            "level": cell.level,
            "data": cell.data,
            "vectors": _vectors(result),
            "replicates": result.replicates,
            "ours": _figure(result),
            "paper": _figure(cell),
            "difference": round(result.mean - cell.mean, 2),
            "note": "; ".join(filter(None, [cell.note, result.departure])),
        }
        for cell, result in matches
    )
    first = matches[0][0]
    total = sum(cell.table == first.table for cell in cells())
    swapped = {(_vectors(result), _vectors(cell)) for cell, result in matches}
    remarks = [f"{len({cell for cell, _ in matches})} of the table's {total} cells were run."] + [
        f"The vectors are not the paper's: {ours} stands in for {theirs}."
        for ours, theirs in sorted(swapped)
        if ours != theirs
    ]
    return Table(first.table, first.title, rows, remarks)


def _figure(score: Cell | Result) -> str:
    """`mean (min, max)` over the replicates, as the paper prints it."""
    spread = "" if score.min == score.max else f" ({score.min:.2f}, {score.max:.2f})"
    return f"{score.mean:.2f}{spread}"
