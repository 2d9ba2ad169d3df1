"""An encoder as a config's resource: the embeddings of a data set, which travel without it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from knobwise.data.dataset import Dataset
from knobwise.errors import InputError
from knobwise.text.embed.cache import embeddings
from knobwise.text.embed.files import EncoderFiles
from knobwise.trainable.contract import Trial
from knobwise.trainable.resource import Resource


class Embeddings(Resource):
    def __init__(self, files: EncoderFiles, dataset: Dataset) -> None:
        self.files, self.name, self.identity = files, files.name, files.identity
        self._rows = {text: row for row, text in enumerate(dict.fromkeys(dataset.texts))}
        self._table: np.ndarray | None = None

    @classmethod
    def open(cls, spec: Any, folder: Path, dataset: Dataset) -> Self:
        if not isinstance(spec, str):
            raise InputError(f"An encoder is a name or a folder, not {type(spec).__name__}.")
        return cls(EncoderFiles(spec, folder), dataset)

    def __getstate__(self) -> dict[str, Any]:
        self.load()
        return vars(self) | {"files": None}

    def load(self, *, gpu: bool = True) -> None:
        if self._table is None:
            self._table = embeddings(self.files, list(self._rows), None if gpu else "cpu")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) for texts of the data set."""
        self.load()
        assert self._table is not None
        return self._table[[self._rows[text] for text in texts]]

    def placeholder(self) -> Self:
        if self._table is not None:
            return self
        shape = (len(self._rows), self.files.width)
        made_up = object.__new__(type(self))
        vars(made_up).update(vars(self), _table=np.random.default_rng(0).random(shape, np.float32))
        return made_up

    @classmethod
    def for_trial(cls, resources: Sequence[Self], trial: Trial) -> Self:
        return resources[0]
