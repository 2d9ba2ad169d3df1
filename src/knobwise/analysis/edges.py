"""The warning that a number's best value is the lowest or the highest of those tried."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from knobwise.analysis.contrasts import between
from knobwise.analysis.findings import Panel, Row
from knobwise.analysis.results import Results
from knobwise.analysis.statistics.intervals import ALPHA
from knobwise.analysis.statistics.verdicts import gain
from knobwise.wording import listed

_SEEDS = ("seed", "random_state")
_WIDE_RANGE = 100
"""Values this far apart are a rate or a penalty, and not a share that must stay below 1."""
_MOST_NAMED = 3


def next_value(values: Iterable[object], best: object) -> float | None:
    """The value to try beyond `best`, in the steps of `values`.

    None if `best` is no number or lies between others, or if nothing beyond it seems possible: a
    count stays at 1 or more, a share below 1, and what is positive above 0.
    """
    numbers = sorted({number for value in values if (number := _number(value)) is not None})
    edge = _number(best)
    if edge is None or len(numbers) < 2 or edge not in (numbers[0], numbers[-1]):
        return None
    is_whole = all(isinstance(number, int) for number in numbers)
    is_top = edge == numbers[-1]
    if not is_top and (edge == 0 or edge < 0 <= numbers[1]):  # 0 and -1 often mean "none"
        return None
    found = _continued(numbers if is_top else numbers[::-1])
    if is_top and numbers[0] >= 0 and edge <= 1 <= round(found, 9):
        least = next(number for number in numbers if number)
        if edge / least >= _WIDE_RANGE:
            found = found if edge == 1 else 1.0
        elif edge == 1:
            return None
        else:
            found = (edge + 1) / 2 if edge >= 0.5 else 2 * edge
    elif not is_top and edge > 0 >= round(found / edge, 9):
        found = edge / 2
    if is_whole:
        step = max(round(abs(found - edge)), 1)
        whole = int(edge + step if is_top else edge - step)
        return None if whole == 0 < edge else whole
    short = (float(f"{found:.{digits}g}") for digits in range(1, 17))
    return next(each for each in short if abs(each - found) <= 0.05 * _room(found, edge))


def _continued(numbers: Sequence[float]) -> float:
    """The next term: geometric if the last ratios agree better than the last differences."""
    *_, before, edge = numbers
    linear = edge + (edge - before)
    if min(before, edge) <= 0:
        return linear
    ratio = edge / before
    if len(numbers) < 3 or numbers[-3] <= 0:
        return edge * ratio if max(ratio, 1 / ratio) >= 2 else linear
    earlier = before / numbers[-3]
    uneven_ratios = abs(math.log(math.log(ratio) / math.log(earlier)))
    uneven_steps = abs(math.log((edge - before) / (before - numbers[-3])))
    if uneven_steps <= uneven_ratios:
        return linear
    return edge * (earlier if uneven_ratios < 0.3 else ratio)  # 1, 3, 10 goes on with 30


def _room(value: float, edge: float) -> float:
    """How far it is from the nearest number that rounding must not take it to."""
    return min(abs(value - edge), abs(value), abs(value - 1))


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) < 1e100 else None


def edge_warnings(panels: Sequence[Panel], results: Mapping[str, Results]) -> list[str]:
    """One for each setting and value to try, which says where if it is not so everywhere."""
    places, levels = defaultdict(list), defaultdict(list)
    for panel in panels:
        for edge in _edges(panel, results[panel.data]):
            places[edge].append(panel.title)
        for row in panel.rows:
            for edge in _retuned_edges(row):
                levels[edge].append(row.label + (f" on {panel.title}" if panels[1:] else ""))
    warnings = [
        edge.warning("" if len(titles) == len(panels) else f" on {listed(titles, _MOST_NAMED)}")
        for edge, titles in places.items()
    ]
    return warnings + [
        edge.warning(f" for {listed(names, _MOST_NAMED)}") for edge, names in levels.items()
    ]


class _Edge(NamedTuple):
    setting: str
    best: float
    beyond: float

    def warning(self, where: str) -> str:
        end = "highest" if self.beyond > self.best else "lowest"
        return (
            f"The best {self.setting}{where}, {self.best}, is the {end} that was tried. "
            f"Try {self.setting}={self.beyond} too."
        )


def _retuned_edges(row: Row) -> Iterator[_Edge]:
    """A level whose best value may lie outside the candidates is not compared at its best."""
    for setting, best in (row.retuned or {}).items():
        values = [config.settings.get(setting) for config in row.candidates]
        if (beyond := next_value(values, best)) is not None:
            yield _Edge(setting, best, beyond)


def _edges(panel: Panel, results: Results) -> Iterator[_Edge]:
    """Of each factor whose score is still clearly rising at an end."""
    metric = results.metric
    for factor in (each.factor for each in panel.factors):
        line = _line(panel, factor)
        values = {row: row.config.settings.get(factor) for row in line}
        scores = {row: gain(row.summary.mean, metric) for row in line if row.summary}
        if not scores or factor.endswith(_SEEDS):
            continue
        best = max(scores, key=scores.__getitem__)
        numbers = {row: n for row, value in values.items() if (n := _number(value)) is not None}
        beyond = next_value(numbers.values(), values[best])
        # A baseline that beats its only rival says nothing about the other side.
        if beyond is None or (best.is_baseline and len(numbers) < 3):
            continue
        edge = numbers.pop(best)
        neighbour = min((abs(n - edge), place) for place, n in enumerate(numbers.values()))[1]
        leads = [between(best.key, row.key) for row in numbers]
        found = results.estimate(leads[neighbour])
        if (
            found
            and gain(found.difference, metric) >= metric.margin
            and results.p_value(leads[neighbour]) < ALPHA
            and min(map(results.p_value, leads)) < ALPHA / (len(panel.rows) - 1)
        ):
            yield _Edge(factor, edge, beyond)


def _line(panel: Panel, factor: str) -> list[Row]:
    """The configs that differ only in this setting: from the best one, or from the baseline."""

    def others(row: Row) -> dict[str, object]:
        first = row.configs[0]  # the levels' first candidates agree in what is retuned
        return {key: value for key, value in first.settings.items() if key != factor}

    def through(point: Row) -> list[Row]:
        rows = (row for row in panel.rows if row.config.model == point.config.model)
        fixed = others(point)
        return list({row.key: row for row in rows if others(row) == fixed}.values())

    return max(map(through, [*panel.best[:1], panel.baseline]), key=len)
