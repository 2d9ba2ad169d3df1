"""The paper's figure: each level's change from the baseline, with a line for each data set."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from knobwise.analysis.findings import Findings, Panel, Row
from knobwise.analysis.report import svg
from knobwise.analysis.report.tables import baseline_level, by_across, rows_by_level
from knobwise.analysis.report.wording import Figures
from knobwise.records import BASELINE
from knobwise.wording import printable

Line = tuple[str, Sequence[Row]]
"""A level's name, and its row on each data set."""


def change_plots(study: Findings, factor: str) -> list[svg.Plot]:
    """One plot for each combination of the `across` values, all on one scale."""
    changes = [
        end
        for panel in study.panels
        for row in panel.rows
        if row.factor == factor and row.comparison and not row.is_baseline
        for end in (row.comparison.difference, *(row.comparison.interval or ()))
    ]
    if not changes:
        return []
    reach = 1.5 * study.metric.margin  # Differences inside the margin should look small.
    low, high = min(*changes, -reach), max(*changes, reach)
    padding = 0.06 * (high - low) or 1
    return [
        _plot(study, factor, across, panels, (low - padding, high + padding))
        for across, panels in by_across(study).items()
    ]


def _plot(
    study: Findings, factor: str, across: str, panels: Sequence[Panel], limits: tuple[float, float]
) -> svg.Plot:
    lines, ordered = _with_baseline(panels, factor)
    names = [printable(name) for name, _ in lines]
    label = svg.shorten(f"change in {Figures(study.metric).unit}", 200)
    margin = study.metric.margin
    # Levels go along the bottom, as in the paper, where their names have room there.
    vertical = (max(map(svg.text_width, names)) + 4) * len(names) < svg.WIDTH - svg.LEFT - svg.RIGHT
    if vertical:
        axes = svg.new_axes(height=svg.HEIGHT + (50 if len(panels) > 2 else -20))
        axes.set_xticks(range(len(names)), names)
        axes.set(xlim=(-0.5, len(names) - 0.5), ylim=limits, ylabel=label)
        axes.set_xlabel(svg.shorten(factor, 280))
        axes.axhspan(-margin, margin, color=svg.BAND, linewidth=0, zorder=0)
        axes.axhline(0, color=svg.MUTED, linewidth=0.8, zorder=1)
    else:
        axes = svg.category_axes(names, row_height=22 + 4 * min(len(panels), 7))
        axes.set(xlim=limits, xlabel=label)
        axes.axvspan(-margin, margin, color=svg.BAND, linewidth=0, zorder=0)
        axes.axvline(0, color=svg.MUTED, linewidth=0.8, zorder=1)

    legend = [svg.Series.nth(index, panel.data) for index, panel in enumerate(panels)]
    step = min(0.14, (0.5 if ordered else 0.7) / len(panels))
    for index, series in enumerate(legend):
        positions = np.arange(len(lines)) + step * (index - (len(panels) - 1) / 2)
        rows = [line[index] for _, line in lines]
        # Among many data sets, a trend is easier to follow if the intervals are faint.
        alphas = (0.3 if len(panels) > 1 else 0.0, 1.0)
        if ordered:
            alphas = (0.8, 0.4 if len(panels) > 2 else 1.0)
        _draw(axes, positions, rows, series, vertical=vertical, alphas=alphas)
    svg.fit_ticks(axes)
    description = f"Change from the baseline for each level of {factor} {across}"
    return svg.Plot(across, svg.to_svg(axes, description), legend if len(panels) > 1 else ())


def _draw(
    axes: Axes,
    positions: np.ndarray,
    rows: Sequence[Row],
    series: svg.Series,
    *,
    vertical: bool,
    alphas: tuple[float, float],
) -> None:
    """Draw one data set. `alphas` are the opacities of its line and of its intervals."""

    def plot(along: np.ndarray, values: np.ndarray, **style: object) -> None:
        points = (along, values) if vertical else (values, along)
        axes.plot(*points, color=series.colour, **style)  # type: ignore[arg-type]

    changes, bars = np.full(len(rows), np.nan), np.full((len(rows), 3), np.nan)
    decided = np.zeros(len(rows), dtype=bool)
    for index, row in enumerate(rows):
        if row.is_baseline:
            changes[index] = 0
        elif row.comparison:
            changes[index] = row.comparison.difference
            bars[index, :2] = row.comparison.interval or np.nan
            decided[index] = row.comparison.verdict in ("better", "worse")
    plot(positions, changes, linewidth=1.2, alpha=alphas[0])
    # The NaN after each interval keeps it from joining the next.
    plot(np.repeat(positions, 3), bars.ravel(), linewidth=1.2, alpha=alphas[1])
    for chosen, face in ((decided, series.colour), (~decided, "white")):
        style = {"marker": series.marker, "markersize": 5, "markerfacecolor": face}
        plot(positions[chosen], changes[chosen], linestyle="none", zorder=3, **style)


def _with_baseline(panels: Sequence[Panel], factor: str) -> tuple[list[Line], bool]:
    """The factor's levels and the baseline's, and whether they are numbers, and so in order."""
    lines: list[Line] = list(rows_by_level(panels, factor).items())
    numeric = all(number_in(name) is not None for name, _ in lines)
    if not any(all(row.is_baseline for row in rows) for _, rows in lines):
        baselines = [panel.baseline for panel in panels]
        values = {baseline_level(panel, factor) for panel in panels}
        name = (values.pop() if len(values) == 1 else None) or BASELINE
        numeric = numeric and number_in(name) is not None
        lines.insert(0, (name, baselines))
    if numeric:
        lines.sort(key=lambda line: number_in(line[0]) or 0.0)
    return lines, numeric


def number_in(name: str) -> float | None:
    """The value of `7` or `[7]`."""
    try:
        value = float(name.strip("[]()"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
