"""A labelled data set, ready to be split and trained on."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from knobwise.data.column_types import ColumnType, column_type
from knobwise.data.groups import numbered, repeats
from knobwise.hashing import digest, digest_integers
from knobwise.registry import FEATURES

TRAIN, VALIDATION, TEST = 0, 1, 2
"""The values of `Dataset.parts`."""

LabelType = Literal["text", "integer", "float", "boolean"]
Task = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples, their labels, and the rules for splitting them."""

    name: str
    texts: list[str]
    """Empty strings if the data has no text column."""
    labels: np.ndarray
    """(examples,) indices into `classes`, or for regression the float64 numbers themselves."""
    classes: tuple[str, ...]
    """Empty for regression."""
    rows: pd.DataFrame
    """One row for each example, with the columns other than the text and the label."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """What decides its features, as JSON data. Each `Feature` reads its own."""
    groups: np.ndarray | None = None
    """(examples,) equal for rows that no split may part: a group's, and a repeated text's."""
    parts: np.ndarray | None = None
    """(examples,) `TRAIN`, `VALIDATION` or `TEST`, if the split is fixed."""
    has_text: bool = True
    label_type: LabelType = "text"
    """Of the labels as the user has them. `classes` holds their names."""
    is_named: bool = False
    """Whether it comes from a catalogue, and not from the user."""
    notes: tuple[str, ...] = ()
    """How the data was understood. Like `warnings`, these are plain text, never markup."""
    warnings: tuple[str, ...] = ()
    parsed: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns that are strings in `rows`, as `table` has them."""
    plain: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns of `rows` that are more than plain numbers and strings, reduced to those."""
    text_column: str | int = "text"
    """The name under which an estimator finds the texts among the other columns."""
    _features: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_regression(self) -> bool:
        return self.labels.dtype.kind == "f"

    @property
    def task(self) -> Task:
        return "regression" if self.is_regression else "classification"

    @cached_property
    def table(self) -> pd.DataFrame:
        """`rows` for a learner: `$1,200`, `true` and ISO dates are values, and `''` is missing."""
        return _overlaid(self.rows, self.parsed)

    @cached_property
    def types(self) -> dict[Hashable, ColumnType]:
        """Of the columns of `table`."""
        return {name: column_type(cells) for name, cells in self.table.items()}

    def feature(self, name: str) -> Any:
        """One of `registry.FEATURES`. It is computed once, and travels with the data set."""
        if name not in self._features:
            self._features[name] = FEATURES[name].compute(self)
        return self._features[name]

    @cached_property
    def dependent_rows(self) -> np.ndarray:
        """(examples,) equal for rows that the statistics must count as one example."""
        return repeats(self.texts) if self.groups is None else self.groups

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides a model's predictions, but for `types_fingerprint`.

        The name and notes do not count.
        """
        rows = _overlaid(self.rows, self.plain)
        return digest(
            {
                "texts": _digest_texts(self.texts),
                "labels": _digest_column(pd.Series(self.labels))[1],
                "classes": self.classes,
                "rows": [[str(name), _digest_column(cells)] for name, cells in rows.items()],
                **self.options,
                "groups": None if self.groups is None else digest_integers(self.groups),
                "parts": None if self.parts is None else digest_integers(self.parts),
            }
        )

    @cached_property
    def types_fingerprint(self) -> str | None:
        """A hash of what `plain` leaves out, if anything. It is nothing to a model of texts."""
        typed = [self.rows[name] for name in self.plain]
        return digest([_digest_typed(cells) for cells in typed]) if typed else None

    def take(self, examples: np.ndarray) -> "Dataset":
        """The examples with these indices, in this order."""
        return replace(
            self,
            texts=[self.texts[index] for index in examples.tolist()],
            labels=self.labels[examples],
            rows=self.rows.iloc[examples].reset_index(drop=True),
            parsed=self.parsed.reindex(examples).reset_index(drop=True),
            plain=self.plain.reindex(examples).reset_index(drop=True),
            groups=None if self.groups is None else numbered(self.groups[examples]),
            parts=None if self.parts is None else self.parts[examples],
        )


class Feature(ABC):
    """Something that is computed from a whole data set without its labels."""

    @staticmethod
    @abstractmethod
    def configure(dataset: Dataset, keys: Mapping[str, Any]) -> Dataset:
        """The data set with the `options` that a study's `data` keys ask for."""

    @staticmethod
    @abstractmethod
    def compute(dataset: Dataset) -> Any: ...


def _overlaid(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    if others.columns.empty:
        return rows
    return pd.DataFrame({name: others.get(name, cells) for name, cells in rows.items()})


def _digest_typed(cells: pd.Series) -> list[Any]:
    kind = [str(cells.name), str(cells.dtype)]
    if cells.dtype == "category":
        kind += [str(cells.cat.ordered), *map(repr, cells.cat.categories.tolist())]
    values = (cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells.tolist())
    return [kind, _digest_texts([repr(value) for value in values])]


def _digest_texts(texts: Sequence[str]) -> str:
    content = hashlib.sha256()
    for text in texts:
        content.update(text.encode(errors="surrogatepass") + b"\xff")  # UTF-8 never holds 0xff
    return content.hexdigest()[:32]


def _digest_column(cells: pd.Series) -> list[str]:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iub":
        return ["integers", digest_integers(cells.to_numpy())]
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f":
        values = cells.to_numpy(dtype="<f8")
        one_kind_of_nan = np.where(np.isnan(values), -1, values.view("<i8"))
        return ["floats", digest_integers(one_kind_of_nan)]
    return ["texts", _digest_texts([str(cell) for cell in cells.tolist()])]
