"""The base classes of the metrics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from knobwise.analysis.statistics.items import Items
from knobwise.records import Outcome

PERCENT = 100.0
ROUNDING = 1e-9
"""Scores closer than this are equal, on a scale of 1 or 100."""
NO_PROBABILITIES = "no class probabilities"
ONE_CLASS = "only one class is tested"


class NoScoreError(Exception):
    """A score or a comparison cannot be computed. The message is a phrase for a table's cell."""


class MetricDefinition(ABC):
    """A metric as one value for each item, so that one analysis of variance serves them all.

    The mean of the values is the score. Where an item has no score of its own, its value is the
    score plus its influence: how far it pulls the score, times the number of items.
    """

    label: str
    """For a sentence or an axis."""
    for_regression = False
    """Whether it scores numbers, and not classes."""
    higher_is_better = True
    unit = "points"
    """Of a difference. Scores whose differences are in points are in percent."""
    point = 1.0
    """One point of the study's margin, in `unit`."""
    bounds = (0.0, PERCENT)
    """The least and the greatest possible score. Either may be infinite."""
    guess_label = "the largest class"
    """What `guess` answers."""

    @abstractmethod
    def values(self, items: Items, outputs: np.ndarray) -> np.ndarray:
        """(items,) values, from what `outputs` returns for one replicate."""

    def outputs(self, fits: Sequence[Outcome]) -> np.ndarray:
        """What the metric reads of these fits, joined: by default (items,) class indices."""
        return np.concatenate([fit.predicted for fit in fits], dtype=np.intp)

    def check(self, items: Items) -> None:  # noqa: B027
        """Raise `NoScoreError` if no model can be scored on these items."""

    def score(self, items: Items, fits: Sequence[Outcome]) -> np.ndarray:
        """(items,) the values of one fit for each fold. Raises `NoScoreError`."""
        self.check(items)
        return self.values(items, self.outputs(fits))

    def step(self, items: Items) -> float:
        """How far the score moves when one item turns from right to wrong."""
        return PERCENT * self.point / items.count

    def rounding(self, items: Items) -> float:
        """Scores closer than this are equal."""
        return ROUNDING

    def guess(self, items: Items) -> np.ndarray:
        """(items,) the values of a model that knows only the classes' sizes."""
        return self.values(items, np.full(items.count, items.class_sizes.argmax()))


class ProbabilityMetric(MetricDefinition):
    """A metric of (items, classes) probabilities."""

    def outputs(self, fits: Sequence[Outcome]) -> np.ndarray:
        given = [np.asarray(fit.probabilities) for fit in fits if fit.probabilities is not None]
        if len(given) < len(fits) or not all(np.isfinite(each).all() for each in given):
            raise NoScoreError(NO_PROBABILITIES)
        return np.concatenate(given)

    def guess(self, items: Items) -> np.ndarray:
        shares = items.class_sizes / items.count
        return self.values(items, np.broadcast_to(shares, (items.count, len(shares))))
