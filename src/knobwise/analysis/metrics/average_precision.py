"""Average precision: the mean, over a class's members, of the precision down to each one's score.

Of two classes the rarer is the positive one, or the later if they are equally common. Of more, it
is the mean over classes. Members are ranked within their fold, since two folds' models are not
calibrated alike.
"""

import numpy as np

from knobwise.analysis.metrics.definition import ONE_CLASS, PERCENT, NoScoreError, ProbabilityMetric
from knobwise.analysis.statistics.items import Items


class AveragePrecision(ProbabilityMetric):
    label = "average precision"
    guess_label = "at random"

    def check(self, items: Items) -> None:
        if np.count_nonzero(items.class_sizes) < 2:
            raise NoScoreError(ONE_CLASS)

    def guess(self, items: Items) -> np.ndarray:
        """The expected score of a random order. In a small fold it is above the class's share."""
        rows = items.folds.sizes
        classes = _positive_classes(items)
        members = items.folds.totals(items.labels == classes[:, None])
        others_above = (members - 1) / np.maximum(rows - 1, 1)
        itself = np.cumsum(1 / np.arange(1, rows.max() + 1))[rows - 1] / rows
        expected = itself + (1 - itself) * others_above
        return np.full(items.count, PERCENT * np.average(expected, 1, members).mean())

    def values(self, items: Items, outputs: np.ndarray) -> np.ndarray:
        ends = np.cumsum(items.folds.sizes)[:-1]
        classes, values = _positive_classes(items), np.zeros(items.count)
        for label in classes:
            member = items.labels == label
            folds = map(_ranked, np.split(outputs[:, label], ends), np.split(member, ends))
            precision, on_others = np.hstack(list(folds))
            score = precision[member].mean()
            pull = member * (precision - score) + on_others
            values += score + pull * items.count / max(member.sum() - 1, 1)
        return PERCENT * values / len(classes)


def _positive_classes(items: Items) -> np.ndarray:
    sizes = items.class_sizes
    tested = np.flatnonzero(sizes)
    if len(sizes) == len(tested) == 2:
        return np.array([int(sizes[1] <= sizes[0])])
    return tested


def _ranked(scores: np.ndarray, member: np.ndarray) -> np.ndarray:
    """(2, examples) the precision down to each, and what it adds to the other members' precisions.

    The second is measured by leaving the example out, and is centred.
    """
    _, rank = np.unique(-scores, return_inverse=True)
    members, above = np.bincount(rank, member), np.cumsum(np.bincount(rank))
    precision = np.cumsum(members) / above
    weight = 1 / np.maximum(above - 1, 1)

    def from_here_down(terms: np.ndarray) -> np.ndarray:
        return np.cumsum((members * terms)[::-1])[::-1][rank] - member * terms[rank]

    added = member * from_here_down(weight) - from_here_down(precision * weight)
    return np.array([precision[rank], added - added.mean()])
