"""Small learners of two classes, quick enough to be cross-validated on thousands of samples.

A learner takes (rows, features) normal features and their labels, does the work that all the fits
can share, and returns a `Fit`.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from scipy.spatial import KDTree
from scipy.special import expit, ndtr

Fit = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""From the rows to train on, the rows to test and a seed, to the probabilities of class 1."""

BINS = 64
"""The trees cut each feature at this many quantiles of the normal distribution."""


def ridge(x: np.ndarray, y: np.ndarray, *, penalty: float) -> Fit:
    """Least squares on labels of ±1, with a penalty for each training row."""

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        gram, moments = _moments(x[train], y[train])
        weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
        return expit(2 * x[test] @ weights)

    return fit


def lasso(x: np.ndarray, y: np.ndarray, *, penalty: float) -> Fit:
    """Least squares on labels of ±1. The l1 penalty is in units of 1 / sqrt(training rows)."""

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        weights = coordinate_descent(*_moments(x[train], y[train]), penalty / len(train) ** 0.5)
        return expit(2 * x[test] @ weights)

    return fit


def centroid(x: np.ndarray, y: np.ndarray, *, share: float) -> Fit:
    """The nearer of the two classes' means, on this share of the features."""
    x = np.ascontiguousarray(x[:, : round(share * x.shape[1])])

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        members = np.zeros((2, len(y)), x.dtype)
        members[y[train], train] = 1
        first, second = members @ x / members.sum(axis=1, keepdims=True)
        return expit((x[test] - (first + second) / 2) @ (second - first))

    return fit


def neighbours(x: np.ndarray, y: np.ndarray, *, count: int) -> Fit:
    """The vote of the nearest training rows, which are among the 20 nearest of all rows."""
    nearest = KDTree(x).query(x, 20)[1]

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        known = np.zeros(len(y), bool)
        known[train] = True
        votes = known[nearest[test]]
        votes &= votes.cumsum(axis=1) <= count
        return (y[nearest[test]] * votes).sum(axis=1) / count

    return fit


def tree(x: np.ndarray, y: np.ndarray, *, depth: int) -> Fit:
    """One CART tree."""
    bins, targets = binned(x), y.astype(float)

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        return grow(bins, targets, train, test, depth, x.shape[1], seed)[test]

    return fit


def forest(x: np.ndarray, y: np.ndarray, *, depth: int, trees: int = 7) -> Fit:
    """Trees on bootstrap samples, with a choice of two features at each node."""
    bins, targets = binned(x), y.astype(float)

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        samples = np.random.default_rng(seed).choice(train, (trees, len(train)))
        grown = [
            grow(bins, targets, rows, test, depth, 2, seed + number)[test]
            for number, rows in enumerate(samples)
        ]
        return np.mean(grown, axis=0)

    return fit


def boosting(x: np.ndarray, y: np.ndarray, *, rate: float, rounds: int = 12) -> Fit:
    """Gradient boosting of the squared error, with trees of depth 2."""
    bins = binned(x)

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        scores = np.full(len(y), y[train].mean())
        for _ in range(rounds):
            scores += rate * grow(bins, y - scores, train, test, 2, x.shape[1], seed)
        return expit(4 * scores[test] - 2)

    return fit


def network(x: np.ndarray, y: np.ndarray, *, units: int) -> Fit:
    """One hidden layer of ReLUs, trained by SGD for at least 2 epochs and 2,000 steps."""

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        rng = np.random.default_rng(seed)
        first = rng.normal(0, x.shape[1] ** -0.5, (units, x.shape[1]))
        second, bias = rng.normal(0, units**-0.5, units), np.zeros(units)
        epochs = [rng.permutation(train) for _ in range(max(2, 2000 // len(train)))]
        _descend(x, y, np.concatenate(epochs), first, bias, second)
        return expit(np.maximum(x[test] @ first.T + bias, 0) @ second)

    return fit


def _moments(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return x.T @ x / len(y), (2 * y - 1).astype(x.dtype) @ x / len(y)


def binned(x: np.ndarray) -> np.ndarray:
    return np.minimum(BINS * ndtr(x), BINS - 1).astype(np.uint8)


@njit(fastmath=True)
def coordinate_descent(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
    weights, slopes = np.zeros(len(moments)), moments.astype(np.float64)
    for _ in range(200):
        largest = 0.0
        for j in range(len(weights)):
            free = slopes[j] + gram[j, j] * weights[j]
            change = np.sign(free) * max(abs(free) - penalty, 0.0) / gram[j, j] - weights[j]
            if change:
                weights[j] += change
                for k in range(len(weights)):
                    slopes[k] -= change * gram[j, k]
                largest = max(largest, abs(change))
        if largest < 1e-5:
            break
    return weights


@njit(fastmath=True)
def _descend(
    x: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    first: np.ndarray,
    bias: np.ndarray,
    second: np.ndarray,
) -> None:
    """Update the weights in place, one row at a time."""
    hidden = np.empty(len(bias))
    for row in order:
        logit = 0.0
        for unit in range(len(bias)):
            total = bias[unit]
            for j in range(x.shape[1]):
                total += first[unit, j] * x[row, j]
            hidden[unit] = max(total, 0.0)
            logit += second[unit] * hidden[unit]
        step = 0.03 * (y[row] - 1 / (1 + np.exp(-logit)))
        for unit in range(len(bias)):
            back = step * second[unit] * (hidden[unit] > 0)
            second[unit] += step * hidden[unit]
            bias[unit] += back
            for j in range(x.shape[1]):
                first[unit, j] += back * x[row, j]


@njit(fastmath=True)
def grow(
    bins: np.ndarray,
    targets: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    depth: int,
    choices: int,
    seed: int,
) -> np.ndarray:
    """(rows,) a regression tree's value for these rows. On labels, its splits are Gini's."""
    values, features = np.zeros(len(bins)), np.arange(bins.shape[1])
    train, test = train.copy(), test.copy()
    sums, counts = np.empty(BINS), np.empty(BINS, np.int64)
    nodes = [(0, len(train), 0, len(test), depth)]
    while nodes:
        start, end, test_start, test_end, left = nodes.pop()
        rows, tested = train[start:end], test[test_start:test_end]
        total, pure = 0.0, True
        for row in rows:
            total += targets[row]
            pure &= targets[row] == targets[rows[0]]
        best, feature, cut = -1.0, -1, 0
        if left and not pure:
            for choice in range(choices):
                seed = (seed * 48271 + 1) % 2147483647
                other = choice + seed % (len(features) - choice)
                features[choice], features[other] = features[other], features[choice]
                score, at = _best_cut(bins[:, features[choice]], targets, rows, total, sums, counts)
                if score > best:
                    best, feature, cut = score, features[choice], at
        if feature < 0:
            for part in (rows, tested):
                for row in part:
                    values[row] = total / len(rows)
            continue
        middle = start + _partition(rows, bins[:, feature], cut)
        test_middle = test_start + _partition(tested, bins[:, feature], cut)
        nodes.append((start, middle, test_start, test_middle, left - 1))
        nodes.append((middle, end, test_middle, test_end, left - 1))
    return values


@njit(fastmath=True, inline="always")
def _best_cut(
    column: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    total: float,
    sums: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, int]:
    """The greatest explained sum of squares, or -1, and the last bin on its left."""
    sums[:], counts[:] = 0, 0
    for row in rows:
        sums[column[row]] += targets[row]
        counts[column[row]] += 1
    best, cut, below, count = -1.0, 0, 0.0, 0
    for at in range(BINS):
        below, count = below + sums[at], count + counts[at]
        if count == len(rows):
            break
        if counts[at]:
            score = below**2 / count + (total - below) ** 2 / (len(rows) - count)
            if score > best:
                best, cut = score, at
    return best, cut


@njit(inline="always")
def _partition(rows: np.ndarray, column: np.ndarray, cut: int) -> int:
    """Move the rows up to the cut to the front, and count them."""
    count = 0
    for index in range(len(rows)):
        row = rows[index]
        rows[index], rows[count] = rows[count], row
        count += column[row] <= cut
    return count
