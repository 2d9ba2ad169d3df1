"""A scikit-learn pipeline on a table: nearest neighbours, with or without scaling."""

from typing import Any

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from knobwise import Result, Trial


def fit(settings: dict[str, Any], trial: Trial) -> Result:
    numbers = make_pipeline(SimpleImputer(), StandardScaler(with_std=settings["scale"]))
    categories = OneHotEncoder(handle_unknown="ignore")
    pipeline = make_pipeline(
        make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            (categories, make_column_selector(dtype_exclude="number")),
        ),
        KNeighborsClassifier(settings["neighbours"], weights=settings["weights"]),
    )
    # There is no epoch to pick, so the validation rows are trained on too.
    rows = pd.concat([trial.train.rows, trial.validation.rows])
    pipeline.fit(rows, trial.train.labels + trial.validation.labels)

    scores = pd.DataFrame(pipeline.predict_proba(trial.test.rows), columns=pipeline.classes_)
    scores = scores.reindex(columns=trial.classes, fill_value=0.0)
    return Result(scores.idxmax(axis=1), scores.to_numpy(), model=pipeline)


fit.defaults = {"scale": True, "neighbours": 5, "weights": "uniform"}
fit.deterministic = True
