"""The estimator for a job's own scores, which may be of any size and may not vary at all."""

from dataclasses import dataclass, replace

import numpy as np

from knobwise.analysis.metrics.own import OwnMetric
from knobwise.analysis.statistics.anova import mean_squares, seeds_mean_square
from knobwise.analysis.statistics.comparisons import (
    PairedDifference,
    Terms,
    common_replicates,
    with_wrong_way,
)
from knobwise.analysis.statistics.intervals import Estimate, estimate

PRECISION = 1e-13
"""Scores closer than this share of their size are equal."""
LOCKSTEP = 1e-6
"""Differences with less than this share of the scores' own variance do not vary."""
_DISTINCT = {"runs": 3, "items": 10}
"""Two configs that agree in every score, with so many distinct ones, do not agree by luck."""


@dataclass(frozen=True)
class RunsEstimate(Estimate):
    """An estimate from one score for each run. Each fold is one item."""

    varies: bool = True
    """Whether the scores show some noise, or are known to have none."""

    @property
    def measurable(self) -> bool:
        return self.varies

    @property
    def seeds_only(self) -> bool:
        return self.items.count == 1

    def _half_width(self, alpha: float) -> float:
        """A paired t over the seeds or, with folds, a corrected resampled t over their means.

        The training sets overlap, so the variance of the folds' means counts 1/K + 1/(K - 1)
        times, and not 1/K. It is never taken to be less than what the seeds alone give it.
        """
        if self.seeds_only:
            return self.seeds().half_width(alpha)
        folds, between = self.items.count, max(self.squares.examples, self.squares.replicates)
        return self._variance(between * (1 + folds / (folds - 1)), folds - 1).half_width(alpha)

    def disagrees_enough(self, alpha: float) -> bool:
        return True


def compare_own(terms: Terms, metric: OwnMetric) -> PairedDifference:
    """The sum on the replicates that are whole for all. Raises `NoScoreError` if none is."""
    common = common_replicates(terms)
    values = np.array([config.values_of(common) for config, _ in terms])
    weights = np.array([weight for _, weight in terms])
    deterministic = all(config.deterministic for config, _ in terms)
    found = estimate_own(metric, values, weights, deterministic=deterministic)
    added, subtracted = (np.tensordot(side.clip(0), values, 1) for side in (weights, -weights))
    return with_wrong_way(found, added, subtracted, _rounding(values))


def estimate_own(
    metric: OwnMetric, values: np.ndarray, weights: np.ndarray, *, deterministic: bool
) -> Estimate:
    """The estimate of a weighted sum of (configs, replicates, items) values."""
    items, rounding = metric.items, _rounding(values)
    terms = weights[:, None, None] * values
    sums = terms.sum(axis=0)
    agree = np.abs(sums) <= rounding
    sums[agree] = 0.0
    same_job = agree.all() and len(np.unique(values)) >= _DISTINCT[metric.evidence]
    step = 0.0
    if metric.evidence == "items" and not same_job:
        # Rare disagreements can go unseen only as far as the configs agree exactly.
        size = np.ptp(values) or np.abs(values).max() or 1.0
        step = float(size * np.abs(weights).max() * agree.mean()) / items.count
    found = estimate(items, sums, step=step, deterministic=deterministic, rounding=rounding)
    unpaired = sum(seeds_mean_square(items, items.folds.means(term)) for term in terms)
    found = replace(found, unpaired_seeds=unpaired)
    if metric.evidence == "items":
        return found

    squares, spread = found.squares, sum(_spread(term, rounding) for term in terms)
    if _spread(sums, rounding) <= LOCKSTEP * spread and not same_job:
        # Coarse scores can differ by the same step in every run by luck. Unpaired, they still vary.
        between = sum(mean_squares(items, term).examples for term in terms)
        squares = replace(squares, replicates=unpaired, examples=between)
    if items.count > 1:  # Every fit has its own seed, so all the noise within a fold is the seeds'.
        squares = replace(squares, rest=squares.replicates)
    exact = deterministic and items.count == 1
    return RunsEstimate(**vars(replace(found, squares=squares)), varies=exact or spread > 0)


def _rounding(values: np.ndarray) -> float:
    return PRECISION * float(np.abs(values).max())


def _spread(values: np.ndarray, rounding: float) -> float:
    return float(values.var()) if np.ptp(values) > rounding else 0.0
