"""Whether a trial's predictions can be right. For new results and for stored ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from knobwise.records import ConfigRecord, Outcome, Truth

_FEWEST_FOR_A_PATTERN = 10
_CLEAR_SHORTFALL = 0.2
"""An SVM's probabilities can oppose all its labels by less than this, if it learnt nothing."""


class TestedFold(NamedTuple):
    """What one trial had to predict."""

    classes: tuple[str, ...]
    labels: np.ndarray


def tested_folds(
    configs: Iterable[ConfigRecord], truths: Mapping[str, Truth]
) -> dict[str, TestedFold]:
    """By trial, from each config's truth by its id."""
    folds: dict[tuple[Truth, int], TestedFold] = {}
    tested = {}
    for config in configs:
        truth = truths[config.id]
        for trials in config.trials:
            for fold, trial in enumerate(trials):
                if (truth, fold) not in folds:
                    folds[truth, fold] = TestedFold(
                        truth.classes, truth.labels[truth.folds == fold]
                    )
                tested[trial] = folds[truth, fold]
    return tested


def range_problem(outcome: Outcome, tested: TestedFold) -> str | None:
    is_regression = tested.labels.dtype.kind == "f"
    if not (tested.classes or is_regression):  # a job's own scores
        return None
    predicted, table = outcome.predicted, outcome.probabilities
    shape = len(tested.labels), len(tested.classes)
    if predicted.shape != shape[:1] or not (table is None or table.shape == shape):
        return f"It does not hold predictions for its fold's {shape[0]:,} examples."
    if (predicted.dtype.kind == "f") != is_regression:
        return f"It does not hold the {'numbers' if is_regression else 'classes'} of its data."
    if is_regression:
        return None if np.isfinite(predicted).all() else "It predicts a number that is not finite."
    if len(predicted) and (predicted.min() < 0 or predicted.max() >= shape[1]):
        return f"It predicts a class that is not among the {shape[1]:,} of its data."
    return None


def content_problem(outcome: Outcome, tested: TestedFold, accuracy: float | None) -> str | None:
    """For an outcome that was stored with no checksum, beside the `accuracy` that it had then."""
    now = 100 * np.mean(outcome.predicted == tested.labels)
    is_shadowed = any(name.replace("/", "_") == "test_accuracy" for name in outcome.curves)
    if accuracy is not None and not is_shadowed and abs(now - accuracy) > 1e-6:
        return f"Its accuracy is {now:.2f}%, and was {accuracy:.2f}% when it was written."
    if outcome.probabilities is None:
        return None
    table = np.asarray(outcome.probabilities)
    return distribution_problem(table) or order_problem(
        table, outcome.predicted, tested.classes, tested.labels
    )


def distribution_problem(table: np.ndarray) -> str | None:
    """Of (examples, classes) probabilities."""
    if not ((table >= 0).all() and (abs(table.sum(axis=1) - 1) <= 0.01).all()):
        return (
            "Each row of Result.probabilities must be non-negative numbers that add up to 1. "
            "Apply a softmax to scores, and check that training did not diverge."
        )
    return None


def order_problem(
    table: np.ndarray, predicted: np.ndarray, classes: Sequence[str], sample: np.ndarray
) -> str | None:
    """Of probabilities with unnamed columns, beside the (examples,) classes that were predicted.

    `sample` is any true labels. Only how often each class occurs in it counts.
    """
    if not len(table):
        return None
    by_code_point = np.argsort(sorted(range(len(classes)), key=classes.__getitem__))
    reordered = table[:, by_code_point]  # right if the columns are in scikit-learn's order
    fits_better = _fit(reordered, predicted, sample) > _fit(table, predicted, sample)
    if fits_better or _is_shuffled(table, predicted):
        return (
            "The labels disagree with the columns of Result.probabilities, which are not in the "
            "order of trial.classes. Name the columns, as in "
            "pandas.DataFrame(model.predict_proba(x), columns=model.classes_)."
        )
    return None


def _fit(table: np.ndarray, predicted: np.ndarray, sample: np.ndarray) -> tuple[float, ...]:
    """How well the columns go with their classes, by the surest sign first.

    A label rises with its own column whatever the threshold. A label that is always predicted has
    the highest column. Labels that are never predicted have columns as high as they are common.
    """
    table = table.astype(np.float64)
    means, own = table.mean(axis=0), table[np.arange(len(table)), predicted]
    signs = (own - means[predicted]).mean(), own.mean(), means[sample].mean()
    return tuple(round(float(sign), 9) for sign in signs)


def _is_shuffled(table: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether each label goes with one likeliest column, and some clearly with another's."""
    shortfall = table.max(axis=1) - table[np.arange(len(table)), predicted]
    pairs = np.unique(np.column_stack([predicted, table.argmax(axis=1)]), axis=0)
    is_one_to_one = len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == len(pairs) > 1
    clear = (shortfall > _CLEAR_SHORTFALL).sum()
    return is_one_to_one and clear >= max(_FEWEST_FOR_A_PATTERN, (shortfall > 0).sum() / 2)
