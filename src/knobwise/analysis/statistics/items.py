"""The items that a metric scores, and how they fall into classes, folds and groups."""

import numpy as np

from knobwise.records import Truth

OUT_OF_VIEW = -2
"""In `Truth.folds`, a fold that a partial view of a cross-validation leaves out."""


class Partition:
    """A division of the examples into parts, none of them empty."""

    def __init__(self, keys: np.ndarray) -> None:
        _, self.index, self.sizes = np.unique(keys, return_inverse=True, return_counts=True)
        self._is_in_order = bool((np.diff(self.index) >= 0).all())

    def __len__(self) -> int:
        return len(self.sizes)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(replicates, examples) to (replicates, parts)."""
        if self._is_in_order:  # as folds are. It is several times quicker.
            return np.add.reduceat(values, self.sizes.cumsum() - self.sizes, axis=1, dtype=float)
        return np.array([np.bincount(self.index, row) for row in values])

    def means(self, values: np.ndarray) -> np.ndarray:
        """(replicates, examples) to (replicates, parts)."""
        return self.totals(values) / self.sizes

    def effective_count(self, power: int = 1) -> float:
        """Kish's number of equal parts that these are worth, if each weighs its size ** power."""
        weights = self.sizes.astype(float) ** power
        return float(weights.sum() ** 2 / (weights**2).sum())


class Items:
    """The tested examples, fold after fold: the order of a replicate's joined predictions."""

    def __init__(self, truth: Truth) -> None:
        order = np.argsort(truth.folds, kind="stable")
        order = order[truth.folds[order] >= 0]
        self.count = len(order)
        self.is_regression = truth.is_regression
        label_type = np.float64 if self.is_regression else np.intp
        self.labels: np.ndarray = truth.labels[order].astype(label_type)
        in_classes = np.zeros(0, np.intp) if self.is_regression else self.labels
        self.class_sizes = np.bincount(in_classes, minlength=len(truth.classes))
        self.folds = Partition(truth.folds[order])
        self.fixed_split = len(self.folds) == 1 and OUT_OF_VIEW not in truth.folds
        """Whether the training set is given, and not one draw among others."""
        self.groups = Partition(truth.groups[order])
        """Of dependent examples: a repeated text, or a group that the user named."""
        self.grouped = len(self.groups) < self.count

        # Examples are compared with their own fold's mean where that is possible. A group may
        # span several folds or fill one, so groups are compared with the mean of all.
        within_folds = not self.grouped and self.folds.sizes.min() > 1
        self.strata = self.folds if within_folds else Partition(np.zeros(self.count))
        self.leverage = 1 / self.strata.sizes[self.strata.index]
        """(groups,) each one's share of the mean that it is compared with."""
        if self.grouped:
            self.leverage = self.groups.sizes / self.count
        self.examples_df = max(self.groups.effective_count() - len(self.strata), 1.0)
        self.folds_df = self.folds.effective_count() - 1
        self.seeds_df = self.folds.effective_count(power=2)
        """For each replicate after the first. A seed moves its fold's total by the fold's size."""
