"""Answers for new texts or rows, from an export."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from knobwise.data.labelled.cells import Name, as_cells
from knobwise.data.labelled.columns import choose_text
from knobwise.data.labelled.file import InputFile, ReadOptions
from knobwise.data.unlabelled import read_texts, texts_of
from knobwise.errors import InputError
from knobwise.exported.columns import names_in, read_columns
from knobwise.exported.description import Description
from knobwise.exported.folder import damaged, load
from knobwise.exported.new_rows import frame_of, read_rows
from knobwise.exported.saved_model import PICKLE, ModelFiles, SavedModel, saved_form
from knobwise.registry import MODELS

log = logging.getLogger(__name__)

# Texts that are scored together share the work on their words. These bound the memory.
_MOST_TEXTS, _MOST_CHARACTERS = 4096, 500_000
_MOST_ROWS = 20_000


class NewInputs(NamedTuple):
    inputs: list[str] | pd.DataFrame
    """As the model takes them."""
    kept: pd.DataFrame
    """The columns to keep, as they were given."""


class Predictor:
    """An exported model, held in memory. Threads may share it."""

    def __init__(self, folder: str | os.PathLike[str], *, trust: bool = False) -> None:
        path = Path(folder)
        try:
            self.description, saved = load(path)
            if saved is None:
                raise _no_model(path, self.description)
            if PICKLE in saved.files and not trust:
                raise InputError(
                    f"The model in {path} is a pickle, and loading one can run any code. If you "
                    "trust whoever made it, add --trust (trust=True in Python; under MLflow, set "
                    "KNOBWISE_TRUST=1)."
                )
            self._model = _form_of(self.description, saved)(self.description, saved)
        except (LookupError, TypeError, ValueError, SafetensorError) as error:
            raise damaged(path, f"its parts do not fit together ({error})") from error

    def predict(
        self,
        texts: Any,
        *,
        text: Name | None = None,
        keep: Name | Sequence[Name] = (),
        top: int | None = None,
    ) -> pd.DataFrame:
        """A row for each one given, in order: its `label`, and any probabilities as `p_CLASS`.

        `texts` is one string, several, or a frame whose `text` column may be named. A missing
        value is an empty text. A table's model takes a frame, a dict of columns or a list of rows.
        `keep` names columns to copy, and `top` gives only so many of the likeliest classes.
        The result has the index of a frame or a series.
        """
        keep, columns = as_names(keep), self.description.columns
        if columns or keep:
            frame = frame_of(texts, [column.name for column in columns])
            inputs, kept = self.read(InputFile(frame, "the frame", ReadOptions(text=text)), keep)
            return with_kept(self.answers(inputs, top), kept).set_axis(frame.index)
        answers = self.answers(texts_of(texts, text), top)
        is_indexed = isinstance(texts, pd.DataFrame | pd.Series)
        return answers.set_axis(texts.index) if is_indexed else answers

    def read(self, file: InputFile, keep: Sequence[Name] = ()) -> NewInputs:
        """What the model takes of a file. What is doubtful about it is logged."""
        columns, options = self.description.columns, file.options
        if columns and (options.text is not None or options.lines):
            raise InputError("The model takes a table's columns, so drop --text and --lines.")
        if keep and options.lines:
            raise InputError("With --lines there are no columns to keep. Drop one of the two.")
        inputs: list[str] | pd.DataFrame
        if columns or keep:
            table = read_rows(file, [*(column.name for column in columns), *keep])
            names = names_in(table, keep, file)
            kept = pd.DataFrame({name: file.declared.get(name, table[name]) for name in names})
            if columns:
                inputs = read_columns(columns, table, file)
            else:
                inputs = as_cells(table[choose_text(table, file)]).tolist() if len(table) else []
        else:
            inputs, kept = read_texts(file), pd.DataFrame()
        if file.notes and not isinstance(file.origin, pd.DataFrame):
            log.info("%s: %s", file.name, " ".join(file.notes))
        for warning in file.warnings:
            log.warning("%s: %s", file.name, warning)
        return NewInputs(inputs, kept.reset_index(drop=True))

    def answers(self, inputs: list[str] | pd.DataFrame, top: int | None = None) -> pd.DataFrame:
        """For what `read` gives."""
        if top is not None and not (isinstance(top, int | np.integer) and top >= 1):
            raise InputError(f"--top must be a whole number above 0, not {top!r}.")
        parts = [self._model.predict(chunk) for chunk in _chunks(inputs)]
        about, classes = self.description, self.description.classes
        predicted = np.concatenate([part.predicted for part in parts])
        labels = np.array(about.labels, dtype=object if about.label_type == "text" else None)
        columns = {"label": labels[predicted] if classes else predicted.astype(np.float64)}
        tables = [part.probabilities for part in parts if part.probabilities is not None]
        if not tables:
            if top:
                gives = "gives no probabilities" if classes else "predicts numbers"
                raise InputError(f"The model {gives}, so it has no likeliest classes. Drop --top.")
            return pd.DataFrame(columns)
        table = np.concatenate(tables, dtype=np.float64)
        if top is None:
            columns |= {f"p_{name}": column for name, column in zip(classes, table.T, strict=True)}
            return pd.DataFrame(columns)
        for rank, chosen in enumerate(np.argsort(-table, kind="stable").T[:top], start=1):
            columns[f"label_{rank}"] = labels[chosen]
            columns[f"probability_{rank}"] = table[np.arange(len(table)), chosen]
        return pd.DataFrame(columns)


def as_names(keep: Name | Sequence[Name]) -> list[Name]:
    return [keep] if isinstance(keep, str | int) else list(keep)


def with_kept(answers: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """The kept columns come first. One called `label`, as an answer is, becomes `input_label`."""
    if kept.columns.empty:
        return answers
    renamed = kept.rename(columns=lambda name: f"input_{name}" if name in answers else name)
    return pd.concat([renamed, answers], axis="columns")


def _form_of(description: Description, saved: ModelFiles) -> type[SavedModel]:
    """No file can name the code that reads it."""
    if "estimator" in saved.facts:
        from knobwise.exported.estimator import SavedEstimator

        return SavedEstimator
    if (form := saved_form(MODELS[description.model]())) is None:
        raise LookupError(description.model)
    return form


def _no_model(path: Path, description: Description) -> InputError:
    if description.task is None:
        use = "Run the `command`" if description.command else "Use the `settings`"
        return InputError(
            f"{path} holds the chosen settings of a job of your own, and no model to predict "
            f"with. {use} in export.json to train one, and predict with your own code."
        )
    return InputError(
        f"{path} holds only the chosen settings of {description.model}. To have the model saved "
        "too, return `Result(labels, model=...)` with a model that has `predict`, and export again."
    )


def _chunks(inputs: list[str] | pd.DataFrame) -> Iterator[list[str] | pd.DataFrame]:
    """At least one, so that no inputs still give a frame with all its columns."""
    if isinstance(inputs, pd.DataFrame):
        for first in range(0, max(len(inputs), 1), _MOST_ROWS):
            yield inputs.iloc[first : first + _MOST_ROWS].reset_index(drop=True)
        return
    start = characters = 0
    for stop, text in enumerate(inputs):
        if stop - start == _MOST_TEXTS or characters > _MOST_CHARACTERS:
            yield inputs[start:stop]
            start, characters = stop, 0
        characters += len(text)
    yield inputs[start:]
