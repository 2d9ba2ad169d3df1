"""How a data set's tested examples fall into classes, folds and clusters."""

import numpy as np

from knobwise.records import Truth


class Partition:
    """A division of the examples into parts, none of them empty."""

    def __init__(self, keys: np.ndarray) -> None:
        _, self.index, self.sizes = np.unique(keys, return_inverse=True, return_counts=True)

    def __len__(self) -> int:
        return len(self.sizes)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(replicates, examples) to (replicates, parts)."""
        return np.array([np.bincount(self.index, row) for row in values])

    def means(self, values: np.ndarray) -> np.ndarray:
        """(replicates, examples) to (replicates, parts)."""
        return self.totals(values) / self.sizes

    def effective_count(self, power: int = 1) -> float:
        """Kish's number of equal parts that these are worth, if each weighs its size ** power."""
        weights = self.sizes.astype(float) ** power
        return float(weights.sum() ** 2 / (weights**2).sum())


class Layout:
    """The tested examples, fold after fold: the order of a replicate's joined predictions."""

    def __init__(self, truth: Truth) -> None:
        order = np.argsort(truth.folds, kind="stable")
        order = order[truth.folds[order] >= 0]
        self.examples = len(order)
        self.labels = truth.labels[order].astype(np.intp)
        self.class_sizes = np.bincount(self.labels, minlength=len(truth.classes))
        self.folds = Partition(truth.folds[order])
        self.clusters = Partition(truth.clusters[order])
        self.clustered = len(self.clusters) < self.examples

        # Examples are compared with their own fold's mean where that is possible. A cluster may
        # span several folds or fill one, so clusters are compared with the mean of all.
        within_folds = not self.clustered and self.folds.sizes.min() > 1
        self.strata = self.folds if within_folds else Partition(np.zeros(self.examples))
        self.leverage = 1 / self.strata.sizes[self.strata.index]
        """(clusters,) each one's share of the mean that it is compared with."""
        if self.clustered:
            self.leverage = self.clusters.sizes / self.examples
        self.examples_df = max(self.clusters.effective_count() - len(self.strata), 1.0)
        self.folds_df = self.folds.effective_count() - 1
        self.seeds_df = self.folds.effective_count(power=2)
        """For each replicate after the first. A seed moves its fold's total by the fold's size."""
