"""A fitted estimator with what it takes and gives, so that a study and an export predict alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from knobwise.data.label_values import typed_labels
from knobwise.trainable.contract import ContractError, Examples, LabelledExamples, Result, Trial
from knobwise.trainable.estimator.features import Kinds, expand, kinds_of

Takes = Literal["texts", "table", "rows"]
"""A list of texts, `table_of` the examples, or their `rows` as a user's function gets them."""


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    takes: Takes
    kinds: Kinds | None = None
    """If it takes the table's columns expanded."""
    labels: Sequence[Any] = ()
    """What it calls each class, in the order of the classes. Empty for regression."""
    columns: Sequence[Any] = ()
    """If it takes only some."""
    as_array: bool = False

    def predict(self, inputs: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Class indices or numbers, and any probabilities in the order of the classes."""
        if self.kinds is not None:
            inputs = expand(inputs, self.kinds)
        if self.columns:
            inputs = inputs[list(self.columns)]
        if self.as_array:
            inputs = inputs.to_numpy()
        predicted = np.ravel(self.estimator.predict(inputs))
        if not self.labels:
            return predicted.astype(np.float64), None
        if not (hasattr(self.estimator, "predict_proba") and hasattr(self.estimator, "classes_")):
            return self._indices(predicted), None
        chances = np.zeros((len(predicted), len(self.labels)))
        chances[:, self._indices(self.estimator.classes_)] = self.estimator.predict_proba(inputs)
        return self._indices(predicted), chances

    def result(self, inputs: Any, classes: Sequence[str]) -> Result:
        predicted, chances = self.predict(inputs)
        if not classes:
            return Result(predicted, model=self)
        by_name = None if chances is None else dict(zip(classes, chances.T, strict=True))
        return Result([classes[index] for index in predicted], by_name, model=self)

    def _indices(self, labels: Any) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.labels)}
        try:
            return np.array([index[label] for label in np.asarray(labels).tolist()], np.int64)
        except KeyError as unknown:
            raise ContractError(f"The model predicted {unknown}, which is no class.") from None


def all_labelled(trial: Trial) -> LabelledExamples:
    """Training and validation examples in the data's order, which the seed then cannot change."""
    parts = (trial.train, trial.validation)
    indices = np.concatenate([part._indices for part in parts])
    order = np.argsort(indices)
    targets = np.concatenate([part.targets for part in parts])[order]
    return LabelledExamples(trial._inputs, indices[order], targets, trial.classes)


def table_of(examples: Examples) -> pd.DataFrame:
    """Every column but the label, with the text last."""
    table = examples.table.copy()
    if (name := examples._inputs.text_column) is not None:
        table[name] = examples.texts
    return table


def inputs_of(examples: Examples, takes: Takes) -> Any:
    if takes == "table":
        return table_of(examples)
    return examples.texts if takes == "texts" else examples.rows


def expanded(table: pd.DataFrame) -> tuple[pd.DataFrame, Kinds]:
    if not (kinds := kinds_of(table)):
        raise ContractError("The table has no column to learn from beside its label.")
    return expand(table, kinds), kinds


def own_labels(trial: Trial) -> list[Any]:
    """The classes as the user would write them in `class_weight`. Fractions stay text."""
    label_type = trial._inputs.label_type
    return typed_labels(trial.classes, "text" if label_type == "float" else label_type)
