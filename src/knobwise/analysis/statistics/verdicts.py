"""Verdicts on estimates."""

import numpy as np

from knobwise.analysis.findings import Metric, Verdict
from knobwise.analysis.metrics.definition import ROUNDING
from knobwise.analysis.statistics.intervals import ALPHA, Estimate


def holm(p_values: np.ndarray) -> np.ndarray:
    """(comparisons,) p-values, adjusted so that they hold for all the comparisons at once."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def gain(difference: float, metric: Metric) -> float:
    """A difference with its sign turned, if need be, so that positive is better."""
    return difference if metric.higher_is_better else 0.0 - difference


def verdict(estimate: Estimate, adjusted_p: float, metric: Metric) -> Verdict:
    if adjusted_p < ALPHA:
        return "better" if gain(estimate.difference, metric) > 0 else "worse"
    return "same" if _within(estimate, metric.margin) else "undecided"


def _within(estimate: Estimate, margin: float) -> bool:
    return abs(estimate.difference) + estimate.reach() <= margin


def withheld(estimate: Estimate, margin: float) -> bool:
    """Whether the interval alone would decide, but on a variance that may be small by luck."""
    half_width, size = estimate.half_width(ALPHA), abs(estimate.difference)
    if size + half_width <= margin:
        return not _within(estimate, margin)
    return half_width < size <= estimate.cautious_half_width(ALPHA)


def wrong_way(
    level: np.ndarray, baseline: np.ndarray, difference: float, rounding: float = ROUNDING
) -> float | None:
    """How often one score of each contradicts the sign of `difference`. A tie counts half.

    The scores are (replicates, splits). Any two replicates meet, but only on the same split.
    """
    if not difference:
        return None
    lead = (level[:, None] - baseline[None, :]) * np.sign(difference)
    return float((lead < -rounding).mean() + (np.abs(lead) <= rounding).mean() / 2)
