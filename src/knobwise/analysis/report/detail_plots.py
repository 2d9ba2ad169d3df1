"""The plots of one data set: the replicates' density, score against cost, learning curves."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.mlab import GaussianKDE
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Bbox

from knobwise.analysis.findings import Metric, Panel, Row, Summary
from knobwise.analysis.report import svg
from knobwise.analysis.report.confusion import rows_in_detail
from knobwise.analysis.report.residual_plots import residual_plots
from knobwise.analysis.report.tables import distinct_rows
from knobwise.analysis.report.wording import Figures, short_exponent
from knobwise.records import BASELINE

Scored = tuple[Row, Summary]
Points = Mapping[Row, tuple[float, float]]

_MOST_CURVES = 6
_MOST_LINES = 5
_MOST_NAMED = 8
# Where a point's name may go: the offset, and which part of the name stands there.
_SIDES = ((8, 0, "left"), (-8, 0, "right"), (0, 12, "center"), (0, -12, "center"))


def scored_rows(panel: Panel) -> list[Scored]:
    """The baseline and the levels that differ from it, if they have a score."""
    return [(row, row.summary) for row in distinct_rows(panel) if row.summary]


def density(panel: Panel, metric: Metric) -> svg.Plot | None:
    """A plot of each config's replicates as ticks, with their density if there are three."""
    configs = scored_rows(panel)
    if not any(len(summary.scores) > 1 for _, summary in configs):
        return None
    axes = svg.category_axes(
        [row.label for row, _ in configs], row_height=max(22, 120 / len(configs))
    )
    colour = svg.Series.nth(0, "").colour
    for y, (_, summary) in enumerate(configs):
        if len(summary.scores) > 2 and summary.sd and summary.sd > 1e-9 * abs(summary.mean):
            scores = np.linspace(summary.min - 1.5 * summary.sd, summary.max + 1.5 * summary.sd, 32)
            height = GaussianKDE(summary.scores).evaluate(scores)
            outline = y + 0.2 - 0.68 * np.r_[0, height / height.max(), 0]
            axes.fill(np.r_[scores[0], scores, scores[-1]], outline, color=colour, alpha=0.25, lw=0)
    points = [(score, y + 0.2) for y, (_, s) in enumerate(configs) for score in s.scores]
    axes.plot(*zip(*points, strict=True), "|", color=colour, markersize=6, markeredgewidth=1.2)
    if panel.baseline.summary:
        axes.axvline(panel.baseline.summary.mean, color=svg.MUTED, linewidth=0.8, zorder=1)
    axes.set_xlabel(Figures(metric).heading)
    svg.fit_ticks(axes)
    title = "The replicates, a tick for each"
    return svg.Plot(title, svg.to_svg(axes, f"Density of the replicates on {panel.title}"))


def runs(panel: Panel, metric: Metric) -> svg.Plot:
    """A plot of each config's replicates as dots, and their mean as a bar."""
    configs = scored_rows(panel)
    axes = svg.category_axes(
        [row.label for row, _ in configs], row_height=max(24, 120 / len(configs))
    )
    # Each replicate has its own height, so that equal scores do not hide each other.
    dots = [
        (score, y + 0.5 * ((number + 0.5) / len(summary.scores) - 0.5))
        for y, (_, summary) in enumerate(configs)
        for number, score in enumerate(summary.scores)
    ]
    scores, heights = zip(*dots, strict=True)
    axes.plot(scores, heights, "o", color=svg.Series.nth(0, "").colour, markersize=4, alpha=0.8)
    means = [summary.mean for _, summary in configs]
    axes.plot(means, range(len(means)), "|", color=svg.INK, markersize=16, markeredgewidth=1.5)
    if panel.baseline.summary:
        axes.axvline(panel.baseline.summary.mean, color=svg.MUTED, linewidth=0.8, zorder=1)
    if 0 < min(scores) < max(scores) / 100:  # else one diverged run would crowd all the others
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short_exponent(f"{value:g}")))
    axes.set_xlabel(svg.shorten(metric.label, 200))
    svg.fit_ticks(axes)
    title = f"Each {'replicate' if panel.folds > 1 else 'run'} as a dot, and their mean as a bar"
    return svg.Plot(title, svg.to_svg(axes, f"The runs on {panel.title}"))


def cost(panel: Panel, metric: Metric) -> svg.Plot | None:
    costs = {row: s.seconds for row, s in scored_rows(panel) if s.seconds and not s.shared_a_gpu}
    return _cost_plot(panel, metric, costs, "time", "seconds for one fit")


def size(panel: Panel, metric: Metric) -> svg.Plot | None:
    costs = {row: s.parameters / 1e6 for row, s in scored_rows(panel) if s.parameters}
    if len(set(costs.values())) < 2:
        return None
    return _cost_plot(panel, metric, costs, "size", "millions of parameters")


def _cost_plot(
    panel: Panel, metric: Metric, costs: Mapping[Row, float], what: str, unit: str
) -> svg.Plot | None:
    """A plot of score against a cost. The Pareto front's points are labelled first."""
    configs = {
        row: (costs[row], summary.mean) for row, summary in scored_rows(panel) if row in costs
    }
    if len(configs) < 2:
        return None
    axes = svg.new_axes()
    factors = [name for name in dict.fromkeys(row.factor for row in configs) if name != BASELINE]
    legend = [svg.Series.baseline(), *(svg.Series.nth(*named) for named in enumerate(factors))]
    for series in reversed(legend):
        points = [point for row, point in configs.items() if row.factor == series.name]
        axes.plot(
            [x for x, _ in points],
            [y for _, y in points],
            series.marker,
            color=series.colour,
            markersize=10 if series.name == BASELINE else 6,
        )
    spread = max(costs.values()) / min(costs.values())
    if spread > 8:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if spread < 300 else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.margins(0.08, 0.14)
    axes.grid(axis="y")
    axes.set(xlabel=unit, ylabel=svg.shorten(Figures(metric).heading, 200))
    svg.fit_ticks(axes)
    others = list(configs) if len(configs) <= _MOST_NAMED else []
    _label_points(axes, configs, list(dict.fromkeys(_pareto_front(configs, metric) + others)))
    title = f"Score against {what}"
    return svg.Plot(title, svg.to_svg(axes, f"{title} on {panel.title}"), legend)


def curves(panel: Panel) -> list[svg.Plot]:
    """A plot for each logged value: the baseline, and the ends of the factors that matter most.

    A model's `train_x` is drawn dashed beside its `validation_x`.
    """
    ends = [(f.factor, e.level) for f in panel.factors for e in (f.best, f.worst) if e]
    configs = {(row.factor, row.level): (row, summary) for row, summary in scored_rows(panel)}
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
    train_names = {
        name: train_name
        for name in names
        if (train_name := name.replace("validation_", "train_", 1)) != name and train_name in names
    }
    for name in [name for name in names if name not in train_names.values()][:_MOST_CURVES]:
        axes = svg.new_axes(height=200)
        logged = [(series, summary.curves) for series, summary in lines if name in summary.curves]
        for series, own in reversed(logged):
            if training := own.get(train_names.get(name, "")):
                axes.plot(training.epochs, training.values, "--", color=series.colour, lw=1)
            curve = own[name]
            style = {"color": series.colour, "marker": series.marker, "markersize": 4.5}
            every = max(1, len(curve.epochs) // 6)
            axes.plot(curve.epochs, curve.values, markevery=every, **style)  # type: ignore[arg-type]
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        axes.set_xlabel("epoch")
        svg.fit_ticks(axes)
        drawn = svg.to_svg(axes, f"{name} in each epoch on {panel.title}")
        title = name.replace("_", " ")
        if name in train_names:
            title += ", with training dashed"
        plots.append(svg.Plot(title, drawn, [series for series, _ in logged]))
    return plots


def errors(panel: Panel) -> list[svg.Plot]:
    """Of a regression: the plots for the baseline, and for the best level if one is better."""
    shown = {row.label: s.residuals for row, s in rows_in_detail(panel) if s.residuals}
    return residual_plots(shown, panel.title) if shown else []


def _pareto_front(configs: Points, metric: Metric) -> list[Row]:
    """The configs that are better than every cheaper one, the best first."""
    sign = 1 if metric.higher_is_better else -1
    front: list[Row] = []
    for row in sorted(configs, key=lambda row: configs[row][0]):
        if not front or sign * configs[row][1] > sign * configs[front[0]][1]:
            front.insert(0, row)
    return front


def _label_points(axes: Axes, configs: Points, chosen: Sequence[Row]) -> None:
    """Write each chosen name beside its point, if there is a side where it covers nothing."""
    axes.autoscale_view()
    to_points = Affine2D().scale(72 / axes.figure.dpi)
    left = to_points.transform_bbox(axes.bbox).x0
    places = {row: (axes.transData + to_points).transform(xy) for row, xy in configs.items()}
    taken = [Bbox.from_bounds(x - 5, y - 5, 10, 10) for x, y in places.values()]
    for row in chosen:
        name = svg.shorten(row.label, 140)
        (x, y), width = places[row], svg.text_width(name)
        for dx, dy, side in _SIDES:
            start = x + dx - width * {"left": 0, "center": 0.5, "right": 1}[side]
            box = Bbox.from_bounds(start, y + dy - 6.5, width, 13)
            if left < box.x0 and box.x1 < svg.WIDTH and not box.count_overlaps(taken):
                taken.append(box)
                text = axes.annotate(name, configs[row], (dx, dy), textcoords="offset points")
                text.set(size=11, ha=side, va="center_baseline")
                break
