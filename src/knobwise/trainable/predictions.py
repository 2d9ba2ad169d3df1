"""What a model returns, checked: numbers, or class indices and columns in the classes' order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from knobwise.data.labelled import labels as spelling
from knobwise.soundness import distribution_problem, order_problem
from knobwise.trainable.contract import ContractError, Result, Trial

_DIVERGED = 1e20
"""As a multiple of the largest label. Beyond it, the statistics of the errors could overflow."""


def predicted_numbers(result: Result, trial: Trial) -> np.ndarray:
    """(test examples,) float64. One column will do, as networks give it."""
    count = len(trial.test)
    wanted = f"fit must return one number for each of the {count} test examples"
    if result.probabilities is not None:
        raise ContractError(f"This is regression, so {wanted}, and no probabilities.")
    given: Any = result.labels
    if isinstance(given, str | dict) or not hasattr(given, "__len__"):
        raise ContractError(f"{wanted}, but it returned a {type(given).__name__}.")
    try:
        numbers = np.array(given.tolist() if hasattr(given, "tolist") else given, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ContractError(f"{wanted}, but these are not numbers: {error}.") from None
    if numbers.shape not in ((count,), (count, 1)):
        found = len(numbers) if numbers.ndim == 1 else f"an array of shape {numbers.shape}"
        raise ContractError(f"{wanted}, but it returned {found}.")
    if not (np.abs(numbers) < _DIVERGED * (np.abs(trial.train.targets).max() or 1)).all():
        raise ContractError(
            "fit returned NaN, infinity or a number far beyond any label. Check that training did "
            "not diverge, and that the model handles missing cells."
        )
    return numbers.ravel()


def class_indices(labels: Any, trial: Trial) -> np.ndarray:
    wanted = f"fit must return one label for each of the {len(trial.test)} test examples"
    if isinstance(labels, str | dict) or not hasattr(labels, "__len__"):
        raise ContractError(f"{wanted}, but it returned a {type(labels).__name__}.")
    if len(shape := getattr(labels, "shape", ())) > 1:
        raise ContractError(
            f"{wanted}, but it returned an array of shape {tuple(shape)}. "
            "Give probabilities as Result(labels, probabilities)."
        )
    if len(labels) != len(trial.test):
        raise ContractError(f"{wanted}, but it returned {len(labels)}.")
    names = [str(label) for label in (labels.tolist() if shape else labels)]
    index = {name: _class_index(name, trial.classes) for name in dict.fromkeys(names)}
    if unknown := [name for name, found in index.items() if found is None]:
        raise ContractError(
            f"fit returned the label {unknown[0]!r}, which is not one of trial.classes "
            f"({_listed(trial)}). Turn an index i into a label with trial.classes[i]."
        )
    return np.array([index[name] for name in names], dtype=np.int32)


def probability_table(given: Any, predicted: np.ndarray, trial: Trial) -> np.ndarray | None:
    if given is None:
        return None
    named = _named_columns(given, trial)
    table = np.ascontiguousarray(given if named is None else named, dtype=np.float32)
    shape = (len(trial.test), len(trial.classes))
    if table.shape != shape:
        raise ContractError(
            f"Result.probabilities must have shape {shape}, a row for each test example and a "
            f"column for each of trial.classes, but it has shape {table.shape}."
        )
    problem = distribution_problem(table)
    if named is None:
        problem = problem or order_problem(table, predicted, trial.classes, trial.train.targets)
    if problem:
        raise ContractError(problem)
    return table


def _class_index(name: str, classes: tuple[str, ...]) -> int | None:
    """By any spelling that the reader counts as that class: `1.0` is `1`."""
    if name in classes:
        return classes.index(name)
    key = spelling.key(name)
    return next((index for index, one in enumerate(classes) if spelling.key(one) == key), None)


def _named_columns(given: Any, trial: Trial) -> np.ndarray | None:
    """In the order of the classes, if they are named after them. A class with none gets 0."""
    is_frame = isinstance(given, pd.DataFrame) and not _is_numbered(given.columns)
    if not (is_frame or isinstance(given, Mapping)):
        return None
    columns = {_class_index(str(name), trial.classes): cells for name, cells in given.items()}
    if is_frame and set(columns) == {None}:
        return None
    if None in columns or {np.shape(cells) for cells in columns.values()} != {(len(trial.test),)}:
        raise ContractError(
            f"Result.probabilities has the columns {', '.join(map(repr, list(given)[:10]))}. Each "
            f"must be one of trial.classes ({_listed(trial)}), with a number for each test example."
        )
    nothing = np.zeros(len(trial.test))
    return np.column_stack([columns.get(index, nothing) for index in range(len(trial.classes))])


def _is_numbered(columns: pd.Index) -> bool:
    """As pandas numbers columns that were given no names."""
    return isinstance(columns, pd.RangeIndex) and (columns.start, columns.step) == (0, 1)


def _listed(trial: Trial) -> str:
    names = ", ".join(map(repr, trial.classes[:10]))
    return f"{names}, ..." if len(trial.classes) > 10 else names
