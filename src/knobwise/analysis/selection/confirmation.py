"""Scores on the held-back examples. They played no part in the choice, so need no correction."""

import math
from collections.abc import Mapping
from dataclasses import replace

from knobwise.analysis.findings import Interval, Metric
from knobwise.analysis.metrics.definition import NoScoreError
from knobwise.analysis.selection.folds import config_on, truth_on
from knobwise.analysis.selection.record import Confirmation
from knobwise.analysis.statistics.comparisons import compare
from knobwise.analysis.statistics.intervals import estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates, score_replicates
from knobwise.analysis.statistics.verdicts import verdict
from knobwise.errors import RunError
from knobwise.records import ConfigRecord, Outcome, Truth

_SEED_DEGREES_OF_FREEDOM = 4


def replicates_to_confirm(asked: int, folds: int) -> int:
    """The number of replicates that measures the seeds' noise well on so few folds."""
    return max(asked, 1 + math.ceil(_SEED_DEGREES_OF_FREEDOM / folds))


class HeldBack:
    """The held-back folds of a data set."""

    def __init__(self, truth: Truth, folds: range, metric: Metric) -> None:
        self._folds, self._metric, self._definition = folds, metric, metric.definition
        self._items = Items(truth_on(truth, folds))

    def replicates(self, config: ConfigRecord, outcomes: Mapping[str, Outcome]) -> Replicates:
        part = config_on(config, self._folds)
        try:
            return score_replicates(part, outcomes, self._items, self._definition)
        except NoScoreError as error:
            raise RunError(f"The held-back examples cannot be scored: {error}.") from None

    def score(self, config: Replicates) -> tuple[float, Interval | None]:
        """The score, and its interval."""
        items, definition = self._items, self._definition
        found = estimate(
            items,
            config.values,
            step=definition.step(items),
            deterministic=config.deterministic,
            rounding=definition.rounding(items),
        )
        if not found.measurable:
            return found.difference, None
        return found.difference, replace(found, bounds=definition.bounds).interval()

    def compare(self, winner: Replicates, baseline: Replicates) -> Confirmation:
        """One comparison, fixed before these examples were seen."""
        if winner.config.id == baseline.config.id:
            return Confirmation(0.0, Interval(0.0, 0.0), "same")
        found = compare([(winner, 1.0), (baseline, -1.0)], self._items, self._definition).estimate
        if not found.measurable:
            return Confirmation(found.difference, None, "undecided")
        decision = verdict(found, found.p_value(), self._metric)
        return Confirmation(found.difference, found.interval(), decision)
