"""The model `linear` as it is exported."""

import json
from dataclasses import fields, replace
from typing import Any

import numpy as np

from knobwise.exported.saved_model import Predictions
from knobwise.text.corpus import Corpus
from knobwise.text.linear.characters import Characters
from knobwise.text.linear.features import Bag, Features, MeanVector
from knobwise.text.linear.fitted import Hyperplanes, SupportVectors
from knobwise.text.saved.base import SavedTextModel
from knobwise.text.saved.trained import NEW, rows_of
from knobwise.trainable.contract import Trial
from knobwise.trainable.model import Settings


class SavedLinear(SavedTextModel):
    @staticmethod
    def arrays(settings: Settings, trial: Trial, fitted: Any) -> dict[str, np.ndarray]:
        features = fitted.features
        parts = (features.bag, features.mean, fitted.boundary)
        arrays = {name: array for part in parts if part for name, array in vars(part).items()}
        if features.characters:
            as_json = json.dumps(features.characters.ngrams).encode()
            arrays["char_ngrams"] = np.frombuffer(as_json, np.uint8)
        return arrays if features.idf is None else arrays | {"idf": features.idf}

    def _predict(self, corpus: Corpus) -> Predictions:
        ids, new = self._trained.look_up(corpus.vocabulary)
        features = Features(
            self._bag(ids) if "ngrams" in self._arrays else None,
            self._mean(ids, new) if "table" in self._arrays else None,
            self._characters(corpus.vocabulary) if "char_ngrams" in self._arrays else None,
            self._arrays.get("idf"),
        )
        boundary = self._saved(SupportVectors if "support" in self._arrays else Hyperplanes)
        rows = features(corpus.tokens)
        logistic = self._description.settings["classifier"] == "logistic"
        return Predictions(
            boundary.predict(rows), boundary.probabilities(rows) if logistic else None
        )

    def _saved(self, kind: Any) -> Any:
        return kind(**{field.name: self._arrays[field.name] for field in fields(kind)})

    def _bag(self, ids: np.ndarray) -> Bag:
        """The saved n-grams in the texts' own ids. A word that they lack gets one beyond these."""
        own = np.full(len(self._trained.vocabulary), len(ids))
        own[ids[ids != NEW]] = np.flatnonzero(ids != NEW)
        return Bag(own[self._arrays["ngrams"]])

    def _characters(self, words: list[str]) -> Characters:
        ngrams = json.loads(self._arrays["char_ngrams"].tobytes())
        return Characters.for_words(ngrams, words, self._description.settings["char_ngrams"])

    def _mean(self, ids: np.ndarray, new: list[str]) -> MeanVector:
        saved: MeanVector = self._saved(MeanVector)
        made = self._trained.new_vectors(new, 0, 1)
        counted = made.found | (self._description.settings["vectors"] == "random")
        table = rows_of(saved.table, ids, (made.table - saved.centre) / saved.spread)
        return replace(saved, table=table, found=rows_of(saved.found, ids, counted))
