"""A user's scikit-learn estimator as a model."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from knobwise.errors import InputError
from knobwise.hashing import digest
from knobwise.trainable import settings as check
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.estimator import parts
from knobwise.trainable.estimator.features import plain_encoder
from knobwise.trainable.estimator.fitted import (
    Fitted,
    Takes,
    all_labelled,
    expanded,
    inputs_of,
    own_labels,
)
from knobwise.trainable.model import Model, SettingError, Settings
from knobwise.trainable.user.carried import Carried
from knobwise.values import checked


class EstimatorModel(Model):
    """Its settings are the estimator's parameters.

    A value that is no plain data, such as another estimator for a pipeline's step, is kept here,
    and its `repr` stands for it in the resolved settings.
    """

    saved_model = "knobwise.exported.estimator:SavedEstimator"

    def __init__(self, name: str, estimator: Any, base: Path) -> None:
        self.name, self._base = name, base
        try:
            estimator = clone(estimator() if isinstance(estimator, type) else estimator)
            self.tasks = _tasks(estimator)
        except (AttributeError, RuntimeError, TypeError) as error:
            raise InputError(
                f"The model {name} cannot be made ({error}). Build the estimator in a file, and "
                "name it as my_model.py:estimator. A class of your own must follow scikit-learn's "
                "rules, as it does by inheriting from BaseEstimator."
            ) from error
        self._estimator = Carried(name, estimator, base)
        self._objects: dict[tuple[str, str], Carried] = {}
        self._keys = list(estimator.get_params())
        self.version = digest([self._estimator.version, self._estimator.libraries])

    def identity(self, settings: Settings) -> list[Any]:
        """Its name does not count."""
        objects = {key: [one.version, one.libraries] for key, one in self._named(settings).items()}
        return ["estimator", self.version, objects]

    def is_setting_model(self, value: Any) -> bool:
        """A pipeline's step is often called so. A name cannot be meant for that."""
        return "model" in self._keys and not isinstance(value, str)

    def is_deterministic(self, settings: Settings) -> bool:
        return parts.is_deterministic(self.configured(settings))

    def accepts(self, key: str) -> bool:
        return key in self._keys

    def resolve(self, settings: Settings) -> dict[str, Any]:
        """All the parameters that are plain data, and the objects that were given."""
        estimator, resolved = self._estimator.load(), {}
        for key in sorted(settings, key=lambda key: key.count("__")):  # a step before its settings
            if parts.is_seed(key):
                raise SettingError(
                    key, f"{key} follows each trial's seed. Remove it, and set `replicates`."
                )
            params = estimator.get_params()
            check.check_keys(self.name, [key], params)
            resolved[key] = self._plain(key, settings[key], params[key])
            self._set(estimator, {key: resolved[key]})
        plain = {
            key: checked(value)
            for key, value in estimator.get_params().items()
            if _is_plain(value) and not parts.is_seed(key) and checked(value) != "deprecated"
        }
        return dict(sorted((plain | resolved).items()))

    def configured(self, settings: Settings) -> Any:
        """A new estimator with these resolved settings."""
        estimator = self._estimator.load()
        self._set(estimator, settings)
        return estimator

    def warm_up(self, settings: Settings, device: str) -> None:
        self.configured(settings)

    def fit(self, settings: Settings, trial: Trial) -> Result:
        with self._estimator.importable():
            estimator = self.configured(settings)
            params = estimator.get_params()
            estimator.set_params(**self._seeds(params, trial), **parts.job_limits(params))
            return self._fit(estimator, trial)

    def _seeds(self, params: Settings, trial: Trial) -> dict[str, int]:
        return parts.seeds(params, trial.seed)

    def _fit(self, estimator: Any, trial: Trial) -> Result:
        examples, kinds = all_labelled(trial), None
        labels = _labels_for(estimator, trial, examples.targets)
        takes = _takes(estimator, trial)
        inputs = inputs_of(examples, takes)
        is_mixed = takes == "table" and _has_more_than_numbers(inputs)
        if is_mixed and parts.takes_only_numbers(estimator):
            inputs, kinds = expanded(inputs)
            estimator = Pipeline([("columns", plain_encoder(inputs)), ("model", estimator)])
        estimator.fit(inputs, np.array(labels)[examples.targets] if labels else examples.targets)
        fitted = Fitted(estimator, takes, kinds, labels)
        return fitted.result(inputs_of(trial.test, takes), trial.classes)

    def _plain(self, key: str, value: Any, default: Any) -> Any:
        if _is_plain(value):
            return check.as_written(key, value, default)
        try:
            carried = Carried(f"{self.name}'s {key}", clone(value, safe=False), self._base)
        except InputError as error:
            raise SettingError(key, str(error)) from None
        name = shown(value)
        if self._objects.setdefault((key, name), carried).version != carried.version:
            name = f"{name} {carried.version[:6]}"
            self._objects[key, name] = carried
        return name

    def _named(self, settings: Settings) -> dict[str, Carried]:
        texts = [(key, value) for key, value in settings.items() if isinstance(value, str)]
        return {
            key: self._objects[key, name] for key, name in texts if (key, name) in self._objects
        }

    def _set(self, estimator: Any, settings: Settings) -> None:
        objects = {key: one.load() for key, one in self._named(settings).items()}
        for key in sorted(settings, key=lambda key: key.count("__")):
            estimator.set_params(**{key: objects.get(key, settings[key])})


def shown(value: Any) -> str:
    """An object's `repr` on one line, the same in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def _is_plain(value: Any) -> bool:
    try:
        checked(value)
    except ValueError:
        return False
    return True


def _tasks(estimator: Any) -> tuple[str, ...]:
    if is_classifier(estimator):
        return ("classification",)
    return ("regression",) if is_regressor(estimator) else Model.tasks


def _labels_for(estimator: Any, trial: Trial, targets: np.ndarray) -> Sequence[Any]:
    """The user's own. XGBoost takes only the numbers from 0, with no gap for a missing class."""
    if trial.classes and any(
        parts.library_of(one) == "xgboost" for one in parts.parts_of(estimator)
    ):
        is_absent = np.bincount(targets, minlength=len(trial.classes)) == 0
        return np.argsort(np.argsort(is_absent, kind="stable")).tolist()
    return own_labels(trial)


def _takes(estimator: Any, trial: Trial) -> Takes:
    inputs = trial._inputs
    if inputs.text_column is None:
        return "table"
    has_only_texts = inputs.rows.columns.empty and not parts.is_from_known_libraries(estimator)
    return "texts" if has_only_texts or parts.takes_texts(estimator) else "table"


def _has_more_than_numbers(table: pd.DataFrame) -> bool:
    return not all(map(pd.api.types.is_numeric_dtype, table.dtypes))
