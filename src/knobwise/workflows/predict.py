"""`predict`: label new texts with an export. It needs neither the store nor the study."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from knobwise.analysis.report.escaping import spreadsheet_csv
from knobwise.data.labelled.file import InputFile, ReadOptions
from knobwise.data.unlabelled import read_texts
from knobwise.exported.description import Description
from knobwise.exported.predictor import Predictor
from knobwise.wording import printable

log = logging.getLogger(__name__)


def load(folder: str | os.PathLike[str]) -> Predictor:
    """Read an export once, to call its `predict` many times."""
    return Predictor(folder)


def predict(
    folder: str | os.PathLike[str],
    texts: Iterable[Any] | os.PathLike[str],
    *,
    text: str | int | None = None,
) -> pd.DataFrame:
    """A row for each text, in order: its `label`, and `p_CLASS` if the model has probabilities.

    `texts` is one string, several, a frame or a file's `Path`. `text` names a table's column.
    """
    predictor = Predictor(folder)
    if isinstance(texts, os.PathLike):
        return predictor.predict(texts_in(Path(texts), ReadOptions(text=text)))
    return predictor.predict(texts, text=text)


def texts_in(path: Path | None, options: ReadOptions) -> list[str]:
    """The texts of a file, or of standard input if it is None."""
    file = InputFile(path, printable(str(path or "standard input")), options)
    texts = read_texts(file)
    if file.notes:
        log.info("%s: %s", file.name, " ".join(file.notes))
    for warning in file.warnings:
        log.warning("%s: %s", file.name, warning)
    return texts


def with_class_names(answers: pd.DataFrame, about: Description) -> pd.DataFrame:
    """For the command line, where labels are text."""
    if not about.classes:
        return answers
    names = dict(zip(about.labels, about.classes, strict=True))
    return answers.assign(label=answers["label"].map(names))


def to_csv(texts: list[str], answers: pd.DataFrame) -> str:
    """One line for each text, and no cell that a spreadsheet would run."""
    rows = [
        [text, label, *(f"{p:.6g}" for p in chances)]
        for text, (label, *chances) in zip(texts, answers.itertuples(index=False), strict=True)
    ]
    return spreadsheet_csv([["text", *answers.columns], *rows])


def to_json(texts: list[str], answers: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    predictions = [
        {
            "text": text,
            "label": label,
            "probabilities": dict(zip(classes, chances, strict=True)) if chances else None,
        }
        for text, (label, *chances) in zip(texts, answers.itertuples(index=False), strict=True)
    ]
    return {"classes": classes, "predictions": predictions}
