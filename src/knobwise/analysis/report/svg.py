"""The shared style of the plots, and their conversion to inline SVG.

A plot is as wide as a phone, and a wide screen shows several side by side. Its words stay text,
so the browser draws them in any script; its legend is HTML, so long names can wrap.
"""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.ticker import FuncFormatter, ScalarFormatter
from matplotlib.transforms import Affine2D

from knobwise.analysis.report.wording import short_exponent
from knobwise.wording import printable

WIDTH, HEIGHT = 360, 240
TOP, RIGHT, BOTTOM, LEFT = 10, 12, 44, 52
"""A plot's size and margins, in points."""
_WIDEST_TICK = 30
INK, MUTED, BAND = "#1d2530", "#5b6573", "#eef1f4"
_AXIS, _GRID = "#c5ccd4", "#e6eaee"

# Okabe and Ito's colours for colour-blind readers, and a shape to go with each.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#4d4d4d")
_MARKERS = "os^DvPX<>"
_VARIABLES = {
    **{INK: "ink", MUTED: "muted", BAND: "band", _AXIS: "axis", _GRID: "grid"},
    **{"#ffffff": "page", _COLOURS[0]: "blue", _COLOURS[-1]: "grey"},
}
"""The colours that the style sheet changes in dark mode. Any other must suit both modes."""
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 12,
    "axes.edgecolor": _AXIS,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": _GRID,
    "lines.linewidth": 1.5,
    "xtick.color": _AXIS,
    "ytick.color": _AXIS,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
}


@dataclass(frozen=True)
class Series:
    """One line or set of points, told from the others by both colour and shape."""

    name: str
    colour: str
    marker: str

    @classmethod
    def nth(cls, index: int, name: str) -> "Series":
        return cls(name, _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)])

    @classmethod
    def baseline(cls) -> "Series":
        return cls("baseline", INK, "*")

    @property
    def outline(self) -> str:
        """The marker as the points of an SVG polygon, within about ±10."""
        marker = MarkerStyle(self.marker)
        (corners,) = marker.get_path().to_polygons(
            marker.get_transform() + Affine2D().scale(14, -14)
        )
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(corners))


@dataclass(frozen=True)
class Plot:
    title: str
    svg: Markup
    legend: Sequence[Series] = ()


@contextmanager
def plot_style() -> Iterator[None]:
    """A context with the report's Matplotlib style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Matplotlib's font only measures the text; the browser has its own.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_axes(*, height: float = HEIGHT, left: float = LEFT) -> Axes:
    """Axes with fixed margins, since fitting them to the text would draw each plot twice."""
    figure = Figure(figsize=(WIDTH / 72, height / 72), frameon=False)
    width, inner = WIDTH - left - RIGHT, height - TOP - BOTTOM
    axes = figure.add_axes((left / WIDTH, BOTTOM / height, width / WIDTH, inner / height))
    axes.locator_params(nbins=5)
    axes.xaxis.set_label_coords(0.5, -27 / inner)
    axes.yaxis.set_label_coords((15 - left) / width, 0.5)
    return axes


def category_axes(names: Sequence[str], *, row_height: float) -> Axes:
    """Axes with a name for each of y = 0, 1, 2 and so on, from the top down."""
    labels = [shorten(name, 150) for name in names]
    left = max(map(text_width, labels)) + 16
    axes = new_axes(height=TOP + BOTTOM + row_height * len(labels), left=left)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.spines["left"].set_visible(False)
    return axes


def fit_ticks(axes: Axes) -> None:
    """Give very small or large ticks their own exponents, and make room for long ones."""
    for axis in (axes.xaxis, axes.yaxis):
        if not isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            continue
        size = np.abs(axis.get_view_interval()).max()
        if not 1e-3 <= size < 1e6:
            formatter = FuncFormatter(_with_exponent)
            axis.set_major_formatter(formatter)
        widest = max(map(text_width, formatter.format_ticks(list(axis.get_majorticklocs()))))
        box = axes.get_position()
        if axis is axes.xaxis and 6 * widest > box.width * WIDTH:
            axes.locator_params(axis="x", nbins=max(2, int(box.width * WIDTH / widest) - 2))
        elif axis is axes.yaxis and widest > _WIDEST_TICK:
            left = LEFT + widest - _WIDEST_TICK + 10
            width = WIDTH - left - RIGHT
            axes.set_position((left / WIDTH, box.y0, width / WIDTH, box.height))
            axis.set_label_coords((15 - left) / width, 0.5)


def _with_exponent(value: float, _: int | None) -> str:
    figure = np.format_float_scientific(value, precision=8, trim="-").replace(".e", "e")
    return short_exponent(figure).replace("-", "\N{MINUS SIGN}") if value else "0"


def text_width(text: str) -> float:
    """A text's width in points, overestimated since the reader's font is unknown."""
    return sum(6.8 if char < "\u0900" else 12.0 for char in text)


def shorten(name: str, width: float) -> str:
    """A name cut to `width` points in its middle, since long names tend to differ at one end."""
    name = short = printable(name)
    kept = min(len(name), int(width)) // 2
    while text_width(short) > width and kept:
        short = f"{name[:kept]}…{name[-kept:]}"
        kept -= 1
    return short


def _variable(colour: re.Match[str]) -> str:
    return f"var(--{_VARIABLES[colour[0]]})" if colour[0] in _VARIABLES else colour[0]


def to_svg(axes: Axes, description: str) -> Markup:
    """The plot as an SVG element whose ids clash with no other plot's."""
    assert isinstance(axes.figure, Figure)
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "knobwise"}):
        FigureCanvasSVG(axes.figure).print_svg(buffer)
    drawn = buffer.getvalue()
    drawn = drawn[drawn.index('<g id="figure') :]
    prefix = hashlib.sha256((description + drawn).encode(errors="replace")).hexdigest()[:6]

    def minify(tag: re.Match[str]) -> str:
        text = re.sub(r'<g id="[^"]*"|\s+', lambda m: "<g" if m[0][0] == "<" else " ", tag[0])
        text = re.sub(r"(\.\d\d)\d+|font(-family)?: [^;\"]*'[^;\"]*;? ?", r"\1", text)
        text = re.sub(r"(?:(?<=fill: )|(?<=stroke: ))#[0-9a-f]{6}", _variable, text)
        return re.sub(r'( id="|href="#|url\(#)', rf"\1p{prefix}", text)

    body = re.sub(r">\s*\n\s*<", "><", re.sub(r"<[^>]+>", minify, drawn))
    opening = Markup('<svg class="plot" viewBox="0 0 {} {:g}" role="img" aria-label="{}">')
    return opening.format(WIDTH, axes.figure.get_figheight() * 72, printable(description)) + Markup(
        body
    )
