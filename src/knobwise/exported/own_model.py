"""The saved form of what a user's function returns as `Result.model`.

Nothing says what such a model takes, nor whether the function prepares it first. So the function
also predicts some of its own examples, and the model is saved only if it gives the same answers.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any
from warnings import catch_warnings

import numpy as np

from knobwise.exported.estimator import SavedEstimator, final_model
from knobwise.exported.final_fit import announce, testing_a_sample, trial_on_all
from knobwise.exported.saved_model import FinalModel, NotSavedError
from knobwise.search_spaces.config import Config
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.estimator.fitted import Fitted, inputs_of, own_labels
from knobwise.trainable.execute import as_failure
from knobwise.trainable.predictions import class_indices, predicted_numbers, probability_table
from knobwise.trainable.seeding import seeded


class SavedOwnModel(SavedEstimator):
    @classmethod
    def train(cls, config: Config, device: str) -> FinalModel:
        try:
            trial, result = _fit(config, device)
            answers = _answers(result, trial)
        except Exception as error:  # a user's function may raise anything
            raise NotSavedError(f"Its fit failed. {as_failure(error).cause}") from error
        if not callable(getattr(result.model, "predict", None)):
            raise NotSavedError("Its `Result` has no `model` with a `predict` method.")
        for fitted in _ways_to_call(result.model, trial):
            with suppress(Exception), catch_warnings(action="ignore"):
                if not _gives(fitted, trial, *answers):
                    continue
                break
        else:
            raise NotSavedError(
                "Its `Result.model.predict` does not give the function's own answers, whether from "
                "`trial.test.table`, `.rows` or `.texts`. Put all the preparation inside the "
                "model, as a Pipeline does."
            )
        return final_model(config, trial, fitted)


class _WantsValidation(BaseException):
    """No `except Exception` of the user's catches it."""


class _Tripwire:
    def __getattr__(self, name: str) -> Any:
        raise _WantsValidation

    def __len__(self) -> int:
        raise _WantsValidation


def _fit(config: Config, device: str) -> tuple[Trial, Result]:
    """Train on every example. A function that looks at `validation` starts again with some."""

    def fit(trial: Trial) -> tuple[Trial, Result]:
        trial = testing_a_sample(config, trial)
        with seeded(trial.seed):
            returned = config.model.fit(config.settings, trial)
        return trial, returned if isinstance(returned, Result) else Result(returned)

    for resource in config.all_resources:
        resource.load()
    config.model.warm_up(config.settings, device)
    tripwire: Any = _Tripwire()
    trial = trial_on_all(config, device, validate=False)
    announce(config, trial)
    try:
        return fit(replace(trial, validation=tripwire))
    except _WantsValidation:
        return fit(trial_on_all(config, device, validate=True))


def _answers(result: Result, trial: Trial) -> tuple[np.ndarray, np.ndarray | None]:
    if trial.is_regression:
        return predicted_numbers(result, trial), None
    predicted = class_indices(result.labels, trial)
    return predicted, probability_table(result.probabilities, predicted, trial)


def _ways_to_call(model: Any, trial: Trial) -> Iterator[Fitted]:
    names = getattr(model, "feature_names_in_", None)
    columns = list(trial.test.rows if names is None else names)
    was_given_array = names is None and hasattr(model, "n_features_in_")
    for labels in (trial.classes, range(len(trial.classes)), own_labels(trial)):
        if trial._inputs.text_column is not None:
            yield Fitted(model, "texts", labels=labels)
        for as_array in (was_given_array, not was_given_array) if columns else ():
            yield Fitted(model, "table", None, labels, columns, as_array)
            yield Fitted(model, "rows", None, labels, columns, as_array)


def _gives(fitted: Fitted, trial: Trial, predicted: np.ndarray, chances: np.ndarray | None) -> bool:
    found, found_chances = fitted.predict(inputs_of(trial.test, fitted.takes))
    if found.shape != predicted.shape:
        return False
    if np.abs(found - predicted).max() > 1e-4 * (predicted.std() if trial.is_regression else 1):
        return False
    if chances is None or found_chances is None:
        return True
    return np.allclose(found_chances, chances, atol=1e-4)
