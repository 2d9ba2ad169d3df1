"""`boosting` and `linear-table`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingRegressor

from knobwise import InputError
from knobwise.trainable.contract import ContractError
from tests.trainable.estimator.tables import configs, data_keys, score, shops

FEW_TREES = {"boosting": {"max_iter": 10, "learning_rate": 0.5}, "linear-table": {}}


def one(frame, model, label="y", **settings):
    data = {"path": frame, "label": label, "text": False}
    return configs(data, model, baseline=FEW_TREES[model] | settings)[0]


@pytest.mark.parametrize("model", FEW_TREES)
@pytest.mark.parametrize("kind", ["category", "many", "date", "weekday", "missing", "words"])
def test_each_kind_of_column_is_learnt_from(model, kind):
    numbers = np.random.default_rng(0).permutation(1800) % 300
    is_odd, days = numbers % 2 == 1, pd.Timestamp("2021-01-01") + pd.to_timedelta(numbers, "D")
    cells, labels = {
        "category": (np.array(["a", "b", "", "d"])[numbers % 4], is_odd),
        "many": ([f"c{number}" for number in numbers], is_odd),
        "date": (days, numbers > 140),
        "weekday": (days, days.day_of_week > 4),
        "missing": (np.where(is_odd, np.nan, numbers), is_odd),
        "words": ([f"{('tea', 'ale')[n % 2]} no {at}" for at, n in enumerate(numbers)], is_odd),
    }[kind]
    frame = pd.DataFrame({"x": cells, "empty": np.nan, "y": labels})
    assert score(one(frame, model)) > 0.95


@pytest.mark.parametrize("model", FEW_TREES)
def test_a_mixed_table_for_regression(model):
    (config,) = configs(data_keys(shops(600), "sales"), model)
    assert score(config) > 0.7


def test_on_numbers_boosting_is_scikit_learns():
    frame = load_diabetes(as_frame=True).frame
    config = one(frame, "boosting", "target")
    train, test = frame[config.data.folds != 0], frame[config.data.folds == 0]
    theirs = HistGradientBoostingRegressor(**FEW_TREES["boosting"])
    theirs.fit(train.iloc[:, :-1], train["target"])
    assert config.task(0, 0).run().predicted == pytest.approx(theirs.predict(test.iloc[:, :-1]))


@pytest.mark.parametrize(
    ("model", "settings", "varies"),
    [
        ("boosting", {}, False),
        ("boosting", {"max_features": 0.3}, True),
        ("linear-table", {}, False),
    ],
)
def test_the_seed_matters_exactly_when_it_is_said_to(model, settings, varies):
    config = one(shops(400).drop(columns="busy"), model, "sales", **settings)
    first, second = (config.model.fit(config.settings, config.trial(0, seed)) for seed in (1, 2))
    assert (first.labels != second.labels).any() == varies == (not config.deterministic)


def test_a_very_small_table_is_still_split():
    frame = pd.DataFrame({"x": np.arange(30) % 2, "y": ["a", "b"] * 15})
    assert score(one(frame, "boosting")) == 1


def test_refusals():
    frame = pd.DataFrame({"x": [np.zeros(2)] * 30, "y": ["a", "b"] * 15})
    with pytest.raises(ContractError, match="'x' holds arrays"):
        score(one(frame, "boosting"))
    with pytest.raises(InputError, match="max_features must be a number above 0 and at most 1"):
        one(frame, "boosting", max_features=3)
    with pytest.raises(InputError, match="Did you mean 'max_iter'"):
        one(frame, "boosting", max_iters=3)
