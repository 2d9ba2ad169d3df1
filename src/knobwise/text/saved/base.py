"""What the exported text models share.

New texts come with a vocabulary of their own, so each model first makes a table for those words,
and then hands over to the code that scored the study's test folds.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from knobwise.errors import RunError
from knobwise.exported.description import Description
from knobwise.exported.final_fit import fit_on_all
from knobwise.exported.saved_model import FinalModel, ModelFiles, Predictions, SavedModel
from knobwise.search_spaces.config import Config
from knobwise.text.corpus import Corpus
from knobwise.text.networks import DivergedError
from knobwise.text.saved.final_fit import portable_vectors, vector_caveats
from knobwise.text.saved.trained import Trained, rows_of
from knobwise.text.tokens import tokenise
from knobwise.text.vectors.rows import RANDOM_RANGE
from knobwise.trainable.contract import Trial
from knobwise.trainable.model import Settings


class SavedTextModel(SavedModel):
    needs_validation = False
    """Whether the last fit too keeps a validation part, to pick its epoch. `patience` does."""

    @classmethod
    def train(cls, config: Config, device: str) -> FinalModel:
        sources = portable_vectors(config)
        validate = cls.needs_validation or "patience" in config.settings
        try:
            trial, fitted = fit_on_all(config, device, validate=validate)
        except DivergedError as error:
            raise RunError(f"{error} Nothing was exported.") from None
        arrays = cls.arrays(config.settings, trial, fitted)
        trained = Trained(trial.vocabulary, trial.longest, arrays, sources)
        return FinalModel(trained.to_files(), vector_caveats(config, sources))

    @staticmethod
    @abstractmethod
    def arrays(settings: Settings, trial: Trial, fitted: Any) -> dict[str, np.ndarray]:
        """What to save of a `Result.model`."""

    def __init__(self, description: Description, saved: ModelFiles) -> None:
        self._description, self._trained = description, Trained.from_files(saved)
        self._arrays = self._trained.arrays

    def predict(self, texts: list[str]) -> Predictions:
        about = self._description
        return self._predict(tokenise(texts, about.tokeniser, about.max_tokens))

    @abstractmethod
    def _predict(self, corpus: Corpus) -> Predictions: ...

    def _vectors(self, words: list[str]) -> np.ndarray:
        ids, new = self._trained.look_up(words)
        made = self._trained.new_vectors(new, -RANDOM_RANGE, RANDOM_RANGE)
        return rows_of(self._arrays["vectors"], ids, made.table)
