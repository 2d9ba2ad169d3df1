"""What a user should know of their data before trusting a score on it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from knobwise.data.dataset import TEST, TRAIN, VALIDATION, Dataset
from knobwise.data.folds import independent_examples
from knobwise.data.groups import numbered, repeats
from knobwise.wording import counted, listed, quoted

_RARE = 5
"""A class with fewer examples than this cannot be in each of even five folds."""


def with_remarks(dataset: Dataset, same: np.ndarray | None = None) -> Dataset:
    """Add notes and warnings on repeated texts, rare classes and leaks across a fixed split.

    `same` is `repeats(dataset.texts)`, if the caller has it.
    """
    if same is None:
        same = repeats(dataset.texts)
    parts = dataset.parts
    warnings = _on_folds(dataset) if parts is None else _on_fixed_split(dataset, same, parts)
    notes = (*dataset.notes, *_on_repeats(dataset, same))
    return replace(dataset, notes=notes, warnings=(*dataset.warnings, *warnings))


def _on_repeats(dataset: Dataset, same: np.ndarray) -> Iterator[str]:
    if repeated := len(same) - int(same.max()) - 1:
        note = f"An earlier row's text comes again in {counted(repeated, 'row')}"
        if dataset.parts is None:
            note += "; a text's copies stay in one fold"
        labels = numbered(dataset.labels)
        labels_of_text = np.bincount(pd.unique(same * len(same) + labels) // len(same))
        if disputed := int((labels_of_text > 1).sum()):
            note += f". The copies of {counted(disputed, 'text')} differ in their labels"
        yield note + "."


def _on_folds(dataset: Dataset) -> Iterator[str]:
    found = independent_examples(dataset)
    rare = [
        f"{quoted(dataset.classes[label])} ({found[label]})"
        for label in np.argsort(found, kind="stable")
        if found[label] < _RARE and not dataset.is_regression
    ]
    if rare:
        yield (
            f"Very rare, with fewer than {_RARE} independent examples: {listed(rare)}. There can "
            "be no more folds than a class has examples, and its score will be mostly chance. Add "
            "examples, merge a rare class into another or remove its rows."
        )
    largest = int(np.bincount(dataset.dependent_rows).max())
    if largest >= max(20, len(dataset) / 4):
        yield (
            f"{largest:,} of the {len(dataset):,} rows must stay together, as one group or linked "
            "by repeated texts, so the folds will be uneven."
        )


def _on_fixed_split(dataset: Dataset, same: np.ndarray, parts: np.ndarray) -> Iterator[str]:
    for name, part, seen in (
        ("test", parts == TEST, parts != TEST),
        ("validation", parts == VALIDATION, parts == TRAIN),
    ):
        copied = np.isin(same[part], same[seen])
        linked = np.isin(dataset.dependent_rows[part], dataset.dependent_rows[seen]) & ~copied
        for what, rows in (("text", int(copied.sum())), ("group", int(linked.sum()))):
            if rows:
                yield (
                    f"The {what} of {counted(rows, name + ' row')} is on both sides of the split, "
                    f"which flatters the {name} score. Remove those rows from one side."
                )
    if dataset.is_regression:
        return
    if len(unseen := np.setdiff1d(dataset.labels, dataset.labels[parts == TRAIN])):
        names = listed([quoted(dataset.classes[label]) for label in unseen])
        yield (
            f"No training row has the label {names}, so no model can predict it. Check that the "
            "files spell their labels alike."
        )
