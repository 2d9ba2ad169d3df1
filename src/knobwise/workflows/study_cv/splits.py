"""`StudyCV`'s labels and splitter as a data set in folds."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils.multiclass import type_of_target

from knobwise.data.dataset import Dataset
from knobwise.errors import InputError
from knobwise.search_spaces.config import FoldedData


def classes_of(y: Any, *, is_classifier: bool) -> np.ndarray:
    """In scikit-learn's order. Regression has none."""
    if y is None:
        raise InputError("StudyCV needs y: it does not support unsupervised estimators.")
    kind = type_of_target(y)
    if "multioutput" in kind or "multilabel" in kind:
        raise InputError(f"StudyCV does not support a {kind} y. Study each column on its own.")
    if is_classifier and kind == "continuous":
        raise InputError("y is continuous, but the estimator is a classifier. Use a regressor.")
    return np.unique(np.ravel(y)) if is_classifier else np.zeros(0)


def folded(X: Any, y: Any, groups: Any, cv: Any, classes: np.ndarray) -> FoldedData:
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        cv = (StratifiedGroupKFold if len(classes) else GroupKFold)(cv or 5)
    folds = _folds(check_cv(cv, y, classifier=len(classes) > 0), X, y, groups)
    rows = len(folds)
    labels = np.searchsorted(classes, np.ravel(y)) if len(classes) else np.ravel(y).astype(float)
    dataset = Dataset(
        "X",
        [""] * rows,
        labels,
        tuple(map(str, classes.tolist())),
        pd.DataFrame(index=range(rows)),
        groups=np.arange(rows) if groups is None else _whole_groups(groups, folds),
        has_text=False,
    )
    return FoldedData(dataset, folds)


def _folds(splitter: Any, X: Any, y: Any, groups: Any) -> np.ndarray:
    rows = np.arange(len(y))
    folds, tests, trains_on_the_rest = np.zeros_like(rows), np.zeros_like(rows), True
    for fold, (train, test) in enumerate(splitter.split(X, y, groups)):
        folds[test] = fold
        np.add.at(tests, test, 1)
        trains_on_the_rest &= np.array_equal(np.sort(np.r_[rows[train], rows[test]]), rows)
    if (tests != 1).any() or not trains_on_the_rest or not folds.any():
        name = type(splitter).__name__.replace("_CVIterableWrapper", "these splits")
        raise InputError(
            f"StudyCV does not support {name} as `cv`: its intervals need a splitter that tests "
            "each row once and trains on all the others, such as KFold, StratifiedKFold or "
            "GroupKFold. To repeat the fits with other seeds, raise `replicates`."
        )
    return folds


def _whole_groups(groups: Any, folds: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.ravel(groups), use_na_sentinel=False)[0]
    if pd.Series(folds).groupby(codes).nunique().max() == 1:
        return codes
    warnings.warn(
        "`cv` puts rows of one group in different folds, which flatters every score. The verdicts "
        "ignore the groups too. Use GroupKFold, or give `cv` as a number.",
        stacklevel=1,
    )
    return np.arange(len(folds))
