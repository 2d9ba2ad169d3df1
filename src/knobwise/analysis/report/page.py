"""The report as one self-contained HTML page, with no script."""

from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from knobwise import __version__
from knobwise.analysis.findings import Findings, Panel
from knobwise.analysis.report import confusion, detail_plots, svg, tables, together, wording
from knobwise.analysis.report.change_plot import change_plots
from knobwise.analysis.report.contents import MOST_PANELS, Contents, member_answer, study_warnings
from knobwise.analysis.report.interaction_plot import interaction_plots
from knobwise.analysis.report.search_plots import search_plots
from knobwise.analysis.report.settling import SETTLE
from knobwise.wording import printable


@dataclass(frozen=True)
class RankingAxis:
    """The axis of the factors' ranking, whose bars are drawn by the style sheet."""

    low: float
    high: float

    @classmethod
    def of(cls, study: Findings) -> "RankingAxis":
        effects = [e for factor in study.ranking for e in (factor.best, factor.worst) if e]
        ends = [end for effect in effects for end in (effect.gain, *(effect.interval or ()))]
        ends += [-study.metric.margin, study.metric.margin]
        padding = 0.04 * float(np.ptp(ends)) or 1
        return cls(min(ends) - padding, max(ends) + padding)

    def at(self, value: float) -> str:
        return f"{(value - self.low) / (self.high - self.low):.1%}"

    def span(self, low: float, high: float) -> str:
        return f"left:{self.at(low)};width:{(high - low) / (self.high - self.low):.1%}"


def to_html(contents: Contents) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("knobwise.analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["minus"] = lambda figure: figure.replace("-", "−")
    environment.globals.update(
        RankingAxis=RankingAxis,
        study_warnings=study_warnings,
        change_plots=change_plots,
        detail_plots=detail_plots,
        plotted_panels=_plotted_panels(contents),
        matrices=confusion.matrices,
        member_answer=member_answer,
        search_plots=search_plots,
        tables=tables,
        together=together,
        interaction_plots=interaction_plots,
        SETTLE=SETTLE,
        wording=wording,
    )
    template = environment.get_template("page.html")
    with svg.plot_style():
        return template.render(contents=contents, version=__version__)


def _printable(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _plotted_panels(contents: Contents) -> set[Panel]:
    """The panels that get their own plots: in a large suite, the first with each baseline."""
    panels = [panel for study in contents.studies for panel in study.panels]
    if not contents.is_large_suite:
        return set(panels)
    first: dict[str, Panel] = {}
    for panel in panels:
        first.setdefault(panel.baseline.config.id, panel)
    return set(list(first.values())[:MOST_PANELS])
