"""The paired comparison of two configs after their first few fits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knobwise.analysis.findings import Metric
from knobwise.analysis.metrics.definition import NoScoreError
from knobwise.analysis.selection.folds import truth_on
from knobwise.analysis.statistics.intervals import estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.verdicts import gain
from knobwise.records import Outcome, Truth

# Two-sided. A wrong stop costs a little score, and never a wrong conclusion.
PRUNING_ALPHA = 0.1


class Lead(NamedTuple):
    """A config's gain over another. Positive is better, for every metric."""

    so_far: float
    hoped: float
    """What it would be after all the fits, if the rest were lucky."""


class PairedTest:
    """A test of unfinished configs, whose fits come fold by fold and then in whole replicates."""

    def __init__(self, truth: Truth, metric: Metric) -> None:
        self.metric = metric
        self._truth, self._definition = truth, metric.definition
        self._items_by_folds: dict[int, Items] = {}

    def rungs(self, fits: int) -> list[int]:
        """The numbers of fits, out of so many, after which a config is looked at."""
        folds = self._truth.fold_count
        return [*(count for count in (1, 2, 4) if count < folds), *range(folds, fits + 1, folds)]

    def objection(self, fit: Outcome) -> str | None:
        """The reason why a fit cannot be scored, if there is one."""
        try:
            self._definition.outputs([fit])
        except NoScoreError as error:
            return f"It gives {error} for {self.metric.label}."
        return None

    def score(self, fits: Sequence[Outcome]) -> float:
        return float(self._values(fits, self._items(fits)).mean())

    def lead(self, ours: Sequence[Outcome], theirs: Sequence[Outcome], planned: int) -> Lead:
        """The lead of some of our `planned` fits over a finished config's, example by example."""
        items = self._items(ours)
        mine, rival = self._values(ours, items), self._values(theirs[: len(ours)], items)
        differences = (mine - rival).mean(axis=0, keepdims=True)
        step, rounding = self._definition.step(items), self._definition.rounding(items)
        found = estimate(items, differences, step=step, deterministic=True, rounding=rounding)
        so_far = gain(found.difference, self.metric)
        return Lead(
            so_far, so_far + found.half_width(PRUNING_ALPHA) * math.sqrt(1 - len(ours) / planned)
        )

    def _items(self, fits: Sequence[Outcome]) -> Items:
        folds = min(len(fits), self._truth.fold_count)
        if folds not in self._items_by_folds:
            self._items_by_folds[folds] = Items(truth_on(self._truth, range(folds)))
        return self._items_by_folds[folds]

    def _values(self, fits: Sequence[Outcome], items: Items) -> np.ndarray:
        """(replicates, examples)."""
        folds = len(items.folds)
        joined = (
            self._definition.outputs(fits[at : at + folds]) for at in range(0, len(fits), folds)
        )
        return np.array([self._definition.values(items, replicate) for replicate in joined])
