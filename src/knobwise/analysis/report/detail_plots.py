"""The plots of one data set: the replicates' density, score against time, learning curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.mlab import GaussianKDE
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Bbox

from knobwise.analysis.findings import Metric, Panel, Row, Summary
from knobwise.analysis.report import svg
from knobwise.analysis.report.tables import distinct
from knobwise.analysis.report.wording import Figures
from knobwise.records import BASELINE

Scored = tuple[Row, Summary]

_MOST_CURVES = 6
_MOST_LINES = 5
_MOST_NAMED = 8
# Where a point's name may go: the offset, and which part of the name stands there.
_SIDES = ((8, 0, "left"), (-8, 0, "right"), (0, 12, "center"), (0, -12, "center"))


def scored(panel: Panel) -> list[Scored]:
    """The baseline and the levels that differ from it, if they have a score."""
    return [(row, row.summary) for row in distinct(panel) if row.summary]


def density(panel: Panel, metric: Metric) -> svg.Plot | None:
    """Each config's replicates as ticks, under their density where there are three or more."""
    configs = scored(panel)
    if not any(len(summary.scores) > 1 for _, summary in configs):
        return None
    axes = svg.listed_axes([row.label for row, _ in configs], pitch=max(22, 120 / len(configs)))
    colour = svg.Series.nth(0, "").colour
    for y, (_, summary) in enumerate(configs):
        if len(summary.scores) > 2 and summary.sd and summary.sd > 1e-9:
            scores = np.linspace(summary.min - 1.5 * summary.sd, summary.max + 1.5 * summary.sd, 32)
            height = GaussianKDE(summary.scores).evaluate(scores)
            outline = y + 0.2 - 0.68 * np.r_[0, height / height.max(), 0]
            axes.fill(np.r_[scores[0], scores, scores[-1]], outline, color=colour, alpha=0.25, lw=0)
    points = [(score, y + 0.2) for y, (_, s) in enumerate(configs) for score in s.scores]
    axes.plot(*zip(*points, strict=True), "|", color=colour, markersize=6, markeredgewidth=1.2)
    if panel.baseline.summary:
        axes.axvline(panel.baseline.summary.mean, color=svg.MUTED, linewidth=0.8, zorder=1)
    axes.set_xlabel(Figures(metric).heading)
    title = "The replicates, a tick for each"
    return svg.Plot(title, svg.inline(axes, f"Density of the replicates on {panel.title}"))


def cost(panel: Panel, metric: Metric) -> svg.Plot | None:
    """Score against the time of a fit. Names go first to the configs that no faster one beats."""
    configs = [(row, summary) for row, summary in scored(panel) if summary.seconds > 0]
    if len(configs) < 2:
        return None
    axes = svg.new_axes()
    factors = [name for name in dict.fromkeys(row.factor for row, _ in configs) if name != BASELINE]
    legend = [svg.Series.baseline(), *(svg.Series.nth(*named) for named in enumerate(factors))]
    for series in reversed(legend):
        mine = [summary for row, summary in configs if row.factor == series.name]
        axes.plot(
            [summary.seconds for summary in mine],
            [summary.mean for summary in mine],
            series.marker,
            color=series.colour,
            markersize=10 if series.name == BASELINE else 6,
        )
    times = [summary.seconds for _, summary in configs]
    if max(times) > 8 * min(times):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if max(times) < 300 * min(times) else (1,))
        )
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
    axes.margins(0.08, 0.14)
    axes.grid(axis="y")
    axes.set(xlabel="seconds for one fit", ylabel=Figures(metric).heading)
    others = configs if len(configs) <= _MOST_NAMED else []
    _name_points(axes, configs, list(dict.fromkeys(_frontier(configs, metric) + others)))
    title = "Score against time"
    return svg.Plot(title, svg.inline(axes, f"{title} on {panel.title}"), legend)


def curves(panel: Panel) -> list[svg.Plot]:
    """A plot for each logged value: the baseline, and the ends of the factors that matter most."""
    ends = [(f.factor, e.level) for f in panel.factors for e in (f.best, f.worst) if e]
    configs = {(row.factor, row.level): (row, summary) for row, summary in scored(panel)}
    chosen = [
        configs[key] for key in dict.fromkeys([(BASELINE, BASELINE), *ends]) if key in configs
    ]
    lines = [
        (
            svg.Series.baseline() if row.is_baseline else svg.Series.nth(index - 1, row.label),
            summary,
        )
        for index, (row, summary) in enumerate(chosen[:_MOST_LINES])
    ]
    plots = []
    names = dict.fromkeys(name for _, summary in lines for name in summary.curves)
    for name in list(names)[:_MOST_CURVES]:
        axes = svg.new_axes(height=200)
        logged = [(series, s.curves[name]) for series, s in lines if name in s.curves]
        for series, curve in reversed(logged):
            style = {"color": series.colour, "marker": series.marker, "markersize": 4.5}
            every = max(1, len(curve.epochs) // 6)
            axes.plot(curve.epochs, curve.values, markevery=every, **style)  # type: ignore[arg-type]
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        axes.set_xlabel("epoch")
        drawn = svg.inline(axes, f"{name} in each epoch on {panel.title}")
        plots.append(svg.Plot(name.replace("_", " "), drawn, [series for series, _ in logged]))
    return plots


def _frontier(configs: Sequence[Scored], metric: Metric) -> list[Scored]:
    """The configs that are better than every faster one, the best first."""
    sign = 1 if metric.higher_is_better else -1
    frontier: list[Scored] = []
    for row, summary in sorted(configs, key=lambda config: config[1].seconds):
        if not frontier or sign * summary.mean > sign * frontier[0][1].mean:
            frontier.insert(0, (row, summary))
    return frontier


def _name_points(axes: Axes, configs: Sequence[Scored], chosen: Sequence[Scored]) -> None:
    """Write each chosen name beside its point, if there is a side where it covers nothing."""
    axes.autoscale_view()
    to_points = Affine2D().scale(72 / axes.figure.dpi)
    left = to_points.transform_bbox(axes.bbox).x0
    places = {
        row: (axes.transData + to_points).transform((summary.seconds, summary.mean))
        for row, summary in configs
    }
    taken = [Bbox.from_bounds(x - 5, y - 5, 10, 10) for x, y in places.values()]
    for row, summary in chosen:
        name = svg.shorten(row.label, 140)
        (x, y), width = places[row], svg.text_width(name)
        for dx, dy, side in _SIDES:
            start = x + dx - width * {"left": 0, "center": 0.5, "right": 1}[side]
            box = Bbox.from_bounds(start, y + dy - 6.5, width, 13)
            if left < box.x0 and box.x1 < svg.WIDTH and not box.count_overlaps(taken):
                taken.append(box)
                point = (summary.seconds, summary.mean)
                text = axes.annotate(name, point, (dx, dy), textcoords="offset points")
                text.set(size=11, ha=side, va="center_baseline")
                break
