"""What can be told of an estimator from its parameters, and from those of the ones inside it."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from joblib import cpu_count
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import chi2, f_classif, f_regression
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

_KNOWN_LIBRARIES = ("sklearn", "xgboost", "lightgbm")
_STEADY_FUNCTIONS = (chi2, f_classif, f_regression)
_IGNORES_ITS_SEED: dict[str, Callable[[Any], bool]] = {
    "DummyClassifier": lambda one: one.strategy in ("most_frequent", "prior", "constant"),
    "ElasticNet": lambda one: one.selection == "cyclic",
    "Lasso": lambda one: one.selection == "cyclic",
    "LinearSVC": lambda one: one.dual is False and one.penalty == "l2",
    "LogisticRegression": lambda one: one.solver in ("lbfgs", "newton-cg", "newton-cholesky"),
    "PCA": lambda one: one.svd_solver in ("full", "covariance_eigh"),
    "Ridge": lambda one: one.solver not in ("sag", "saga"),
    "RidgeClassifier": lambda one: one.solver not in ("sag", "saga"),
    "SVC": lambda one: one.probability is not True,
}
"""scikit-learn's estimators that have a `random_state` but often make no use of it."""


def parts_of(estimator: Any) -> list[Any]:
    """The estimator, and all those inside it."""
    values = [estimator, *estimator.get_params().values()]
    return [one for one in values if hasattr(one, "get_params") and not inspect.isclass(one)]


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def is_from_known_libraries(estimator: Any) -> bool:
    return all(library_of(part) in _KNOWN_LIBRARIES for part in parts_of(estimator))


def is_seed(key: str) -> bool:
    return key.rpartition("__")[2] == "random_state"


def is_deterministic(estimator: Any) -> bool:
    """True only where it is known. Code of any other library may draw from a global generator."""
    return all(map(_is_steady, [estimator, *estimator.get_params().values()]))


def _is_steady(part: Any) -> bool:
    if inspect.isfunction(part) or isinstance(part, partial):
        return part in _STEADY_FUNCTIONS
    if not (hasattr(part, "get_params") or hasattr(part, "get_n_splits")):
        return True
    if library_of(part) != "sklearn" or hasattr(part, "param_grid"):
        return False
    if not hasattr(part, "random_state"):
        return True
    return _IGNORES_ITS_SEED.get(type(part).__name__, lambda _: False)(part)


def seeds(params: Mapping[str, Any], seed: int) -> dict[str, int]:
    """A value for each `random_state`. They differ, or an ensemble's members could be twins."""
    keys = sorted(key for key in params if is_seed(key) and not isinstance(params[key], str))
    return {key: (seed + number) % 2**31 for number, key in enumerate(keys)}  # LightGBM's is int32


def job_limits(params: Mapping[str, Any]) -> dict[str, int]:
    """A value for each `n_jobs` that asks for more cores than the trial has."""
    cores = cpu_count()
    return {
        key: cores
        for key, value in params.items()
        if key.rpartition("__")[2] == "n_jobs" and isinstance(value, int) and value > cores
    }


def takes_texts(estimator: Any) -> bool:
    """Whether it starts from a list of texts, as a pipeline with a `TfidfVectorizer` does."""
    parts = [one for one in parts_of(estimator) if hasattr(one, "__sklearn_tags__")]
    if any(isinstance(one, ColumnTransformer) for one in parts):
        return False
    inputs = (get_tags(one).input_tags for one in parts if not hasattr(one, "steps"))
    return any(tags.string and not tags.two_d_array for tags in inputs)


def takes_only_numbers(estimator: Any) -> bool:
    """Whether it is known to have no way of its own with categories, dates or words."""
    for part in parts_of(estimator):
        if isinstance(part, ColumnTransformer | FunctionTransformer):
            return False
        if type(part).__name__.endswith("Encoder"):
            return False
        if not isinstance(getattr(part, "categorical_features", None), str | None):
            return False
    return is_from_known_libraries(estimator)
