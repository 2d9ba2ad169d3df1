"""The ranking of the factors, on one panel and over all of them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from knobwise.analysis.findings import Advice, Effect, Importance, Interval, Metric
from knobwise.analysis.statistics.intervals import ALPHA, Estimate, around
from knobwise.analysis.statistics.verdicts import gain


@dataclass(frozen=True)
class LevelResult:
    """The result on one panel of a level that is not its baseline."""

    data: str
    estimate: Estimate | None
    """None if the level has not been compared."""
    p_value: float
    """After Holm's correction; 1 if there is none."""


Levels = Mapping[str, LevelResult]
"""One factor on one panel, by the level's name."""


def rank_on_panel(
    factors: Mapping[str, Levels], family: int, metric: Metric
) -> tuple[Importance, ...]:
    """The factors, ranked. `family` is the number of levels compared on the data set."""
    ranked = []
    for factor, levels in factors.items():
        effects = [
            _effect(name, result.estimate, result.p_value, family, metric)
            for name, result in levels.items()
            if result.estimate
        ]
        proven = _proven_gains([levels], ALPHA, metric)
        advice: Advice = "undecided"
        if any(each > 0 for each in proven):
            advice = "tune"
        elif _gains_too_little(levels, metric):
            advice, effects = "leave", _capped(effects, [levels], metric)
        hurts = any(each < 0 for each in proven)
        ranked.append(Importance(factor, *_extremes(effects), _span(effects), advice, hurts))
    return _ranked(ranked)


def rank_overall(panels: Sequence[Mapping[str, Levels]], metric: Metric) -> tuple[Importance, ...]:
    """The factors, ranked by their mean span: gains here and losses there do not cancel."""
    named = [(factor, levels) for panel in panels for factor, levels in panel.items()]
    family = len({(factor, name) for factor, levels in named for name in levels})
    data_sets = len({each.data for _, levels in named for each in levels.values()})
    ranked = []
    for factor in dict.fromkeys(factor for factor, _ in named):
        tried = [levels for name, levels in named if name == factor and levels]
        compared = [levels for levels in tried if any(each.estimate for each in levels.values())]
        effects = _mean_effects(compared, ALPHA / max(family, 1), metric)
        spans = [_span(_mean_effects([levels], ALPHA, metric)) for levels in compared]

        proven = _proven_gains(compared, ALPHA / max(data_sets, 1), metric)
        helps = any(each > 0 for each in proven)
        hurts = any(each < 0 for each in proven)
        intervals = [effect.interval for effect in effects if effect.interval]
        # A mean gain inside the margin is no reason to tune.
        intervals = [each for each in intervals if not 0 < each.high <= metric.margin]
        advice: Advice = "undecided"
        if not helps and tried and all(_gains_too_little(levels, metric) for levels in tried):
            advice, effects = "leave", _capped(effects, tried, metric)
        elif helps or any(interval.low > 0 for interval in intervals):
            advice = "tune"
        hurts = hurts or any(interval.high < 0 for interval in intervals)
        span = sum(spans) / max(len(spans), 1)
        ranked.append(Importance(factor, *_extremes(effects), span, advice, hurts))
    return _ranked(ranked)


def _effect(name: str, found: Estimate, adjusted_p: float, family: int, metric: Metric) -> Effect:
    """A level's gain, with an interval that leaves out zero exactly if it is better or worse."""
    centre = gain(found.difference, metric)
    if not found.measurable:
        return Effect(name, centre, None)
    if adjusted_p < ALPHA:
        holms_step = ALPHA * found.p_value() / adjusted_p
        return Effect(name, centre, _gains(found.cautious_interval(holms_step), metric))
    low, high = _gains(found.cautious_interval(ALPHA / family), metric)
    return Effect(name, centre, Interval(min(low, 0.0), max(high, 0.0)))


def _gains(differences: Interval, metric: Metric) -> Interval:
    return Interval(*sorted(gain(end, metric) for end in differences))


def _mean_effects(panels: Sequence[Levels], alpha: float, metric: Metric) -> list[Effect]:
    """The mean gain of each level that every one of these panels has compared."""
    effects = []
    for name in dict.fromkeys(name for levels in panels for name in levels):
        by_data = defaultdict(list)
        for levels in panels:
            if (result := levels.get(name)) and result.estimate:
                by_data[result.data].append(result.estimate)
        estimates = [each for group in by_data.values() for each in group]
        if len(estimates) < len(panels):
            continue
        mean = gain(sum(each.difference for each in estimates), metric) / len(panels)
        interval = None
        if all(each.measurable for each in estimates):
            # Panels of one data set share examples and seeds, so their errors may add up in full.
            widths = (
                sum(each.cautious_half_width(alpha) for each in group) for group in by_data.values()
            )
            interval = around(mean, math.hypot(*widths) / len(panels), estimates[0].bounds)
        effects.append(Effect(name, mean, interval))
    return effects


def _proven_gains(panels: Iterable[Levels], alpha: float, metric: Metric) -> list[float]:
    """The significant gains and losses, without the gains that are too small to tune for."""
    return [
        gain(result.estimate.difference, metric)
        for levels in panels
        for name, result in levels.items()
        if result.estimate and result.p_value < alpha
        if gain(result.estimate.difference, metric) < 0
        or not _gains_too_little({name: result}, metric)
    ]


def _greatest_gain(levels: Levels, metric: Metric) -> float:
    """The most that any level may gain, by its own interval.

    That is too low only if the truly best level's interval is, so it needs no correction.
    """
    estimates = [result.estimate for result in levels.values()]
    return max(
        (
            gain(found.difference, metric) + found.reach()
            if found and found.measurable
            else math.inf
            for found in estimates
        ),
        default=math.inf,
    )


def _capped(effects: list[Effect], panels: Sequence[Levels], metric: Metric) -> list[Effect]:
    """The effects of a factor to leave, with intervals that end where the advice says they do."""
    most = max(0.0, *(_greatest_gain(levels, metric) for levels in panels))
    return [
        replace(each, interval=Interval(each.interval.low, min(each.interval.high, most)))
        for each in effects
        if each.interval
    ]


def _gains_too_little(levels: Levels, metric: Metric) -> bool:
    return _greatest_gain(levels, metric) <= metric.margin


def _extremes(effects: list[Effect]) -> tuple[Effect | None, Effect | None]:
    """The best and the worst. A proven gain or loss comes before a larger one that is not."""
    if not effects:
        return None, None
    gains = [each for each in effects if each.interval and each.interval.low > 0]
    losses = [each for each in effects if each.interval and each.interval.high < 0]
    by_gain = attrgetter("gain")
    return max(gains or effects, key=by_gain), min(losses or effects, key=by_gain)


def _span(effects: list[Effect]) -> float:
    gains = [0.0, *(effect.gain for effect in effects)]
    return max(gains) - min(gains)


def _ranked(factors: list[Importance]) -> tuple[Importance, ...]:
    return tuple(sorted(factors, key=lambda each: -each.span))
