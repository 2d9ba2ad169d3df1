"""The plots of a search: its history, the dimensions' importance, and score against time."""

from collections.abc import Callable
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from knobwise.analysis.report import svg
from knobwise.analysis.report.wording import Figures
from knobwise.analysis.selection.record import Proposal, Search

_STOPPED = svg.Series("stopped early (estimated)", "#aab2bc", "o")
_COMPLETE = svg.Series.nth(0, "all fits")
_WINNER = svg.Series("winner", svg.Series.nth(1, "").colour, "D")


def search_plots(search: Search) -> list[svg.Plot]:
    plots = [_history(search)]
    if search.importance:
        plots.append(_importance(search))
    if not search.shared_a_gpu:
        plots.append(_cost(search))
    return plots


def _history(search: Search) -> svg.Plot:
    axes, proposals = svg.new_axes(), search.proposals
    complete = [(n, p.score) for n, p in enumerate(proposals) if p.state == "complete"]
    numbers, scores = zip(*complete, strict=True)
    best = list(accumulate(scores, max if search.metric.higher_is_better else min))
    steps = [*numbers, len(proposals) - 1], [*best, best[-1]]
    axes.step(*steps, where="post", color=_COMPLETE.colour, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("proposal")
    return _scatter(axes, search, "The history, and the best so far", lambda number, _: number)


def _cost(search: Search) -> svg.Plot:
    axes = svg.new_axes()
    times = [proposal.seconds for proposal in search.proposals if proposal.seconds]
    if times and max(times) > 30 * min(times):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
    axes.set_xlabel("seconds for one fit")
    return _scatter(axes, search, "Score against time", lambda _, proposal: proposal.seconds or 0)


def _importance(search: Search) -> svg.Plot:
    axes = svg.category_axes(
        list(search.importance), row_height=max(22, 186 / len(search.importance))
    )
    shares = list(search.importance.values())
    axes.barh(range(len(shares)), shares, height=0.5, color=_COMPLETE.colour)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel("share of the importance")
    title = "What sets the best proposals apart"
    return svg.Plot(title, svg.to_svg(axes, f"{title} on {search.data}"))


def _scatter(
    axes: Axes, search: Search, title: str, x: Callable[[int, Proposal], float]
) -> svg.Plot:
    special = {search.best.config: _WINNER, search.baseline.config: svg.Series.baseline()}
    points: dict[svg.Series, list[tuple[float, float]]] = {}
    for number, proposal in enumerate(search.proposals):
        if proposal.score is not None:
            plain = _COMPLETE if proposal.state == "complete" else _STOPPED
            series = special.get(proposal.config, plain)
            points.setdefault(series, []).append((x(number, proposal), proposal.score))
    legend = [one for one in (svg.Series.baseline(), _WINNER, _COMPLETE, _STOPPED) if one in points]
    for series in reversed(legend):
        size = {"*": 11, "D": 7}.get(series.marker, 5)
        xs, ys = zip(*points[series], strict=True)
        axes.plot(xs, ys, series.marker, color=series.colour, markersize=size)
    axes.margins(0.06, 0.1)
    axes.grid(axis="y")
    axes.set_ylabel(Figures(search.metric).heading)
    return svg.Plot(title, svg.to_svg(axes, f"{title} on {search.data}"), legend)
