"""What a model is given and what it returns: `fit(settings, trial) -> labels | Result`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from knobwise.data.dataset import Dataset, LabelType
    from knobwise.text.corpus import Tokens
    from knobwise.text.vectors import WordVectors


class ContractError(Exception):
    """A model asked for something that its config lacks, or returned no usable predictions."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """A data set without its labels, which is all that the parts of a `Trial` can reach."""

    texts: Sequence[str]
    rows: pd.DataFrame
    feature: Callable[[str], Any]
    """`Dataset.feature`."""
    table: Callable[[], pd.DataFrame] = pd.DataFrame
    text_column: str | int | None = None
    """What the user calls the texts, if there are any."""
    label_type: "LabelType" = "text"

    @classmethod
    def of(cls, dataset: "Dataset") -> "Inputs":
        return cls(
            dataset.texts,
            dataset.rows,
            lambda name: dataset.feature(name),
            lambda: dataset.table,
            dataset.text_column if dataset.has_text else None,
            dataset.label_type,
        )


class Examples:
    """Examples to predict."""

    def __init__(self, inputs: Inputs, indices: np.ndarray) -> None:
        self._inputs = inputs
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    @cached_property
    def texts(self) -> list[str]:
        return [self._inputs.texts[index] for index in self._indices]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The columns other than the text and the label."""
        return self._inputs.rows.iloc[self._indices].reset_index(drop=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`rows` for a learner: `$1,200`, `true` and ISO dates are values, and `''` is missing."""
        return self._inputs.table().iloc[self._indices].reset_index(drop=True)

    @cached_property
    def tokens(self) -> "Tokens":
        """The texts as indices into `trial.vocabulary`."""
        return self._inputs.feature("tokens").tokens.take(self._indices)


class LabelledExamples(Examples):
    """Examples to learn from."""

    def __init__(
        self, inputs: Inputs, indices: np.ndarray, targets: np.ndarray, classes: Sequence[str]
    ) -> None:
        super().__init__(inputs, indices)
        self.targets = targets
        """The labels as indices into `trial.classes`, or for regression the numbers themselves."""
        self._classes = classes

    @cached_property
    def labels(self) -> list[Any]:
        if not self._classes:
            return self.targets.tolist()
        return [self._classes[target] for target in self.targets]


class NoExamples:
    """What stands for a trial's examples in a study with no `data`."""

    def __getattr__(self, name: str) -> Any:
        raise ContractError("The study has no `data`, so the trial has no examples. Add that key.")


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit: a seed, a device and, if the study has `data`, the examples of one fold."""

    train: LabelledExamples
    validation: LabelledExamples
    test: Examples
    classes: tuple[str, ...]
    """Empty for regression, and in a study with no `data`."""
    seed: int
    """Below 2**32. It depends on the study's seed, the replicate and the fold, not the config."""
    device: str
    """`cpu` or `cuda`."""
    _inputs: Inputs = field(repr=False)
    _resource: Callable[[str], Any] = field(repr=False)
    """What this trial gets of the resources that a setting names."""
    _curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict, repr=False)
    replicate: int = 0
    fold: int = 0
    """Like `replicate`, it counts from 0."""
    folds: int = 1
    _metric: str | None = field(default=None, repr=False)
    """The score that it must give, in a study with no `data`."""

    @property
    def is_regression(self) -> bool:
        """Whether the labels are numbers, and `fit` must return one for each test example."""
        return not self.classes and self._metric is None

    @cached_property
    def vocabulary(self) -> list[str]:
        """The word for each token id, over the whole data set. Id 0 is the padding."""
        return list(self._inputs.feature("tokens").vocabulary)

    @property
    def longest(self) -> int:
        """The number of tokens in the data set's longest text."""
        return self._inputs.feature("tokens").longest

    def vectors(self) -> "WordVectors":
        """A new, writable table of the config's `vectors`, with a row for each token id.

        A word that the source lacks starts uniform in ±0.25, drawn from this trial's seed.
        """
        return self._resource("vectors")

    def log(self, epoch: int, **metrics: float) -> None:
        """Add a point to each named learning curve. Epochs count from 1."""
        for name, value in metrics.items():
            self._curves.setdefault(name, []).append((int(epoch), float(value)))


@dataclass(frozen=True, eq=False)
class Result:
    """What `fit` returns when it has more to give than labels or numbers."""

    labels: Sequence[Any] | np.ndarray | None = None
    """One of `trial.classes` for each test example, or for regression a number."""
    probabilities: Any = None
    """(test examples, classes): an array in the order of `trial.classes`, or a frame or a dict
    whose columns are named after the classes."""
    parameters: int | None = None
    """How many numbers were trained."""
    model: Any = None
    """The fitted model. A study does not store it."""
    best_epoch: int | None = None
    """The epoch that validation picked, counted from 1."""
    engine: str | None = None
    """Which implementation ran, for a model that has several."""
    metrics: Mapping[str, float] | None = None
    """In a study with no `data`: the scores by name."""
    items: pd.DataFrame | None = None
    """In a study with no `data`: a row for each item, with its `id`, its scores and any `group`."""
