"""`cv_results_`, computed by scikit-learn's own metrics from the stored predictions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn import metrics
from sklearn.pipeline import Pipeline

from knobwise.errors import InputError, suggest
from knobwise.records import Outcome


class Scoring(NamedTuple):
    metric: str
    """Ours, by which the verdicts go."""
    of_fold: Callable[[np.ndarray, Any], float]
    needs_probabilities: bool = False
    is_binary: bool = False

    def score(self, labels: np.ndarray, outcome: Outcome) -> float:
        given = outcome.probabilities if self.needs_probabilities else outcome.predicted
        return float(self.of_fold(labels, np.asarray(given)))


def _log_loss(labels: np.ndarray, chances: np.ndarray) -> float:
    true = chances[np.arange(len(labels)), labels].astype(np.float64)
    return np.log(np.maximum(true, np.finfo(np.float64).eps)).mean()


def _odds(chances: np.ndarray) -> np.ndarray:
    """Near 1, the stored probabilities of a class are tied, and those of the other are not."""
    return chances[:, 1] / np.maximum(chances[:, 0].astype(np.float64), 1e-100)


_OF_CLASSES = {
    "accuracy": Scoring("accuracy", metrics.accuracy_score),
    "balanced_accuracy": Scoring("balanced-accuracy", metrics.balanced_accuracy_score),
    "f1_macro": Scoring("macro-f1", lambda y, p: metrics.f1_score(y, p, average="macro")),
    "neg_log_loss": Scoring("log-loss", _log_loss, True),
    "roc_auc": Scoring("roc-auc", lambda y, p: metrics.roc_auc_score(y, _odds(p)), True, True),
    "average_precision": Scoring(
        "average-precision", lambda y, p: metrics.average_precision_score(y, _odds(p)), True, True
    ),
}
_OF_NUMBERS = {
    "r2": Scoring("r2", metrics.r2_score),
    "neg_root_mean_squared_error": Scoring(
        "rmse", lambda y, p: -metrics.root_mean_squared_error(y, p)
    ),
    "neg_mean_squared_error": Scoring("rmse", lambda y, p: -metrics.mean_squared_error(y, p)),
    "neg_mean_absolute_error": Scoring("mae", lambda y, p: -metrics.mean_absolute_error(y, p)),
}


_USUAL_SCORES = ("ClassifierMixin", "RegressorMixin", "KNeighborsClassifier", "Dummy")
"""The classes whose `score` is accuracy or R², by the start of their names."""


def check_own_score(estimator: Any) -> None:
    """With no `scoring`, `GridSearchCV` would go by the estimator's `score`."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    method = getattr(type(estimator), "score", None)
    if method and not getattr(method, "__qualname__", "").startswith(_USUAL_SCORES):
        raise InputError(
            f"StudyCV does not support {type(estimator).__name__}'s own `score` method. Name a "
            "`scoring`, such as 'accuracy' or 'r2'."
        )


def scoring_named(name: Any, labels: np.ndarray, classes: int) -> Scoring:
    """The default is that of an estimator's `score`."""
    known = _OF_CLASSES if classes else _OF_NUMBERS
    if name is None:
        return next(iter(known.values()))
    if not isinstance(name, str):
        raise InputError(
            "StudyCV does not support `scoring` as a function or as several metrics. Name one of "
            f"{', '.join(known)}. For another afterwards, use knobwise.report(search.name_, "
            "metric=...)."
        )
    if name not in known:
        kind = "a classifier" if classes else "a regressor"
        raise InputError(
            f"StudyCV does not support scoring={name!r} for {kind}. {suggest(name, known)}"
        )
    if known[name].is_binary and classes != 2:
        raise InputError(f"scoring={name!r} is for two classes, and y has {classes}.")
    if name == "average_precision" and labels.mean() > 0.5:
        raise InputError(
            "StudyCV does not support scoring='average_precision' where the positive class is the "
            "commoner one, as its verdicts are about the rarer. Swap the labels, or use roc_auc."
        )
    return known[name]


def cv_results(
    candidates: Sequence[Mapping[str, Any]], scores: np.ndarray, seconds: np.ndarray
) -> dict[str, Any]:
    """As `GridSearchCV` has them. Both arrays are (candidates, folds)."""
    means = scores.mean(axis=1)
    results: dict[str, Any] = {
        "mean_fit_time": seconds.mean(axis=1),
        "std_fit_time": seconds.std(axis=1),
        "mean_score_time": np.full(len(means), np.nan),  # it is part of the fit's
        "std_score_time": np.full(len(means), np.nan),
    }
    for key in dict.fromkeys(key for candidate in candidates for key in candidate):
        values = np.fromiter((one.get(key) for one in candidates), object, len(candidates))
        results[f"param_{key}"] = np.ma.masked_array(values, [key not in c for c in candidates])
    results["params"] = list(candidates)
    results |= {f"split{fold}_test_score": column for fold, column in enumerate(scores.T)}
    ranks = rankdata(np.where(np.isnan(means), np.inf, -means), method="min").astype(np.int32)
    return results | {
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": ranks,
    }
