"""The plots of a regression's errors, which take the place of the confusion matrices."""

import numpy as np
from matplotlib.axes import Axes

from knobwise.analysis.report import svg
from knobwise.analysis.statistics.residuals import Residuals


def residual_plots(shown: dict[str, Residuals], data: str) -> list[svg.Plot]:
    """Two plots for each of these configs, on the same scales."""
    numbers = np.concatenate([np.r_[one.true, one.predicted] for one in shown.values()])
    largest = max(np.abs(one.true - one.predicted).max() for one in shown.values())
    drawers = {
        "predicted against true": lambda one: _against_true(one, numbers.min(), numbers.max()),
        "residuals": lambda one: _residuals(one, numbers.min(), numbers.max(), largest),
    }
    return [
        svg.Plot(f"{name}: {what}", svg.to_svg(draw(one), f"{name} on {data}: {what}"))
        for what, draw in drawers.items()
        for name, one in shown.items()
    ]


def _against_true(found: Residuals, low: float, high: float) -> Axes:
    axes = _scatter(found.true, found.predicted, [low, high], [low, high])
    axes.set(xlabel="true", ylabel="predicted")
    return axes


def _residuals(found: Residuals, low: float, high: float, largest: float) -> Axes:
    axes = _scatter(found.predicted, found.true - found.predicted, [low, high], [0, 0], largest)
    axes.set(xlabel="predicted", ylabel="true \N{MINUS SIGN} predicted")
    return axes


def _scatter(
    x: np.ndarray, y: np.ndarray, across: list[float], perfect: list[float], reach: float = 0.0
) -> Axes:
    """Dots about the line of perfect predictions, with at least `reach` in view to each side."""
    axes = svg.new_axes()
    axes.plot(across, perfect, color=svg.INK, linewidth=0.8, zorder=3)
    # As the round ends of one path, the dots take a quarter of the space that markers would.
    gaps = np.full(len(x), np.nan)
    dots = np.column_stack([x, x, gaps]).ravel(), np.column_stack([y, y, gaps]).ravel()
    colour = svg.Series.nth(0, "").colour
    (line,) = axes.plot(*dots, color=colour, linewidth=3, alpha=0.6, solid_capstyle="round")
    line.get_path().should_simplify = False
    axes.update_datalim([(across[0], perfect[0] - reach), (across[1], perfect[1] + reach)])
    axes.autoscale_view()
    svg.fit_ticks(axes)
    return axes
