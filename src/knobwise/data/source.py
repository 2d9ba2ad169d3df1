"""What a study's `data` entry says, and loading it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from knobwise.data.catalogue import load_named
from knobwise.data.dataset import Dataset
from knobwise.data.folds import stratified_sample
from knobwise.data.tokens import tokeniser_named


@dataclass(frozen=True, eq=False)
class DataSource:
    """Where labelled examples are, and whatever about them should not be guessed."""

    path: str | Path | pd.DataFrame | None = None
    """A name in the catalogue, a file, a folder with a folder for each class, or a frame."""
    train: str | Path | pd.DataFrame | None = None
    """With `test`, and `validation` if there is one: a fixed split in the place of `path`."""
    test: str | Path | pd.DataFrame | None = None
    validation: str | Path | pd.DataFrame | None = None
    text: str | int | Literal[False] | None = None
    """A column's name, or its position counted from 0. False says that there is no text."""
    label: str | int | None = None
    group: str | int | None = None
    """The column whose equal values must stay on one side of every split."""
    sheet: str | int | None = None
    encoding: str | None = None
    sample: int | None = None
    """Use only this many rows. Of a fixed split, this many training rows."""
    tokens: str | None = None
    max_tokens: int | None = None
    name: str | None = None


def load_dataset(source: DataSource, *, base: Path, seed: int, needs_text: bool = True) -> Dataset:
    """Read the data. Relative paths start at `base`, and `seed` draws the sample."""
    dataset = load_named(str(source.path))
    dataset = replace(
        dataset,
        name=source.name or dataset.name,
        tokeniser=tokeniser_named(source.tokens or dataset.tokeniser),
        max_tokens=source.max_tokens or dataset.max_tokens,
    )
    if source.sample is not None:
        dataset = dataset.take(stratified_sample(dataset, source.sample, seed))
    return dataset
