"""A small table with every kind of column, and its studies' trials without a store."""

import numpy as np
import pandas as pd

from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request


def shops(rows=240, seed=0):
    """Each column adds to `sales`. `busy` is whether they are high."""
    draw = np.random.default_rng(seed)
    size, town = draw.normal(size=rows), draw.choice(["north", "south", ""], rows)
    street, days = draw.integers(60, size=rows), draw.integers(1000, size=rows)
    mood = draw.choice(["calm", "lively"], rows)
    sales = size + 2 * (town == "north") + 2 * (street % 2) + days / 300 + 2 * (mood == "lively")
    return pd.DataFrame(
        {
            "size": np.where(draw.random(rows) < 0.05, np.nan, size.round(2)),
            "town": town,
            "street": [f"s{number}" for number in street],
            "opened": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).astype(str),
            "remark": [f"{word} on day {draw.integers(10_000)}" for word in mood],
            "sales": sales.round(3),
            "busy": np.where(sales > np.median(sales), "yes", "no"),
        }
    )


def data_keys(path, label, **keys):
    other = "busy" if label == "sales" else "sales"
    return {"path": path, "label": label, "text": False, "drop": [other], **keys}


def configs(data, model, **keys):
    """The baseline's, and then each level's."""
    suite = prepare(Request({"data": data, "model": model, "folds": 3, **keys}))
    return list(suite.configs.values())


def score(config, fold=0):
    """Accuracy, or R²."""
    predicted = config.task(0, fold).run().predicted
    true = config.data.dataset.labels[config.data.folds == fold]
    if config.data.dataset.is_regression:
        return 1 - np.mean((predicted - true) ** 2) / true.var()
    return np.mean(predicted == true)
