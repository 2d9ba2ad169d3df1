"""A config's errors on numbers, in a size that does not grow with the data."""

from dataclasses import dataclass

import numpy as np

from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates

_MOST_DRAWN, _WORST = 600, 20
_ROUNDING = 1e-18
_HEAVY_TAILS = 4.5
_NEAR_THE_MEAN, _NOT_FAR = 0.1, 0.3
"""Like `_HEAVY_TAILS`, these were chosen with `benchmarks.regression --seed 1`."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of the first whole replicate."""

    true: np.ndarray
    predicted: np.ndarray
    """(drawn,) like `true`. Of many examples: the worst few, and others that are evenly spread."""
    explained: float
    """R², over all the examples, like `kurtosis`."""
    kurtosis: float
    """Of the errors about zero. It is 3 if they are normal."""

    @property
    def is_heavy_tailed(self) -> bool:
        return self.kurtosis >= _HEAVY_TAILS


def are_weak(ours: Residuals, theirs: Residuals) -> bool:
    """Whether one config is close to guessing the mean, and the other not far from it."""
    low, high = sorted((ours.explained, theirs.explained))
    return abs(low) < _NEAR_THE_MEAN and high < _NOT_FAR


def residuals(items: Items, replicates: Replicates) -> Residuals:
    return residuals_of(items, replicates.predicted_by(list(replicates.fits)[:1])[0])


def residuals_of(items: Items, predicted: np.ndarray) -> Residuals:
    drawn = np.arange(items.count)
    if items.count > _MOST_DRAWN:
        worst = np.argsort(np.abs(predicted - items.labels))[-_WORST:]
        ranks = np.linspace(0, items.count - 1, _MOST_DRAWN - _WORST).astype(int)
        drawn = np.union1d(worst, np.argsort(items.labels, kind="stable")[ranks])
    squares, variance = (predicted - items.labels) ** 2, items.labels.var()
    error = squares.mean()
    explained = float(1 - error / variance) if variance else 0.0
    kurtosis = float(((squares / error) ** 2).mean()) if error > _ROUNDING * variance else 0.0
    return Residuals(items.labels[drawn], predicted[drawn], explained, kurtosis)
