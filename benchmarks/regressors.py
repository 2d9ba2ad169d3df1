"""Small learners of numbers, made like those of `benchmarks.learners`."""

import numpy as np
from scipy.spatial import KDTree

from benchmarks.learners import Fit, binned, coordinate_descent, forest, grow, tree

__all__ = ["Fit", "boosting", "clipped", "forest", "lasso", "neighbours", "ridge", "tree"]


def ridge(x: np.ndarray, y: np.ndarray, *, penalty: float, share: float = 0) -> Fit:
    """Least squares with a penalty for each row, on labels clipped by `share` at each end."""

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        known = y[train].clip(*np.quantile(y[train], [share, 1 - share])) if share else y[train]
        centre, gram, moments = _moments(x[train], known)
        weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
        return (x[test] - centre) @ weights + known.mean()

    return fit


def clipped(x: np.ndarray, y: np.ndarray, *, share: float) -> Fit:
    """A robust least squares."""
    return ridge(x, y, penalty=0, share=share)


def lasso(x: np.ndarray, y: np.ndarray, *, penalty: float) -> Fit:
    """The l1 penalty is in units of the labels' standard deviation / sqrt(training rows)."""

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        centre, gram, moments = _moments(x[train], y[train])
        weights = coordinate_descent(gram, moments, penalty * y[train].std() / len(train) ** 0.5)
        return (x[test] - centre) @ weights + y[train].mean()

    return fit


def neighbours(x: np.ndarray, y: np.ndarray, *, count: int) -> Fit:
    """The mean of the nearest training rows, which are among the 20 nearest of all rows."""
    nearest = KDTree(x).query(x, 20)[1]

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        votes = np.isin(nearest[test], train)
        votes &= votes.cumsum(axis=1) <= count
        return (y[nearest[test]] * votes).sum(axis=1) / votes.sum(axis=1)

    return fit


def boosting(x: np.ndarray, y: np.ndarray, *, rate: float, rounds: int = 12) -> Fit:
    """Gradient boosting of the squared error, with trees of depth 2."""
    bins = binned(x)

    def fit(train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        scores = np.full(len(y), y[train].mean())
        for _ in range(rounds):
            scores += rate * grow(bins, y - scores, train, test, 2, x.shape[1], seed)
        return scores[test]

    return fit


def _moments(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    centred = x - (centre := x.mean(axis=0))
    return centre, centred.T @ centred / len(y), y @ centred / len(y)
