"""The metrics of predicted numbers: RMSE and MAE in the label's own units, and R²."""

from collections.abc import Sequence

import numpy as np

from knobwise.analysis.metrics.definition import ROUNDING, MetricDefinition, NoScoreError
from knobwise.analysis.statistics.items import Items
from knobwise.records import Outcome

EQUAL_LABELS = "the tested labels are all equal"


class RegressionMetric(MetricDefinition):
    """A metric of (items,) numbers. Its scores have no unit to print, and may be of any size."""

    for_regression = True
    unit = ""
    guess_label = "the mean"

    def outputs(self, fits: Sequence[Outcome]) -> np.ndarray:
        return np.concatenate([fit.predicted for fit in fits], dtype=np.float64)

    def step(self, items: Items) -> float:
        """An error has no fixed size, so `compare` takes the step from the configs' own."""
        return 0.0

    def guess(self, items: Items) -> np.ndarray:
        return self.values(items, np.full(items.count, items.labels.mean()))

    def default_margin(self, baseline: float) -> float:
        """For a study that gives none, from its baseline's score."""
        return self.point


class ErrorMetric(RegressionMetric):
    """A mean error, in the label's own units."""

    higher_is_better = False
    bounds = (0.0, np.inf)

    def rounding(self, items: Items) -> float:
        return ROUNDING * float(items.labels.std())

    def default_margin(self, baseline: float) -> float:
        return baseline / 100


class Rmse(ErrorMetric):
    label = "RMSE"

    def values(self, items: Items, outputs: np.ndarray) -> np.ndarray:
        squares = (outputs - items.labels) ** 2
        score = np.sqrt(squares.mean())
        return (score + squares / score) / 2 if score else squares


class Mae(ErrorMetric):
    label = "MAE"

    def values(self, items: Items, outputs: np.ndarray) -> np.ndarray:
        return np.abs(outputs - items.labels)


class R2(RegressionMetric):
    """The share of the tested labels' variance that is explained, as in scikit-learn."""

    label = "R²"
    point = 0.01
    bounds = (-np.inf, 1.0)

    def check(self, items: Items) -> None:
        if not np.ptp(items.labels):
            raise NoScoreError(EQUAL_LABELS)

    def guess(self, items: Items) -> np.ndarray:
        return np.zeros(items.count)

    def values(self, items: Items, outputs: np.ndarray) -> np.ndarray:
        if not np.ptp(items.labels):  # a search may look at one such fold, which tells nothing
            return np.zeros(items.count)
        deviations = (items.labels - items.labels.mean()) ** 2
        variance = deviations.mean()
        errors = (outputs - items.labels) ** 2 / variance
        unexplained = errors.mean()
        return 1 - unexplained - (errors - unexplained * deviations / variance)
