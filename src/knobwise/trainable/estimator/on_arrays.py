"""An estimator that gets the user's `X` as it is: an array, a frame, a sparse matrix or texts."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing  # public, despite its name

from knobwise.hashing import digest
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.estimator.fitted import Fitted, all_labelled
from knobwise.trainable.estimator.model import EstimatorModel
from knobwise.trainable.model import Settings
from knobwise.trainable.user.fingerprint import Fingerprint


class EstimatorOnArrays(EstimatorModel):
    """Its data set holds only the labels. `X` travels with the model, and is in its identity."""

    def __init__(self, estimator: Any, X: Any, classes: np.ndarray) -> None:
        super().__init__(f"{type(estimator).__name__}()", estimator, Path())
        self._X, self._classes = X, classes
        self.version = digest([self.version, Fingerprint().of([X, classes]).hex()])

    def _seeds(self, params: Settings, trial: Trial) -> dict[str, int]:
        """The first replicate keeps the user's own, and so has `GridSearchCV`'s scores."""
        seeds = super()._seeds(params, trial)
        return {key: one for key, one in seeds.items() if trial.replicate or params[key] is None}

    def _fit(self, estimator: Any, trial: Trial) -> Result:
        examples = all_labelled(trial)
        y = self._classes[examples.targets] if trial.classes else examples.targets
        estimator.fit(_safe_indexing(self._X, examples._indices), y)
        fitted = Fitted(estimator, "table", labels=self._classes.tolist())
        return fitted.result(_safe_indexing(self._X, trial.test._indices), trial.classes)
