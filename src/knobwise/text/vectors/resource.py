"""Word vectors as a config's resource: read once for a data set, and used for any part of it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from knobwise.data.dataset import Dataset
from knobwise.text.tokens import corpus_of
from knobwise.text.vectors import (
    Rows,
    VectorSource,
    WordVectors,
    assemble,
    coverage,
    vector_source,
)
from knobwise.trainable.contract import ContractError, Trial
from knobwise.trainable.resource import Resource

log = logging.getLogger(__name__)


class Vectors(Resource):
    def __init__(self, source: VectorSource, dataset: Dataset) -> None:
        self.source, self._dataset = source, dataset
        self.name, self.identity, self.width = source.name, source.identity, source.width

    @classmethod
    def open(cls, spec: Any, folder: Path, dataset: Dataset) -> Self | None:
        if isinstance(spec, str) and spec == "one-hot":
            return None
        return cls(vector_source(spec, folder), dataset)

    def __getstate__(self) -> dict[str, Any]:
        """The copy holds the rows, and neither their source nor the data."""
        self.load()
        return vars(self) | {"source": None, "_dataset": None}

    @cached_property
    def _words(self) -> list[str]:
        return corpus_of(self._dataset).vocabulary

    @cached_property
    def _rows(self) -> Rows:
        rows = self.source.rows(self._words)
        for note in rows.notes:
            log.warning("%s", note)
        sentence, worrying = coverage(self.source, rows, corpus_of(self._dataset))
        log.log(
            logging.WARNING if worrying else logging.INFO, "%s: %s", self._dataset.name, sentence
        )
        return rows

    def load(self, *, gpu: bool = True) -> None:
        self.rows(self._words)

    def rows(self, vocabulary: list[str]) -> Rows:
        """For the words of the data set, or of a part of it."""
        rows = self._rows
        if rows.found is None or rows.vectors is None or vocabulary == self._words:
            return rows
        position = {word: index for index, word in enumerate(self._words)}
        wanted = np.array([position[word] for word in vocabulary])
        found, row_of = rows.found[wanted], np.cumsum(rows.found) - 1
        return replace(rows, vectors=rows.vectors[row_of[wanted[found]]], found=found)

    def placeholder(self) -> Self:
        words = len(self._words)
        pattern = np.random.default_rng(0).uniform(-0.25, 0.25, (1009, self.width))
        table = np.resize(pattern.astype(np.float32), (words, self.width))
        made_up = object.__new__(type(self))
        vars(made_up).update(vars(self), _rows=Rows(self.width, table, np.ones(words, dtype=bool)))
        return made_up

    @classmethod
    def for_trial(cls, resources: Sequence[Self], trial: Trial) -> WordVectors:
        if not resources:
            raise ContractError("trial.vectors() needs a `vectors` setting, such as glove-50.")
        words = trial._inputs.feature("tokens").vocabulary  # the model may have changed its copy
        parts = [vectors.rows(words) for vectors in resources]
        return assemble(parts, words, lambda: trial.train.tokens, trial.seed)
