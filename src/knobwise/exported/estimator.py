"""The saved form of a scikit-learn estimator: `boosting`, `linear-table`, or a user's."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from knobwise.errors import InputError, RunError
from knobwise.exported import persistence
from knobwise.exported.columns import columns_of
from knobwise.exported.description import Column, Description
from knobwise.exported.final_fit import announce, testing_a_sample, trial_on_all
from knobwise.exported.saved_model import (
    FinalModel,
    ModelFiles,
    NotSavedError,
    Predictions,
    SavedModel,
)
from knobwise.search_spaces.config import Config
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.estimator.fitted import Fitted, inputs_of, table_of
from knobwise.trainable.execute import as_failure
from knobwise.trainable.seeding import seeded
from knobwise.wording import printable

log = logging.getLogger(__name__)

VERSION = 1


class SavedEstimator(SavedModel):
    @classmethod
    def train(cls, config: Config, device: str) -> FinalModel:
        trial = testing_a_sample(config, trial_on_all(config, device, validate=False))
        announce(config, trial)
        try:
            with seeded(trial.seed):
                result = config.model.fit(config.settings, trial)
        except Exception as error:  # a user's estimator may raise anything
            cause = as_failure(error).cause
            raise RunError(f"The fit failed, so nothing was exported. {cause}") from error
        assert isinstance(result, Result)
        return final_model(config, trial, result.model)

    def __init__(self, description: Description, saved: ModelFiles) -> None:
        facts = saved.facts["estimator"]
        if facts["version"] > VERSION:
            raise InputError(
                f"The export's estimator has version {facts['version']}, and this knobwise reads "
                f"up to {VERSION}. Upgrade knobwise."
            )
        self._description, self._has_probabilities = description, facts["has_probabilities"]
        self._fitted = Fitted(
            persistence.loads(saved, facts["libraries"]),
            facts["takes"],
            facts["kinds"] and dict(facts["kinds"]),
            facts["labels"],
            as_array=facts["as_array"],
        )

    def predict(self, inputs: Any) -> Predictions:
        if not len(inputs):
            none = np.zeros((0, len(self._description.classes)))
            return Predictions(np.zeros(0, np.int64), none if self._has_probabilities else None)
        if self._fitted.takes == "rows":  # where a missing word is empty
            words = [one.name for one in self._description.columns if one.dtype == "str"]
            inputs = inputs.fillna(dict.fromkeys(words, ""))
        try:
            return Predictions(*self._fitted.predict(inputs))
        except Exception as error:  # a user's estimator may raise anything
            cause = printable(as_failure(error).cause)
            raise InputError(f"The model cannot take these rows. {cause}") from error


def final_model(config: Config, trial: Trial, fitted: Fitted) -> FinalModel:
    """The files of an estimator, once a copy that is loaded from them predicts as it does."""
    inputs = inputs_of(trial.test, fitted.takes)
    predicted, probabilities = fitted.predict(inputs)

    def predicts_alike(copy: Any) -> bool:
        return np.allclose(replace(fitted, estimator=copy).predict(inputs)[0], predicted, atol=0)

    try:
        stored = persistence.dumps(fitted.estimator, predicts_alike)
    except InputError as error:
        raise NotSavedError(str(error)) from None
    facts = {
        "version": VERSION,
        "takes": fitted.takes,
        "kinds": fitted.kinds and list(fitted.kinds.items()),
        "labels": list(fitted.labels),
        "as_array": fitted.as_array,
        "has_probabilities": probabilities is not None,
        "libraries": stored.libraries,
    }
    files = ModelFiles({"estimator": facts}, stored.files)
    return FinalModel(files, (), _columns(config, trial, fitted), stored.requirements)


def _columns(config: Config, trial: Trial, fitted: Fitted) -> list[Column]:
    if fitted.takes == "texts":
        return []
    dataset = config.data.dataset
    table = dataset.rows if fitted.takes == "rows" else dataset.table
    columns = {one.name: one for one in columns_of(table)}
    columns |= {name: Column(name, "text") for name in table_of(trial.test) if name not in columns}
    return [columns[name] for name in fitted.kinds or fitted.columns or columns]
