"""A config's errors on numbers, in a size that does not grow with the data."""

from dataclasses import dataclass

import numpy as np

from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates

_MOST_DRAWN, _WORST = 600, 20


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of the first whole replicate."""

    true: np.ndarray
    predicted: np.ndarray
    """(drawn,) like `true`. Of many examples: the worst few, and others that are evenly spread."""


def residuals(items: Items, replicates: Replicates) -> Residuals:
    predicted = replicates.predicted_by(list(replicates.fits)[:1])[0]
    drawn = np.arange(items.count)
    if items.count > _MOST_DRAWN:
        worst = np.argsort(np.abs(predicted - items.labels))[-_WORST:]
        ranks = np.linspace(0, items.count - 1, _MOST_DRAWN - _WORST).astype(int)
        drawn = np.union1d(worst, np.argsort(items.labels, kind="stable")[ranks])
    return Residuals(items.labels[drawn], predicted[drawn])
