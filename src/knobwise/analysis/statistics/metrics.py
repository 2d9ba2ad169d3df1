"""Each metric as one value for each example, so that one analysis of variance serves them all.

The mean of the values is the score, in percent or nats. For accuracy and log-loss they are the
examples' own scores. For the others they are the score plus each example's influence on it: how
far it pulls the score, times the number of examples. Classes that are never tested are left out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from knobwise.analysis.statistics.layout import Layout

PERCENT = 100.0
LEAST_PROBABILITY = float(np.finfo(np.float32).eps)


def accuracy(layout: Layout, predicted: np.ndarray) -> np.ndarray:
    """(examples,) class indices to (examples,) values."""
    return PERCENT * (predicted == layout.labels)


def balanced_accuracy(layout: Layout, predicted: np.ndarray) -> np.ndarray:
    """The mean of the classes' recalls."""
    labels, sizes = layout.labels, layout.class_sizes
    correct = predicted == labels
    recall = np.bincount(labels, correct, len(sizes)) / np.maximum(sizes, 1)
    pull = (correct - recall[labels]) / _divisor(sizes, own=1)[labels]
    return _mean_over_classes(layout, recall, pull)


def macro_f1(layout: Layout, predicted: np.ndarray) -> np.ndarray:
    """The mean of the classes' F1 scores, each counted over all folds together."""
    labels, sizes = layout.labels, layout.class_sizes
    correct = predicted == labels
    mentions = sizes + np.bincount(predicted, minlength=len(sizes))
    f1 = 2 * np.bincount(labels, correct, len(sizes)) / np.maximum(mentions, 1)
    hit = 2 * (1 - f1) / _divisor(mentions, own=2)
    miss = -f1 / _divisor(mentions, own=1)
    pull = np.where(correct, hit[labels], miss[labels] + miss[predicted])
    return _mean_over_classes(layout, f1, pull)


def log_loss(layout: Layout, probabilities: np.ndarray) -> np.ndarray:
    """(examples, classes) probabilities to (examples,) values."""
    given = probabilities[np.arange(layout.examples), layout.labels].astype(float)
    return -np.log(np.clip(given, LEAST_PROBABILITY, 1))


def roc_auc(layout: Layout, probabilities: np.ndarray) -> np.ndarray:
    """The mean over classes of the share of (member, other) pairs that are ranked rightly.

    Only pairs within a fold count, since two folds' models are not calibrated alike. If a class
    has no such pair, the folds are taken as one.
    """
    sizes = layout.class_sizes
    classes = np.flatnonzero(sizes)
    mirrored = len(sizes) == 2  # the two classes have the same AUC, so rank only one
    classes = classes[1:] if mirrored else classes
    member = layout.labels == classes[:, None]  # (classes, examples)

    blocks = layout.folds.sizes
    members = np.add.reduceat(member, np.cumsum(blocks) - blocks, axis=1, dtype=np.intp)
    if not (members * (blocks - members)).any(axis=1).all():
        blocks, members = np.array([layout.examples]), sizes[classes, None]
    pairs = (members * (blocks - members)).sum(axis=1, keepdims=True)
    starts = np.cumsum(blocks) - blocks

    scores = probabilities.T[classes]
    parts = (slice(start, start + size) for start, size in zip(starts, blocks, strict=True))
    won = np.hstack([_pairs_won(scores[:, part], member[:, part]) for part in parts])
    auc = won.sum(axis=1, keepdims=True) / (2 * pairs)
    rivals = np.where(member, np.repeat(blocks - members, blocks, 1), np.repeat(members, blocks, 1))
    pulls = (won - auc * rivals) / pairs
    pulls *= np.where(member, (sizes / _divisor(sizes, own=1))[classes, None], 1)
    pull = pulls.sum(axis=0) * (2 if mirrored else 1)
    # A pair is counted at both its ends, which doubles a fold's distance from the overall score.
    pull -= np.repeat(np.add.reduceat(pull, starts) / blocks, blocks) / 2

    by_class = np.full(len(sizes), auc[0, 0])
    by_class[classes] = auc[:, 0]
    return _mean_over_classes(layout, by_class, pull)


def _pairs_won(scores: np.ndarray, member: np.ndarray) -> np.ndarray:
    """(classes, examples) how many of each example's pairs are ranked rightly. A tie is half."""
    order = np.argsort(scores, axis=1) + scores.shape[1] * np.arange(len(scores))[:, None]
    ranked, is_member = scores.ravel()[order], member.ravel()[order]
    opens_tie = np.ones(ranked.shape, bool)
    opens_tie[:, 1:] = ranked[:, 1:] != ranked[:, :-1]
    tie = np.cumsum(opens_tie).reshape(ranked.shape) - 1

    def below(counted: np.ndarray) -> np.ndarray:
        tied = np.bincount(tie.ravel(), counted.ravel())
        in_row = counted.sum(axis=1, keepdims=True)
        return (np.cumsum(tied) - tied / 2)[tie] - (np.cumsum(in_row, axis=0) - in_row)

    members_above = is_member.sum(axis=1, keepdims=True) - below(is_member)
    won = np.empty(scores.size)
    won[order] = np.where(is_member, below(~is_member), members_above)
    return won.reshape(scores.shape)


def _divisor(counts: np.ndarray, own: int) -> np.ndarray:
    """A little under `counts`: an example lies too near an average that it is `own` parts of."""
    return np.sqrt(np.maximum(counts * (counts - own), 1))


def _mean_over_classes(layout: Layout, by_class: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Values from the classes' scores and each example's pull on the sum of those scores."""
    tested = layout.class_sizes > 0
    score = by_class[tested].mean()
    # A class of one example shows no spread of its own, so it is measured against the others.
    pull = pull + np.where(layout.class_sizes == 1, by_class - score, 0)[layout.labels]
    return PERCENT * (score + (pull - pull.mean()) * layout.examples / tested.sum())


@dataclass(frozen=True)
class Scorer:
    """A metric, and what the analysis must know about it."""

    label: str
    values: Callable[[Layout, np.ndarray], np.ndarray]
    needs_probabilities: bool = False
    weighs_classes_equally: bool = False
    unit: Literal["points", "nats"] = "points"

    @property
    def point(self) -> float:
        """One point of the study's margin, in this metric's unit."""
        return 1.0 if self.unit == "points" else 1 / PERCENT

    def step(self, layout: Layout) -> float:
        """How far the score moves when one example turns from right to wrong."""
        sizes = layout.class_sizes[layout.class_sizes > 0]
        examples = len(sizes) * sizes.min() if self.weighs_classes_equally else layout.examples
        return float(PERCENT * self.point / examples)

    def guess(self, layout: Layout) -> np.ndarray:
        """The values of a model that knows only the classes' sizes."""
        sizes = layout.class_sizes
        if self.needs_probabilities:
            shares = np.broadcast_to(sizes / layout.examples, (layout.examples, len(sizes)))
            return self.values(layout, shares)
        return self.values(layout, np.full(layout.examples, sizes.argmax()))


SCORERS = {
    "accuracy": Scorer("accuracy", accuracy),
    "balanced-accuracy": Scorer(
        "balanced accuracy", balanced_accuracy, weighs_classes_equally=True
    ),
    "macro-f1": Scorer("macro-F1", macro_f1, weighs_classes_equally=True),
    "log-loss": Scorer("log-loss", log_loss, needs_probabilities=True, unit="nats"),
    "roc-auc": Scorer("ROC-AUC", roc_auc, needs_probabilities=True),
}
