"""The plot of two factors together: a line for each level of one, along the levels of the other."""

from collections.abc import Sequence

import numpy as np

from knobwise.analysis.findings import Findings, Interaction, Side
from knobwise.analysis.report import svg
from knobwise.analysis.report.change_plot import number_in
from knobwise.analysis.report.together import place_of
from knobwise.analysis.report.wording import Figures
from knobwise.records import BASELINE

_MOST_PLOTS = 4
_MOST_LINES = 7


def interaction_plots(study: Findings, members: Sequence[Interaction]) -> list[svg.Plot]:
    """One for each of a few places, those with an interaction first."""
    places: dict[str, list[Interaction]] = {}
    for one in members:
        if None not in one.scores:
            places.setdefault(place_of(study, one.data, one.across), []).append(one)
    first = sorted(places, key=lambda key: all(one.verdict != "interacts" for one in places[key]))
    return [_plot(study, place, places[place]) for place in first[:_MOST_PLOTS]]


def _plot(study: Findings, place: str, members: Sequence[Interaction]) -> svg.Plot:
    """A dashed line is where a solid one would lie if the effects added up."""
    names = [_in_order([one.sides[side] for one in members]) for side in (0, 1)]
    along = int(len(names[1]) > len(names[0]))
    ticks, lines = names[along], names[1 - along]
    tick_side, line_side = members[0].sides[along], members[0].sides[1 - along]
    scores, added = np.full((2, len(lines), len(ticks)), np.nan)
    bars = np.full((len(lines), len(ticks), 3), np.nan)
    interacts = np.zeros(scores.shape, bool)
    top, left = lines.index(_base(line_side)), ticks.index(_base(tick_side))
    for one in members:
        row, column = lines.index(one.sides[1 - along].level), ticks.index(one.sides[along].level)
        neither, *alone, both = np.array(one.scores, float)
        scores[top, left], scores[row, column] = neither, both
        scores[top, column], scores[row, left] = alone[along], alone[1 - along]
        added[row, left] = scores[row, left]
        if one.comparison:
            added[row, column] = both - one.comparison.difference
            bars[row, column, :2] = added[row, column] + np.array(one.comparison.interval or np.nan)
            interacts[row, column] = one.verdict == "interacts"

    bars = bars.clip(*study.metric.definition.bounds)
    axes = svg.new_axes()
    width = (svg.WIDTH - svg.LEFT - svg.RIGHT) / len(ticks) - 4
    axes.set_xticks(range(len(ticks)), [svg.shorten(name, width) for name in ticks])
    axes.set_xlim(-0.4, len(ticks) - 0.6)
    axes.set_xlabel(svg.shorten(tick_side.factor, 280))
    axes.set_ylabel(svg.shorten(Figures(study.metric).heading, 180))
    shown = sorted({top, *np.argsort(~interacts.any(axis=1), kind="stable")[: _MOST_LINES - 1]})
    legend = [svg.Series.nth(n, f"{line_side.factor}={lines[row]}") for n, row in enumerate(shown)]
    for number, (row, series) in enumerate(zip(shown, legend, strict=True)):
        x = np.arange(len(ticks)) + 0.05 * (number - (len(shown) - 1) / 2)
        known = ~np.isnan(scores[row])
        axes.plot(x[known], added[row, known], "--", color=series.colour, linewidth=1, alpha=0.6)
        axes.plot(x[known], scores[row, known], color=series.colour)
        axes.plot(np.repeat(x, 3), bars[row].ravel(), color=series.colour, linewidth=1.2)
        for chosen, face in ((interacts[row], series.colour), (~interacts[row], "white")):
            marks = x[chosen], scores[row, chosen]
            axes.plot(*marks, ls="none", color=series.colour, marker=series.marker, ms=6, mfc=face)
    svg.fit_ticks(axes)
    description = f"Scores for each {tick_side.factor} and {line_side.factor} {place}"
    return svg.Plot(place, svg.to_svg(axes, description), legend)


def _base(side: Side) -> str:
    return side.base or BASELINE


def _in_order(sides: Sequence[Side]) -> list[str]:
    """A factor's levels with the baseline's, by size if they are numbers."""
    names = list(dict.fromkeys([_base(sides[0]), *(side.level for side in sides)]))
    numbers = [number_in(name) for name in names]
    return names if None in numbers else sorted(names, key=lambda name: number_in(name) or 0.0)
