"""A study or a search in the few figures that `list` shows. They are JSON data."""

from dataclasses import asdict
from typing import Any

from knobwise.analysis.findings import Findings, Metric, Progress
from knobwise.analysis.report.contents import Contents
from knobwise.analysis.report.wording import Figures
from knobwise.analysis.selection.record import Search
from knobwise.analysis.statistics.verdicts import gain

FORMAT = 1
FIELDS = (
    *("state", "trials_done", "trials_planned", "trials_failed", "metric", "baseline"),
    *("best_level", "best_gain", "proven", "core_hours", "gpu_hours"),
)


def state(trials: Progress) -> str:
    return "unfinished" if trials.missing else "failed" if trials.failed else "finished"


def study_summary(contents: Contents) -> dict[str, Any]:
    """A suite has no scores."""
    trials = contents.trials
    summary = {
        "format": FORMAT,
        "state": state(trials),
        "trials_done": trials.finished,
        "trials_planned": trials.planned,
        "trials_failed": trials.failed,
        **asdict(contents.cost),
    }
    return summary if contents.is_suite else summary | _scores(contents.studies[0])


def search_summary(search: Search) -> dict[str, Any]:
    """Its scores are those on what it held back."""
    found = search.confirmation
    best = "winner", gain(found.difference, search.metric), found.verdict == "better"
    has_rival = search.best.config != search.baseline.config
    return {
        "state": "searched",
        "trials_done": search.cost.trials if search.cost else search.fits,
        "trials_planned": search.fits,
        **(asdict(search.cost) if search.cost else {}),
        **_figures(search.metric, search.baseline.estimate, best if has_rival else None),
    }


def _scores(study: Findings) -> dict[str, Any]:
    """With several panels, both are means over them."""
    means = [panel.baseline.summary.mean for panel in study.panels if panel.baseline.summary]
    levels = [
        (f"{factor.factor}={factor.best.level}", factor.best.gain, factor.advice == "tune")
        for factor in study.ranking
        if factor.best
    ]
    levels += [
        (row.label, gain(found.difference, study.metric), found.verdict == "better")
        for row in (study.panels[0].rows if len(study.panels) == 1 else ())
        if row.combined and (found := row.comparison)
    ]
    best = max(levels, key=lambda level: (level[2], level[1]), default=None)
    is_whole = len(means) == len(study.panels)
    return _figures(study.metric, sum(means) / len(means) if is_whole else None, best)


def _figures(
    metric: Metric, baseline: float | None, best: tuple[str, float, bool] | None
) -> dict[str, Any]:
    figures, (level, size, proven) = Figures(metric), best or (None, None, None)
    unit = f" {metric.name}" if metric.in_own_units else ""
    return {
        "metric": metric.name,
        "baseline": baseline,
        "baseline_text": "-" if baseline is None else figures.score(baseline) + unit,
        "best_level": level,
        "best_gain": size,
        "proven": proven,
        "gain_text": figures.signed(size) + ("?" if size and size > 0 and not proven else ""),
    }
