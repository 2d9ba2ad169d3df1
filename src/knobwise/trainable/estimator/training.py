"""How `boosting` and `linear-table` are fitted."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

from knobwise.trainable.contract import ContractError, Result, Trial
from knobwise.trainable.estimator.features import named, word_counters
from knobwise.trainable.estimator.fitted import Fitted, all_labelled, expanded, table_of
from knobwise.trainable.model import Settings
from knobwise.trainable.seeding import seeded

_MOST_CATEGORIES = 50
"""A tree that may part more in any way learns their noise. Those get their labels' means."""
_BOOSTING_WORDS, _LINEAR_WORDS = 200, 50_000


def fit_boosting(settings: Settings, trial: Trial, seed: int) -> Result:
    def pipeline(table: pd.DataFrame) -> Pipeline:
        categories = named(table, "category")
        few = [name for name in categories if table[name].nunique() <= _MOST_CATEGORIES]
        target_type = "continuous" if trial.is_regression else "auto"
        columns = ColumnTransformer(
            [
                ("few", OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), few),
                ("many", TargetEncoder(target_type=target_type), sorted({*categories} - {*few})),
                ("numbers", "passthrough", named(table, "number")),
                *word_counters(table, _BOOSTING_WORDS),
            ],
            sparse_threshold=0,
        )
        kind = HistGradientBoostingClassifier if trial.classes else HistGradientBoostingRegressor
        trees = kind(
            **_for_task(settings, trial),
            categorical_features=list(range(len(few))) or None,
            early_stopping=False,
            random_state=seed,
        )
        return make_pipeline(columns, trees)

    with seeded(seed):  # the target encoder's folds come from NumPy's generator
        return _fit(pipeline, trial)


def fit_linear(settings: Settings, trial: Trial) -> Result:
    def pipeline(table: pd.DataFrame) -> Pipeline:
        numbers = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        )
        one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=2)
        columns = ColumnTransformer(
            [
                ("numbers", numbers, named(table, "number")),
                ("categories", one_hot, named(table, "category")),
                *word_counters(table, _LINEAR_WORDS),
            ]
        )
        given = _for_task(settings, trial)
        if trial.is_regression:
            return make_pipeline(columns, Ridge(**given))
        strength = 1 / given.pop("alpha")
        return make_pipeline(columns, LogisticRegression(C=strength, max_iter=2000, **given))

    return _fit(pipeline, trial)


def _for_task(settings: Settings, trial: Trial) -> dict[str, Any]:
    given = dict(settings)
    if trial.is_regression and given.pop("class_weight"):
        raise ContractError("This is regression, so there are no classes for class_weight.")
    return given


def _fit(pipeline: Callable[[pd.DataFrame], Pipeline], trial: Trial) -> Result:
    examples = all_labelled(trial)
    table, kinds = expanded(table_of(examples))
    estimator = pipeline(table).fit(table, examples.targets)
    fitted = Fitted(estimator, "table", kinds, range(len(trial.classes)))
    result = fitted.result(table_of(trial.test), trial.classes)
    return replace(result, parameters=_parameters(estimator[-1]))


def _parameters(learner: Any) -> int:
    """A linear model's weights, or the nodes of all the trees."""
    if hasattr(learner, "coef_"):
        return learner.coef_.size + learner.intercept_.size
    return sum(len(tree.nodes) for trees in learner._predictors for tree in trees)
