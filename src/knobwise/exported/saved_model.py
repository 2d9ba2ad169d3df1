"""The base class of a model's saved form, which `Model.saved_model` names."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from knobwise.exported.description import Column, Description
from knobwise.search_spaces.config import Config
from knobwise.trainable.model import Model

PICKLE = "model.pkl"
"""The one name under which a pickle may be saved. `Predictor` loads it only if it is trusted."""


class NotSavedError(Exception):
    """A user's model cannot be saved, so the export has only its settings. The message says why."""


@dataclass(frozen=True)
class ModelFiles:
    """A trained model as it is stored."""

    facts: dict[str, Any]
    """JSON data for the export's index."""
    files: dict[str, bytes]
    """By paths such as `head.safetensors` or `encoder/config.json`: ASCII, and none hidden."""

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For a library that loads a folder: a temporary one, with the checked files alone."""
        with tempfile.TemporaryDirectory(prefix="knobwise-", ignore_cleanup_errors=True) as folder:
            self.write(Path(folder))
            yield Path(folder)


@dataclass(frozen=True)
class FinalModel:
    """What the exported fit gave."""

    files: ModelFiles
    caveats: Sequence[str] = ()
    """Sentences on what the files leave out."""
    columns: Sequence[Column] = ()
    """Those of the table that it takes. With none, it takes texts."""
    requirements: Sequence[str] = ()
    """For pip, beside knobwise."""


class Predictions(NamedTuple):
    predicted: np.ndarray
    """(examples,) class indices, or for regression the numbers themselves."""
    probabilities: np.ndarray | None = None

    @classmethod
    def of(cls, probabilities: np.ndarray) -> "Predictions":
        return cls(probabilities.argmax(axis=1), probabilities)


class SavedModel(ABC):
    @classmethod
    @abstractmethod
    def train(cls, config: Config, device: str) -> FinalModel:
        """Fit on data that has no test fold, as `final_fit` does."""

    @abstractmethod
    def __init__(self, description: Description, saved: ModelFiles) -> None:
        """Raises `LookupError`, `TypeError` or `ValueError` if the parts do not fit together."""

    @abstractmethod
    def predict(self, inputs: Any) -> Predictions:
        """For a list of texts, or a frame of the description's `columns`. Either may be empty.

        It changes nothing, so several threads may call it.
        """


def saved_form(model: Model) -> type[SavedModel] | None:
    return resolve_name(model.saved_model) if model.saved_model else None
