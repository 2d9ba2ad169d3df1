"""Labels for new texts, from an export."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from knobwise.data.unlabelled import texts_of
from knobwise.errors import InputError
from knobwise.exported.folder import damaged, load
from knobwise.exported.saved_model import saved_form
from knobwise.registry import MODELS

# Texts that are scored together share the work on their words. These bound the memory.
_MOST_TEXTS, _MOST_CHARACTERS = 4096, 500_000


class Predictor:
    """An exported model, held in memory. Threads may share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder)
        try:
            self.description, saved = load(path)
            if self.description.task is None:
                use = "Run the `command`" if self.description.command else "Use the `settings`"
                raise InputError(
                    f"{path} holds the chosen settings of a job of your own, and no model to "
                    f"predict with. {use} in export.json to train one, and predict with your own "
                    "code."
                )
            form = saved and saved_form(MODELS[self.description.model]())
            if not (saved and form):
                raise InputError(
                    f"{path} holds only the chosen settings of {self.description.model}, since "
                    "knobwise cannot save a model of your own. Train it with the `settings` in "
                    "export.json, and predict with your own code."
                )
            self._model = form(self.description, saved)
        except (LookupError, TypeError, ValueError, SafetensorError) as error:
            raise damaged(path, f"its parts do not fit together ({error})") from error

    def predict(self, texts: Iterable[Any], *, text: str | int | None = None) -> pd.DataFrame:
        """A row for each text, in order: its `label`, and `p_CLASS` if there are probabilities.

        `texts` is one string, several, or a frame whose `text` column may be named. A missing
        value is an empty text. The result has the index of a frame or a series.
        """
        parts = [self._model.predict(chunk) for chunk in _chunks(texts_of(texts, text))]
        about, classes = self.description, self.description.classes
        predicted = np.concatenate([part.predicted for part in parts])
        labels = np.array(about.labels, dtype=object if about.label_type == "text" else None)
        columns = {"label": labels[predicted] if classes else predicted.astype(np.float64)}
        if tables := [part.probabilities for part in parts if part.probabilities is not None]:
            table = np.concatenate(tables, dtype=np.float64)
            columns |= {f"p_{name}": column for name, column in zip(classes, table.T, strict=True)}
        index = texts.index if isinstance(texts, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(columns, index=index)


def _chunks(texts: list[str]) -> Iterator[list[str]]:
    """At least one, so that no texts still give a frame with all its columns."""
    start = characters = 0
    for stop, text in enumerate(texts):
        if stop - start == _MOST_TEXTS or characters > _MOST_CHARACTERS:
            yield texts[start:stop]
            start, characters = stop, 0
        characters += len(text)
    yield texts[start:]
