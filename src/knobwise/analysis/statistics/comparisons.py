"""The estimator of a comparison: any weighted sum of configs, paired by replicate and item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from knobwise.analysis.metrics.definition import ROUNDING, MetricDefinition, NoScoreError
from knobwise.analysis.statistics.anova import seeds_mean_square
from knobwise.analysis.statistics.intervals import Estimate, estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.analysis.statistics.verdicts import wrong_way
from knobwise.records import Outcome

Terms = Sequence[tuple[Replicates, float]]
"""Configs with their weights, which add up to 0."""
_DISTINCT_NUMBERS = 10


@dataclass(frozen=True)
class PairedDifference:
    """The result of one comparison, before the correction for the others."""

    estimate: Estimate
    wrong_way: float | None
    wrong_way_one_fold: float | None


def compare(terms: Terms, items: Items, metric: MetricDefinition) -> PairedDifference:
    """The sum on the replicates that are whole for all. Raises `NoScoreError` if none is."""
    common = common_replicates(terms)
    added, subtracted = np.zeros((2, len(common), items.count))
    unpaired_seeds = 0.0
    for config, weight in terms:
        values = abs(weight) * config.values_of(common)
        side = added if weight > 0 else subtracted
        side += values
        unpaired_seeds += seeds_mean_square(items, items.folds.means(values))
    step = _step_of_numbers(terms, common) if items.is_regression else metric.step(items)
    step *= max(abs(weight) for _, weight in terms)
    deterministic = all(config.deterministic for config, _ in terms)
    sums, rounding = added - subtracted, metric.rounding(items)
    if abs(sums).max() <= rounding and _cancels_out(terms, common):  # the first reads no file
        step = 0.0
    found = estimate(items, sums, step=step, deterministic=deterministic, rounding=rounding)
    least, most = metric.bounds
    largest = (most - least) * sum(weight for _, weight in terms if weight > 0)
    found = replace(found, bounds=(-largest, largest), unpaired_seeds=unpaired_seeds)
    return with_wrong_way(found, added, subtracted, rounding)


def common_replicates(terms: Terms) -> list[int]:
    seeded = [set(config.fits) for config, _ in terms if not config.deterministic]
    common = sorted(set.intersection(*seeded)) if seeded else [0]
    if not common:
        raise NoScoreError("no whole replicate in common with the baseline")
    return common


def with_wrong_way(
    found: Estimate, added: np.ndarray, subtracted: np.ndarray, rounding: float
) -> PairedDifference:
    """An estimate, with how often single runs of its two (replicates, examples) sides belie it."""
    by_run = by_fold = None
    if not found.seeds_hidden:
        by_run = wrong_way(added.mean(axis=1), subtracted.mean(axis=1), found.difference, rounding)
    if len(folds := found.items.folds) > 1:
        by_fold = wrong_way(folds.means(added), folds.means(subtracted), found.difference, rounding)
    return PairedDifference(found, by_run, by_fold)


def _step_of_numbers(terms: Terms, common: list[int]) -> float:
    """The step for the largest error seen, times the share of predictions that agree exactly.

    Rare disagreements can go unseen only as far as the configs agree.
    """
    predicted = np.array([config.predicted_by(common) for config, _ in terms])
    agree = (predicted == predicted[0]).all(axis=0)
    size = max(np.ptp(config.values_of(common)) for config, _ in terms)
    return float(size * agree.mean()) / agree.shape[1]


def _cancels_out(terms: Terms, common: list[int]) -> bool:
    """Whether the weights of each distinct model add up to 0, so that the sum is exactly 0."""
    fits = [(config.fits_of(common), weight) for config, weight in terms]
    for ours, _ in fits:
        weights = [weight for theirs, weight in fits if _same_model(ours, theirs)]
        if not weights or abs(sum(weights)) > ROUNDING:
            return False
    return True


def _same_model(ours: list[Outcome], theirs: list[Outcome]) -> bool:
    """Whether every fit gave the very same probabilities, or the very same numbers.

    Two models can give the same labels by luck, but not the same fractions, or so many numbers.
    """
    if ours[0].predicted.dtype.kind == "f":
        own, other = (np.concatenate([fit.predicted for fit in fits]) for fits in (ours, theirs))
        return np.array_equal(own, other) and len(np.unique(own)) >= _DISTINCT_NUMBERS
    graded = False
    for our, their in zip(ours, theirs, strict=True):
        if our.probabilities is None or their.probabilities is None:
            return False
        if not np.array_equal(our.predicted, their.predicted):
            return False
        if not np.array_equal(table := np.asarray(our.probabilities), their.probabilities):
            return False
        graded = graded or bool((table % 1).any())
    return graded
