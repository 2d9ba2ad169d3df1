"""`predict`: answer for new texts or rows with an export. It needs no store and no study."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from knobwise.analysis.report.escaping import spreadsheet_csv
from knobwise.data.labelled.cells import Name, as_cell
from knobwise.data.labelled.file import InputFile, ReadOptions
from knobwise.exported.predictor import Predictor, as_names, with_kept
from knobwise.wording import printable


def load(folder: str | os.PathLike[str], *, trust: bool = False) -> Predictor:
    """Read an export once, to call its `predict` many times. Only `trust` loads a pickle."""
    return Predictor(folder, trust=trust)


def predict(
    folder: str | os.PathLike[str],
    texts: Any,
    *,
    text: str | int | None = None,
    keep: str | int | Sequence[str | int] = (),
    top: int | None = None,
    trust: bool = False,
) -> pd.DataFrame:
    """A row for each one given, in order: its `label`, and `p_CLASS` if there are probabilities.

    `texts` is one string, several, a table's rows, a frame or a file's `Path`. `text` names the
    column of texts, `keep` those to copy, and `top` gives only so many of the likeliest classes.
    """
    predictor = Predictor(folder, trust=trust)
    is_file = isinstance(texts, str) and predictor.description.columns
    if not (is_file or isinstance(texts, os.PathLike)):
        return predictor.predict(texts, text=text, keep=keep, top=top)
    inputs, kept = predictor.read(_file(Path(texts), ReadOptions(text=text)), as_names(keep))
    return with_kept(predictor.answers(inputs, top), kept)


@dataclass(frozen=True)
class Answers:
    """For the command line, where labels are text."""

    classes: list[str]
    texts: list[str] | None
    """None for a table's model."""
    kept: pd.DataFrame
    answers: pd.DataFrame

    def to_csv(self) -> str:
        """One line for each answer, and no cell that a spreadsheet would run."""
        shown = self.answers.copy()
        for name in shown.columns[1:]:
            if not name.startswith("label_"):
                shown[name] = shown[name].map("{:.6g}".format)
        if self.texts is not None:
            shown.insert(0, "text", self.texts)
        shown = with_kept(shown, self._kept_cells)
        return spreadsheet_csv([list(shown), *shown.itertuples(index=False)])

    def to_json(self) -> dict[str, Any]:
        is_ranked = "label_1" in self.answers
        predictions = []
        for label, *rest in self.answers.itertuples(index=False):
            names, chances = (rest[::2], rest[1::2]) if is_ranked else (self.classes, rest)
            probabilities = dict(zip(names, chances, strict=True)) if rest else None
            predictions.append({"label": label, "probabilities": probabilities})
        if self.texts is not None:
            pairs = zip(self.texts, predictions, strict=True)
            predictions = [{"text": text, **row} for text, row in pairs]
        for row, kept in zip(predictions, self._kept_cells.to_dict("records"), strict=False):
            row["kept"] = kept
        return {"classes": self.classes, "predictions": predictions}

    @property
    def _kept_cells(self) -> pd.DataFrame:
        return self.kept.astype(object).where(self.kept.notna(), None).map(as_cell)


def answers_for(
    predictor: Predictor,
    path: Path | None,
    options: ReadOptions,
    keep: Sequence[Name],
    top: int | None,
) -> Answers:
    """For a file, or for standard input if `path` is None."""
    inputs, kept = predictor.read(_file(path, options), keep)
    about, answers = predictor.description, predictor.answers(inputs, top)
    names = dict(zip(about.labels, about.classes, strict=True))
    for column in answers.columns if names else ():
        if column.startswith("label"):
            answers[column] = answers[column].map(names)
    return Answers(about.classes, inputs if isinstance(inputs, list) else None, kept, answers)


def _file(path: Path | None, options: ReadOptions) -> InputFile:
    return InputFile(path, printable(str(path or "standard input")), options)
